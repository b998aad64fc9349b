"""Add and withdraw examples as a small segment on top of an index. Nothing else is encoded or written again."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from retriever.datasets.coding import Coded
from retriever.encoders.encoder import Encoder
from retriever.index.catalog import Catalog
from retriever.index.encoding import encode_all
from retriever.index.entries import Entry, example_entries
from retriever.index.index import Changes, Index
from retriever.index.known import KnownFirst
from retriever.index.scratch import Scratch
from retriever.index.segment import Segment
from retriever.index.spelling import Spelling
from retriever.language.folding import fold

Key = tuple[str, str]  # A concept's id and a folded text.
Change = Callable[[Index, Sequence[Coded], Encoder], tuple[Index, list[Coded]]]


def add_examples(index: Index, examples: Sequence[Coded], encoder: Encoder) -> tuple[Index, list[Coded]]:
    """Return the new index, and the examples that it had already from the same document or line of a file."""
    groups = _groups(index, examples)
    had = {_origin(coded) for group in groups.values() for coded in group} - {None}
    repeats: list[Coded] = []
    for coded in examples:
        (repeats if _origin(coded) in had else groups[_key(coded)]).append(coded)
    return _changed(index, groups, encoder), repeats


def withdraw_examples(index: Index, examples: Sequence[Coded], encoder: Encoder) -> tuple[Index, list[Coded]]:
    """Return the new index, and the examples that it lacked.

    A row with no document withdraws the like examples that have none, so that it undoes its own addition. If there are
    no such examples, it withdraws those of all documents.
    """
    groups = _groups(index, examples)
    documents = {key: {coded.example.document for coded in group} for key, group in groups.items()}
    missing = []
    for coded in examples:
        key, document = _key(coded), coded.example.document
        taken = documents[key] & {document} or (set() if document else documents[key])
        groups[key] = [other for other in groups[key] if other.example.document not in taken]
        if not taken:
            missing.append(coded)
    return _changed(index, groups, encoder), missing


def _origin(coded: Coded) -> object:
    example = coded.example
    where = example.document or (example.file and (Path(example.file).name, example.line))
    return (_key(coded), where) if where else None


def _key(coded: Coded) -> Key:
    return coded.concept_id, fold(coded.text)


def _groups(index: Index, examples: Sequence[Coded]) -> dict[Key, list[Coded]]:
    """The index's own examples that have the text and concept of one of these."""
    groups: dict[Key, list[Coded]] = {_key(coded): [] for coded in examples}
    for coded in index.examples(sorted({concept_id for concept_id, _ in groups})):
        groups.get(_key(coded), []).append(coded)
    return groups


def _changed(index: Index, groups: dict[Key, list[Coded]], encoder: Encoder) -> Index:
    earlier: dict[Key, list[Coded]] = defaultdict(list)
    for coded in index.changes.catalog.examples() if index.changes else ():
        earlier[_key(coded)].append(coded)
    examples = [coded for group in (earlier | groups).values() for coded in group]
    entries = example_entries(index.catalog.concept, examples)

    built = index.catalog.entries_with_texts(text for _, text in groups)
    rows = [row for row, e in built.items() if e.source == "example" and (e.concept_id, e.folded) in groups]
    retired = np.union1d(np.array(rows, dtype=np.int64), index.changes.retired if index.changes else rows)
    segments = {name: segment for name, segment in index.segments.items() if name != "added"}
    catalog = Catalog.create(None, entries, examples, first_row=sum(map(len, segments.values())))
    if entries:
        segments["added"] = _segment(index, entries, encoder)
    stored = {name: part for name, part in index.stored.items() if name not in ("added", "changes")}
    return replace(index, segments=segments, changes=Changes(catalog, retired.astype(np.int64)), stored=stored)


def _segment(index: Index, entries: Sequence[Entry], encoder: Encoder) -> Segment:
    vectors = encode_all([entry.folded for entry in entries], KnownFirst(index, encoder))
    names = [fold(index.catalog.concept(entry.concept_id).name) for entry in entries]
    place = {e.concept_id: index.traits.concepts[row] for row, e in index.catalog.entries_with_texts(names).items()}
    places = [place[entry.concept_id] for entry in entries]
    spelling = Spelling.of([index.searched(entry.folded) for entry in entries], index.weights)
    return Segment.build(entries, places, vectors, spelling, Scratch()).with_meanings(entries, index.glossary)
