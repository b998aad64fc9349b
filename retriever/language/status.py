"""Whether the patient has a finding, by the ConText algorithm (Harkema et al. 2009). English only.

A cue, such as "denies" or "family history", gives its status to the words ahead of it or behind it, up to the next
stop, such as "but". `data/cues.tsv` has the cues, the stops, and look-alikes with the status "none" ("not only").
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from retriever.language.folding import fold
from retriever.language.notation import tokens_of
from retriever.language.wordlists import Found, WordList, rows_of

# Where cues of several statuses govern a finding, the first of these holds.
STATUSES = ("absent", "other_person", "hypothetical", "uncertain", "historical")
# A negator means absent too, but may be part of a finding ("no appetite"). A lack ("loss", "cannot") always is.
NEGATOR, LACK = "negator", "lack"


class Cue(NamedTuple):
    status: str
    looks: str  # "ahead", "behind" or "nowhere"; or "stop", which ends the scopes of its status, or of "any".
    reach: int  # The most tokens that it governs, or 0 for all up to a stop.


class Scope(NamedTuple):
    """A cue's status, the places of its own tokens, and those of the tokens that it governs."""

    status: str
    cue: range
    governed: range


def status_of(sentence: str, start: int, end: int) -> str:
    """The status of the finding that is mentioned from `start` to `end`: "present", or one of STATUSES.

    >>> sentence = "Denies fever or chills, but mother had asthma."
    >>> status_of(sentence, 16, 22), status_of(sentence, 39, 45), status_of("No appetite.", 0, 11)
    ('absent', 'other_person', 'present')
    """
    # A word stands in for the mention, so that a dash beside it is not taken for a minus sign.
    before, after = tokens_of(fold(f"{sentence[:start]} it"))[:-1], tokens_of(fold(f"it {sentence[end:]}"))[1:]
    mention = tokens_of(fold(sentence[start:end]))
    places = set(range(len(before), len(before) + len(mention)))
    found = {
        "absent" if scope.status == NEGATOR else scope.status
        for scope in scopes_in(before + mention + after)
        if places.intersection(scope.governed) and not places.issuperset(scope.cue)
    }
    return next((status for status in STATUSES if status in found), "present")


def scopes_in(tokens: list[str], tables: tuple[str, ...] = ("cues",)) -> Iterator[Scope]:
    """The scope of each cue among a text's tokens. What a later table says of an expression replaces an earlier's."""
    found = _cues(tables).find(tokens)
    for start, end, cues in found:
        for status, looks, reach in (cue for cue in cues if cue.looks != "stop"):
            # The colon of "denies: fever" or "fever: denied" ends nothing.
            own = [at for at in (start - 1, end) if tokens[at : at + 1] == [":"]]
            stops = [other for other in found if _stops(other, status) and other.start not in own]
            first = max((stop.end for stop in stops if stop.end <= start), default=0)
            last = min((stop.start for stop in stops if stop.start >= end), default=len(tokens))
            governed = {"ahead": range(end, last)[: reach or None], "behind": range(first, start)[-reach:]}
            yield Scope(status, range(start, end), governed.get(looks, range(0)))


def _stops(found: Found[Cue], status: str) -> bool:
    return any(cue.looks == "stop" and cue.status in (status, "any") for cue in found.values)


@cache
def _cues(tables: tuple[str, ...]) -> WordList[Cue]:
    pairs: list[tuple[str, Cue]] = []
    for table in tables:
        rows = ((row["cues"], Cue(row["status"], row["looks"], int(row["reach"] or 0))) for row in rows_of(table))
        own = [(text, cue) for texts, cue in rows for text in texts.split("|")]
        replaced = {text for text, _ in own}
        pairs = [*(pair for pair in pairs if pair[0] not in replaced), *own]
    return WordList(pairs)
