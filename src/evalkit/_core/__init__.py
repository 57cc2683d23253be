"""Rows, the summaries that they reduce to, and the last step from a formula to a result."""
