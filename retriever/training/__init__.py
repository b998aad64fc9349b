"""Training: the one loop, the OP and FT stages, and the way from a user's files to a trained index."""
