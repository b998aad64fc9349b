"""Texts that list several findings, and the ways to read them as one text a finding. English only."""

import re
from collections.abc import Iterable, Iterator, Sequence

from rapidfuzz.distance import OSA

from retriever.language.folding import fold
from retriever.language.words import words_of

_JOINT = r"\s*(?:[,;&+]|\b(?:and/or|and|or|plus|as well as)\b|(?<=[^\W\d]{3})\s*(?:/|\. )(?=\s*[^\W\d]{3}))"
_LIST = re.compile(rf"(?<!\d(?=[,+]\d))(?:{_JOINT})+\s*", re.IGNORECASE)
_COMPANY = re.compile(r"\s(?:with|w/|then|followed by|accompanied by)\s")
_NO_COMPANY = re.compile(r"\b(problems?|trouble|difficult(?:y|ies)|issues?|wrong|down) with\b")
_PREPOSITION = re.compile(r"(.+\b(?:in|of|on|at|to|around|behind)\b(?: (?:my|the|both|his|her))*) \S", re.IGNORECASE)
_NEGATOR = re.compile(r"(?:no|not|never|without|den(?:ies|ied)|negative for)\b", re.IGNORECASE)
# Some ontologies have these as terms.
_MODIFIER = re.compile(
    "mild|moderate|severe|profound|acute|chronic|recurrent|episodic|transient|progressive|frequent|occasional|left|right"
    "|(uni|bi)lateral|generali[sz]ed|locali[sz]ed|focal|diffuse|distal|proximal|central|peripheral|sharp|dull|nocturnal"
)
_MOST_PARTS = 12
_MOST_UNJOINED = 5


def pieces_of(text: str) -> list[str]:
    """The pieces of a text between its commas, "and", "or" and the like.

    >>> pieces_of("Nausea, chills and/or fever"), pieces_of("46,XY and 1,000 mg/dl")
    (['Nausea', 'chills', 'fever'], ['46', 'XY', '1,000 mg/dl'])
    """
    return [piece for piece in _LIST.split(text.strip()) if words_of(piece)]


def lists_findings(text: str, terms: Iterable[str]) -> bool:
    """Whether a folded text joins things that none of the terms holds together."""
    pieces = [piece for part in pieces_of(_NO_COMPANY.sub(r"\1", text)) for piece in _COMPANY.split(part)]
    if len(pieces) < 2:
        return False
    words = [word for piece in pieces for word in words_of(piece)]
    return not any(all(_among(word, words_of(term)) for word in words) for term in terms)


def _among(word: str, others: Sequence[str]) -> bool:
    return any(OSA.distance(word, other, score_cutoff=1) <= (len(word) > 3) for other in others)


def halves(text: str) -> list[tuple[str, str]]:
    """The ways to read a short folded text as two findings with nothing between them.

    >>> halves("fever dry cough"), halves("severe cough")
    ([('fever', 'dry cough'), ('fever dry', 'cough')], [])
    """
    words = text.split()
    pairs = (
        (" ".join(words[:at]), " ".join(words[at:])) for at in range(1, len(words)) if len(words) <= _MOST_UNJOINED
    )
    return [pair for pair in pairs if not any(map(_MODIFIER.fullmatch, pair))]


def ways_to_split(text: str) -> Iterator[list[str]]:
    """The ways to make one text of each piece: with a shared beginning, with a shared end, and as they stand.

    A leading negation goes to each piece.

    >>> list(ways_to_split("pain in hands and feet"))[0], list(ways_to_split("no neck or back pain"))[0]
    (['pain in hands', 'pain in feet'], ['no neck pain', 'no back pain'])
    """
    pieces = pieces_of(" ".join(text.split()))
    if not 2 <= len(pieces) <= _MOST_PARTS:
        return
    denial = found[0] + " " if (found := _NEGATOR.match(pieces[0])) and words_of(pieces[0][found.end() :]) else ""
    pieces[0] = pieces[0].removeprefix(denial)
    for parts in _completed(pieces):
        yield [part if _NEGATOR.match(part) else denial + part for part in parts]


def _completed(pieces: Sequence[str]) -> Iterator[list[str]]:
    first, *rest = pieces
    *others, last = pieces
    if found := _PREPOSITION.match(first):
        yield [first, *(f"{found[1]} {piece}" for piece in rest)]
    elif " " in first:
        yield [first, *(f"{first.rpartition(' ')[0]} {piece}" for piece in rest)]
    if found := _PREPOSITION.match(last):
        yield [*(f"{piece} {last[found[1].rstrip().find(' ') + 1 :]}" for piece in others), last]
    if " " in last:
        yield [*(f"{piece} {last.partition(' ')[2]}" for piece in others), last]
    yield list(pieces)


def names_one_disease(text: str) -> bool:
    """A list before a singular "disease" or "syndrome" is usually a name, such as a list of its sites."""
    return fold(text).endswith((" disease", " syndrome"))
