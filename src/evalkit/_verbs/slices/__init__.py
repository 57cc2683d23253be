"""Find readable rules for the rows on which a model does worse."""
