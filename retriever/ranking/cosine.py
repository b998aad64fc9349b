"""Rank concepts by their best cosine alone, with ties settled by evidence and flagged."""

from collections.abc import Sequence

import numpy as np

from retriever.encoders.encoder import Vectors
from retriever.engine.result import Result
from retriever.index.search import Hit, nearest_concepts
from retriever.ranking.answers import flag_answers, result_of
from retriever.ranking.queries import View


def rank_by_cosine(
    view: View, texts: Sequence[str], capitals: Sequence[bool], vectors: Vectors, top_k: int
) -> list[Result]:
    """A cosine is no probability, so every result is one to review."""
    found = ordered_by_cosine(view, texts, vectors, top_k)
    flagged = flag_answers(view, texts, capitals, np.array([next(iter(hits[0].entries)) for hits in found]))
    return [
        result_of(view.index, hits[:top_k], vector, (*flags, "tie") if _ties(hits) else flags)
        for hits, vector, flags in zip(found, vectors, flagged, strict=True)
    ]


def ordered_by_cosine(view: View, texts: Sequence[str], vectors: Vectors, top_k: int) -> list[list[Hit]]:
    return [sorted(hits, key=_precedence) for hits in nearest_concepts(view.index, texts, vectors, top_k, view.allowed)]


def _precedence(hit: Hit) -> tuple[float, int, tuple[int, bool], str]:
    """The higher score; then more examples; then a name, an exact synonym, another synonym; then the lower id."""
    entries = hit.entries.values()
    return -hit.score, -sum(entry.votes for entry in entries), min(entry.authority for entry in entries), hit.concept_id


def _ties(hits: list[Hit]) -> bool:
    """Whether another concept has the first one's score through another text."""
    texts = {entry.folded for entry in hits[0].entries.values()}
    tied = (hit for hit in hits[1:] if hit.score == hits[0].score)
    return any(texts.isdisjoint(entry.folded for entry in hit.entries.values()) for hit in tied)
