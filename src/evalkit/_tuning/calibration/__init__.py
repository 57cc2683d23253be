"""Making probabilities match frequencies."""
