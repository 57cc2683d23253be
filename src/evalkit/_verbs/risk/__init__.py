"""The table of observed and expected events by band of risk."""
