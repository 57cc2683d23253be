"""One HTML file that tells how good a model is, and where it fails."""
