"""The entries with their vectors: built in memory or mapped from a folder, and searched concept by concept."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from retriever.datasets.coding import Coded
from retriever.encoders.encoder import Encoder, Vectors
from retriever.errors import RetrieverError
from retriever.index.catalog import Catalog
from retriever.index.entries import SOURCES, make_entries
from retriever.ontology.ontology import Ontology
from retriever.progress import progress
from retriever.store import Manifest, Writer

if TYPE_CHECKING:
    from retriever.index.ann import Ann

SEARCHES = ("auto", "exact", "ann")
# Below this many entries, exact search takes about as long as encoding the query.
ANN_FROM = 200_000
_VERSION = 1
_ENCODED_AT_ONCE = 2048
_ARRAYS = ("vectors", "concepts", "sources")


@dataclass(frozen=True)
class Index:
    """Row n of each array belongs to entry n of the catalog."""

    catalog: Catalog
    vectors: Vectors
    concepts: NDArray[np.int32]  # The concept's place in the order of the ids.
    sources: NDArray[np.uint8]  # The source's place in SOURCES.
    ann: "Ann | None"

    @classmethod
    def build(cls, ontology: Ontology, examples: Sequence[Coded], encoder: Encoder, search: str, seed: int) -> "Index":
        entries = make_entries(ontology, examples)
        catalog = Catalog.create(ontology, entries, examples)
        vectors = _encode([entry.folded for entry in entries], encoder)
        place = {concept.id: at for at, concept in enumerate(ontology)}
        ann = None
        if search == "ann" or (search == "auto" and len(entries) >= ANN_FROM):
            from retriever.index.ann import Ann

            ann = Ann.build(vectors, seed)
        concepts = np.array([place[entry.concept_id] for entry in entries], dtype=np.int32)
        sources = np.array([SOURCES.index(entry.source) for entry in entries], dtype=np.uint8)
        return cls(catalog, vectors, concepts, sources, ann)

    @classmethod
    def open(cls, manifest: Manifest) -> "Index":
        folder = manifest.part("vectors").open(_VERSION)
        vectors, concepts, sources = (np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in _ARRAYS)
        ann = None
        if part := manifest.parts.get("ann"):
            from retriever.index.ann import Ann

            ann = Ann.open(part.open(_VERSION), part.settings)
        return cls(Catalog.open(manifest.part("catalog").open(_VERSION)), vectors, concepts, sources, ann)

    def save(self, writer: Writer) -> None:
        with writer.part("catalog", _VERSION, {}) as folder:
            self.catalog.save(folder)
        with writer.part("vectors", _VERSION, {}) as folder:
            for name in _ARRAYS:
                _save_array(folder / f"{name}.npy", getattr(self, name))
        if self.ann:
            with writer.part("ann", _VERSION, self.ann.settings) as folder:
                self.ann.save(folder)

    @cached_property
    def counts(self) -> dict[str, int]:
        """The number of entries from each source."""
        return dict(zip(SOURCES, np.bincount(self.sources, minlength=len(SOURCES)).tolist(), strict=True))

    def allowed(self, sources: frozenset[str]) -> NDArray[np.bool_] | None:
        """Which rows come from `sources`, or None if all do."""
        present = {source for source, count in self.counts.items() if count}
        if not present & sources:
            raise RetrieverError(f"This index has no {' or '.join(sorted(sources))} entries. Change --sources.")
        return None if present <= sources else np.array([source in sources for source in SOURCES])[self.sources]

    def cosines(self, query: Vectors, rows: NDArray[np.int64]) -> NDArray[np.float64]:
        """Summed row by row: a matrix product may give two equal vectors different scores, and so break their tie."""
        cosines: NDArray[np.float64] = (self.vectors[rows] * query).sum(axis=1, dtype=np.float64)
        return cosines


def _encode(texts: list[str], encoder: Encoder) -> Vectors:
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


def _save_array(path: Path, array: NDArray[Any]) -> None:
    # np.save reports a full disk without its error number.
    with path.open("wb") as stream:
        np.lib.format.write_array_header_1_0(stream, np.lib.format.header_data_from_array_1_0(array))
        stream.write(array.data)
