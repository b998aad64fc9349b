"""What the words of an index's entries say: each concept's meanings, and whether the concepts are substances."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from retriever.index.catalog import Catalog
from retriever.index.exact import Rows
from retriever.language.composites import findings_in
from retriever.language.medications import are_substances
from retriever.language.reading import Reader

_NAMES_SAMPLED = 200
_CONCEPTS_KEPT = 5000


class Vocabulary:
    """Reads entries when they are first asked for, so an index of any age has it. Threads may share it.

    `owners` has for each segment the concepts of its entries, which are in order unless they were added.
    `names` are the rows of the names.
    """

    def __init__(self, catalogs: Sequence[Catalog], owners: Mapping[str, NDArray[np.int32]], names: Rows) -> None:
        self._catalogs, self._owners, self._names = catalogs, owners, names
        self._meanings: dict[tuple[int, Reader], Mapping[str, Sequence[int]]] = {}
        self.is_finding = lru_cache(maxsize=2**14)(partial(_is_finding, catalogs[0]))

    def meanings_of(self, concept: int, reader: Reader) -> Mapping[str, Sequence[int]]:
        """Each meaning in a concept's entries, with their rows, those of terms first.

        A loose synonym may say more than its concept, and so may a text with several findings. They are left out.
        """
        if (known := self._meanings.get((concept, reader))) is not None:
            return known
        rows, found = self._rows_of(concept), defaultdict(list)
        for row, entry in (pair for catalog in self._catalogs for pair in catalog.entries(rows).items()):
            if entry.scope == "exact" and (entry.is_term or len(findings_in(entry.folded)) == 1):
                for meaning in reader.meanings_in(entry.text):
                    found[meaning].append(row)
        if len(self._meanings) >= _CONCEPTS_KEPT:
            self._meanings.clear()
        self._meanings[concept, reader] = found
        return found

    @cached_property
    def is_lower_case(self) -> bool:
        """Whether the terms are all in lower case, by a sample of them, so that their case says nothing."""
        count = len(self._owners["terms"])
        sample = self._catalogs[0].entries(range(0, count, 1 + count // _NAMES_SAMPLED))
        return all(entry.text == entry.text.lower() for entry in sample.values())

    def lists_substances(self, permitted: NDArray[np.bool_] | None) -> bool:
        """Whether the concepts of the permitted rows, or all, are active substances, by a sample of their names."""
        return self._all_substances if permitted is None else self._substances(self._names[permitted[self._names]])

    @cached_property
    def _all_substances(self) -> bool:
        return self._substances(self._names)

    def _substances(self, names: Rows) -> bool:
        sample = names[:: 1 + len(names) // _NAMES_SAMPLED].tolist()
        return are_substances(list(self._catalogs[0].texts(sample).values()))

    def _rows_of(self, concept: int) -> list[int]:
        rows: list[int] = []
        start = 0
        for name, owners in self._owners.items():
            if name == "added":
                rows += (start + np.flatnonzero(owners == concept)).tolist()
            else:
                rows += range(*(start + owners.searchsorted(np.array([concept, concept + 1], dtype=owners.dtype))))
            start += len(owners)
        return rows


def _is_finding(catalog: Catalog, word: str) -> bool:
    """Whether a word is a term or a phrase all by itself."""
    return any(not entry.votes for entry in catalog.entries_with_texts([word]).values())
