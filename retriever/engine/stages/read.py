"""Read: look at each text's language once, and find the entries that say the very same."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from retriever.index.entries import Entry
from retriever.index.glossary import Glossary
from retriever.index.spelling import Spelling
from retriever.index.view import View
from retriever.language.context import split_context
from retriever.language.context_values import read_context, without_repeated
from retriever.language.folding import fold
from retriever.language.lexicon.shorthand import Expansion
from retriever.language.medications import substance_in, without_details
from retriever.language.words import is_abbreviation, symbol_of
from retriever.ranking.candidates import Readings, TextReading


class Query(NamedTuple):
    """All of a text that its answer depends on, so texts with equal queries are answered once.

    >>> Query.of("Weak  knees") == Query.of("weak knees"), Query.of("ALL") == Query.of("all")
    (True, False)
    """

    folded: str  # With any context.
    capitals: bool  # Whether the text is written as an abbreviation.
    symbol: str = ""  # The text in its own case, if that may matter.
    expansion: Expansion | None = None  # The text with its abbreviations spelled out, if it has any.

    @classmethod
    def of(cls, text: str, glossary: Glossary | None = None) -> "Query":
        bare = split_context(text)[0]
        expansion = glossary.expander.expand(bare) if glossary else None
        expansion = expansion if expansion and expansion.abbreviations else None
        return cls(fold(text), is_abbreviation(bare), symbol_of(bare), expansion)


def read(queries: Sequence[Query], view: View, *, literally: bool = False) -> Readings:
    """Read a batch. Unless `literally`, a code is read as its term's name, and a medication as its substance."""
    bare = [split_context(query.folded)[0] for query in queries]
    exact = view.first_found([(query.folded, text) for query, text in zip(queries, bare, strict=True)])
    unknown = ["" if entries or literally else text for text, entries in zip(bare, exact, strict=True)]
    # A ranker learns nothing from a look-up, so a held-out text is never read as a code.
    codes = view.index.catalog.named_by_codes(t for t in unknown if t and " " not in t and view.hidden is None)
    named = [name if (name := fold(codes.get(text, text))) != text else "" for text in unknown]
    meant = [name or substance for name, substance in zip(named, _substances(unknown, view), strict=True)]
    if any(meant):
        exact = [old or new for old, new in zip(exact, view.first_found([(text,) for text in meant]), strict=True)]
    each = [
        _reading(view, Query(name, query.capitals) if name else query, text, entries, is_code=bool(name))
        for query, name, text, entries in zip(queries, named, meant, exact, strict=True)
    ]
    spelling = Spelling.of([view.index.searched(own.text) for own in each], view.index.weights)
    if (glossary := view.glossary) is None:
        return Readings(view, each, spelling, None)
    meanings = (glossary.thesaurus.meaning(view.index.searched(own.rewritten)) for own in each)
    return Readings(view, each, spelling, glossary.vectors(meanings))


def _reading(view: View, query: Query, meant: str, exact: dict[int, Entry], *, is_code: bool) -> TextReading:
    """Read one text. `meant` is what it stands for, if that is not the text itself."""
    bare, values = split_context(query.folded)
    expansion, context = query.expansion, read_context(values)
    rewritten = meant or (expansion.text if expansion else bare)
    # Where entries have a symbol in the very same case, "mm" is no match for "mM".
    same_case = {row: entry for row, entry in exact.items() if query.symbol == symbol_of(entry.text)}
    if query.symbol and any(entry.is_term for entry in same_case.values()):
        exact = same_case | {row: entry for row, entry in exact.items() if entry.votes}
    if exact:
        texts = [entry.folded for entry in exact.values()]
        text = next((text for text in (query.folded, bare) if text in texts), min(texts))
    else:
        # Where the ontology writes the same abbreviations, they stay beside their senses.
        native = view.glossary.native if view.glossary else ()
        kept = [short for short in expansion.abbreviations if short in native] if expansion else []
        text = view.index.searched(" ".join([without_repeated(rewritten, context) if context else rewritten, *kept]))
    return TextReading(
        given=query.folded,
        rewritten=rewritten,
        text=text,
        language=view.reader.read_as(without_details(bare) if meant else bare, rewritten),
        context=context,
        exact=exact,
        verbatim=meant in ("", bare),
        is_code=is_code,
        capitals=query.capitals,
        symbol=query.symbol,
        ambiguous=_is_ambiguous(expansion, bare, exact.values()),
    )


def _substances(texts: Sequence[str], view: View) -> list[str]:
    """Against a list of substances, each text's fullest name that is an entry, or else its barest one."""
    if not any(texts) or not view.lists_substances:
        return [""] * len(texts)
    substances = [substance_in(text) for text in texts]
    found = (view.first_found(own) for own in zip(*((s.names, s.brand, [s.salt]) for s in substances), strict=True))
    chosen = []
    for text, substance, entries, rivals, salts in zip(texts, substances, *found, strict=True):
        owners = {entry.concept_id for entry in entries.values()}
        # What stands before the brackets is a brand only if they hold a substance, and it is no other one.
        if substance.brand and (not entries or any(entry.concept_id not in owners for entry in rivals.values())):
            chosen.append(f"{substance.brand[-1]} and {substance.names[-1]}")
        elif salts and all(entry.folded != substance.names[0] for entry in entries.values()):
            chosen.append(f"{substance.names[-1]} and {substance.salt}")
        else:
            chosen.append(min((entry.folded for entry in entries.values()), default=text and substance.names[-1]))
    return chosen


def _is_ambiguous(expansion: Expansion | None, text: str, exact: Collection[Entry]) -> bool:
    """Whether an abbreviation's sense is open. A name or example of the text settles it, as does any longer entry."""
    if expansion is None or not expansion.ambiguous:
        return False
    alone = expansion.abbreviations == (text,)
    return not any(entry.source in ("name", "example") or not alone for entry in exact)
