"""A run of entries with all that search needs of them. It never changes once made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from retriever.encoders.encoder import Vectors
from retriever.index.arrays import open_array, open_sparse, save_arrays
from retriever.index.entries import SOURCES, Entry
from retriever.index.exact import Rows, exact_shortlist
from retriever.index.glossary import Glossary
from retriever.index.lexical import lexical_shortlist, postings_of
from retriever.index.scratch import Scratch
from retriever.index.spelling import BUCKETS, DENSE, Spelling
from retriever.language.words import is_abbreviation

if TYPE_CHECKING:
    from retriever.index.ann import Ann

_FEW_BARRED = 0.99
# A text has few meanings, and the common ones among them still tell near twins apart.
_MEANINGS_READ = 10_000
_UNTUNED = {"rescored": 128}  # For a folder whose ANN settings hold only the layout and the probes.


@dataclass(frozen=True)
class Traits:
    """Small facts about entries, as parallel arrays. An index joins those of its segments."""

    concepts: NDArray[np.int32]  # The concept's place in the order of the ids.
    sources: NDArray[np.uint8]  # A `Source`.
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
class Meanings:
    """A sparse unit vector of the meanings in each entry, and the transpose of those vectors, for search."""

    vectors: csr_array
    postings: csr_array

    @classmethod
    def open(cls, folder: Path, rows: int) -> "Meanings":
        vectors = open_sparse(folder, "meanings", (rows, BUCKETS))
        return cls(vectors, open_sparse(folder, "meaning_postings", (BUCKETS, rows)))


@dataclass(frozen=True)
class Segment:
    """The vectors and spelling of one kind of entry: terms, examples, phrases, shorthand or added examples."""

    traits: Traits
    vectors: Vectors
    spelling: Spelling
    postings: csr_array  # The trigrams of `spelling`, transposed.
    ann: "Ann | None" = None
    meanings: Meanings | None = None  # Only in an index with a glossary.

    @classmethod
    def build(
        cls, entries: Sequence[Entry], places: Sequence[int], vectors: Vectors, spelling: Spelling, scratch: Scratch
    ) -> "Segment":
        return cls(Traits.of(entries, places), vectors, spelling, postings_of(spelling.grams, scratch))

    def with_meanings(self, entries: Sequence[Entry], glossary: Glossary | None) -> "Segment":
        """The segment with the meanings that the glossary, if there is one, finds in its entries."""
        if glossary is None:
            return self
        vectors = glossary.vectors(glossary.meaning_of_entry(entry.text) for entry in entries)
        return replace(self, meanings=Meanings(vectors, vectors.T.tocsr()))

    @property
    def settings(self) -> dict[str, Any]:
        return ({"ann": self.ann.settings} if self.ann else {}) | ({"meanings": True} if self.meanings else {})

    @classmethod
    def open(cls, folder: Path, settings: Mapping[str, Any]) -> "Segment":
        ann = None
        if "ann" in settings:
            from retriever.index.ann import Ann

            ann = Ann.open(folder, {**_UNTUNED, **settings["ann"]})
        vectors = open_array(folder, "vectors")
        grams = open_sparse(folder, "grams", (len(vectors), BUCKETS))
        return cls(
            Traits(*(open_array(folder, field.name) for field in fields(Traits))),
            vectors,
            Spelling(grams, *(open_array(folder, name) for name in DENSE)),
            open_sparse(folder, "postings", (BUCKETS, len(vectors))),
            ann,
            Meanings.open(folder, len(vectors)) if "meanings" in settings else None,
        )

    def save(self, folder: Path) -> None:
        save_arrays(folder, {**vars(self.traits), **vars(self.spelling)})
        save_arrays(folder, {"vectors": self.vectors, "postings": self.postings})
        if self.meanings:
            save_arrays(folder, {"meanings": self.meanings.vectors, "meaning_postings": self.meanings.postings})
        if self.ann:
            self.ann.save(folder)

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

    def spelled_alike(self, grams: csr_array, size: int, allowed: NDArray[np.bool_] | None) -> Rows:
        return lexical_shortlist(self.spelling.grams, self.postings, grams, size, allowed)

    def meant_alike(self, meanings: csr_array, size: int, allowed: NDArray[np.bool_] | None) -> Rows:
        if self.meanings is None:
            return np.full((meanings.shape[0], size), -1)
        return lexical_shortlist(self.meanings.vectors, self.meanings.postings, meanings, size, allowed, _MEANINGS_READ)

    def __len__(self) -> int:
        return len(self.vectors)
