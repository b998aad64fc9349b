"""From the nearest entries to the nearest concepts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from retriever.encoders.encoder import Vectors
from retriever.index.entries import Entry
from retriever.index.exact import Rows
from retriever.index.index import Allowed, Index, within

QUERIES_AT_ONCE = 256
# Shortlists are cut by float32 products, so a score this close to the cut may belong on its other side.
ROUNDING = 1e-5
# Only the very same text scores 1, even where the tokenizer drops what sets another apart.
_BEST_INEXACT = float(np.nextafter(1.0, 0.0))


@dataclass(frozen=True, slots=True)
class Hit:
    """A concept, its score, and the entries that speak for it most."""

    concept_id: str
    score: float
    entries: dict[int, Entry]  # By row. The first is the one to show.

    @property
    def row(self) -> int:
        return next(iter(self.entries))

    @property
    def entry(self) -> Entry:
        return self.entries[self.row]


def nearest_concepts(
    index: Index, texts: Sequence[str], queries: Vectors, top_k: int, allowed: Allowed
) -> list[list[Hit]]:
    """For each folded text, its `top_k` nearest concepts and any that tie with the last of them, in no order."""
    hits: dict[int, list[Hit]] = {}
    pending = list(range(len(texts)))
    same = index.entries_with_texts(texts, allowed)
    size = 4 * top_k + 12
    # One concept may own thousands of entries, so a shortlist grows until it holds enough concepts.
    while pending:
        size = min(size, len(index) + 1)
        for start in range(0, len(pending), QUERIES_AT_ONCE):
            batch = pending[start : start + QUERIES_AT_ONCE]
            for at, rows in zip(batch, _shortlists(index, queries[batch], size, allowed), strict=True):
                found = _group(index, list(same[texts[at]]), queries[at], rows, top_k)
                if found is not None and len(found) < top_k:  # An ANN index's probed lists may have run out.
                    (every,) = _shortlists(index, queries[at : at + 1], len(index) + 1, allowed, exact=True)
                    found = _group(index, list(same[texts[at]]), queries[at], every, top_k)
                if found is not None:
                    hits[at] = found
        pending = [at for at in pending if at not in hits]
        size *= 8
    return [hits[at] for at in range(len(texts))]


def _shortlists(index: Index, queries: Vectors, size: int, allowed: Allowed, *, exact: bool = False) -> Rows:
    """Each query's nearest rows in each segment, as an array of queries by segments by rows."""
    found = [
        (start, segment.dense.nearest(queries, size, within(allowed, start, segment), exact=exact))
        for start, segment in index.spans()
    ]
    return np.stack([np.where(rows < 0, -1, rows + start) for start, rows in found], axis=1)


def _group(index: Index, same_text: list[int], query: Vectors, shortlists: Rows, top_k: int) -> list[Hit] | None:
    """The best concepts of the segments' shortlists, or None if longer ones might change them."""
    rows = np.concatenate([np.array(same_text, dtype=np.int64), shortlists[shortlists >= 0]])
    if not len(rows):
        return []
    scores = np.minimum(index.cosines(query, rows), _BEST_INEXACT)
    scores[: len(same_text)] = 1.0
    order = np.argsort(-scores)
    best: dict[int, tuple[float, list[int]]] = {}
    cut = -np.inf
    for row, concept, score in zip(
        rows[order].tolist(), index.traits.concepts[rows[order]].tolist(), scores[order].tolist(), strict=True
    ):
        if score < cut:
            break
        best_score, best_rows = best.setdefault(concept, (score, []))
        if score == best_score:
            best_rows.append(row)
        if len(best) >= top_k and cut == -np.inf:
            cut = score
    listed = np.full(shortlists.shape, -np.inf)
    listed[shortlists >= 0] = scores[len(same_text) :]
    # What a full shortlist left out scores no more than its last row.
    if (unlisted := listed.min(axis=1).max()) > -np.inf and cut - unlisted <= ROUNDING:
        return None
    entries = index.entries(row for _, best_rows in best.values() for row in best_rows)
    hits = []
    for score, best_rows in best.values():
        best_rows.sort(key=lambda row: (entries[row].authority, entries[row].folded))
        hits.append(Hit(entries[best_rows[0]].concept_id, score, {row: entries[row] for row in best_rows}))
    return hits
