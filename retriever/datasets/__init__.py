"""Coded examples: reading them from tables, corpora and decision logs, resolving their labels, and splitting them."""
