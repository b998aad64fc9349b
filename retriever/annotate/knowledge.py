"""What an index itself says about mentions: the words of its entries, and which of its concepts are findings."""

import threading
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, product
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from retriever.annotate.company import Company
from retriever.annotate.spelling import Speller
from retriever.annotate.terms import TermTable
from retriever.annotate.variation import Variation
from retriever.annotate.words import Meanings, Word, WordReader
from retriever.index.catalog import Catalog
from retriever.index.entries import Entry
from retriever.index.index import Index
from retriever.language.context import split_context
from retriever.runtime.progress import progress

_TRUNK_SHARE = 0.9
_LEAST_IN_TRUNK = 100
_ROWS_AT_ONCE = 20_000
# Prose says "ocular involvement" where terms say "abnormality of the eye", so no synonym teaches these.
_IN_PROSE, _IN_TERMS = "manifestation involvement alteration deficit dysfunction lesion", "abnormality disorder"
_ENOUGH_TO_LEARN = 150_000  # Entries.

# By catalog, since adding examples to an index leaves the catalog that it was built with as it is.
_built: WeakKeyDictionary[Catalog, "Knowledge"] = WeakKeyDictionary()
_added: WeakKeyDictionary[Catalog, "Knowledge"] = WeakKeyDictionary()
_lock = threading.Lock()


@dataclass(frozen=True)
class Knowledge:
    """It is worked out from the entries when a process first annotates with them, so an index of any age has it."""

    reader: WordReader
    speller: Speller
    variation: Variation
    company: Company
    tables: Sequence[TermTable]
    uses: Mapping[str, int]  # For each meaning that some entry has, how many have it.
    outside: Collection[str]  # The ids of the concepts that only describe or group findings.

    @classmethod
    def of(cls, index: Index) -> "Knowledge":
        with _lock:
            if (built := _built.get(index.catalog)) is None:
                built = _built[index.catalog] = cls._learn(index)
            if index.changes is None:
                return built
            if (added := _added.get(catalog := index.changes.catalog)) is None:
                company = Company(built.variation.swaps, built.company)
                entries = _read(catalog, len(index), built.reader)
                table = TermTable(((row, meanings) for row, _, _, meanings in entries), built.variation, company)
                uses = table.uses + built.tables[0].uses
                added = _added[catalog] = replace(built, company=company, tables=[*built.tables, table], uses=uses)
            return added

    @classmethod
    def _learn(cls, index: Index) -> "Knowledge":
        reader = WordReader(index.glossary)
        entries = _read(index.catalog, len(index), reader)
        first, by_concept, words = list(islice(entries, _ENOUGH_TO_LEARN)), defaultdict(set), set()
        for _, entry, plain, meanings in first:
            by_concept[entry.concept_id].add(meanings)
            words.update(plain if entry.is_term else ())
        variation = Variation.learn(
            by_concept.values(), product(reader.meanings(_IN_PROSE), reader.meanings(_IN_TERMS))
        )
        company = Company(variation.swaps)
        table = TermTable(((row, meanings) for row, _, _, meanings in chain(first, entries)), variation, company)
        outside = index.entries(index.names[_outside_trunk(index.parents)].tolist()).values()
        return cls(
            reader, Speller(words), variation, company, [table], table.uses, {entry.concept_id for entry in outside}
        )

    def rows(self, span: Meanings, *, varied: bool = True) -> list[int]:
        """Some entries that have these meanings, or with `varied`, differ from them only as synonyms do."""
        return [row for table in self.tables for row in table.rows(span, varied=varied)]

    def corrected(self, word: Word) -> Word:
        """A document's word as it is meant, if no entry has it and it is a slip for a word of a term."""
        if not (right := self.speller.correct(word.folded)) or all(own in self.uses for own in word.meanings):
            return word
        return word._replace(folded=right, meanings=self.reader.meanings(right), is_misspelt=True)


def _read(catalog: Catalog, rows: int, reader: WordReader) -> Iterator[tuple[int, Entry, list[str], Meanings]]:
    """Each entry with its row, its plain words and its meanings."""
    with progress("Reading the index's words", rows, "entries") as advance:
        for start in range(0, rows, _ROWS_AT_ONCE):
            for row, entry in catalog.entries(range(start, start + _ROWS_AT_ONCE)).items():
                plain = reader.plain_words(split_context(entry.text)[0])
                yield row, entry, plain, reader.meanings_of(plain)
            advance(_ROWS_AT_ONCE)


def _outside_trunk(parents: NDArray[np.int32]) -> NDArray[np.bool_]:
    """Where one branch holds nearly all concepts, as HPO's "Phenotypic abnormality" does, those that are not below it.

    The other branches of such an ontology hold what is said of its findings: severity, onset, inheritance, frequency.
    """
    inside, tops = np.ones(len(parents), dtype=bool), np.flatnonzero(parents[:, 0] < 0)
    while len(parents) >= _LEAST_IN_TRUNK:
        # Each concept's ancestor among the tops, by its first parents. The steps double, so a cycle cannot hold it up.
        above = np.where(parents[:, 0] < 0, np.arange(len(parents)), parents[:, 0])
        above[tops] = tops
        for _ in range(8):
            above = above[above]
        sizes = np.bincount(above, minlength=len(parents))[tops]
        if not len(tops) or sizes.max() < _TRUNK_SHARE * len(parents) or not inside[trunk := tops[sizes.argmax()]]:
            break
        inside, tops = _below(parents, trunk), np.flatnonzero((parents == trunk).any(axis=1))
    return ~inside


def _below(parents: NDArray[np.int32], top: int) -> NDArray[np.bool_]:
    below = (parents == top).any(axis=1)
    while (more := (below[parents] & (parents >= 0)).any(axis=1) & ~below).any():
        below |= more
    below[top] = False
    return np.asarray(below)
