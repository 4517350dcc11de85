"""Protocols, metrics and statistics: arrays in, results out."""
