"""What the ranker is given for a batch of texts: how each was read, and the candidates that search found for it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from retriever.index.entries import Entry
from retriever.index.exact import Rows
from retriever.index.spelling import Spelling
from retriever.index.view import View

CANDIDATES = 20  # The most concepts that the ranker compares for one text.

Similarities = NDArray[np.float32]


@dataclass(frozen=True)
class Readings:
    """A batch of texts in the forms that the later stages need. All but `view` have an element for each text."""

    view: View
    given: Sequence[str]  # The folded text or, if that is a code, its term's folded name.
    texts: Sequence[str]  # What is searched for: the same with any abbreviations spelled out.
    is_code: Sequence[bool]
    capitals: NDArray[np.bool_]  # Whether the text was written as an abbreviation.
    spelling: Spelling
    exact: Sequence[dict[int, Entry]]  # The entries that have the given text, by row.
    meanings: csr_array | None  # A sparse unit vector of the text's meanings, if the view has a glossary.
    ambiguous: Sequence[bool]  # Whether the text rests on an abbreviation that has several senses.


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
