"""`check_shift`: whether a test table differs from the training table."""
