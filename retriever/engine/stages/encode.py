"""Encode: turn each text into a unit vector."""

from retriever.encoders.encoder import Encoder, Vectors
from retriever.index.known import KnownFirst
from retriever.ranking.candidates import Readings


def encode(readings: Readings, encoder: Encoder) -> Vectors:
    """A vector for each text. The text of an entry has one in the index already, and skips the encoder."""
    return KnownFirst(readings.view.index, encoder).encode(readings.texts)
