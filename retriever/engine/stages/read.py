"""Read: look at each text's language once, and find the entries that have the very same text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from retriever.index.spelling import Spelling
from retriever.index.view import View
from retriever.language.folding import fold
from retriever.language.words import is_abbreviation
from retriever.ranking.candidates import Readings


class Query(NamedTuple):
    """All of a text that its answer depends on, so texts with equal queries are answered once.

    >>> Query.of("Weak  knees") == Query.of("weak knees"), Query.of("ALL") == Query.of("all")
    (True, False)
    """

    folded: str
    capitals: bool  # Whether the text is written as an abbreviation.

    @classmethod
    def of(cls, text: str) -> "Query":
        return cls(fold(text), is_abbreviation(text))


def read(queries: Sequence[Query], view: View, *, literally: bool = False) -> Readings:
    """Read a batch. A term's id or code is read as that term's name, unless it is an entry's text or `literally`."""
    folded = [query.folded for query in queries]
    exact = view.entries(folded)
    named = {} if literally else view.index.catalog.named_by_codes(text for text in folded if " " not in text)
    is_code = [fold(named.get(text, text)) != text and not entries for text, entries in zip(folded, exact, strict=True)]
    texts = [fold(named[text]) if code else text for text, code in zip(folded, is_code, strict=True)]
    capitals = np.array([query.capitals for query in queries], dtype=bool)
    spelling = Spelling.of(texts, view.index.weights)
    return Readings(view, texts, is_code, capitals, spelling, view.entries(texts) if any(is_code) else exact)
