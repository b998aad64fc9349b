"""List the runs of a sentence's words that might be mentions, with those that a coordination takes apart."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from retriever.annotate.company import Ties
from retriever.annotate.grammar import COPULAS, NEGATORS, ends_phrase, is_plural, is_skippable, narrows
from retriever.annotate.words import Meanings, Word

_MOST_WORDS = 10
_MOST_JOINTS = 2  # Within a name, as in "hand, foot and mouth disease".
_MOST_IN_PART = 4  # The words on either side of a gap.
_MOST_SKIPPED = 4  # The items of a list that lie in a gap.
_MOST_IN_SKIPPED = 2  # The words of each.
_NOTHING: Meanings = frozenset()

Expressions = Sequence[tuple[range, Meanings]]  # Runs of words that mean something together.
_Item = tuple[Sequence[int], range]  # All the places of an item of a list, and those that it does not share.


class Span(NamedTuple):
    """Some words of a sentence, by their places."""

    places: Sequence[int]
    meanings: Meanings
    joined: bool = False  # It runs over a comma or a conjunction.
    own: Sequence[int] = ()  # In a list, the words that it does not share with the other items.
    narrowed: bool = False  # An adjective inside it is left out.

    def text(self, words: Sequence[Word]) -> str:
        """What the ranker is given."""
        pieces = ((words[at].glue if at - 1 in self.places else " ") + words[at].text for at in self.places[1:])
        return " ".join((words[self.places[0]].text + "".join(pieces)).replace('"', " ").split())


def is_closed(words: Sequence[Word], last: int) -> bool:
    """Whether the word at `last` ends its phrase, rather than describing the next."""
    if last + 1 == len(words) or is_plural(words[last].folded):
        return True
    after = words[last + 1]
    return bool(after.link) or not after.meanings or ends_phrase(after.folded)


def runs(words: Sequence[Word], ties: Sequence[Ties], expressions: Expressions) -> Iterator[Span]:
    """Each run of words that starts and ends with a meaning, and whose words some entry may have together.

    A run comes again without the words inside it that say how much, or deny it ("liver is not enlarged"), and again
    without an adjective inside it ("progressive central visual loss").
    """
    ending = {places[-1]: (places[0], meanings) for places, meanings in expressions}
    inside = {at for last, (first, _) in ending.items() for at in range(first, last + 1)}
    for first in (at for at, word in enumerate(words) if ties[at].own and (word.meanings or at in inside)):
        so_far, bare, joints, anchor = [_NOTHING], _NOTHING, 0, ties[first]
        kept: list[int] = []
        adjectives: list[int] = []
        for last in range(first, min(len(words), first + _MOST_WORDS)):
            word, fits, skipped = words[last], True, False
            if last > first:
                joints += word.link == "joint" or word.joins
                if word.link == "stop" or joints > _MOST_JOINTS:
                    break
                fits, skipped = anchor.suit(ties[last]), bool(word.meanings) and is_skippable(word.folded)
                if not (fits or skipped or narrows(word.folded)):
                    break
            since, added = ending[last] if last in ending and ending[last][0] >= first else (last, word.meanings)
            so_far.append(so_far[since - first] | added)
            if added and fits:
                yield Span(range(first, last + 1), so_far[-1], joints > 0)
            if skipped or joints:
                continue
            bare |= word.meanings
            kept.append(last)
            if added and fits and len(kept) <= last - first:
                yield Span(tuple(kept), bare)
            for at in adjectives if added and fits else ():
                if words[at + 1].meanings and (rest := bare - words[at].meanings) > words[first].meanings:
                    yield Span([other for other in kept if other != at], rest, narrowed=True)
            if added and last > first and narrows(word.folded):
                adjectives.append(last)


def coordinated(words: Sequence[Word], ties: Sequence[Ties], expressions: Expressions) -> Iterator[Span]:
    """Each item of a list with the words that it may share: "long, narrow face", "pain in hands and feet"."""
    for items in _lists(words):
        for at, early in enumerate(items[:-1]):
            # A short item between a conjunction and a comma ends its list: "knees and hips, morning stiffness".
            if at and len(early) == 1 and words[early[0] - 1].joins and words[early.stop].link:
                continue
            for late in items[at + 1 : at + 2 + _MOST_SKIPPED]:
                for share in (_sharing_the_end, _sharing_the_start):
                    for places, own in share(words, ties, early, late):
                        yield Span(places, _meanings_at(words, places, expressions), own=own)
                if len(late) > _MOST_IN_SKIPPED:
                    break


def _sharing_the_end(words: Sequence[Word], ties: Sequence[Ties], early: range, late: range) -> Iterator[_Item]:
    """As in "palmar and plantar pits", or "hypoplasia or absence of the radius"."""
    for cut in range(1, min(len(late), _MOST_IN_PART)):
        if not words[late[cut - 1]].meanings or words[late[cut - 1]].folded in NEGATORS:
            break
        for shared in _beginnings(words, ties, late[cut:], ties[early[-1]]):
            for own in _endings(words, ties, early, ties[shared[-1]]):
                yield (*own, *shared), own


def _sharing_the_start(words: Sequence[Word], ties: Sequence[Ties], early: range, late: range) -> Iterator[_Item]:
    """As in "dry eyes and mouth", or "pain in hands and feet"."""
    for cut in range(1, min(len(early), _MOST_IN_PART - 1)):
        if not words[early[-cut]].meanings or words[late[0]].folded in COPULAS:
            break
        for shared in _endings(words, ties, early[:-cut], ties[late[0]]):
            for own in _beginnings(words, ties, late, ties[shared[0]]):
                if is_closed(words, own[-1]):
                    yield (*shared, *own), own


def _lists(words: Sequence[Word]) -> Iterator[list[range]]:
    """For each clause, its pieces between commas and conjunctions."""
    items: list[range] = []
    first = 0
    for at, word in enumerate(words):
        if word.link or word.joins:
            items += [range(first, at)] if first < at else []
            first = at + word.joins
        if word.link == "stop":
            yield items
            items = []
    yield items + ([range(first, len(words))] if first < len(words) else [])


def _beginnings(words: Sequence[Word], ties: Sequence[Ties], item: range, other: Ties) -> Iterator[range]:
    """An item's first words, up to each that has a meaning, as long as they suit the other word."""
    for size, at in enumerate(item[:_MOST_IN_PART], 1):
        if not other.suit(ties[at]):
            break
        if words[at].meanings:
            yield item[:size]


def _endings(words: Sequence[Word], ties: Sequence[Ties], item: range, other: Ties) -> Iterator[range]:
    """The same, from the item's end."""
    return (places[::-1] for places in _beginnings(words, ties, item[::-1], other))


def _meanings_at(words: Sequence[Word], places: Sequence[int], expressions: Expressions) -> Meanings:
    together = {at: meanings for own, meanings in expressions if own[0] in places and own[-1] in places for at in own}
    return _NOTHING.union(*(together.get(at, words[at].meanings) for at in places))
