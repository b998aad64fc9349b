"""Concepts, the ontologies that hold them, and one reader for each format."""
