"""Tell "no headache", which denies a finding, from "no appetite", which is one. English only."""

import re
from collections.abc import Sequence

from retriever.language.words import words_of

_CLOSING = r"\b(denied|resolved|excluded|ruled out|not (present|seen|found|noted|observed|reported|detected))\b"
# These deny whatever they go with.
_DENIAL = re.compile(
    rf"{_CLOSING}|\b(den(y|ies|ying)|negative for|neg|free (of|from)|rul(es?|ing) out|r/o|not experienc\w+"
    r"|no (longer ha(s|ve)|more|further|h/o|hx|history|evidence|signs?|symptoms?|reports?)"
    r"|(no|without) (\w+ ){0,3}(problems?|trouble|issues?|difficult(y|ies)|changes?|complaints?))\b"
    r"|(?<!\w)-ve\b|\w-free\b|\w free\W*$|[:=-] ?(no|none|negative|absent)\W*$"
)
_NEGATOR = re.compile(
    r"(?<!\bcan )(?<!\bcould )\b(no(?!\. ?\d)|not(?! able| otherwise| elsewhere)|never|none|nil|neither|without|w/o"
    r"|zero|(do|does|did|is|was|are|were|has|have|had)n['’]?t)\b"
)
_ABSENCE = re.compile(r"\b(absen(t|ce)|lack(s|ing)?)\b")
# Ways in which a term says that something is missing.
_LACK = re.compile(
    r"\b(absen\w+|lack\w*|los[st]|losing|decreas\w+|reduc\w+|diminish\w+|poor|low|inability|unable|impair\w+|fail\w+"
    r"|difficult\w*|trouble|missing|missed|non|(can|could) ?(no|n?['’]?)t|ineffective|\w+less(ness)?)\b"
)
_FILLER = re.compile("an?|any|at|all|am|been|feel(ing)?|for|ha[ds]|have|i[ns]?|me|my|of|the|to|was")


def is_negated(text: str, matched: str, terms: Sequence[str]) -> bool:
    """Whether the text denies the concept, or the matched entry denies the text. `terms` are the concept's own.

    All are folded. An example may vouch for "no energy", but not for the denial of a term.

    >>> is_negated("no headache", "headache", ["headache"]), is_negated("no hair loss", "hair loss", ["hair loss"])
    (True, True)
    >>> is_negated("no appetite", "anorexia", ["anorexia", "loss of appetite"])
    False
    """
    if _DENIAL.search(text):
        return not any(map(_DENIAL.search, terms))
    if not (_NEGATOR.search(text) or _ABSENCE.search(text)):
        return bool(_NEGATOR.search(matched)) and not _lacks(text) and _content(text) <= _content(matched)
    spellings = [matched, *terms]
    denied = _content(_ABSENCE.sub(" ", _NEGATOR.sub(" ", text)))
    if any(denied == _content(term) for term in spellings):
        return True
    # The concept is itself the lack of something that the text names.
    return text != matched and not any(_lacks(t) >= _lacks(text) and _stems(t) & _stems(text) for t in spellings)


def ends_in_denial(text: str) -> bool:
    """Whether the text ends as "nausea and vomiting denied" does, which denies every finding in it."""
    return bool(re.search(rf"({_CLOSING}|\b(absent|negative|none|free))\W*$", text))


def _lacks(text: str) -> int:
    """How many of the text's words say that something is missing."""
    return len(_NEGATOR.findall(text)) + len(_LACK.findall(text))


def _content(text: str) -> set[str]:
    return {word.removesuffix("s") for word in words_of(text) if not _FILLER.fullmatch(word)}


def _stems(text: str) -> set[str]:
    return {word[:4] for word in _content(_LACK.sub(" ", _NEGATOR.sub(" ", text.replace("less", " "))))}
