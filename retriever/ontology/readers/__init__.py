"""One reader for each ontology format. `detection.py` tells which of them a file needs."""
