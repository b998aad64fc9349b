"""What the ranker is given for a batch of texts: how each was read, and the candidates that search found for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from retriever.index.entries import Entry
from retriever.index.exact import Rows
from retriever.index.spelling import Spelling
from retriever.index.view import View
from retriever.language.context_values import ContextValue
from retriever.language.reading import Reading

CANDIDATES = 20  # The most concepts that the ranker compares for one text.

Similarities = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class TextReading:
    """One text in the forms that the later stages need. All texts here are folded."""

    given: str  # With any context. For a code, its term's name.
    rewritten: str  # Without the context, and with abbreviations spelled out. For a medication, its substance.
    text: str  # What is searched for: that of an exact entry, or else the rewritten one with signs as words.
    language: Reading
    context: Sequence[ContextValue]
    exact: dict[int, Entry]  # The entries that say the very same, by row.
    verbatim: bool  # Whether they were found by the whole text, and not by a substance in it.
    is_code: bool
    capitals: bool  # Whether the text was written as an abbreviation.
    symbol: str  # The text in its own case, if that may matter.
    ambiguous: bool  # Whether the text rests on an abbreviation that has several senses.


@dataclass(frozen=True)
class Readings:
    """A batch of texts as they were read. The arrays have a row for each."""

    view: View
    each: Sequence[TextReading]
    spelling: Spelling
    meanings: csr_array | None  # A sparse unit vector of the text's meanings, if the view has a glossary.

    @cached_property
    def texts(self) -> list[str]:
        """What is searched for."""
        return [own.text for own in self.each]


@dataclass(frozen=True)
class Candidates:
    """The candidate concepts of each text, and the entries through which they were found.

    The arrays from `slots` on have an element for each entry, grouped by text and then by candidate, the best first.
    """

    concepts: Rows  # Texts by CANDIDATES; -1 fills the places for which there is no candidate.
    slots: Rows  # The entry's candidate, as an index into the flattened `concepts`.
    rows: Rows
    votes: NDArray[np.int32]
    dense: Similarities  # The cosine of the entry's vector and the text's.
    lexical: Similarities  # The cosine of their character trigrams.
    meaning: Similarities  # The cosine of their words' meanings, or 0 without a glossary.
    exact: NDArray[np.bool_]
