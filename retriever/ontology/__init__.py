"""Concepts, the ontologies that hold them, and a reader for each file format."""
