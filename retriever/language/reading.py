"""Read a text's language once: its words, quantities, direction, side and status.

Texts and entries are read alike, and features and flags only compare two readings.
"""

import re
from collections.abc import Mapping, Sequence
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
from retriever.language.words import MOST_CHARACTERS, is_plain, words_of

OUTCOMES = ("death", "hospital")
_KEPT = 2**14
_NON = re.compile(r"\bnon[- ]")
_LESS = re.compile(r"\w+less(ness)?")
_NONE: frozenset[str] = frozenset()
_STATUSES = (*STATUSES, NEGATOR)


class Word(NamedTuple):
    """A word, or an expression such as "thigh bone", with its meanings."""

    text: str
    meanings: Meaning
    apart: Meaning  # Those of an expression's words, taken one by one.


class Reading(NamedTuple):
    """What a text says."""

    tokens: frozenset[str]
    words: Sequence[Word]  # Those that say which finding it is: no cue, and no word of severity, timing or filler.
    meanings: Meaning  # Those of all words but the cues.
    findings: int  # How many pieces with such words it joins, by "and", "due to", brackets and the like.
    outcomes: Mapping[str, str]  # Each word that tells of one of OUTCOMES, with that outcome.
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
        return reading._replace(statuses=statuses, lacks=lacks, outcomes=original.outcomes or reading.outcomes)

    def _read_written(self, text: str) -> Reading:
        """Read a text as it was written, without any context."""
        text = split_context(text)[0]
        return self.read_as(fold(text), self._expander.expand(text).text)

    def meanings_in(self, text: str) -> Meaning:
        """The meanings of all words of a text as it was written. It is much quicker than reading the text."""
        return self._thesaurus.meaning(_plainly(self._expander.expand(split_context(text)[0]).text))

    def is_word(self, token: str) -> bool:
        """Whether a token is in the lexicon's words or in our own tables, and so no misspelling."""
        return self._thesaurus.has(token) or kinds_of_words("modifiers").starts(token)

    def _read_folded(self, folded: str) -> Reading:
        tokens = tokens_of(text := _plainly(folded))
        scopes = list(scopes_in(tokens))
        cues = {at for scope in scopes if scope.status in _STATUSES for at in scope.cue}
        spans = [span for span in self._thesaurus.spans(tokens) if not cues.issuperset(span[0])]
        telling, outcomes, findings = _telling(text, tokens, cues)
        quantities = [(at, found) for at, found in quantities_in(tokens) if not _is_duration(tokens, at, found)]
        poles, origin = _directions(tokens)
        lacks = len({scope.cue for scope in scopes if scope.status in (NEGATOR, LACK)})
        return Reading(
            tokens=frozenset(tokens),
            words=[
                self._word(tokens[own.start : own.stop], found) for own, found in spans if not telling.isdisjoint(own)
            ],
            meanings=_NONE.union(*[meanings for _, meanings in spans]),
            findings=findings,
            outcomes=outcomes,
            poles=poles,
            origin=origin,
            quantities=[quantity for _, quantity in quantities],
            strengths=_strengths(tokens, telling, quantities),
            statuses=frozenset(s.status for s in scopes if s.status in _STATUSES) if cues and spans else _NONE,
            lacks=lacks + (sum(map(bool, map(_LESS.fullmatch, tokens))) if "less" in text else 0),
        )

    def _word(self, tokens: Sequence[str], meanings: Meaning) -> Word:
        if len(tokens) == 1:
            return Word(tokens[0], meanings, meanings)
        apart = _NONE.union(*map(self._thesaurus.meaning, tokens))
        return Word(" ".join(tokens), meanings, apart or meanings)


@cache
def plain_reader() -> Reader:
    """The reader for an index without a lexicon. To it, words mean the same if they have the same stem."""
    return Reader(Expander(()), Thesaurus(()))


def _plainly(folded: str) -> str:
    """What is read of a text: its start, with signs as words and "non-" joined to its word."""
    text = folded[:MOST_CHARACTERS]
    return spelled_out(_NON.sub("non", text) if "non" in text else text)


def _telling(text: str, tokens: list[str], cues: set[int]) -> tuple[set[int], dict[str, str], int]:
    """The places of the tokens that say which finding it is, the words of an outcome, and the number of findings."""
    modifiers, pieces = kinds_of_words("modifiers").by_place(tokens), findings_in(text)
    outcome = [at for at, kind in modifiers.items() if kind in OUTCOMES]
    telling = set(range(len(tokens))).difference(cues, modifiers.keys() - outcome if outcome else modifiers)
    findings = int(bool(telling))
    if pieces != [text] or not is_plain(text):
        words = [set(words_of(piece)) for piece in pieces]
        within = set().union(*words)
        telling = {at for at in telling if tokens[at] in within and _tells(tokens, at)}
        names = {tokens[at] for at in telling}
        findings = sum(not names.isdisjoint(piece) for piece in words)
    return telling, {tokens[at]: modifiers[at] for at in outcome}, findings


def _directions(tokens: Sequence[str]) -> tuple[int, int]:
    """The poles of a text, and the one that a movement starts from."""
    if not any(poles := [poles_of(token) | LOOSE_POLES.get(token, 0) for token in tokens]):
        return 0, 0
    turns = (opposed(poles[at - 1], poles[at + 1]) for at in range(1, len(tokens) - 1) if tokens[at] == "to")
    return reduce(or_, poles), next(filter(None, turns), 0)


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
    if len(found) < 2 or len(found := [(at, quantity) for at, quantity in found if quantity.unit]) < 2:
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
