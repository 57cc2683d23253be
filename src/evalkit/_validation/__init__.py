"""Cross-validation and leakage checks."""
