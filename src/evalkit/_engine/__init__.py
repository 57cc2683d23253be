"""Many metrics over shared rows: one check, one encoding and one sort."""
