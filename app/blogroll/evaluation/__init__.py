"""Comparisons of the served model with the published methods."""
