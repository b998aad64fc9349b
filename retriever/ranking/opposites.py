"""Whether a term says the opposite of a text, or picks a side or a number that the text does not. English only."""

from functools import reduce
from operator import or_

from retriever.index.polarity import numbers_in, opposed, poles_of
from retriever.index.spelling import words_of

_NEGATING = ("non", "un", "in", "ir", "im", "il", "dis", "a", "an")
_LEAST_STEM = 4
_MORE, _LESS, _NORMAL = poles_of("increased"), poles_of("decreased"), poles_of("normal")
_SIDES = poles_of("left") | poles_of("right")
# Too loose to rank by ("throwing up"), but reason enough for a second look.
_LOOSE_POLES = {"up": _MORE, "rose": _MORE, "down": _LESS, "fell": _LESS}


def opposes(text: str, term: str) -> bool:
    """
    >>> opposes("unstable angina", "stable angina"), opposes("stage iiia", "stage 2a"), opposes("angina", "angina nos")
    (True, True, False)
    """
    ours, theirs = (set(words_of(each.replace("non-", "non").replace("non ", "non"))) for each in (text, term))
    if _negates(ours - theirs, theirs - ours) or _negates(theirs - ours, ours - theirs):
        return True
    our_poles, their_poles = _poles(ours), _poles(theirs)
    if opposed(our_poles, their_poles):
        return True
    for first, second in ((our_poles, their_poles), (their_poles, our_poles)):
        if first & ~second & _NORMAL and second & ~first & (_MORE | _LESS):
            return True
    if not (our_numbers := numbers_in(text)):
        return False
    their_numbers = numbers_in(term)
    return bool(our_numbers - their_numbers and their_numbers - our_numbers)


def narrows(text: str, term: str) -> bool:
    """Whether the term has a side or a number, and the text has none."""
    has_side = _poles(set(words_of(term))) & _SIDES and not _poles(set(words_of(text))) & _SIDES
    return bool(has_side or (numbers_in(term) and not numbers_in(text)))


def _negates(words: set[str], others: set[str]) -> bool:
    return any(prefix + other in words for other in others if len(other) >= _LEAST_STEM for prefix in _NEGATING)


def _poles(words: set[str]) -> int:
    return reduce(or_, (poles_of(word) | _LOOSE_POLES.get(word, 0) for word in words), 0)
