"""What an index itself says about mentions: the words of its entries, and which of its concepts are findings."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, product
from weakref import WeakKeyDictionary

from retriever.annotate.company import Company
from retriever.annotate.spelling import Speller
from retriever.annotate.terms import TermTable
from retriever.annotate.trunk import outside_trunk
from retriever.annotate.variation import Variation
from retriever.annotate.words import Meanings, Word, WordReader
from retriever.index.catalog import Catalog
from retriever.index.entries import Entry
from retriever.index.index import Index
from retriever.language.context import split_context
from retriever.runtime.progress import progress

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
    apart: TermTable  # The entries of the concepts that are `outside`.
    uses: Counter[str]  # For each meaning that some entry has, how many have it.
    outside: frozenset[str]  # The ids of the concepts that only describe or group findings.

    @classmethod
    def of(cls, index: Index) -> "Knowledge":
        with _lock:
            if (built := _built.get(index.catalog)) is None:
                built = _built[index.catalog] = cls._learn(index)
            if index.changes is None:
                return built
            if (added := _added.get(catalog := index.changes.catalog)) is None:
                company = Company(built.variation.swaps, built.company)
                table = TermTable(built.variation, company)
                for row, _, _, meanings in _read(catalog, len(index), built.reader):
                    table.add(row, meanings)
                uses = table.uses + built.uses
                added = _added[catalog] = replace(built, company=company, tables=[*built.tables, table], uses=uses)
            return added

    @classmethod
    def _learn(cls, index: Index) -> "Knowledge":
        reader, outside = WordReader(index.glossary), outside_trunk(index.parents)
        entries = _read(index.catalog, len(index), reader)
        first, by_concept, words = list(islice(entries, _ENOUGH_TO_LEARN)), defaultdict(set), set[str]()
        for _, entry, plain, meanings in first:
            by_concept[entry.concept_id].add(meanings)
            words.update(plain if entry.is_term else ())
        variation = Variation.learn(
            by_concept.values(), product(reader.meanings(_IN_PROSE), reader.meanings(_IN_TERMS))
        )
        company, is_outside = Company(variation.swaps), outside[index.traits.concepts].tolist()
        table, apart = TermTable(variation, company), TermTable(variation, company)
        for row, _, _, meanings in chain(first, entries):
            (apart if is_outside[row] else table).add(row, meanings)
        ids = frozenset(entry.concept_id for entry in index.entries(index.names[outside].tolist()).values())
        return cls(reader, Speller(words), variation, company, [table], apart, table.uses + apart.uses, ids)

    def with_outside(self) -> "Knowledge":
        """The same, for a caller who seeks the concepts that are `outside` too."""
        return replace(self, tables=[*self.tables, self.apart], outside=frozenset())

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
