"""The stages that a text goes through, one file each. Each takes a batch and returns a batch.

In order: read, encode, retrieve, score, calibrate, flag and decide. `engine/pipeline.py` calls them to answer, and
`engine/fitting.py` to fit and calibrate the ranker.
"""
