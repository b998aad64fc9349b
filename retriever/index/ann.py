"""Approximate search on faiss: an inverted file of 4-bit product codes. It only shortlists; scores stay exact."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from retriever.encoders.encoder import Vectors
from retriever.index.exact import Rows
from retriever.runtime.cores import usable_cores
from retriever.runtime.progress import progress

_faiss: Any = faiss  # Its type stubs lack much of it.
_FILE = "ann.faiss"
_TRAINING_ROWS_PER_LIST = 48
_LEAST_TRAINING_ROWS = 16 * 39  # What faiss wants for a 4-bit code.
_ADDED_AT_ONCE = 4096
_SPILL_WEIGHT = 2  # Chosen on made-up texts and training mentions; 1 and 3 do about as well.


class Ann:
    def __init__(self, index: Any, settings: Mapping[str, Any]) -> None:
        self._index = index
        self.settings = settings

    @property
    def lists(self) -> int:
        return int(self._index.nlist)

    def with_settings(self, **changes: Any) -> "Ann":
        return Ann(self._index, {**self.settings, **changes})

    @classmethod
    def build(cls, vectors: Vectors, seed: int) -> "Ann":
        count, dimension = vectors.shape
        lists = max(1, min(int(4 * count**0.5), count // _TRAINING_ROWS_PER_LIST))
        layout = f"IVF{lists},PQ{dimension if dimension % 2 else dimension // 2}x4"
        # Only the plain form takes rows for given lists. It is converted to the fast one at the end.
        plain: Any = faiss.index_factory(dimension, f"{layout}np", faiss.METRIC_INNER_PRODUCT)
        plain.cp.seed, plain.by_residual = seed, False
        # A tiny index repeats its rows, since faiss cannot train on fewer rows than it has codes.
        wanted = max(lists * _TRAINING_ROWS_PER_LIST, _LEAST_TRAINING_ROWS)
        sample = np.resize(np.random.default_rng(seed).permutation(count), wanted)
        with progress("Building the ANN index", count, "entries") as advance:
            plain.train(vectors[np.sort(sample)])
            centroids = plain.quantizer.reconstruct_n(0, lists)
            for start in range(0, count, _ADDED_AT_ONCE):
                block = np.ascontiguousarray(vectors[start : start + _ADDED_AT_ONCE], dtype=np.float32)
                rows = np.arange(start, start + len(block), dtype=np.int64)
                for chosen in _two_lists(block, centroids):
                    plain.add_core(len(block), *map(_faiss.swig_ptr, (block, rows, chosen)))
                advance(len(block))
        # A copy, since the converted index points into the plain one.
        index = faiss.deserialize_index(faiss.serialize_index(_faiss.IndexIVFPQFastScan(plain)))
        return cls(index, {"layout": f"{layout}fs", "probes": min(lists, max(64, lists // 32)), "rescored": 128})

    @classmethod
    def open(cls, folder: Path, settings: Mapping[str, Any]) -> "Ann":
        # Through Python's files, because faiss cannot open a path with non-ASCII letters on Windows.
        with (folder / _FILE).open("rb") as stream:
            return cls(faiss.read_index(_faiss.PyCallbackIOReader(stream.read)), settings)

    def save(self, folder: Path) -> None:
        # Not through a callback, in which faiss would swallow the error of a full disk.
        (folder / _FILE).write_bytes(faiss.serialize_index(self._index).data)

    def shortlist(self, queries: Vectors, size: int) -> Rows:
        """About the `size` nearest rows of each query. -1 fills the places for which none was found."""
        faiss.omp_set_num_threads(usable_cores())  # For this thread alone.
        probing = _faiss.SearchParametersIVF(nprobe=self.settings["probes"])
        return _distinct(self._index.search(queries, 2 * size, params=probing)[1])[:, :size]

    def scored(self, vectors: Vectors, queries: Vectors, size: int) -> tuple[Rows, Vectors]:
        """A shortlist that is long enough to hold the `size` nearest rows, and their exact cosines; -inf for a -1."""
        queries = np.ascontiguousarray(queries, dtype=np.float32)
        rows = self.shortlist(queries, max(2 * size, self.settings["rescored"]))
        scores = np.empty(rows.shape, dtype=np.float32)
        # This reads the rows where they lie, and numpy would first copy them.
        arrays = scores, queries, vectors, np.maximum(rows, 0)
        _faiss.fvec_inner_products_by_idx(*map(faiss.swig_ptr, arrays), vectors.shape[1], *rows.shape)
        return rows, np.where(rows >= 0, scores, -np.inf)


def _two_lists(block: Vectors, centroids: Vectors) -> tuple[Rows, Rows]:
    """Each row's nearest list, and a second whose centroid errs in another direction (SOAR, Sun et al. 2023).

    A query that lies along a row's offset from its centroid ranks that list low, and then finds the row in the other.
    The same recall takes a third of the scanning.
    """
    cosines = block @ centroids.T
    first = cosines.argmax(axis=1)
    offsets = block - centroids[first]
    offsets /= np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True), 1e-6)
    # In place, for their size: the squared error along the offset, and the squared distance but for a constant.
    loss = offsets @ centroids.T
    loss -= (block * offsets).sum(axis=1, keepdims=True)
    loss *= loss
    cosines *= 2 / _SPILL_WEIGHT
    loss -= cosines
    loss[np.arange(len(block)), first] = np.inf
    return first, loss.argmin(axis=1)


def _distinct(rows: Rows) -> Rows:
    """Each line's first mention of a row, in order, and then -1.

    >>> _distinct(np.array([[7, 3, 7, 5, 3, -1]])).tolist()
    [[7, 3, 5, -1, -1, -1]]
    """
    order = np.argsort(rows, axis=1, kind="stable")
    again = np.zeros(rows.shape, dtype=bool)
    np.put_along_axis(again, order[:, 1:], np.diff(np.take_along_axis(rows, order, axis=1)) == 0, axis=1)
    return np.take_along_axis(np.where(again, -1, rows), np.argsort(again, axis=1, kind="stable"), axis=1)
