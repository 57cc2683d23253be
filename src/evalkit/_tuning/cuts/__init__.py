"""The best cut points between ordinal ratings."""
