"""The public verbs, each of which makes one `Predictions` and works on that."""
