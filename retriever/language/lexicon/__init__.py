"""The medical lexicon: how patients and clinicians word things. docs/lexicon.md describes its three layers.

The built-in one, in `data/`, was written by a language model, and no clinician has checked it.
"""
