"""Choose among a sentence's overlapping mentions: which stand, which lie inside others, and which are misreadings."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from retriever.annotate.candidates import Proposal
from retriever.annotate.grammar import DENIALS, ends_phrase, is_plural
from retriever.annotate.words import Word
from retriever.engine.result import Result

_MARGIN = 0.1  # Of chance.


class Found(NamedTuple):
    """A proposal with its concept, the chance that it mentions it, and the places of its words."""

    proposal: Proposal
    result: Result
    chance: float
    places: frozenset[int]


Nests = Callable[[Found, Found], bool]


def choose(found: Sequence[Found], words: Sequence[Word], nests: Nests | None) -> list[Found]:
    """The mentions to report, in order. With `nests`, also those inside a longer one for which it is true."""
    found = [each for each in found if not any(_outdoes(other, each, words) for other in found)]
    plain = [each for each in found if not each.proposal.span.own]
    shared = [each for each in found if each.proposal.span.own and _can_share(each, plain, words)]
    lists = [each for each in plain if _only_lists(each, plain, words)]
    outer: list[Found] = []
    inner: list[Found] = []
    for each in sorted((*plain, *shared), key=lambda each: (each in lists, _precedence(each, words))):
        rivals = [other for other in (*outer, *inner) if other.places & each.places]
        if not any(other.result.concept_id == each.result.concept_id for other in rivals):
            (inner if any(_compete(each, other) for other in rivals if other in outer) else outer).append(each)
    kept = [*outer, *(each for each in inner if nests and (each in lists or _lies_within(each, outer, nests)))]
    return sorted(kept, key=lambda each: (each.proposal.start, each.proposal.end, sorted(each.places)))


def _outdoes(one: Found, other: Found, words: Sequence[Word]) -> bool:
    """Whether a surer mention lies inside the other, whose further words add nothing or only deny it.

    "Seizures were absent" has the words of "absence seizures".
    """
    if not one.places < other.places or one.chance < other.chance:
        return False
    further = {words[at].folded for at in other.places - one.places if words[at].meanings}
    if further <= DENIALS and further and other.chance < one.chance:
        return True
    return one.chance > other.chance + _MARGIN and one.result.concept_id == other.result.concept_id


def _precedence(found: Found, words: Sequence[Word]) -> tuple[int, float, int, int]:
    """More meanings first; then the surer, the shorter, and the later, since a phrase's last word is its head."""
    meanings = frozenset().union(*(words[at].meanings for at in found.places))
    return -len(meanings), -found.chance, len(found.places), -max(found.places)


def _compete(one: Found, other: Found) -> bool:
    """Whether two mentions that have words in common cannot both stand. Items of a list may share words."""
    if one.places <= other.places or other.places <= one.places:
        return True
    owns = [set(each.proposal.span.own) for each in (one, other)]
    return not any(owns) or bool(owns[0] & other.places and owns[1] & one.places)


def _lies_within(found: Found, others: Iterable[Found], nests: Nests) -> bool:
    return any(found.places < other.places and nests(found, other) for other in others)


def _can_share(found: Found, plain: Sequence[Found], words: Sequence[Word]) -> bool:
    """Whether an item of a list needs the words that it would share, and no item in between stands by itself."""
    span = found.proposal.span
    own, gap = set(span.own), set(range(span.places[0], span.places[-1])) - found.places
    others = [other.places for other in plain if not other.proposal.span.joined]
    joints = [at for at in range(span.places[0] + 1, span.places[-1] + 1) if words[at].link or words[at].joins]
    between = set(range(joints[0], joints[-1]))
    if any(places <= between & gap or (places & own and not places <= own) for places in others):
        return False
    # The item that the words are taken from is a mention too, or stands right beside: "cortical or mixed cataract".
    shared, is_beside = found.places - own, len(gap) <= 2 and any(words[at].joins for at in gap)
    if not any(places >= shared and places & gap for places in others) and not (
        is_beside and all(words[at].joins or not ends_phrase(words[at].folded) for at in gap)
    ):
        return False
    shares_start = span.own[-1] == span.places[-1]
    if not any(words[at].joins for at in gap) and not shares_start and is_plural(words[span.own[-1]].folded):
        return False
    if shares_start and not any(word.joins for word in words[span.places[0] :]):  # As in "poor appetite, ate".
        return False
    if shares_start and sum(bool(words[at].meanings) for at in between & gap) > len(set(joints) - {joints[-1]}):
        return False
    if not any(places >= {at for at in own if words[at].meanings} for places in others):
        return True
    # The item is a mention by itself. It shares in "muscle pain and weakness" and "pain or swelling of the knee", but
    # not in "chest pain, weakness" or "tremor and facial weakness".
    if shares_start:
        return is_beside
    return words[span.places[len(own)]].folded in ("of", "in")


def _only_lists(found: Found, plain: Sequence[Found], words: Sequence[Word]) -> bool:
    """Whether each item of a mention such as "nausea and vomiting" is a mention by itself."""
    if not found.proposal.span.joined:
        return False
    items = (each.places for each in plain if each.places < found.places and not each.proposal.span.joined)
    return not any(words[at].meanings for at in found.places.difference(*items))
