"""An index's entries: terms, examples, the lexicon's phrases and later changes to the examples, as one run of rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from retriever.datasets.coding import Coded
from retriever.encoders.encoder import Vectors
from retriever.errors import RetrieverError
from retriever.index.approved import ApprovedTerms, open_approved, save_approved
from retriever.index.arrays import open_array, save_arrays
from retriever.index.catalog import Catalog
from retriever.index.dense import Dense
from retriever.index.entries import SOURCES, Entry, Source
from retriever.index.exact import Rows
from retriever.index.glossary import Glossary
from retriever.index.segment import Segment, Traits
from retriever.index.spelling import Weights
from retriever.index.vocabulary import Vocabulary
from retriever.io.store import Manifest, Part, Writer
from retriever.language.folding import FOLDING_VERSION, fold
from retriever.language.notation import key_of, spelled_out

SEARCHES = ("auto", "exact", "ann")
# Below this many entries, exact search takes about as long as encoding the query.
ANN_FROM = 200_000
_VERSION = 1
# The first release would take a lexicon's phrases for terms and pass over approved terms. It must refuse such an index.
_EXTENDED_CATALOG = 2
_SEGMENTS = ("terms", "examples", "phrases", "shorthand", "added")

Allowed = NDArray[np.bool_] | None


@dataclass(frozen=True)
class Changes:
    """Examples that were added or withdrawn: `catalog` has all that are left of each text and concept they touch."""

    catalog: Catalog
    retired: Rows  # The rows that held those texts and concepts before, in any segment.


@dataclass(frozen=True)
class Index:
    """The entries of an ontology and its examples, ready to be searched.

    Each entry has a row number, which is the same in the catalog and in the segments, taken one after the other.
    """

    catalog: Catalog
    weights: Weights
    parents: NDArray[np.int32]  # For each concept, the places of its first parents; -1 fills the rest.
    segments: Mapping[str, Segment]
    changes: Changes | None = None
    stored: Mapping[str, Part] = field(default_factory=dict)  # The parts that a folder holds as they are here.
    glossary: Glossary | None = None  # None if the index was built without a lexicon.
    folding: int = FOLDING_VERSION
    approved: ApprovedTerms = field(default_factory=dict)
    is_fast: bool = False  # Whether this is the index as fast mode sees it.

    @classmethod
    def open(cls, manifest: Manifest) -> "Index":
        catalog, _ = manifest.part("catalog").open(_EXTENDED_CATALOG), manifest.part("terms")
        segments = {
            name: Segment.open(part.open(_VERSION), part.settings)
            for name in _SEGMENTS
            if (part := manifest.parts.get(name))
        }
        changes = None
        if part := manifest.parts.get("changes"):
            changes = Changes(Catalog.open(part.open(_VERSION)), open_array(part.folder, "retired"))
        weights, parents = open_array(catalog, "weights"), open_array(catalog, "parents")
        glossary = Glossary.open(part.open(_VERSION)) if (part := manifest.parts.get("glossary")) else None
        folding = manifest.about.get("folding", 1)
        approved = open_approved(part.open(_VERSION)) if (part := manifest.parts.get("approved")) else {}
        stored = manifest.parts
        return cls(Catalog.open(catalog), weights, parents, segments, changes, stored, glossary, folding, approved)

    def save(self, writer: Writer) -> None:
        def write(name: str, settings: Mapping[str, Any], save: Callable[[Path], None], **arrays: NDArray[Any]) -> None:
            version = _EXTENDED_CATALOG if name == "catalog" and (self.glossary or self.approved) else _VERSION
            if not (name in self.stored and writer.keep(replace(self.stored[name], version=version))):
                with writer.part(name, version, settings) as folder:
                    save(folder)
                    save_arrays(folder, arrays)

        write("catalog", {}, self.catalog.save, weights=self.weights, parents=self.parents)
        for name, segment in self.segments.items():
            write(name, segment.settings, segment.save)
        if self.glossary:
            write("glossary", {}, self.glossary.save)
        if self.changes:
            write("changes", {}, self.changes.catalog.save, retired=self.changes.retired)
        if self.approved:
            write("approved", {}, partial(save_approved, self.approved))

    def with_approved(self, approved: ApprovedTerms) -> "Index":
        """The same entries with these approved terms in place of its own."""
        return replace(self, approved=approved, stored={k: part for k, part in self.stored.items() if k != "approved"})

    def with_vectors(self, vectors: Vectors) -> "Index":
        """The same entries as another encoder sees them."""
        segments = {
            name: replace(segment, dense=Dense(vectors[start : start + len(segment)]), static=None)
            for name, (start, segment) in zip(self.segments, self.spans(), strict=True)
        }
        return replace(self, segments=segments, stored={})

    @cached_property
    def fast(self) -> "Index":
        """The same entries as the static encoder sees them."""
        segments = {name: replace(own, dense=own.static or own.dense) for name, own in self.segments.items()}
        return replace(self, segments=segments, stored={}, is_fast=True)

    def spans(self) -> Iterator[tuple[int, Segment]]:
        """Each segment with its first row. The terms come first."""
        start = 0
        for segment in self.segments.values():
            yield start, segment
            start += len(segment)

    def __len__(self) -> int:
        return sum(map(len, self.segments.values()))

    @cached_property
    def traits(self) -> Traits:
        """Each entry's concept, source and vote count, as parallel arrays. A retired row has no votes."""
        pieces = ([getattr(s.traits, trait.name) for s in self.segments.values()] for trait in fields(Traits))
        traits = Traits(*map(np.concatenate, pieces))
        if self.changes:
            traits.votes[self.changes.retired] = 0
        return traits

    @cached_property
    def names(self) -> Rows:
        """The row of each concept's name."""
        return np.flatnonzero(self.traits.sources == Source.NAME)

    @cached_property
    def example_counts(self) -> NDArray[np.float64]:
        """How many examples each concept has."""
        own = self.traits.sources == Source.EXAMPLE
        return np.bincount(self.traits.concepts[own], self.traits.votes[own], len(self.parents)).astype(float)

    @cached_property
    def counts(self) -> dict[str, int]:
        """The number of entries from each source."""
        live = self.traits.sources[self.traits.votes > 0]
        return dict(zip(SOURCES, np.bincount(live, minlength=len(SOURCES)).tolist(), strict=True))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """What the entries' words say, worked out as it is needed."""
        owners = {name: segment.traits.concepts for name, segment in self.segments.items()}
        return Vocabulary(self._catalogs, owners, self.names)

    @property
    def _catalogs(self) -> list[Catalog]:
        return [self.catalog, *([self.changes.catalog] if self.changes else [])]

    def searched(self, folded: str) -> str:
        """A folded text as this index searches it."""
        return spelled_out(folded) if self.folding > 1 else folded

    def narrows(self, sources: frozenset[str]) -> bool:
        """Whether searching only these sources leaves out some entries, or the glossary."""
        present = {source for source, count in self.counts.items() if count}
        if not present & sources:
            raise RetrieverError(f"This index has no {' or '.join(sorted(sources))} entries. Change --sources.")
        return not present <= sources or bool(self.glossary and "lexicon" not in sources)

    def allowed(self, sources: frozenset[str] = frozenset(SOURCES)) -> Allowed:
        """Which rows are in use and come from `sources`, or None if all do."""
        if not self.narrows(sources) and not self.changes:
            return None
        chosen: NDArray[np.bool_] = np.array([source in sources for source in SOURCES])[self.traits.sources]
        return chosen & (self.traits.votes > 0)

    def gather(self, column: Callable[[Segment], NDArray[Any]], rows: Rows) -> NDArray[Any]:
        """These rows of an array that every segment has. A row of -1 gets any value."""
        first = column(self.segments["terms"])
        found = first[np.where(rows < len(first), rows, 0)]
        for start, segment in list(self.spans())[1:]:
            inside = (rows >= start) & (rows < start + len(segment))
            found[inside] = column(segment)[rows[inside] - start]
        return found

    def cosines(self, query: Vectors, rows: Rows) -> NDArray[np.float64]:
        """The cosines of a query's vector with these rows."""
        # Summed row by row: a matrix product may give two equal vectors different scores, and so break their tie.
        cosines: NDArray[np.float64] = (self.gather(lambda s: s.vectors, rows) * query).sum(axis=1, dtype=np.float64)
        return cosines

    def has_unknown(self, meanings: csr_array) -> NDArray[np.bool_]:
        """Whether each text has a meaning that no entry has."""
        unknown, buckets = np.ones(meanings.nnz, dtype=bool), meanings.indices
        for own in (segment.meanings for segment in self.segments.values()):
            unknown &= own is None or own.postings.indptr[buckets] == own.postings.indptr[buckets + 1]
        return np.bincount(meanings.tocoo().row, unknown, meanings.shape[0]) > 0

    def entries(self, rows: Iterable[int]) -> dict[int, Entry]:
        rows = list(rows)
        return self.catalog.entries(rows) | (self.changes.catalog.entries(rows) if self.changes else {})

    def texts(self, rows: Sequence[int]) -> dict[int, str]:
        """The entries' folded texts alone, which is much quicker."""
        return self.catalog.texts(rows) | (self.changes.catalog.texts(rows) if self.changes else {})

    def rows_of(self, texts: Sequence[str]) -> dict[str, int]:
        """For each folded text that is or was an entry's, a row with its vector."""
        return (self.changes.catalog.rows_of(texts) if self.changes else {}) | self.catalog.rows_of(texts)

    def entries_with_texts(self, texts: Sequence[str], allowed: Allowed) -> dict[str, dict[int, Entry]]:
        """For each folded text, its entries by row."""
        found: dict[str, dict[int, Entry]] = {text: {} for text in texts}
        for catalog in self._catalogs:
            for row, entry in sorted(catalog.entries_with_texts(found).items()):
                if allowed is None or allowed[row]:
                    found[entry.folded][row] = entry
        return found

    def entries_alike(self, texts: Sequence[str], allowed: Allowed) -> dict[str, dict[int, Entry]]:
        """For each folded text, the entries that have its key, by row. An index with the first folding has no keys."""
        if self.folding == 1:
            return {}
        keys = {text: key_of(text) for text in texts}
        spellings = {key: {key} for key in keys.values()}
        for catalog in self._catalogs:
            for key, folded in catalog.spellings_of(spellings):
                spellings[key].add(folded)
        found = self.entries_with_texts([text for own in spellings.values() for text in own], allowed)
        return {
            text: dict(sorted(pair for own in spellings[keys[text]] for pair in found[own].items())) for text in texts
        }

    def examples(self, concept_ids: Sequence[str] | None = None) -> list[Coded]:
        """The examples in use of these concepts, or of all."""
        built = self.catalog.examples(concept_ids)
        if not self.changes:
            return built
        gone = {(e.concept_id, e.folded) for e in self.catalog.entries(self.changes.retired.tolist()).values()}
        kept = [coded for coded in built if (coded.concept_id, fold(coded.text)) not in gone]
        return kept + self.changes.catalog.examples(concept_ids)


def within(allowed: Allowed, start: int, segment: Segment) -> Allowed:
    """The part of `allowed` that covers one segment, or None if it allows all of that."""
    own = None if allowed is None else allowed[start : start + len(segment)]
    return None if own is None or own.all() else own
