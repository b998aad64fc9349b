"""Dense search: the entries whose vectors are nearest to a text's."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from retriever.encoders.encoder import Vectors
from retriever.index.arrays import open_array, save_arrays
from retriever.index.exact import Rows, exact_shortlist

if TYPE_CHECKING:
    from retriever.index.ann import Ann

_FEW_BARRED = 0.99
_PAIRS_AT_ONCE = 256  # So that their vectors stay in the cache.
_UNTUNED = {"rescored": 128}  # For a folder whose ANN settings hold only the layout and the probes.


@dataclass(frozen=True)
class Dense:
    """The entries' vectors under one encoder, with an approximate index of them if they are many."""

    vectors: Vectors
    ann: "Ann | None" = None

    @classmethod
    def open(cls, folder: Path, settings: Mapping[str, Any]) -> "Dense":
        if "ann" not in settings:
            return cls(open_array(folder, "vectors"))
        from retriever.index.ann import Ann

        return cls(open_array(folder, "vectors"), Ann.open(folder, {**_UNTUNED, **settings["ann"]}))

    @property
    def settings(self) -> dict[str, Any]:
        return {"ann": self.ann.settings} if self.ann else {}

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        save_arrays(folder, {"vectors": self.vectors})
        if self.ann:
            self.ann.save(folder)

    def cosines(self, queries: Vectors, places: Rows, rows: Rows) -> Vectors:
        """The cosine of each of these rows with the query that `places` gives for it. No other pair affects it."""
        found = np.empty(len(rows), dtype=np.float32)
        for start in range(0, len(rows), _PAIRS_AT_ONCE):
            own = slice(start, start + _PAIRS_AT_ONCE)
            np.einsum(
                "pd,pd->p", self.vectors.take(rows[own], axis=0), queries.take(places[own], axis=0), out=found[own]
            )
        return found

    def nearest(self, queries: Vectors, size: int, allowed: NDArray[np.bool_] | None, *, exact: bool = False) -> Rows:
        """Each query's `size` nearest rows, in no order. -1 fills the places for which none was found."""
        if allowed is not None and not allowed.any():
            return np.full((len(queries), size), -1)
        # The ANN index knows nothing of `allowed`, which is of no harm while it bars only a few rows.
        if exact or self.ann is None or (allowed is not None and allowed.mean() < _FEW_BARRED):
            return exact_shortlist(self.vectors, queries, size, allowed)
        rows, scores = self.ann.scored(self.vectors, queries, size)
        if allowed is not None:
            rows, scores = np.where(allowed[rows], rows, -1), np.where(allowed[rows], scores, -np.inf)
        return np.take_along_axis(rows, np.lexsort((rows, -scores))[:, :size], axis=1)
