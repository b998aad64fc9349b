"""Whether a term says the opposite of a text, or picks a side or a number that the text does not. English only."""

from functools import lru_cache, reduce
from operator import or_

from retriever.language.polarity import numbers_in, opposed, poles_of
from retriever.language.words import words_of

_NEGATING = ("non", "un", "in", "ir", "im", "il", "dis", "a", "an")
_LEAST_STEM = 4
_MORE, _LESS, _NORMAL = poles_of("increased"), poles_of("decreased"), poles_of("normal")
_SIDES = poles_of("left") | poles_of("right")
# Too loose to rank by ("throwing up"), but reason enough for a second look.
_LOOSE_POLES = {"up": _MORE, "rose": _MORE, "down": _LESS, "fell": _LESS}


def opposes(text: str, term: str) -> bool:
    """Whether two folded texts differ by a negating prefix, a direction, a side or a number.

    >>> opposes("unstable angina", "stable angina"), opposes("stage iiia", "stage 2a"), opposes("angina", "angina nos")
    (True, True, False)
    """
    (ours, our_poles, our_numbers), (theirs, their_poles, their_numbers) = _read(text), _read(term)
    if _negates(ours - theirs, theirs - ours) or _negates(theirs - ours, ours - theirs):
        return True
    if opposed(our_poles, their_poles):
        return True
    for first, second in ((our_poles, their_poles), (their_poles, our_poles)):
        if first & ~second & _NORMAL and second & ~first & (_MORE | _LESS):
            return True
    return bool(our_numbers - their_numbers and their_numbers - our_numbers)


def narrows(text: str, term: str) -> bool:
    """Whether the term has a side or a number, and the text has none."""
    (_, our_poles, our_numbers), (_, their_poles, their_numbers) = _read(text), _read(term)
    return bool((their_poles & _SIDES and not our_poles & _SIDES) or (their_numbers and not our_numbers))


@lru_cache(maxsize=4096)
def _read(text: str) -> tuple[frozenset[str], int, frozenset[str]]:
    """A folded text's words, its poles (see `polarity.py`) and its numbers."""
    words = frozenset(words_of(text.replace("non-", "non").replace("non ", "non")))
    return words, reduce(or_, (poles_of(word) | _LOOSE_POLES.get(word, 0) for word in words), 0), numbers_in(text)


def _negates(words: frozenset[str], others: frozenset[str]) -> bool:
    return any(
        word.startswith(_NEGATING)
        and word.endswith(other)
        and len(other) >= _LEAST_STEM
        and word[: -len(other)] in _NEGATING
        for word in words
        for other in others
    )
