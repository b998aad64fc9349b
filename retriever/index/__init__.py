"""Entries (names, synonyms and examples), their vectors, and search over them."""
