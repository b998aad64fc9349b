"""The part of an index that a batch of texts may see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from retriever.errors import RetrieverError
from retriever.index.entries import Entry, Source
from retriever.index.exact import Rows
from retriever.index.glossary import Glossary
from retriever.index.index import Allowed, Index
from retriever.index.spelling import is_common
from retriever.language.lexicon.meanings import Meaning
from retriever.language.reading import Reader, plain_reader

_SEVERAL = 3


@dataclass(frozen=True)
class View:
    """An index without the entries that --sources, a restriction or holding out rule out."""

    index: Index
    allowed: Allowed
    # Queries by rows: the votes that each must not see. This lets an index answer its own examples as if they were new.
    hidden: csr_array | None = None
    permitted: Allowed = None  # The rows of the concepts that may be answers, whatever their source.
    glossary: Glossary | None = None  # The index's own, unless --sources leaves the lexicon out.

    @classmethod
    def of(cls, index: Index, sources: frozenset[str], concepts: Allowed) -> "View":
        """The entries of these sources. `concepts` says of each concept whether it may be an answer."""
        allowed, glossary = index.allowed(sources), index.glossary if "lexicon" in sources else None
        if concepts is None:
            return cls(index, allowed, glossary=glossary)
        permitted = concepts[index.traits.concepts] & (index.traits.votes > 0)
        if not (allowed := permitted if allowed is None else permitted & allowed).any():
            raise RetrieverError("The concepts that are left have no entries of these --sources.")
        return cls(index, allowed, permitted=permitted, glossary=glossary)

    @classmethod
    def hiding(cls, index: Index, hidden: Sequence[Mapping[int, int]]) -> "View":
        """The whole index but for the votes, by row, that each text of the batch must not see."""
        owners = np.repeat(np.arange(len(hidden)), [len(own) for own in hidden])
        rows = np.array([row for own in hidden for row in own], dtype=np.int64)
        votes = np.array([votes for own in hidden for votes in own.values()], dtype=np.int32)
        unseen = csr_array((votes, (owners, rows)), shape=(len(hidden), len(index)))
        return cls(index, index.allowed(), unseen, glossary=index.glossary)

    def of_all_sources(self) -> "View":
        """The same view, whatever --sources says."""
        return replace(self, allowed=self.index.allowed() if self.permitted is None else self.permitted)

    def votes(self, rows: Rows) -> NDArray[np.int32]:
        """The votes that each query sees of its rows. A row of -1 has none, nor has one that is not allowed."""
        usable = rows >= 0 if self.allowed is None else (rows >= 0) & self.allowed[rows]
        votes = np.where(usable, self.index.traits.votes[rows], 0)
        if self.hidden is not None and usable.any():
            votes[usable] -= self.hidden[np.nonzero(usable)[0], rows[usable]]
        return votes

    def entries(self, texts: Sequence[str]) -> list[dict[int, Entry]]:
        """Given one folded text for each query, the entries with that text that the query sees, by row."""
        found = self.index.entries_with_texts(texts, self.allowed)
        return [self._seen(at, found[text]) for at, text in enumerate(texts)]

    def first_found(self, choices: Sequence[Sequence[str]]) -> list[dict[int, Entry]]:
        """Given some folded texts for each query, the entries of the first for which the query sees any.

        If no term or example has the very text, those count too that differ from it only in notation.
        """
        texts = list({text for own in choices for text in own})
        same, alike = self.index.entries_with_texts(texts, self.allowed), self.index.entries_alike(texts, self.allowed)

        def found(at: int, text: str) -> dict[int, Entry]:
            entries = self._seen(at, same[text])
            if any(entry.source != "lexicon" for entry in entries.values()):
                return entries
            others = self._seen(at, alike.get(text, {}))
            return {row: entry for row, entry in others.items() if entry.source != "lexicon"} or entries or others

        return [next(filter(None, (found(at, text) for text in own)), {}) for at, own in enumerate(choices)]

    def knows(self, query: int, concept: int, word: str, meanings: Meaning) -> bool:
        """Whether the query at this place sees entries of the concept that have these meanings of a word.

        A word that is a finding by itself, such as "vomiting", takes a term or several other entries.
        """
        vocabulary, hidden, traits = self.index.vocabulary, self._hidden(query), self.index.traits
        rows_by_meaning = vocabulary.meanings_of(concept, self.reader)
        for meaning in meanings:
            rows = (row for row in rows_by_meaning.get(meaning, ()) if self.allowed is None or self.allowed[row])
            seen = list(islice((row for row in rows if traits.votes[row] > hidden.get(row, 0)), _SEVERAL))
            if not seen or (
                len(seen) < _SEVERAL and traits.sources[seen[0]] > Source.SYNONYM and vocabulary.is_finding(word)
            ):
                return False
        return True

    def is_word(self, token: str) -> bool:
        """Whether a token is a real word, and so no misspelling."""
        return (
            self.reader.is_word(token)
            or self.index.vocabulary.is_finding(token)
            or is_common(token, self.index.weights)
        )

    @property
    def reader(self) -> Reader:
        return self.glossary.reader if self.glossary else plain_reader()

    @cached_property
    def lists_substances(self) -> bool:
        """Whether the concepts that may be answers are active substances, with no doses or forms among them."""
        return self.index.vocabulary.lists_substances(self.permitted)

    def _seen(self, query: int, entries: dict[int, Entry]) -> dict[int, Entry]:
        if self.hidden is None:
            return entries
        hidden = self._hidden(query) if entries else {}
        left = {row: int(self.index.traits.votes[row]) - hidden.get(row, 0) for row in entries}
        return {row: entry.with_votes(left[row]) for row, entry in entries.items() if left[row] > 0}

    def _hidden(self, query: int) -> dict[int, int]:
        if self.hidden is None:
            return {}
        own = slice(*self.hidden.indptr[query : query + 2])
        return dict(zip(self.hidden.indices[own].tolist(), self.hidden.data[own].tolist(), strict=True))
