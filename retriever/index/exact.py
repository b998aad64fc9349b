"""Exact search: every query against every vector, a block at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from retriever.encoders.encoder import Vectors
from retriever.index.product import product

Rows = NDArray[np.int64]

_BLOCK_ROWS = 32_768
_GROUP = 16


def exact_shortlist(vectors: Vectors, queries: Vectors, size: int, allowed: NDArray[np.bool_] | None = None) -> Rows:
    """Each query's `size` nearest rows, in no order. -1 fills the places for which there is no row."""
    rows, scores = [], []
    for start in range(0, len(vectors), _BLOCK_ROWS):
        block = vectors[start : start + _BLOCK_ROWS]
        numbers = np.arange(start, start + len(block))
        if allowed is not None:
            block, numbers = block[allowed[numbers]], numbers[allowed[numbers]]
        similarities = product(queries, block)
        best = _largest(similarities, size)
        rows.append(numbers[best])
        scores.append(_taken(similarities, best))
    if len(rows) > 1:
        rows = [_taken(np.hstack(rows), _largest(np.hstack(scores), size))]
    found = np.full((len(queries), size), -1)
    found[:, : rows[0].shape[1]] = rows[0]
    return found


def _taken(values: NDArray[Any], columns: Rows) -> NDArray[Any]:
    """The same as `np.take_along_axis` on the second axis, in half the time."""
    taken: NDArray[Any] = values.take(columns + values.shape[1] * np.arange(len(values))[:, None])
    return taken


def _largest(scores: Vectors, size: int) -> Rows:
    if scores.shape[1] <= size:
        return np.broadcast_to(np.arange(scores.shape[1]), scores.shape)
    if (groups := scores.shape[1] // _GROUP) < 4 * size:
        return np.argpartition(scores, -size, axis=1)[:, -size:]
    # The largest scores lie in the groups with the largest maxima, and maxima are much quicker to find.
    maxima = scores[:, : _GROUP * groups].reshape(-1, _GROUP, groups).max(axis=1)
    members = np.argpartition(maxima, -size, axis=1)[:, -size:, None] + groups * np.arange(_GROUP)
    rest = np.broadcast_to(np.arange(_GROUP * groups, scores.shape[1]), (len(scores), scores.shape[1] % _GROUP))
    columns = np.hstack([members.reshape(len(scores), -1), rest])
    return _taken(columns, _largest(_taken(scores, columns), size))
