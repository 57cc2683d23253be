"""Combining several models' probabilities."""
