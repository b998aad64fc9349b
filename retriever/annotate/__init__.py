"""Find the mentions of concepts in whole documents. `annotator.py` calls the steps in order."""
