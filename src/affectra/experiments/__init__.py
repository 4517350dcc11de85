"""Whole runs that end in a score."""
