"""From the nearest entries to the nearest concepts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from retriever.encoders.encoder import Vectors
from retriever.index.entries import Entry
from retriever.index.exact import Rows, exact_shortlist
from retriever.index.index import Index

_QUERIES_AT_ONCE = 256
_ANN_LEAST_SHORTLIST = 128
# Shortlists are cut by float32 products, so a score this close to the cut may belong on its other side.
_ROUNDING = 1e-5
# Only the very same text scores 1, even where the tokenizer drops what sets another apart.
_BEST_INEXACT = float(np.nextafter(1.0, 0.0))


@dataclass(frozen=True, slots=True)
class Hit:
    """A concept, its best cosine, and the entries that reach it."""

    concept_id: str
    score: float
    entries: list[Entry]


def nearest_concepts(
    index: Index, texts: Sequence[str], queries: Vectors, top_k: int, allowed: NDArray[np.bool_] | None
) -> list[list[Hit]]:
    """For each folded text, its `top_k` nearest concepts and any that tie with the last of them, in no order."""
    hits: dict[int, list[Hit]] = {}
    pending = list(range(len(texts)))
    # The ANN index knows nothing of `allowed`.
    ann = index.ann if allowed is None else None
    size = max(4 * top_k + 12, _ANN_LEAST_SHORTLIST if ann else 0)
    # One concept may own thousands of entries, so a shortlist grows until it holds enough concepts.
    while pending:
        size = min(size, len(index.vectors) + 1)
        for start in range(0, len(pending), _QUERIES_AT_ONCE):
            batch = pending[start : start + _QUERIES_AT_ONCE]
            if ann:
                shortlists = ann.shortlist(queries[batch], size)
            else:
                shortlists = exact_shortlist(index.vectors, queries[batch], size, allowed)
            for at, rows in zip(batch, shortlists, strict=True):
                found = _group(index, texts[at], queries[at], rows, top_k, allowed)
                if ann and found is not None and len(found) < top_k:  # The probed lists ran out.
                    found = _group(index, texts[at], queries[at], np.arange(-1, len(index.vectors)), top_k, allowed)
                if found is not None:
                    hits[at] = found
        pending = [at for at in pending if at not in hits]
        size *= 8
    return [hits[at] for at in range(len(texts))]


def _group(
    index: Index, text: str, query: Vectors, shortlist: Rows, top_k: int, allowed: NDArray[np.bool_] | None
) -> list[Hit] | None:
    """The best concepts of a shortlist, or None if a longer one might change them."""
    same_text = [row for row in index.catalog.entries_with_text(text) if allowed is None or allowed[row]]
    rows = np.concatenate([np.array(same_text, dtype=np.int64), shortlist[shortlist >= 0]])
    if not len(rows):
        return []
    scores = np.minimum(index.cosines(query, rows), _BEST_INEXACT)
    scores[: len(same_text)] = 1.0
    order = np.argsort(-scores)
    best: dict[int, tuple[float, list[int]]] = {}
    cut = -np.inf
    for row, concept, score in zip(
        rows[order].tolist(), index.concepts[rows[order]].tolist(), scores[order].tolist(), strict=True
    ):
        if score < cut:
            break
        best_score, best_rows = best.setdefault(concept, (score, []))
        if score == best_score:
            best_rows.append(row)
        if len(best) >= top_k and cut == -np.inf:
            cut = score
    if shortlist.min() >= 0 and cut - scores.min() <= _ROUNDING:
        return None
    entries = index.catalog.entries(row for _, best_rows in best.values() for row in best_rows)
    return [Hit(entries[at[0]].concept_id, score, [entries[row] for row in at]) for score, at in best.values()]
