"""Fitting a recipe to examples, and exporting the result as a bundle."""
