"""Read: look at each text's language once, and find the entries that have the very same text."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from retriever.index.entries import Entry
from retriever.index.glossary import Glossary
from retriever.index.spelling import Spelling
from retriever.index.view import View
from retriever.language.folding import fold
from retriever.language.lexicon.shorthand import Expansion
from retriever.language.words import is_abbreviation
from retriever.ranking.candidates import Readings


class Query(NamedTuple):
    """All of a text that its answer depends on, so texts with equal queries are answered once.

    >>> Query.of("Weak  knees") == Query.of("weak knees"), Query.of("ALL") == Query.of("all")
    (True, False)
    """

    folded: str
    capitals: bool  # Whether the text is written as an abbreviation.
    expansion: Expansion | None = None  # The text with its abbreviations spelled out, if it has any.

    @classmethod
    def of(cls, text: str, glossary: Glossary | None = None) -> "Query":
        expansion = glossary.expander.expand(text) if glossary else None
        return cls(fold(text), is_abbreviation(text), expansion if expansion and expansion.abbreviations else None)


def read(queries: Sequence[Query], view: View, *, literally: bool = False) -> Readings:
    """Read a batch. A term's id or code is read as that term's name, unless it is an entry's text or `literally`."""
    exact = view.entries([query.folded for query in queries])
    named = {} if literally else view.index.catalog.named_by_codes(q.folded for q in queries if " " not in q.folded)
    is_code = [
        not same and fold(named.get(q.folded, q.folded)) != q.folded for q, same in zip(queries, exact, strict=True)
    ]
    if any(is_code):
        queries = [
            Query(fold(named[q.folded]), q.capitals) if code else q for q, code in zip(queries, is_code, strict=True)
        ]
        exact = view.entries([query.folded for query in queries])
    glossary, pairs = view.glossary, list(zip(queries, exact, strict=True))
    texts = [query.folded if entries else _spelled_out(query, glossary) for query, entries in pairs]
    expanded = (query.expansion.text if query.expansion else query.folded for query in queries)
    return Readings(
        view,
        given=[query.folded for query in queries],
        texts=texts,
        is_code=is_code,
        capitals=np.array([query.capitals for query in queries], dtype=bool),
        spelling=Spelling.of(texts, view.index.weights),
        exact=exact,
        meanings=glossary.vectors(map(glossary.thesaurus.meaning, expanded)) if glossary else None,
        ambiguous=[_is_ambiguous(query, entries.values()) for query, entries in pairs],
    )


def _spelled_out(query: Query, glossary: Glossary | None) -> str:
    """The text to search for. Where the ontology writes the same abbreviations, they stay beside their senses."""
    if query.expansion is None or glossary is None:
        return query.folded
    return " ".join(
        [query.expansion.text, *(short for short in query.expansion.abbreviations if short in glossary.native)]
    )


def _is_ambiguous(query: Query, exact: Collection[Entry]) -> bool:
    """Whether an abbreviation's sense is open. A name or example of the text settles it, as does any longer entry."""
    if query.expansion is None or not query.expansion.ambiguous:
        return False
    alone = query.expansion.abbreviations == (query.folded,)
    return not any(entry.source in ("name", "example") or not alone for entry in exact)
