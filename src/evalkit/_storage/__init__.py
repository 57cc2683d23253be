"""What users store: plain JSON, and the addresses that pickles name."""
