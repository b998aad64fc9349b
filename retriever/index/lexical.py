"""Lexical search: the entries that share the most trigram weight with a text."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from retriever.index.exact import Rows

# A text's trigrams are read from the rarest on, until this many entries were met, so a large index costs no more.
_POSTINGS_READ = 2500


def lexical_shortlist(postings: csr_array, grams: csr_array, size: int, allowed: NDArray[np.bool_] | None) -> Rows:
    """About each text's `size` best columns of `postings`, trigrams by entries. -1 fills the places left over."""
    scores = _rarest(grams, postings) @ postings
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


def _rarest(grams: csr_array, postings: csr_array) -> csr_array:
    lengths = postings.indptr[grams.indices + 1] - postings.indptr[grams.indices]
    owner = np.repeat(np.arange(grams.shape[0]), np.diff(grams.indptr))
    order = np.lexsort((lengths, owner))
    before = np.cumsum(lengths[order]) - lengths[order]
    kept = grams.copy()
    kept.data[order[before - before[grams.indptr[owner]] >= _POSTINGS_READ]] = 0
    kept.eliminate_zeros()
    return kept
