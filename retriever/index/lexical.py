"""Lexical search: the entries that share the most trigram weight with a text."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from retriever.index.exact import Rows
from retriever.index.scratch import Scratch
from retriever.index.spelling import BLOCK

# A text's trigrams are read from the rarest on, until this many entries were met.
POSTINGS_READ = 2500
# In a large segment that is only a trigram or two. So it reads a share of its size, and rescores a longer list.
_LARGE = 100_000
_SHARE_READ = 0.04
_MOST_READ = 100_000
_RESCORED = 128


class SparseTexts:
    """Some texts' sparse vectors, as a dense table of the columns that they use, in which look-ups are quick."""

    def __init__(self, vectors: csr_array) -> None:
        used, columns = np.unique(vectors.indices, return_inverse=True)
        self._columns = np.zeros(vectors.shape[1], dtype=np.int32)  # Column 0 of the table holds only zeros.
        self._columns[used] = np.arange(1, len(used) + 1)
        self._table = np.zeros((vectors.shape[0], len(used) + 1), dtype=np.float32)
        self._table[np.repeat(np.arange(vectors.shape[0]), np.diff(vectors.indptr)), columns + 1] = vectors.data

    def cosines(self, texts: Rows, entries: csr_array, rows: Rows) -> NDArray[np.float64]:
        """The cosine of each of these texts with the row of `entries` at the same place."""
        starts = entries.indptr[rows]
        lengths = entries.indptr[rows + 1] - starts
        pairs = np.repeat(np.arange(len(rows)), lengths)
        places = np.arange(len(pairs)) + (starts + lengths - lengths.cumsum())[pairs]
        cells = self._columns.take(entries.indices.take(places)) + (texts * self._table.shape[1])[pairs]
        products = self._table.take(cells) * entries.data.take(places)
        return np.bincount(pairs, products, len(rows)).astype(np.float64, copy=False)


def postings_of(grams: csr_array, scratch: Scratch) -> csr_array:
    """The transpose of entries by trigrams, made a block of entries at a time."""
    starts, bounds = range(0, grams.shape[0], BLOCK), np.zeros(grams.shape[1] + 1, dtype=grams.indptr.dtype)
    for start in starts:
        bounds[1:] += np.bincount(grams[start : start + BLOCK].indices, minlength=grams.shape[1]).cumsum()
    data, rows = (scratch.array(f"postings.{n}", (grams.nnz,), a.dtype) for n, a in enumerate((grams.data, bounds)))
    ends = bounds[:-1].copy()
    for start in starts:
        block = grams[start : start + BLOCK].T.tocsr()
        places = np.repeat(ends - block.indptr[:-1], np.diff(block.indptr)) + np.arange(block.nnz)
        data[places], rows[places] = block.data, block.indices + start
        ends += np.diff(block.indptr)
    return csr_array((data, rows, bounds), shape=(grams.shape[1], grams.shape[0]))


def lexical_shortlist(
    entries: csr_array,
    postings: csr_array,
    grams: csr_array,
    size: int,
    allowed: NDArray[np.bool_] | None,
    read: int = POSTINGS_READ,
) -> Rows:
    """About each text's `size` best rows of `entries`, whose transpose is `postings`. -1 fills the places left over."""
    if entries.shape[0] < _LARGE:
        return _by_rarest(postings, grams, read, size, allowed)
    rows = _by_rarest(postings, grams, min(int(_SHARE_READ * entries.shape[0]), _MOST_READ), _RESCORED, allowed)
    scores = np.full(rows.shape, -1.0)
    scores[rows >= 0] = SparseTexts(grams).cosines(np.nonzero(rows >= 0)[0], entries, rows[rows >= 0])
    return np.take_along_axis(rows, np.lexsort((rows, -scores))[:, :size], axis=1)


def _by_rarest(postings: csr_array, grams: csr_array, read: int, size: int, allowed: NDArray[np.bool_] | None) -> Rows:
    scores = _rarest(grams, postings, read) @ postings
    if allowed is not None:
        scores.data *= allowed[scores.indices]
        scores.eliminate_zeros()
    found = np.full((grams.shape[0], size), -1)
    bounds = scores.indptr.tolist()
    for at in range(len(found)):
        rows = scores.indices[bounds[at] : bounds[at + 1]]
        if len(rows) > size:
            rows = rows[scores.data[bounds[at] : bounds[at + 1]].argpartition(-size)[-size:]]
        found[at, : len(rows)] = rows
    return found


def _rarest(grams: csr_array, postings: csr_array, read: int) -> csr_array:
    lengths = postings.indptr[grams.indices + 1] - postings.indptr[grams.indices]
    owner = np.repeat(np.arange(grams.shape[0]), np.diff(grams.indptr))
    order = np.lexsort((lengths, owner))
    before = np.cumsum(lengths[order]) - lengths[order]
    kept = np.sort(order[before - before[grams.indptr[owner]] < read])
    bounds = kept.searchsorted(grams.indptr).astype(grams.indptr.dtype)
    return csr_array((grams.data[kept], grams.indices[kept], bounds), shape=grams.shape)
