"""Add and withdraw examples as a small segment on top of an index. Nothing else is encoded or written again."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from retriever.datasets.coding import Coded
from retriever.encoders.encoder import Encoder
from retriever.index.catalog import Catalog
from retriever.index.dense import Dense
from retriever.index.encoding import encode_all
from retriever.index.entries import Entry, example_entries
from retriever.index.index import Changes, Index
from retriever.index.known import KnownFirst
from retriever.index.scratch import Scratch
from retriever.index.segment import Segment
from retriever.index.spelling import Spelling
from retriever.language.folding import fold

Key = tuple[str, str]  # A concept's id and a folded text.
Encoders = tuple[Encoder, Encoder | None]  # The index's own, and its static one.
Change = Callable[[Index, Sequence[Coded], Encoders], tuple[Index, list[Coded]]]


def add_examples(index: Index, examples: Sequence[Coded], encoders: Encoders) -> tuple[Index, list[Coded]]:
    """Return the new index, and the examples that it had already from the same document or line of a file."""
    groups = _groups(index, examples)
    had = {_origin(coded) for group in groups.values() for coded in group} - {None}
    repeats: list[Coded] = []
    for coded in examples:
        (repeats if _origin(coded) in had else groups[_key(coded)]).append(coded)
    return _changed(index, groups, encoders), repeats


def withdraw_examples(index: Index, examples: Sequence[Coded], encoders: Encoders) -> tuple[Index, list[Coded]]:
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
    return _changed(index, groups, encoders), missing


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


def _changed(index: Index, groups: dict[Key, list[Coded]], encoders: Encoders) -> Index:
    """Retire the rows of these texts and concepts, and append a row for each that still has examples."""
    examples = [coded for group in groups.values() for coded in group]
    entries = example_entries(index.catalog.concept, examples)
    found = index.entries_with_texts([text for _, text in groups], None)
    rows = [row for own in found.values() for row, e in own.items() if e.votes and (e.concept_id, e.folded) in groups]
    earlier = index.changes or Changes(Catalog.create(None, [], []), np.empty(0, dtype=np.int64))
    retired = np.union1d(earlier.retired, np.array(rows, dtype=np.int64))
    changes = Changes(earlier.catalog.changed(groups, entries, examples, len(index)), retired)
    segments = dict(index.segments)
    if entries:
        new = _segment(index, entries, encoders)
        segments["added"] = segments["added"].followed_by(new) if "added" in segments else new
    stored = {name: part for name, part in index.stored.items() if name not in ("added", "changes")}
    return replace(index, segments=segments, changes=changes, stored=stored)


def _segment(index: Index, entries: Sequence[Entry], encoders: Encoders) -> Segment:
    texts, (encoder, static) = [entry.folded for entry in entries], encoders
    names = [fold(index.catalog.concept(entry.concept_id).name) for entry in entries]
    place = {e.concept_id: index.traits.concepts[row] for row, e in index.catalog.entries_with_texts(names).items()}
    places = [place[entry.concept_id] for entry in entries]
    spelling = Spelling.of(list(map(index.searched, texts)), index.weights)
    segment = Segment.build(entries, places, Dense(encode_all(texts, KnownFirst(index, encoder))), spelling, Scratch())
    segment = segment.with_meanings(entries, index.glossary)
    return replace(segment, static=Dense(static.encode(texts))) if static else segment
