"""Reading audio, and the front end for speech. No torch here."""

RATE = 16_000
"""Samples a second, after reading."""
