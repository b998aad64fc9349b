"""Coded examples: reading them, and tying their labels to an ontology."""
