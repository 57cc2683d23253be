"""Fitting what turns predictions into a better score."""
