"""Fit a model fold by fold, and score what it predicts for the rows left out."""
