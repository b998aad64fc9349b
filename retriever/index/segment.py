"""A run of entries with all that search needs of them. It never changes once made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from retriever.encoders.encoder import Vectors
from retriever.index.arrays import open_array, open_sparse, save_arrays
from retriever.index.dense import Dense
from retriever.index.entries import SOURCES, Entry
from retriever.index.exact import Rows
from retriever.index.glossary import Glossary
from retriever.index.lexical import POSTINGS_READ, lexical_shortlist, postings_of
from retriever.index.scratch import Scratch
from retriever.index.spelling import BUCKETS, DENSE, Spelling
from retriever.language.words import is_abbreviation

_STATIC = "static"
# A text has few meanings, and the common ones among them still tell near twins apart.
_MEANINGS_READ = 10_000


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
    def of(cls, vectors: csr_array) -> "Meanings":
        return cls(vectors, vectors.T.tocsr())

    @classmethod
    def open(cls, folder: Path, rows: int) -> "Meanings":
        vectors = open_sparse(folder, "meanings", (rows, BUCKETS))
        return cls(vectors, open_sparse(folder, "meaning_postings", (BUCKETS, rows)))


@dataclass(frozen=True)
class Segment:
    """The vectors and spelling of one kind of entry: terms, examples, phrases, shorthand or added examples."""

    traits: Traits
    dense: Dense
    spelling: Spelling
    postings: csr_array  # The trigrams of `spelling`, transposed.
    meanings: Meanings | None = None  # Only in an index with a glossary.
    static: Dense | None = None  # In fast mode, it takes the place of `dense`.

    @classmethod
    def build(
        cls, entries: Sequence[Entry], places: Sequence[int], dense: Dense, spelling: Spelling, scratch: Scratch
    ) -> "Segment":
        return cls(Traits.of(entries, places), dense, spelling, postings_of(spelling.grams, scratch))

    def followed_by(self, other: "Segment") -> "Segment":
        """This segment's entries and then another's. Neither has an approximate index."""

        def joined(ours: Any, theirs: Any) -> Any:
            if isinstance(ours, csr_array):
                return vstack([ours, theirs], format="csr")
            if isinstance(ours, np.ndarray):
                return np.concatenate([ours, theirs])
            return ours and type(ours)(*map(joined, vars(ours).values(), vars(theirs).values()))

        spelling, static = joined(self.spelling, other.spelling), joined(self.static, other.static)
        meanings = (
            self.meanings and other.meanings and Meanings.of(joined(self.meanings.vectors, other.meanings.vectors))
        )
        traits, dense = joined(self.traits, other.traits), joined(self.dense, other.dense)
        return Segment(traits, dense, spelling, spelling.grams.T.tocsr(), meanings, static)

    @property
    def vectors(self) -> Vectors:
        return self.dense.vectors

    def with_meanings(self, entries: Sequence[Entry], glossary: Glossary | None) -> "Segment":
        """The segment with the meanings that the glossary, if there is one, finds in its entries."""
        if glossary is None:
            return self
        return replace(self, meanings=Meanings.of(glossary.vectors(glossary.meaning_of_entry(e.text) for e in entries)))

    @property
    def settings(self) -> dict[str, Any]:
        static = {_STATIC: self.static.settings} if self.static else {}
        return self.dense.settings | ({"meanings": True} if self.meanings else {}) | static

    @classmethod
    def open(cls, folder: Path, settings: Mapping[str, Any]) -> "Segment":
        dense = Dense.open(folder, settings)
        grams = open_sparse(folder, "grams", (rows := len(dense.vectors), BUCKETS))
        return cls(
            Traits(*(open_array(folder, field.name) for field in fields(Traits))),
            dense,
            Spelling(grams, *(open_array(folder, name) for name in DENSE)),
            open_sparse(folder, "postings", (BUCKETS, rows)),
            Meanings.open(folder, rows) if "meanings" in settings else None,
            Dense.open(folder / _STATIC, settings[_STATIC]) if _STATIC in settings else None,
        )

    def save(self, folder: Path) -> None:
        save_arrays(folder, {**vars(self.traits), **vars(self.spelling), "postings": self.postings})
        self.dense.save(folder)
        if self.meanings:
            save_arrays(folder, {"meanings": self.meanings.vectors, "meaning_postings": self.meanings.postings})
        if self.static:
            self.static.save(folder / _STATIC)

    def spelled_alike(
        self, grams: csr_array, size: int, allowed: NDArray[np.bool_] | None, read: int = POSTINGS_READ
    ) -> Rows:
        return lexical_shortlist(self.spelling.grams, self.postings, grams, size, allowed, read)

    def meant_alike(self, meanings: csr_array, size: int, allowed: NDArray[np.bool_] | None) -> Rows:
        if self.meanings is None:
            return np.full((meanings.shape[0], size), -1)
        return lexical_shortlist(self.meanings.vectors, self.meanings.postings, meanings, size, allowed, _MEANINGS_READ)

    def __len__(self) -> int:
        return len(self.vectors)
