"""Give an index its fast mode: a static encoder, the entries' vectors under it, and a ranker fitted to those."""

from collections.abc import Sequence

import numpy as np

from retriever.encoders.distilling import Pieces
from retriever.encoders.static import StaticEncoder
from retriever.engine.fitting import collect_features
from retriever.index.building import Plan, with_static_vectors
from retriever.index.entries import Source
from retriever.index.index import Index
from retriever.ranking.fitting import FeatureSet
from retriever.ranking.labelled import LabelledQuery

_MOST_TEXTS = 100_000


def distilled(pieces: Pieces, index: Index, plan: Plan) -> tuple[Index, StaticEncoder]:
    """A static encoder that imitates the index's vectors, and the index with that encoder's vectors beside its own.

    It learns from no example, so that a held-out example is as new to it as a user's text will be.
    """
    rows = np.flatnonzero(index.traits.sources != Source.EXAMPLE)
    rows = rows[:: 1 + len(rows) // _MOST_TEXTS]
    texts = index.texts(rows.tolist())
    encoder = pieces.distilled([texts[row] for row in rows.tolist()], index.gather(lambda own: own.vectors, rows))
    return with_static_vectors(index, encoder, plan), encoder


def collect_fast_features(pieces: Pieces, index: Index, labelled: Sequence[LabelledQuery]) -> FeatureSet:
    """The features of labelled texts under a static encoder that imitates this index's vectors."""
    index, encoder = distilled(pieces, index, Plan("exact"))
    return collect_features(index.fast, labelled, encoder)
