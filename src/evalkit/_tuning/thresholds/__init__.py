"""The best decision threshold."""
