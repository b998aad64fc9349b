"""Whether a term agrees with a text's context: "Urine" with "Glucose in Urine", and "%" not with a count.

`data/context.tsv` has the notions that exclude each other, such as specimens, and how terms word each.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from retriever.language.context import split_context
from retriever.language.folding import fold
from retriever.language.lexicon.meanings import stem_of
from retriever.language.notation import tokens_of
from retriever.language.quantities import UNITS
from retriever.language.wordlists import WordList, rows_of
from retriever.language.words import words_of

# What stands above the line in a count: "#/uL", "K/uL", "x10^9/L", "cells/mm3".
_COUNT = re.compile(r"(#|k|m|thou|mil|cells?|x? ?10[\^*e]?\d+.*)?")
_MISSING = ("n/a", "na", "none", "null", "unknown")


class ContextValue(NamedTuple):
    """One value of a context. One that is no known notion has no group, and is its own wording."""

    group: str
    wordings: tuple[str, ...]  # The closest first.


@lru_cache(maxsize=2**12)
def read_context(values: tuple[str, ...]) -> tuple[ContextValue, ...]:
    """What a context's folded values say.

    >>> [(value.group, value.wordings[0]) for value in read_context(("ascites", "mmol/l", "n/a", "fasting"))]
    [('specimen', 'peritoneal fluid'), ('quantity', 'moles/volume'), ('', 'fasting')]
    """
    notions = _notions()
    return tuple(
        notions.get(value) or notions.get(_base_unit(value)) or _notion_within(value)
        for value in values
        if value not in _MISSING and (value in notions or any(not word.isdecimal() for word in words_of(value)))
    )


def without_repeated(folded: str, context: Sequence[ContextValue]) -> str:
    """A text without a last part that only repeats its context, and so would find whatever else has that context.

    >>> [without_repeated(text, read_context(("ascites",))) for text in ("sodium, peritoneal fluid", "sodium, urine")]
    ['sodium', 'sodium, urine']
    """
    start, _, last = folded.rpartition(",")
    return start if start and _notions().get(last.strip()) in context else folded


def compare_context(context: Sequence[ContextValue], entry: str) -> tuple[float, int]:
    """How many of the values a folded term or example agrees with, and how many it contradicts."""
    stems, by_group = _read_entry(entry)
    agreed, contradicted = 0.0, 0
    for group, wordings in context:
        if not group:
            words = {stem_of(word) for word in words_of(wordings[0])}
            agreed += len(words & stems) / len(words)
        elif theirs := by_group.get(group):
            agrees = not theirs.isdisjoint(wordings)
            agreed, contradicted = agreed + agrees, contradicted + (not agrees)
    return agreed, contradicted


@lru_cache(maxsize=2**14)
def _read_entry(entry: str) -> tuple[frozenset[str], Mapping[str, set[str]]]:
    """An entry's stems, and its wordings of each group. Those of an example's own context count too."""
    (text, values), by_group = split_context(entry), defaultdict(set)
    for found in _wordings().find(tokens_of(text)):
        for group, wording in found.values:
            by_group[group].add(wording)
    for group, wordings in read_context(values):
        by_group[group].add(wordings[0])
    return frozenset(map(stem_of, words_of(entry))), by_group


def _notion_within(value: str) -> ContextValue:
    """The notion that a value such as "blood, venous" or "urine (fresh)" starts with, or else the value itself."""
    return _notions().get(re.split("[,(]", value)[0].strip()) or ContextValue("", (value,))


def _base_unit(value: str) -> str:
    """A unit without its prefixes and numbers: "g/l" for "mg/dl", "g/time" for "mg/24 h" and "/l" for "k/ul"."""
    above, line, below = (part.strip() for part in value.partition("/"))

    def base(unit: str) -> str:
        found = UNITS.get(unit := re.sub(r"^[\d.]+ ?|(/| ).*", "", unit).replace("mm3", "ul"), (1.0, unit))[1]
        return {"s": "time", "d": "time", "u": "iu" if unit.endswith("iu") else "u"}.get(found, found)

    return ("" if line and _COUNT.fullmatch(above) else base(above)) + line + base(below)


@cache
def _notions() -> dict[str, ContextValue]:
    rows = reversed(rows_of("context"))
    return {
        fold(value): ContextValue(row["group"], tuple(row["wordings"].split("|")))
        for row in rows
        for value in row["values"].split("|")
    }


@cache
def _wordings() -> WordList[tuple[str, str]]:
    return WordList((text, (row["group"], text)) for row in rows_of("context") for text in row["wordings"].split("|"))
