"""Map free text to the concepts of an ontology."""
