"""What users stored with any release, and how it opens."""
