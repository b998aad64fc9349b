"""A run of entries with all that search needs of them. It never changes once made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from retriever.encoders.encoder import Encoder, Vectors
from retriever.index.arrays import open_array, open_sparse, save_arrays
from retriever.index.entries import SOURCES, Entry
from retriever.index.exact import Rows, exact_shortlist
from retriever.index.spelling import BUCKETS, Spelling, Weights, is_abbreviation
from retriever.progress import progress

if TYPE_CHECKING:
    from retriever.index.ann import Ann

_ENCODED_AT_ONCE = 2048
_ANN_LEAST_SHORTLIST = 128
_FEW_BARRED = 0.99
_DENSE_SPELLING = ("words", "rarity", "poles", "numbers")


@dataclass(frozen=True)
class Traits:
    """A row for each entry. These are small, so an index joins those of its segments."""

    concepts: NDArray[np.int32]  # The concept's place in the order of the ids.
    sources: NDArray[np.uint8]  # The source's place in SOURCES.
    votes: NDArray[np.int32]  # The number of examples; 1 for a term.
    loose: NDArray[np.bool_]  # A synonym that is broad, narrow or related.
    abbreviations: NDArray[np.bool_]

    @classmethod
    def of(cls, entries: Sequence[Entry], places: Sequence[int]) -> "Traits":
        # Where most text is in capitals, as in many safety databases, capitals mark no abbreviation.
        phrases = [entry.text for entry in entries if not is_abbreviation(entry.text)]
        cased = 2 * sum(text.isupper() for text in phrases) <= len(phrases)
        return cls(
            np.array(places, dtype=np.int32),
            np.array([SOURCES.index(entry.source) for entry in entries], dtype=np.uint8),
            np.array([max(1, entry.votes) for entry in entries], dtype=np.int32),
            np.array([entry.scope != "exact" for entry in entries], dtype=bool),
            np.array([cased and is_abbreviation(entry.text) for entry in entries], dtype=bool),
        )


@dataclass(frozen=True)
class Segment:
    traits: Traits
    vectors: Vectors
    spelling: Spelling
    postings: csr_array  # The trigrams of `spelling`, transposed.
    ann: "Ann | None" = None

    @classmethod
    def build(cls, entries: Sequence[Entry], places: Sequence[int], vectors: Vectors, weights: Weights) -> "Segment":
        spelling = Spelling.of([entry.folded for entry in entries], weights)
        return cls(Traits.of(entries, places), vectors, spelling, spelling.grams.T.tocsr())

    def with_ann(self, seed: int) -> "Segment":
        from retriever.index.ann import Ann

        return replace(self, ann=Ann.build(self.vectors, seed))

    @property
    def settings(self) -> dict[str, Any]:
        return {"ann": self.ann.settings} if self.ann else {}

    @classmethod
    def open(cls, folder: Path, settings: Mapping[str, Any]) -> "Segment":
        ann = None
        if "ann" in settings:
            from retriever.index.ann import Ann

            ann = Ann.open(folder, settings["ann"])
        vectors = open_array(folder, "vectors")
        grams = open_sparse(folder, "grams", (len(vectors), BUCKETS))
        return cls(
            Traits(*(open_array(folder, field.name) for field in fields(Traits))),
            vectors,
            Spelling(grams, *(open_array(folder, name) for name in _DENSE_SPELLING)),
            open_sparse(folder, "postings", (BUCKETS, len(vectors))),
            ann,
        )

    def save(self, folder: Path) -> None:
        save_arrays(folder, {**vars(self.traits), **vars(self.spelling)})
        save_arrays(folder, {"vectors": self.vectors, "postings": self.postings})
        if self.ann:
            self.ann.save(folder)

    def nearest(self, queries: Vectors, size: int, allowed: NDArray[np.bool_] | None, *, exact: bool = False) -> Rows:
        """Each query's `size` nearest rows, in no order. -1 fills the places for which none was found."""
        if allowed is not None and not allowed.any():
            return np.full((len(queries), size), -1)
        # The ANN index knows nothing of `allowed`, which is of no harm while it bars only a few rows.
        if exact or self.ann is None or (allowed is not None and allowed.mean() < _FEW_BARRED):
            return exact_shortlist(self.vectors, queries, size, allowed)
        rows = self.ann.shortlist(queries, max(2 * size, _ANN_LEAST_SHORTLIST))
        if allowed is not None:
            rows[~allowed[rows]] = -1
        scores = np.where(rows >= 0, np.einsum("qpd,qd->qp", self.vectors[rows], queries), -np.inf)
        return np.take_along_axis(rows, np.lexsort((rows, -scores))[:, :size], axis=1)

    def __len__(self) -> int:
        return len(self.vectors)


def encode_all(texts: Sequence[str], encoder: Encoder) -> Vectors:
    rows: dict[str, list[int]] = {}
    for row, text in enumerate(texts):
        rows.setdefault(text, []).append(row)
    distinct = list(rows)
    vectors = np.empty((len(texts), encoder.encode(distinct[:1]).shape[1]), dtype=np.float32)
    with progress("Encoding", len(distinct), "texts") as advance:
        for start in range(0, len(distinct), _ENCODED_AT_ONCE):
            chunk = distinct[start : start + _ENCODED_AT_ONCE]
            for text, vector in zip(chunk, encoder.encode(chunk), strict=True):
                vectors[rows[text]] = vector
            advance(len(chunk))
    return vectors
