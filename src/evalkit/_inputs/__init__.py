"""All checking and container handling: users' data in, plain numpy arrays out."""
