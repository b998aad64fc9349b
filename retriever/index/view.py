"""The part of an index that a batch of texts may see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from retriever.errors import RetrieverError
from retriever.index.entries import Entry
from retriever.index.exact import Rows
from retriever.index.glossary import Glossary
from retriever.index.index import Allowed, Index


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
        if self.hidden is None:
            return [found[text] for text in texts]
        seen = []
        for at, text in enumerate(texts):
            own = slice(*self.hidden.indptr[at : at + 2])
            hidden = dict(zip(self.hidden.indices[own].tolist(), self.hidden.data[own].tolist(), strict=True))
            left = {row: int(self.index.traits.votes[row]) - hidden.get(row, 0) for row in found[text]}
            seen.append({row: e.with_votes(left[row]) for row, e in found[text].items() if left[row] > 0})
        return seen
