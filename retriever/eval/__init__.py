"""Scoring an index against coded data."""
