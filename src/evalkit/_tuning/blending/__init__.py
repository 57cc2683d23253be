"""Weights for several models' predictions."""
