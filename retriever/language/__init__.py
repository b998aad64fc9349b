"""The rules of language. `reading.py` reads a text with the help of the others, and `comparison.py` compares two."""
