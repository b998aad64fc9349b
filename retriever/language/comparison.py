"""Compare the reading of a text with that of a term: what does one say that the other contradicts or leaves out?"""

from collections.abc import Callable, Sequence
from itertools import product

from rapidfuzz.distance import OSA

from retriever.language.lexicon.meanings import Meaning, stem_of
from retriever.language.polarity import opposed, poles_of
from retriever.language.quantities import Quantity
from retriever.language.reading import Reading, Word
from retriever.language.status import NEGATOR, STATUSES

_NEGATING = ("non", "un", "in", "ir", "im", "il", "dis", "a", "an")
_PLACING = ("intra", "extra", "inter", "endo", "exo", "epi", "pre", "post", "peri", "sub", "supra", "infra", "ab", "ad")
_PREFIXES = (*_NEGATING, *_PLACING)
_LEAST_STEM = 4
_SAME_START = 5
_MORE, _LESS, _NORMAL = poles_of("increased"), poles_of("decreased"), poles_of("normal")
_DIRECTIONS = dict.fromkeys(["increase", "increased", "elevated", "high", "higher", "raised", "rise", "up"], _MORE)
_DIRECTIONS |= dict.fromkeys(
    ["decrease", "decreased", "reduced", "low", "lower", "lowered", "drop", "diminished", "down"], _LESS
)
_SIDES = poles_of("left") | poles_of("right")


def opposes(text: Reading, term: Reading) -> bool:
    """Whether they differ by a prefix, a direction, a side or a number."""
    for ours, theirs in ((text, term), (term, text)):
        if _other_prefix(ours.tokens - theirs.tokens, theirs.tokens - ours.tokens):
            return True
        if ours.poles & ~theirs.poles & _NORMAL and theirs.poles & ~ours.poles & (_MORE | _LESS):
            return True
    return bool(opposed(text.poles, term.poles) or opposed(text.origin, term.origin)) or numbers_differ(text, term)


def numbers_differ(text: Reading, term: Reading) -> bool:
    """Whether each has a number that the other lacks, or they give their numbers to different names."""
    if not (text.quantities and term.quantities):
        return False
    ours, theirs = ([quantity.written for quantity in each.quantities] for each in (text, term))
    if ours != theirs and sorted(ours) == sorted(theirs) and not (text.strengths and term.strengths):
        return True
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


def shifts(text: Reading, entry: Reading) -> bool:
    """Whether they have the same words but for a direction, as "energy" and "no energy", or "less pain" and "pain".

    More of a finding is still that finding.
    """
    ours, theirs = _direction(text), _direction(entry)
    if theirs & ~ours and _says_no_more(text, entry):
        return NEGATOR in entry.statuses or not entry.meanings <= text.meanings
    return bool(text.poles & _LESS & ~theirs) and _says_no_more(entry, text) and not text.meanings <= entry.meanings


def lookalikes(text: Reading, entry: Reading, is_word: Callable[[str], bool]) -> list[str]:
    """The real words of the text that are one letter from another word of the entry, as "lots" is from "loss"."""
    alike = {
        ours
        for ours, theirs in product(text.tokens - entry.tokens, entry.tokens - text.tokens)
        if OSA.distance(ours, theirs, score_cutoff=1) == 1
        and min(len(ours), len(theirs)) >= _LEAST_STEM
        and not theirs.startswith(ours[:-1])  # Another ending makes no other word.
    }
    explained = (word.text for word in text.words if word.meanings <= entry.meanings)
    return sorted(filter(is_word, alike.difference(explained))) if alike else []


def without_sides(reading: Reading) -> Reading:
    """The reading of the same text, were it silent on left and right."""
    return reading._replace(poles=reading.poles & ~_SIDES) if reading.poles & _SIDES else reading


def other_statuses(text: Reading, entry: Reading, terms: Sequence[Reading]) -> list[str]:
    """The statuses in which a text differs from its answer. `terms` are the concept's own, the name first.

    A term may itself say "family history of". An example may vouch for "no energy", but for no other status.
    """
    if not (text.statuses or entry.statuses):
        return []
    alike = [term for term in terms if term.shares_words(text)]
    differing = text.statuses.difference(*(term.statuses for term in alike))
    differing |= (entry.statuses & terms[0].statuses) - text.statuses
    negated = _negated(text, entry, terms)
    return [status for status in STATUSES if status in differing or (status == "absent" and negated)]


def unexplained(
    text: Reading, terms: Sequence[Reading], known: Callable[[str, Meaning], bool] | None = None
) -> list[Word]:
    """The text's words that the terms lack, even misspelt or with another ending.

    `known` is given such a word and its missing meanings, and may excuse it.
    """
    said = frozenset().union(*[term.meanings for term in terms])
    return [
        word
        for word in text.words
        if not (word.meanings <= said or word.apart <= said)
        and not (known and (known(word.text, word.meanings - said) or known(word.text, word.apart - said)))
        and not any(_resembles(word.text, text, term) for term in terms)
    ]


def _direction(reading: Reading) -> int:
    """Whether a text says more of something, less, both or neither, as poles."""
    worded = {_DIRECTIONS[token] for token in reading.tokens & _DIRECTIONS.keys()}
    return reading.poles & (_MORE | _LESS) | _LESS * bool(reading.lacks) | sum(worded)


def _says_no_more(ours: Reading, theirs: Reading) -> bool:
    """Whether each word of one reading, directions aside, is in the other."""
    words = [word for word in ours.words if word.text not in _DIRECTIONS]
    return bool(words) and all(word.meanings <= theirs.meanings for word in words)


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


def _other_prefix(words: frozenset[str], others: frozenset[str]) -> bool:
    """Whether one of the words is one of the others with a negating prefix, or with another of place or time."""
    for word in words:
        for prefix in filter(word.startswith, _PREFIXES) if word.startswith(_PREFIXES) else ():
            stem = word[len(prefix) :]
            rivals = [other + stem for other in _PLACING] if prefix in _PLACING else [stem] * ("not" not in others)
            if len(stem) >= _LEAST_STEM and not others.isdisjoint(rivals):
                return True
    return False


def _resembles(word: str, text: Reading, term: Reading) -> bool:
    """Whether the term has the word: as a direction, joined or split otherwise, misspelt, or with another ending."""
    if word in term.tokens or _DIRECTIONS.get(word, 0) & term.poles:
        return True
    if len(word) < _LEAST_STEM or not word.isalpha():
        return False
    slips, start = min(2, len(word) // 4), stem_of(word)[: max(_SAME_START, len(word) - 4)]
    # A token that the text has itself explains no second word.
    return any(
        token.endswith(word)
        or word.removeprefix(token) in term.tokens
        or (len(start) >= _LEAST_STEM and token.startswith(start))
        or (len(token) >= _LEAST_STEM and OSA.distance(word, token, score_cutoff=slips) <= slips)
        for token in term.tokens - text.tokens
    )
