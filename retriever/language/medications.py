"""Find the substance in a medication as people record it, without its dose, form, route, frequency and salt."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from retriever.language.notation import tokens_of
from retriever.language.quantities import COUNTERS, quantities_of
from retriever.language.wordlists import kinds_of_words, rows_of

_BRACKETED = re.compile(r"[(\[]([^()\[\]]*)(?:[)\]]|$)")
_JOINERS = frozenset(["/", "\\", ";", "+", "&", "and", "with", "plus", "or"])
_ANIONS = ("ate", "ide")
# In a list of substances at least this share of the names end as drugs' names do, and hardly any has a strength.
_DRUG_ENDINGS = 0.25
_WITH_STRENGTH = 0.03


class Substance(NamedTuple):
    """What a medication may be called in a list of substances."""

    names: Sequence[str]  # From the fullest to the barest: "warfarin sodium", "warfarin".
    brand: Sequence[str]  # Likewise for the words before the brackets, if the names are from within them.


def substance_in(folded: str) -> Substance:
    """The substance of a folded text. A combination keeps the words of all its substances.

    >>> substance_in("warfarin sodium 5 mg tabs po daily").names, substance_in("ambien (zolpidem) (10 mg)")
    (['warfarin sodium', 'warfarin'], Substance(names=['zolpidem'], brand=['ambien']))
    """
    groups = [names for text in (_BRACKETED.sub(" ", folded), *_BRACKETED.findall(folded)) if (names := _names(text))]
    distinct = list({names[-1]: names for names in reversed(groups)}.values())[::-1]
    if len(distinct) == 2 and _names(_BRACKETED.sub(" ", folded)):
        return Substance(groups[-1], groups[0]) if groups[-1][-1] != groups[0][-1] else Substance([folded], [])
    return Substance(groups[0] if len(distinct) == 1 else [" and ".join(names[-1] for names in distinct) or folded], [])


def are_substances(names: Sequence[str]) -> bool:
    """Whether these folded names are those of active substances, and not of products or of anything else."""
    tokens = [tokens_of(name) for name in names]
    drugs = sum(any(token.endswith(_endings()) for token in own) for own in tokens)
    products = sum(any(quantity.unit for token in own for quantity in quantities_of(token)) for own in tokens)
    return drugs >= _DRUG_ENDINGS * len(names) and products <= _WITH_STRENGTH * len(names)


def _names(text: str) -> list[str]:
    tokens = tokens_of(text)
    kinds = kinds_of_words("modifiers").by_place(tokens) | kinds_of_words("medication").by_place(tokens)
    kept: list[tuple[str, str]] = []  # Words, each with its kind.
    for at, token in enumerate(tokens):
        sorts = bool(kept) and (kept[-1][0].endswith(COUNTERS) or len(kept[-1][0]) == 1)  # As in "vitamin b 12".
        if token in _JOINERS:
            kept.append(("and", "joiner"))
        elif quantities := quantities_of(token):
            kept += [] if quantities[0].unit else [(token, "" if sorts or not token[-1].isdecimal() else "number")]
        elif token[0].isalnum() and (
            kinds.get(at) in (None, "salt", "ending", "outcome") or (sorts and len(token) == 1)
        ):
            kept.append((token, "salt" if kinds.get(at) == "salt" else ""))
    names = [_joined(kept), _joined(kept := [word for word in kept if word[1] != "number"])]
    if "and" not in names[-1].split():
        if any(not kind for _, kind in kept):
            ends = (end for end in reversed(range(1, len(kept))) if all(kind for _, kind in kept[end:]))
            names += [*(_joined(kept[:end]) for end in ends), _joined(word for word in kept if not word[1])]
        elif len(kept) > 1 and kept[1][0].endswith(_ANIONS):  # In "calcium carbonate" the metal is the substance.
            names += [_joined(kept[:2]), kept[0][0]]
    return [name for name in dict.fromkeys(names) if name and names[1]]


def _joined(words: Iterable[tuple[str, str]]) -> str:
    return re.sub(r"^(and\b ?)+|( and)+$|(?<=\band)( and)+\b", "", " ".join(word for word, _ in words))


@cache
def _endings() -> tuple[str, ...]:
    return tuple(
        ending for row in rows_of("medication") if row["kind"] == "ending" for ending in row["words"].split("|")
    )
