"""Read a text's language once: its words, quantities, direction, side and status.

Texts and entries are read alike, and features and flags only compare two readings.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, reduce
from itertools import groupby, pairwise
from operator import or_
from typing import NamedTuple

from retriever.language.composites import findings_in
from retriever.language.context import split_context
from retriever.language.folding import fold
from retriever.language.lexicon.meanings import Meaning, Thesaurus
from retriever.language.lexicon.shorthand import Expander
from retriever.language.notation import spelled_out, tokens_of
from retriever.language.polarity import LOOSE_POLES, opposed, poles_of
from retriever.language.quantities import Quantity, quantities_in, quantities_of
from retriever.language.status import LACK, NEGATOR, STATUSES, scopes_in
from retriever.language.wordlists import kinds_of_words
from retriever.language.words import MOST_CHARACTERS, words_of

_KEPT = 2**14
_NON = re.compile(r"\bnon[- ]")
_LESS = re.compile(r"\w+less(ness)?")
_STATUSES = (*STATUSES, NEGATOR)


class Word(NamedTuple):
    """A word, or an expression such as "thigh bone", with its meanings."""

    text: str
    meanings: Meaning
    apart: Meaning  # Those of an expression's words, taken one by one.


@dataclass(frozen=True, slots=True)
class Reading:
    """What a text says."""

    tokens: frozenset[str]
    words: Sequence[Word]  # Those that say which finding it is: no cue, and no word of severity, timing or filler.
    meanings: Meaning  # Those of all words but the cues.
    findings: int  # How many pieces with such words it joins, by "and", "due to", brackets and the like.
    outcome: str  # The words that tell of death or a hospital stay.
    poles: int  # See `polarity.py`.
    origin: int  # The pole that a movement starts from: that of "right" in "right to left".
    quantities: Sequence[Quantity]
    strengths: Mapping[str, Quantity]  # Where there are several, each by the name that it belongs to.
    statuses: frozenset[str]  # Of STATUSES and NEGATOR. A text is taken for one finding, so any cue in it counts.
    lacks: int  # How many words say that something is missing.

    def shares_words(self, other: "Reading") -> bool:
        """Whether some word of each means the same or starts alike."""
        ours, theirs = (
            {unit[:4] for word in each.words for unit in (word.text, *word.meanings)} for each in (self, other)
        )
        return not ours.isdisjoint(theirs)


class Reader:
    """Reads texts with a lexicon's shorthand and words, and remembers the latest.

    >>> reading = plain_reader().read("Mother had severe chest pain (x 2 days)")
    >>> [word.text for word in reading.words], sorted(reading.statuses)
    (['chest', 'pain'], ['other_person'])
    """

    def __init__(self, expander: Expander, thesaurus: Thesaurus) -> None:
        self._expander, self._thesaurus = expander, thesaurus
        self._read = lru_cache(maxsize=_KEPT)(self._read_folded)
        self.read = lru_cache(maxsize=_KEPT)(self._read_written)

    def read_as(self, given: str, rewritten: str) -> Reading:
        """Read a folded text that was rewritten, as by spelling out abbreviations. No status or outcome is lost."""
        reading = self._read(rewritten)
        if given == rewritten:
            return reading
        original = self._read(given)
        statuses, lacks = reading.statuses | original.statuses, max(reading.lacks, original.lacks)
        return replace(reading, statuses=statuses, lacks=lacks, outcome=original.outcome or reading.outcome)

    def _read_written(self, text: str) -> Reading:
        """Read a text as it was written, without any context."""
        text = split_context(text)[0]
        return self.read_as(fold(text), self._expander.expand(text).text)

    def _read_folded(self, folded: str) -> Reading:
        text = spelled_out(_NON.sub("non", folded[:MOST_CHARACTERS]))
        tokens, pieces = tokens_of(text), [set(words_of(piece)) for piece in findings_in(text)]
        scopes, modifiers = list(scopes_in(tokens)), kinds_of_words("modifiers").by_place(tokens)
        cues = {at for scope in scopes if scope.status in _STATUSES for at in scope.cue}
        outcome = [at for at, kind in modifiers.items() if kind == "outcome"]
        silent, within = cues | modifiers.keys() - outcome, set().union(*pieces)
        telling = {at for at, token in enumerate(tokens) if at not in silent and token in within and _tells(tokens, at)}
        spans = {own: meanings for own, meanings in self._thesaurus.spans(tokens) if not cues.issuperset(own)}
        words = [self._word(tokens[own.start : own.stop], spans[own]) for own in spans if telling.intersection(own)]
        names = {tokens[at] for at in telling}
        quantities = [(at, found) for at, found in quantities_in(tokens) if not _is_duration(tokens, at, found)]
        poles = [poles_of(token) | LOOSE_POLES.get(token, 0) for token in tokens]
        turns = (opposed(poles[at - 1], poles[at + 1]) for at in range(1, len(tokens) - 1) if tokens[at] == "to")
        lacks = {scope.cue for scope in scopes if scope.status in (NEGATOR, LACK)}
        return Reading(
            tokens=frozenset(tokens),
            words=words,
            meanings=frozenset().union(*spans.values()),
            findings=sum(not names.isdisjoint(piece) for piece in pieces),
            outcome=" ".join(tokens[at] for at in outcome),
            poles=reduce(or_, poles, 0),
            origin=next(filter(None, turns), 0),
            quantities=[quantity for _, quantity in quantities],
            strengths=_strengths(tokens, telling, [(at, quantity) for at, quantity in quantities if quantity.unit]),
            statuses=frozenset(scope.status for scope in scopes if scope.status in _STATUSES and spans),
            lacks=len(lacks) + sum(map(bool, map(_LESS.fullmatch, tokens))),
        )

    def _word(self, tokens: Sequence[str], meanings: Meaning) -> Word:
        apart = frozenset().union(*map(self._thesaurus.meaning, tokens)) if len(tokens) > 1 else meanings
        return Word(" ".join(tokens), meanings, apart or meanings)


@cache
def plain_reader() -> Reader:
    """The reader for an index without a lexicon. To it, words mean the same if they have the same stem."""
    return Reader(Expander(()), Thesaurus(()))


def _tells(tokens: Sequence[str], at: int) -> bool:
    """Whether a token may say which finding is meant. A number does so only in a name, as in "trisomy 21"."""
    token = tokens[at]
    if quantities_of(token):
        return token.isdecimal() and at > 0 and tokens[at - 1].isalpha() and len(tokens[at - 1]) > 3
    return token[0].isalnum() and not (token == "x" and at + 1 < len(tokens) and quantities_of(tokens[at + 1]))


def _is_duration(tokens: Sequence[str], at: int, quantity: Quantity) -> bool:
    """Whether a quantity only says how long the finding has lasted."""
    return quantity.unit in ("s", "month") and at > 0 and tokens[at - 1] in ("for", "x", "since", "last", "past")


def _strengths(tokens: Sequence[str], names: set[int], found: Sequence[tuple[int, Quantity]]) -> dict[str, Quantity]:
    """Pair strengths with names, in "a 5 mg b 10 mg", "5 mg a 10 mg b" and "a b 5/10 mg"."""
    if len(found) < 2:
        return {}
    items = sorted([*((at, tokens[at]) for at in names), *found], key=lambda item: item[0])
    runs = [[item for _, item in run] for _, run in groupby(items, key=lambda item: isinstance(item[1], str))]
    owned: dict[str, Quantity] = {}
    for pair in list(pairwise(runs))[::2]:
        words = [item for run in pair for item in run if isinstance(item, str)]
        strengths = [item for run in pair for item in run if isinstance(item, Quantity)]
        owned |= (
            dict.fromkeys(words, strengths[0]) if len(strengths) == 1 else dict(zip(words, strengths, strict=False))
        )
    return owned
