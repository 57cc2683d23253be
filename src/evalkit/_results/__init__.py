"""What the verbs return, and how it prints."""
