"""Retrieve: merge what dense, lexical, meaning and exact search find into each text's candidate concepts."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from retriever.encoders.encoder import Vectors
from retriever.index.exact import Rows
from retriever.index.index import Allowed, Index, within
from retriever.index.lexical import POSTINGS_READ, SparseTexts
from retriever.index.search import ROUNDING
from retriever.index.segment import Segment
from retriever.index.spelling import Spelling
from retriever.index.view import View
from retriever.ranking.candidates import CANDIDATES, Candidates, Readings, Similarities
from retriever.ranking.lone_examples import without_contradicted


class _Effort(NamedTuple):
    """How many entries each search takes from each segment, and how many postings the lexical one reads."""

    nearest: int
    spelled_alike: int
    meant_alike: int
    postings: int


_THOROUGH = _Effort(24, 8, 10, POSTINGS_READ)
_FAST = _Effort(8, 4, 4, 600)  # On the training files of CADEC and SMM4H, this costs under a third of a point.
_IN_CONTEXT = 5
_SAME_TEXT = 12
# These many terms are candidates however many examples are nearer, and so are the entries spelled most alike.
_SURE_TERMS = 6
_SURE_SPELLINGS = 4
_SUITS_TEXT = 0.5  # An entry that was found with the context must have this share of the best likeness without it.
_LEXICAL_SHARE = 0.3
_MEANING_SHARE = 0.5


def retrieve(readings: Readings, vectors: Vectors) -> Candidates:
    """Each text's candidate concepts, with the entries that were found for them and how similar each is."""
    index, same, suited = readings.view.index, _same_text(readings), _spelled_with_context(readings)
    effort = _FAST if index.is_fast else _THOROUGH
    searched = (
        _nearest_rows(readings.view, vectors, effort),
        _spelled_alike(readings, effort),
        _meant_alike(readings, effort),
    )
    found = np.sort(np.hstack([same, suited, *searched]), axis=1)
    found[:, 1:][found[:, 1:] == found[:, :-1]] = -1
    found[readings.view.votes(found) <= 0] = -1
    exact, suits = ((found[:, :, None] == rows[:, None, :]).any(axis=2) & (found >= 0) for rows in (same, suited))
    dense, lexical, meaning = (comparison := _Comparison(readings, vectors)).similarities(found)
    suits &= lexical >= _SUITS_TEXT * lexical.max(axis=1, keepdims=True)
    concepts, slots = _candidates(index, found, _merit(dense, lexical, meaning, exact), lexical, exact | suits)

    # Every candidate is compared by its name too.
    names = np.where(concepts >= 0, index.names[concepts], -1)
    names[(names[:, :, None] == found[:, None, :]).any(axis=2) | (readings.view.votes(names) <= 0)] = -1
    rows = np.hstack([found, names])
    dense, lexical, meaning = np.concatenate([(dense, lexical, meaning), comparison.similarities(names)], axis=2)
    exact = np.hstack([exact, np.zeros(names.shape, dtype=bool)])
    slots = np.hstack([slots, np.broadcast_to(np.arange(CANDIDATES), names.shape)])

    kept = (rows >= 0) & (slots < CANDIDATES)
    slots = (slots + CANDIDATES * np.arange(len(rows))[:, None])[kept]
    order = np.lexsort(
        (rows[kept], index.traits.sources[rows[kept]], -_merit(dense, lexical, meaning, exact)[kept], slots)
    )
    rest: tuple[NDArray[Any], ...] = rows, readings.view.votes(rows), dense, lexical, meaning, exact
    return without_contradicted(index, Candidates(concepts, slots[order], *(array[kept][order] for array in rest)))


def _same_text(readings: Readings) -> Rows:
    rows = np.full((len(readings.texts), _SAME_TEXT), -1)
    for at, entries in enumerate(own.exact for own in readings.each):
        best = sorted(entries, key=lambda row: (-entries[row].votes, entries[row].authority))[:_SAME_TEXT]
        rows[at, : len(best)] = best
    return rows


def _nearest_rows(view: View, vectors: Vectors, effort: _Effort) -> Rows:
    size = effort.nearest + (0 if view.hidden is None else 4)
    return _in_each_segment(view, lambda segment, allowed: _nearest(segment, vectors, size, allowed))


def _spelled_alike(readings: Readings, effort: _Effort) -> Rows:
    grams, size = readings.spelling.grams, effort.spelled_alike + (0 if readings.view.hidden is None else 2)
    return _in_each_segment(
        readings.view, lambda segment, allowed: segment.spelled_alike(grams, size, allowed, effort.postings)
    )


def _spelled_with_context(readings: Readings) -> Rows:
    """The entries spelled most like a text with its context, which the many without it might crowd out."""
    if not any(own.context for own in readings.each):
        return np.empty((len(readings.each), 0), dtype=np.int64)
    texts = [
        " ".join([own.text, *(value.wordings[0] for value in own.context)]) if own.context else ""
        for own in readings.each
    ]
    grams = Spelling.of(texts, readings.view.index.weights).grams
    return _in_each_segment(readings.view, lambda segment, allowed: segment.spelled_alike(grams, _IN_CONTEXT, allowed))


def _meant_alike(readings: Readings, effort: _Effort) -> Rows:
    if (meanings := readings.meanings) is None:
        return np.empty((len(readings.texts), 0), dtype=np.int64)
    return _in_each_segment(
        readings.view, lambda segment, allowed: segment.meant_alike(meanings, effort.meant_alike, allowed)
    )


def _in_each_segment(view: View, search: Callable[[Segment, Allowed], Rows]) -> Rows:
    """Terms, examples and phrases are searched apart, so that a rare concept's name is not crowded out.

    The lexicon's abbreviations match only exactly, since "n/a" is no slip for "h/a".
    """
    spans = (span for name, span in zip(view.index.segments, view.index.spans(), strict=True) if name != "shorthand")
    found = [(start, search(segment, within(view.allowed, start, segment))) for start, segment in spans]
    return np.hstack([np.where(rows < 0, -1, rows + start) for start, rows in found])


def _nearest(segment: Segment, vectors: Vectors, size: int, allowed: Allowed, margin: int = 2) -> Rows:
    """A segment's nearest rows. Of equal vectors at the cut it takes the first, however the product rounded them."""
    rows = segment.dense.nearest(vectors, size + margin, allowed)
    scores = np.where(rows >= 0, np.einsum("qpd,qd->qp", segment.vectors[rows], vectors), -2)
    order = np.lexsort((rows, -scores))
    rows, scores = np.take_along_axis(rows, order, axis=1), np.take_along_axis(scores, order, axis=1)
    if (unsettled := (rows[:, -1] >= 0) & (scores[:, size - 1] - scores[:, -1] <= ROUNDING)).any():
        rows[unsettled, :size] = _nearest(segment, vectors[unsettled], size, allowed, 16 * margin)
    return rows[:, :size]


class _Comparison:
    """Compares a batch of texts with rows of the index."""

    def __init__(self, readings: Readings, vectors: Vectors) -> None:
        self._index, self._vectors, self._grams = readings.view.index, vectors, SparseTexts(readings.spelling.grams)
        self._meanings = None if readings.meanings is None else SparseTexts(readings.meanings)

    def similarities(self, rows: Rows) -> Similarities:
        """The dense, the lexical and the meaning similarity of each text to each of its rows."""
        dense, lexical, meaning = found = np.zeros((3, *rows.shape), dtype=np.float32)
        for start, segment in self._index.spans():
            if not (inside := (rows >= start) & (rows < start + len(segment))).any():
                continue
            texts, own = np.nonzero(inside)[0], rows[inside] - start
            dense[inside] = np.minimum(segment.dense.cosines(self._vectors, texts, own), 1)
            lexical[inside] = self._grams.cosines(texts, segment.spelling.grams, own)
            if self._meanings and segment.meanings:
                meaning[inside] = self._meanings.cosines(texts, segment.meanings.vectors, own)
        return found


def _merit(dense: Similarities, lexical: Similarities, meaning: Similarities, exact: NDArray[np.bool_]) -> Similarities:
    merit: Similarities = dense + _LEXICAL_SHARE * lexical + _MEANING_SHARE * meaning + exact
    return merit


def _candidates(
    index: Index, rows: Rows, merit: Similarities, lexical: Similarities, wanted: NDArray[np.bool_]
) -> tuple[Rows, Rows]:
    """Each query's candidates, and for each of its rows the place of its concept among them. `wanted` rows go first."""

    def among_best(scores: Similarities, eligible: NDArray[np.bool_], count: int) -> NDArray[np.bool_]:
        cut = np.sort(np.where(eligible, scores, -np.inf), axis=1)[:, -count, None]
        best: NDArray[np.bool_] = eligible & (scores >= cut)
        return best

    used = rows >= 0
    terms = used & (rows < len(index.segments["terms"]))
    sure = wanted | among_best(merit, terms, _SURE_TERMS) | among_best(lexical, used & (lexical > 0), _SURE_SPELLINGS)
    order = np.argsort(np.where(used, -merit - 4 * sure, np.inf), axis=1, kind="stable")
    owners = np.take_along_axis(np.where(used, index.traits.concepts[rows], -1), order, axis=1)
    first = (owners[:, :, None] == owners[:, None, :]).argmax(axis=2)
    leads = (first == np.arange(rows.shape[1])) & (owners >= 0)
    places = np.take_along_axis(np.cumsum(leads, axis=1) - 1, first, axis=1)
    concepts = np.full((len(rows), CANDIDATES), -1)
    leads &= places < CANDIDATES
    concepts[np.nonzero(leads)[0], places[leads]] = owners[leads]
    slots = np.empty_like(places)
    np.put_along_axis(slots, order, places, axis=1)
    return concepts, slots
