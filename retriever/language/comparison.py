"""Compare the reading of a text with that of a term: what does one say that the other contradicts or leaves out?"""

from collections.abc import Callable, Sequence

from rapidfuzz.distance import OSA

from retriever.language.lexicon.meanings import stem_of
from retriever.language.polarity import opposed, poles_of
from retriever.language.quantities import Quantity
from retriever.language.reading import Reading, Word
from retriever.language.status import NEGATOR, STATUSES

_NEGATING = ("non", "un", "in", "ir", "im", "il", "dis", "a", "an")
_LEAST_STEM = 4
_SAME_START = 5
_MORE, _LESS, _NORMAL = poles_of("increased"), poles_of("decreased"), poles_of("normal")
_DIRECTIONS = dict.fromkeys(["increase", "increased", "elevated", "high", "higher", "raised", "rise", "up"], _MORE)
_DIRECTIONS |= dict.fromkeys(
    ["decrease", "decreased", "reduced", "low", "lower", "lowered", "drop", "diminished", "down"], _LESS
)
_SIDES = poles_of("left") | poles_of("right")


def opposes(text: Reading, term: Reading) -> bool:
    """Whether they differ by a negating prefix, a direction, a side or a number."""
    for ours, theirs in ((text, term), (term, text)):
        if _negates(ours.tokens - theirs.tokens, theirs.tokens - ours.tokens):
            return True
        if ours.poles & ~theirs.poles & _NORMAL and theirs.poles & ~ours.poles & (_MORE | _LESS):
            return True
    return bool(opposed(text.poles, term.poles) or opposed(text.origin, term.origin)) or numbers_differ(text, term)


def numbers_differ(text: Reading, term: Reading) -> bool:
    """Whether each has a number that the other lacks, or they give one name different strengths."""
    extra = _lacking(text.quantities, term.quantities)
    if extra and _lacking(term.quantities, text.quantities):
        return True
    if {quantity.unit for quantity in extra} & {quantity.unit for quantity in term.quantities if quantity.unit}:
        return True
    return any(term.strengths.get(name, strength) != strength for name, strength in text.strengths.items())


def narrows(text: Reading, term: Reading) -> bool:
    """Whether the term has a side or a number that the text does not give, in other words either."""
    if term.meanings <= text.meanings:
        return False
    return bool((term.poles & _SIDES and not text.poles & _SIDES) or _lacking(term.quantities, text.quantities))


def other_statuses(text: Reading, entry: Reading, terms: Sequence[Reading]) -> list[str]:
    """The statuses in which a text differs from its answer. `terms` are the concept's own, the name first.

    A term may itself say "family history of". An example may vouch for "no energy", but for no other status.
    """
    alike = [term for term in terms if term.shares_words(text)]
    differing = text.statuses.difference(*(term.statuses for term in alike))
    differing |= (entry.statuses & terms[0].statuses) - text.statuses
    negated = _negated(text, entry, terms)
    return [status for status in STATUSES if status in differing or (status == "absent" and negated)]


def unexplained(text: Reading, terms: Sequence[Reading], known: Callable[[str], bool] | None = None) -> list[Word]:
    """The text's words that the terms lack, even misspelt or with another ending, and whose meaning is not `known`."""

    def explains(meaning: str) -> bool:
        return any(meaning in term.meanings for term in terms)

    def is_known(word: Word) -> bool:
        ways = word.meanings, word.apart
        return any(all(explains(meaning) or (known and known(meaning)) for meaning in way) for way in ways)

    left = (word for word in text.words if not all(map(explains, word.meanings)))
    return [word for word in left if not any(_resembles(word.text, term) for term in terms) and not is_known(word)]


def _negated(text: Reading, entry: Reading, terms: Sequence[Reading]) -> bool:
    """Tell "no headache", which denies a finding, from "no appetite", which is one."""
    if NEGATOR not in text.statuses:
        return NEGATOR in entry.statuses and not text.lacks and text.meanings <= entry.meanings
    plain = (term for term in (entry, *terms) if not term.statuses and term.words)
    if any(term.meanings <= text.meanings and term.lacks < text.lacks for term in plain):
        return True
    return not any(term.lacks >= text.lacks and term.shares_words(text) for term in (entry, *terms))


def _lacking(ours: Sequence[Quantity], theirs: Sequence[Quantity]) -> list[Quantity]:
    return [quantity for quantity in ours if not any(map(quantity.matches, theirs))]


def _negates(words: frozenset[str], others: frozenset[str]) -> bool:
    """Whether one of the words is one of the others with a negating prefix."""
    stems = (
        word[len(prefix) :]
        for word in words
        if word.startswith(_NEGATING)
        for prefix in _NEGATING
        if word.startswith(prefix)
    )
    return any(len(stem) >= _LEAST_STEM and stem in others for stem in stems)


def _resembles(word: str, term: Reading) -> bool:
    """Whether the term has the word: as a direction, joined or split otherwise, misspelt, or with another ending."""
    if word in term.tokens or _DIRECTIONS.get(word, 0) & term.poles:
        return True
    if len(word) < _LEAST_STEM or not word.isalpha():
        return False
    slips, start = min(2, len(word) // 4), stem_of(word)[: max(_SAME_START, len(word) - 4)]
    return any(
        token.endswith(word)
        or word.removeprefix(token) in term.tokens
        or (len(start) >= _LEAST_STEM and token.startswith(start))
        or (len(token) >= _LEAST_STEM and OSA.distance(word, token, score_cutoff=slips) <= slips)
        for token in term.tokens
    )
