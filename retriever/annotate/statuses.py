"""Say of each mention in a sentence whether the patient has it, by the cues around it and the heading above it."""

from collections.abc import Collection, Sequence
from functools import lru_cache

from retriever.annotate.candidates import Passage
from retriever.annotate.sentences import Sentence
from retriever.language.folding import fold
from retriever.language.notation import tokens_of
from retriever.language.status import NEGATOR, STATUSES, scopes_in, status_of

# It stands in for each word of a mention, so that "absent speech, ataxia" denies no ataxia.
_MASK = "qfindingq"
# These headings say "history" of what brings the patient in today.
_PRESENT_HISTORY = frozenset(("history", "hx", "clinical history", "interval history", "brief history", "case history"))


def statuses_in(text: str, passage: Passage, mentions: Sequence[Collection[int]]) -> list[str]:
    """The status of each mention in a passage, given by the places of its words."""
    words = passage.words
    return statuses_at(text, passage.sentence, [[(words[at].start, words[at].end) for at in own] for own in mentions])


def statuses_at(text: str, sentence: Sentence, mentions: Sequence[Sequence[tuple[int, int]]]) -> list[str]:
    """The status of each mention in a sentence, given by the offsets of its pieces."""
    start, end, heading, _ = sentence
    masked = sorted({piece for pieces in mentions for piece in pieces})
    bounds = [start, *(offset for pair in masked for offset in pair), end]
    between = (text[first:last].replace(_MASK, "") for first, last in zip(bounds[::2], bounds[1::2], strict=True))
    tokens = tokens_of(fold(_MASK.join(between)))
    at_mask = (at for at, token in enumerate(tokens) for _ in range(token.count(_MASK)))
    token_of = dict(zip((first for first, _ in masked), at_mask, strict=False))
    scopes, above = list(scopes_in(tokens)), _of_heading(heading)
    statuses = []
    for pieces in mentions:
        own = [token_of[first] for first, _ in pieces]
        found = {above} | {
            "absent" if scope.status == NEGATOR else scope.status
            for scope in scopes
            if any(at in scope.governed for at in own)
        }
        statuses.append(next((status for status in STATUSES if status in found), "present"))
    return statuses


@lru_cache(maxsize=1024)
def _of_heading(heading: str) -> str:
    """The status that a heading such as "Family history" gives to its whole section."""
    if not heading or fold(heading) in _PRESENT_HISTORY:
        return "present"
    sentence = f"{heading} {_MASK}"
    return status_of(sentence, len(sentence) - len(_MASK), len(sentence))
