"""Find the substance in a medication as people record it, without its dose, form, route, frequency and salt."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from retriever.language.notation import tokens_of
from retriever.language.quantities import COUNTERS, quantities_of
from retriever.language.reading import OUTCOMES
from retriever.language.wordlists import kinds_of_words, rows_of

_BRACKETED = re.compile(r"[(\[]([^()\[\]]*)(?:[)\]]|$)")
_JOINERS = frozenset(["/", "\\", ";", "+", "&", "and", "with", "plus", "or"])
_SUFFIXES = ("pm", "ac", "plus")
_SCHEDULE = re.compile(r"\bq ?\d+(?:-\d+)? ?(?:h|hrs?|d|w|wks?)\b|\bx ?\d+\b|\b[0-2](?:-[0-2]){2,3}\b")
_BEFORE_DOSE = re.compile(r"(?<=[a-z]{5})(?=\d[\d.,]* ?(?:mg|mcg|g|ml)\b)")
# The points of "b.i.d.", and the hyphen that makes the number of "iodine-131" a part of its name.
_TIGHT = re.compile(r"(?<=\b[a-z])\.(?=[a-z]\b)|(?<=[a-z])-(?=\d+(?:$|[ ,)](?! ?(?:mg|mcg|g|ml)\b)))")
_ANIONS = ("ate", "ide")
# In a list of substances at least this share of the names end as drugs' names do, and hardly any has a strength.
_DRUG_ENDINGS = 0.25
_WITH_STRENGTH = 0.03


class Substance(NamedTuple):
    """What a medication may be called in a list of substances."""

    names: Sequence[str]  # From the fullest to the barest: "warfarin sodium", "warfarin".
    brand: Sequence[str]  # Likewise for the words before the brackets, if the names are from within them.

    @property
    def salt(self) -> str:
        """The salt, if it has several words and so may be a substance of its own, as sodium bicarbonate is."""
        rest = self.names[0].removeprefix(self.names[-1]).strip()
        return rest if " " in rest else ""


class _Word(NamedTuple):
    text: str
    kind: str  # "name", "salt", "number" or "joiner".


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


def without_details(folded: str) -> str:
    """A medication without the words for its form, route, frequency and salt, some of which look like a status.

    >>> without_details("no amoxicillin susp prn")
    'no amoxicillin'
    """
    details = kinds_of_words("medication").by_place(tokens := tokens_of(folded))
    return " ".join(token for at, token in enumerate(tokens) if at not in details)


def _names(text: str) -> list[str]:
    """The names that a text may have in a list of substances, from the fullest to the barest."""
    if not _joined(words := _words(text)):
        return []
    names = [_joined(words), _joined(words := [word for word in words if word.kind != "number"])]
    if not names[-1]:
        return []
    return list(dict.fromkeys(names if "and" in names[-1].split() else [*names, *_without_salts(words)]))


def _words(text: str) -> list[_Word]:
    """The words that may be part of a substance's name. Doses, forms, routes and frequencies are dropped."""
    tokens = tokens_of(_TIGHT.sub("", _SCHEDULE.sub(" daily ", _BEFORE_DOSE.sub(" ", text))))
    kinds = kinds_of_words("modifiers").by_place(tokens) | kinds_of_words("medication").by_place(tokens)
    kept: list[_Word] = []
    for at, token in enumerate(tokens):
        last = kept[-1].text if kept else ""
        names_a_kind = last.endswith(COUNTERS) or len(last) == 1  # As in "vitamin b 12".
        quantities, kind = quantities_of(token), kinds.get(at)
        # "Ibuprofen PM", "losartan plus" and "oxycodone 5/325" have a second substance, which they do not name.
        if (token in _SUFFIXES and tokens[at - 1 :] == [last, token]) or (
            len(quantities) > 1 and _JOINERS.isdisjoint(tokens)
        ):
            kept += [_Word("and", "joiner"), _Word("another substance", "name")]
        elif token in _JOINERS:
            kept.append(_Word("and", "joiner"))
        elif quantities:
            is_name = names_a_kind or not token[-1].isdecimal()
            kept += [] if quantities[0].unit else [_Word(token, "name" if is_name else "number")]
        elif token[0].isalnum() and (kind in (None, "salt", "ending", *OUTCOMES) or (names_a_kind and len(token) == 1)):
            kept.append(_Word(token, "salt" if kind == "salt" else "name"))
    return kept


def _without_salts(words: Sequence[_Word]) -> list[str]:
    """The name with ever fewer words of its salt."""
    if named := [at for at, word in enumerate(words) if word.kind == "name"]:
        shorter = (words[:end] for end in reversed(range(named[-1] + 1, len(words))))
        return [*map(_joined, shorter), _joined(words[at] for at in named)]
    if len(words) > 1 and words[1].text.endswith(_ANIONS):  # In "calcium carbonate" the metal is the substance.
        return [_joined(words[:2]), words[0].text]
    return []


def _joined(words: Iterable[_Word]) -> str:
    return re.sub(r"^(and\b ?)+|( and)+$|(?<=\band)( and)+\b", "", " ".join(word.text for word in words))


@cache
def _endings() -> tuple[str, ...]:
    return tuple(
        ending for row in rows_of("medication") if row["kind"] == "ending" for ending in row["words"].split("|")
    )
