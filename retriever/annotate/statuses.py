"""Say of each mention in a sentence whether the patient has it, by the cues around it and the heading above it.

The cues are those of `language/status.py`, amended by `language/data/document_cues.tsv` for running text.
"""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import pairwise

from retriever.annotate.candidates import Passage
from retriever.annotate.grammar import CONJUNCTIONS, starts_statement
from retriever.annotate.sentences import Sentence
from retriever.language.folding import fold
from retriever.language.notation import tokens_of
from retriever.language.status import NEGATOR, STATUSES, Scope, scopes_in

_TABLES = ("cues", "document_cues")
# It stands in for each word of a mention, so that "absent speech, ataxia" denies no ataxia.
_MASK = "qfindingq"
# These headings say "history" of what brings the patient in today.
_PRESENT_HISTORY = re.compile(r"(?:(?:clinical|interval|brief|case|presenting|patient) )?(?:history|hx)|.*\bpresent.*")
_LABEL = re.compile(r"([^:.;]{1,30}):")
_SUBJECT = re.compile(r"((?:(?:his|her|the|an?|one|\w+'s|[mp]aternal|older|younger) )*\w+) ?[,(–-]")
_PATIENT = frozenset(("patient", "pt", "proband"))
_PREDICATES = frozenset(("has", "had", "is", "was", "reports", "herself", "himself"))
# These speak only of their own item of a list: "normal tone, ataxia".
_OF_ONE_ITEM = frozenset(("normal", "negative", "neg", "intact", "free", "almost", "nearly"))
# These bring a section about the past or the family back to the patient's present.
_NOW = frozenset(("today", "presents", "presenting"))
_MINUS = re.compile(r"[,;:] ?[-−]$")  # As in "+nausea, -vomiting".
_IN_LIST = CONJUNCTIONS | {_MASK, ",", "/"}


def statuses_in(text: str, passage: Passage, mentions: Sequence[Collection[int]]) -> list[str]:
    """The status of each mention in a passage, given by the places of its words."""
    words = passage.words
    return statuses_at(text, passage.sentence, [[(words[at].start, words[at].end) for at in own] for own in mentions])


def statuses_at(text: str, sentence: Sentence, mentions: Sequence[Sequence[tuple[int, int]]]) -> list[str]:
    """The status of each mention in a sentence, given by the offsets of its pieces."""
    masked = sorted({piece for pieces in mentions for piece in pieces})
    bounds = [sentence.start, *(offset for pair in masked for offset in pair), sentence.end]
    between = [fold(f"|{text[first:last]}|")[1:-1] for first, last in zip(bounds[::2], bounds[1::2], strict=True)]
    tokens = tokens_of(_MASK.join(piece.replace(_MASK, "") for piece in between).strip())
    at_mask = (at for at, token in enumerate(tokens) for _ in range(token.count(_MASK)))
    token_of = dict(zip(masked, at_mask, strict=False))
    scopes = [(_name(scope), _reach(scope, tokens)) for scope in scopes_in(tokens, _TABLES)]
    above = {_of_heading(sentence.heading), _of_heading(label[1] if (label := _LABEL.match(between[0])) else "")}
    if (subject := _SUBJECT.match(between[0].lstrip())) and _of_heading(subject[1]) == "other_person":
        above.add("other_person")  # As in "His father, who is 70, has gout".
    statuses = []
    for pieces in mentions:
        own = [token_of.get(piece, -1) for piece in pieces]
        cued = {status for status, reach in scopes if any(at in reach for at in own)}
        found = cued | above
        if "other_person" in above and _speaks_of_patient(tokens[: own[0]]):
            found.remove("other_person")
        if not _NOW.isdisjoint(tokens[: own[0]]):
            found -= (above & {"other_person", "historical"}) - cued
        if _MINUS.search(text, max(sentence.start, pieces[0][0] - 4), pieces[0][0]):
            found.add("absent")
        statuses.append(next((status for status in STATUSES if status in found), "present"))
    return statuses


def _name(scope: Scope) -> str:
    return "absent" if scope.status == NEGATOR else scope.status


def _speaks_of_patient(tokens: Sequence[str]) -> bool:
    """Whether the tokens have "patient has" or the like. "Patient's mother" does not count."""
    return any(one in _PATIENT and other in _PREDICATES for one, other in pairwise(tokens))


def _reach(scope: Scope, tokens: Sequence[str]) -> range:
    """The tokens that a cue governs. A denial or doubt covers a whole list, and ends where a new statement starts."""
    governed, is_ahead = scope.governed, scope.governed.start >= scope.cue.stop
    if not governed or scope.status in ("other_person", "historical"):
        return governed
    if tokens[scope.cue.start] in _OF_ONE_ITEM and len(scope.cue) == 1:
        commas = [at for at in governed if tokens[at] == ","]
        if is_ahead:
            return range(governed.start, min(commas, default=governed.stop))
        return range(max(commas, default=governed.start), governed.stop)
    if is_ahead:
        ends = (at for at in governed if starts_statement(tokens[at : at + 2]) and scope.status != "hypothetical")
        return range(governed.start, next((at for at in ends if not _is_in_denied_list(tokens, at)), governed.stop))
    first = governed.start
    while first and tokens[first] in _IN_LIST and tokens[first - 1] in _IN_LIST:
        first -= 1
    # "Fever, cough resolved" and "fever: yes, cough: no" speak of the last item, and a list with "and" of all.
    if CONJUNCTIONS.isdisjoint(tokens[first : governed.stop]):
        first = max((at for at in governed[:-1] if tokens[at] == ","), default=governed.start)
    starts = [at for at in range(first, governed.stop - 2) if starts_statement(tokens[at : at + 2])]
    return range(max(starts, default=first), governed.stop)


def _is_in_denied_list(tokens: Sequence[str], comma: int) -> bool:
    """Whether a list goes on to an "or", as in "no fever, severe headache or rash"."""
    rest = tokens[comma + 2 :]
    ends = next((at for at, token in enumerate(rest) if token in ("no", "not", "denies", ";")), len(rest))
    return tokens[comma] == "," and not {"or", "nor"}.isdisjoint(rest[:ends])


@lru_cache(maxsize=1024)
def _of_heading(heading: str) -> str:
    """The status that a heading such as "Family history" gives to its whole section."""
    if not heading or _PRESENT_HISTORY.fullmatch(folded := fold(heading)):
        return "present"
    tokens = [*tokens_of(folded), _MASK]
    found = {_name(scope) for scope in scopes_in(tokens, _TABLES) if len(tokens) - 1 in scope.governed}
    return next((status for status in STATUSES if status in found), "present")
