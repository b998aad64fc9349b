"""Expand the abbreviations that a document defines, as in "Wilson disease (WD)", after Schwartz and Hearst 2003."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

_SHORT = r"[^\s()\[\];,]{1,10}"
# What stands in brackets may be followed by a reference: "(WD; MIM 277900)".
_BRACKETED = re.compile(r"[(\[]\s*([^\s()\[\];,][^()\[\];,]{0,150})(?:[;,][^()]{0,150})?[)\]]")
_IS_SHORT = re.compile(rf"{_SHORT}(?: {_SHORT})?")
_WORD = re.compile(r"[^\W_]+")
_CLAUSE_END = re.compile(r"[.;:!?]\s|[()\[\]]|\n\s*\n")
_PLURAL = re.compile(r"(.*[A-Z\d])s")
_MOST_CHARACTERS = 10
_LOOKED_BACK = 200


class Definition(NamedTuple):
    """A short form, the words that it stands for, and the offsets of the brackets that hold one of the two."""

    short: str
    long: str
    start: int
    end: int


def definitions(document: str) -> dict[str, str]:
    """Each short form with the words that it first stands for. A plural defines its singular too.

    >>> definitions("Myotonic dystrophy (DM), WD (Wilson disease) and stromal tumors (STs; MIM 606764) (n = 4).")
    {'DM': 'Myotonic dystrophy', 'WD': 'Wilson disease', 'STs': 'stromal tumors', 'ST': 'stromal tumors'}
    """
    found: dict[str, str] = {}
    for short, long, _, _ in definitions_in(document):
        for form in (short, *plural.groups()) if (plural := _PLURAL.fullmatch(short)) else (short,):
            if form not in found and len(form) > 1:
                found[form] = expanded(long, found)
    return found


def definitions_in(document: str) -> Iterator[Definition]:
    """Each place where a document defines a short form, with either form in brackets."""
    for match in _BRACKETED.finditer(document):
        inside = " ".join(match[1].split())
        before = _CLAUSE_END.split(document[max(0, match.start() - _LOOKED_BACK) : match.start()])[-1].split()
        if long := _long_form(inside, before):
            yield Definition(inside, long, *match.span())
        elif before and sum(map(str.isupper, before[-1])) > 1 and _long_form(before[-1], inside.split()) == inside:
            yield Definition(before[-1], inside, *match.span())


def expanded(mention: str, defined: Mapping[str, str]) -> str:
    """A mention with each defined short form, or its plural, replaced by its long form.

    >>> [expanded(text, {"WD": "Wilson disease"}) for text in ("early WD", "Wilson disease (WD)", "WDs", "WDR")]
    ['early Wilson disease', 'Wilson disease', 'Wilson disease', 'WDR']
    """
    present = sorted((short for short in defined if short in mention), key=len, reverse=True)
    if not present:
        return mention
    choice = "|".join(map(re.escape, present))

    def spelled(match: re.Match[str]) -> str:
        long = defined[match[1] or match[2]]
        if long.lower() in mention.lower():
            return "" if match[1] else match[0]
        return f" ({long})" if match[1] else long

    return re.sub(rf"\s*\(\s*({choice})s?\s*\)|(?<!\w)({choice})s?(?!\w)", spelled, mention).strip()


def _long_form(short: str, words: list[str]) -> str:
    """The last of the words that a short form stands for, or "" if it is no short form of any."""
    if not (2 <= len(short) <= _MOST_CHARACTERS and short[0].isalnum() and short != short.lower()):
        return ""
    if not _IS_SHORT.fullmatch(short):
        return ""
    # The "s" of a plural is no initial.
    letters = "".join(_WORD.findall((plural[1] if (plural := _PLURAL.fullmatch(short)) else short).lower()))
    last = " ".join(words[-min(len(letters) + 5, 2 * len(letters)) :])
    long = _by_initials(letters, last) or _by_letters(letters, last)
    return long if len(long) > len(short) and short not in long.split() else ""


def _by_initials(letters: str, words: str) -> str:
    """The last words, if the letters are their initials in any order."""
    last = list(_WORD.finditer(words))[-len(letters) :]
    return words[last[0].start() :] if sorted(word[0][0].lower() for word in last) == sorted(letters) else ""


def _by_letters(letters: str, words: str) -> str:
    """The shortest ending that has the letters in order, the first at the start of a word."""
    at = len(words)
    for place in reversed(range(len(letters))):
        at -= 1
        while at >= 0 and (words[at].lower() != letters[place] or (not place and at and words[at - 1].isalnum())):
            at -= 1
        if at < 0:
            return ""
    return words[words.rfind(" ", 0, at) + 1 :]
