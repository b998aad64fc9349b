"""One reader for each ontology format. Each returns a `ParsedOntology`, and detection.py chooses among them."""
