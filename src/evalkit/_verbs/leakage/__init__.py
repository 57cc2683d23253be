"""Look for ways in which the test rows are not new to a model."""
