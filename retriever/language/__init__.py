"""The rules of language: folding, words, direction and number, negation, abbreviations and lists of findings."""
