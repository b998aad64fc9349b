"""Tell "no headache", which denies a finding, from "no appetite", which is one. English only."""

import re
from collections.abc import Iterable

from retriever.folding import fold
from retriever.index.spelling import words_of

# These deny whatever they go with.
_DENIAL = re.compile(
    r"\b(den(y|ies|ied|ying)|negative for|neg for|free (of|from)|rule[ds]? out|r/o|ruling out|excluded|resolved"
    r"|no (longer ha(s|ve)|more|further|(h/o|hx|history|evidence|signs?|symptoms?|reports?|complaints?)\b)"
    r"|not (present|seen|found|noted|observed|reported|detected|experienc\w+))\b"
    r"|\w[- ]free$|[:=-] ?(no|none|negative|absent)$"
)
_NEGATOR = re.compile(
    r"(?<!\bcan )(?<!\bcould )\b(no|not(?! able| otherwise| elsewhere)|never|none|nil|neither|without|w/o|zero"
    r"|(do|does|did|is|was|are|were|has|have|had)n['’]?t)\b(?!\.? ?\d)"
)
_ABSENCE = re.compile(r"\b(absen(t|ce)|lack(s|ing)?)\b")
# Ways in which a term says that something is missing.
_LACK = re.compile(
    r"\b(absen\w+|lack\w*|los[st]|losing|decreas\w+|reduc\w+|diminish\w+|poor|low|inability|unable|impair\w+|fail\w+"
    r"|difficult\w*|trouble|missing|missed|non|(can|could) ?(no|n?['’]?)t|ineffective|\w+less(ness)?)\b"
)
_FILLER = re.compile("an?|any|at|all|am|been|feel(ing)?|for|ha[ds]|have|i[ns]?|me|my|of|the|to|was")


def is_negated(text: str, matched: str, terms: Iterable[str]) -> bool:
    """Whether the text denies the concept, or the matched entry denies the text. `terms` are the concept's own.

    >>> is_negated("no headache", "headache", ["Headache"]), is_negated("no hair loss", "hair loss", ["Hair loss"])
    (True, True)
    >>> is_negated("no appetite", "anorexia", ["Anorexia", "Loss of appetite"])
    False
    """
    if _DENIAL.search(text):
        return not _DENIAL.search(matched)
    if not (_NEGATOR.search(text) or _ABSENCE.search(text)):
        return bool(_NEGATOR.search(matched)) and not _lacks(text) and _content(text) <= _content(matched)
    spellings = [matched, *map(fold, terms)]
    denied = _content(_ABSENCE.sub(" ", _NEGATOR.sub(" ", text)))
    if any(denied == _content(term) for term in spellings):
        return True
    # The concept is itself the lack of something that the text names.
    return not any(_lacks(term) >= _lacks(text) and _stems(term) & _stems(text) for term in spellings)


def _lacks(text: str) -> int:
    return len(_NEGATOR.findall(text)) + len(_LACK.findall(text))


def _content(text: str) -> set[str]:
    return {word.removesuffix("s") for word in words_of(text) if not _FILLER.fullmatch(word)}


def _stems(text: str) -> set[str]:
    return {word[:4] for word in _content(_LACK.sub(" ", _NEGATOR.sub(" ", text.replace("less", " "))))}
