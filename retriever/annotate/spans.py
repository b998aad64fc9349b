"""List the runs of a sentence's words that might be mentions, with those that a coordination takes apart."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from retriever.annotate.grammar import COPULAS, NEGATORS, ends_phrase, is_plural, is_skippable, narrows
from retriever.annotate.words import Meanings, Word

_MOST_WORDS = 10
_MOST_JOINTS = 2  # Within a name, as in "hand, foot and mouth disease".
_MOST_IN_PART = 4  # The words on either side of a gap.
_MOST_SKIPPED = 4  # The items of a list that lie in a gap.
_MOST_IN_SKIPPED = 2  # The words of each.
_NOTHING: Meanings = frozenset()

Known = Mapping[str, int]  # By the meanings that the index has.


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


def runs(words: Sequence[Word], expressions: Iterable[tuple[range, Meanings]], known: Known) -> Iterator[Span]:
    """Each run of words that starts and ends with a meaning, and has no word that the index does not know.

    A run comes again without the words inside it that say how much, or deny it ("liver is not enlarged"), and again
    without an adjective inside it ("progressive central visual loss").
    """
    ending = {places[-1]: (places[0], meanings) for places, meanings in expressions}
    inside = {at for last, (first, _) in ending.items() for at in range(first, last + 1)}
    strange = [not word.meanings <= known.keys() and at not in inside for at, word in enumerate(words)]
    skippable = [bool(word.meanings) and is_skippable(word.folded) for word in words]
    for first in (at for at, word in enumerate(words) if at in inside or (word.meanings and not strange[at])):
        so_far, bare, joints, adjectives = [_NOTHING], _NOTHING, 0, list[int]()
        kept: list[int] = []
        for last in range(first, min(len(words), first + _MOST_WORDS)):
            word = words[last]
            if last > first:
                joints += word.link == "joint" or word.joins
                if word.link == "stop" or joints > _MOST_JOINTS:
                    break
            if strange[last] and not skippable[last] and not narrows(word.folded):
                break
            since, added = ending[last] if last in ending and ending[last][0] >= first else (last, word.meanings)
            so_far.append(so_far[since - first] | added)
            if last == first or not skippable[last]:
                bare |= word.meanings
                kept.append(last)
            if added:
                yield Span(range(first, last + 1), so_far[-1], joints > 0)
            if added and not joints and kept[-1] == last:
                if len(kept) <= last - first:
                    yield Span(tuple(kept), bare)
                for at in adjectives:
                    if words[at + 1].meanings and (rest := bare - words[at].meanings) > words[first].meanings:
                        yield Span([other for other in kept if other != at], rest, narrowed=True)
                if last > first and narrows(word.folded):
                    adjectives.append(last)


def coordinated(words: Sequence[Word], known: Known) -> Iterator[Span]:
    """Each item of a list with the words that it may share: "long, narrow face", "pain in hands and feet"."""
    for items in _lists(words):
        for at, early in enumerate(items):
            # A short item between a conjunction and a comma ends its list: "knees and hips, morning stiffness".
            if (
                at
                and len(early) == 1
                and words[early[0] - 1].joins
                and early.stop < len(words)
                and words[early.stop].link
            ):
                continue
            for late in items[at + 1 : at + 2 + _MOST_SKIPPED]:
                spans = (*_sharing_the_end(words, early, late), *_sharing_the_start(words, early, late))
                yield from (span for span in spans if span.meanings <= known.keys())
                if len(late) > _MOST_IN_SKIPPED:
                    break


def _sharing_the_end(words: Sequence[Word], early: range, late: range) -> Iterator[Span]:
    """ "Palmar and plantar pits", or "hypoplasia or absence of the radius"."""
    for cut in range(1, min(len(late), _MOST_IN_PART)):
        if not words[late[cut - 1]].meanings or words[late[cut - 1]].folded in NEGATORS:
            break
        for own in _endings(early):
            for shared in _beginnings(late[cut:]):
                yield from _joined(words, own, shared, own)


def _sharing_the_start(words: Sequence[Word], early: range, late: range) -> Iterator[Span]:
    """ "Dry eyes and mouth", or "pain in hands and feet"."""
    if words[late[0]].folded in COPULAS:
        return
    owns = [own for own in _beginnings(late) if is_closed(words, own[-1])]
    for cut in range(1, min(len(early), _MOST_IN_PART - 1)):
        if not words[early[-cut]].meanings:
            break
        for shared in _endings(early[:-cut]):
            for own in owns:
                yield from _joined(words, shared, own, own)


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


def _beginnings(places: range) -> list[range]:
    return [places[:size] for size in range(1, min(len(places), _MOST_IN_PART) + 1)]


def _endings(places: range) -> list[range]:
    return [places[-size:] for size in range(1, min(len(places), _MOST_IN_PART) + 1)]


def _joined(words: Sequence[Word], left: range, right: range, own: range) -> Iterator[Span]:
    if words[left[0]].meanings and words[right[-1]].meanings:
        yield Span((*left, *right), _NOTHING.union(*(words[at].meanings for at in (*left, *right))), own=own)
