"""Expand the abbreviations that a document defines, as in "Wilson disease (WD)", after Schwartz and Hearst 2003."""

import re
from collections.abc import Mapping

# A short form may be followed by a reference: "(WD; MIM 277900)".
_BRACKETED = re.compile(r"(?<=\s)[(\[]\s*([^\s()\[\];,]+(?: [^\s()\[\];,]+)?)\s*(?:[;,][^()]*)?[)\]]")
_WORD = re.compile(r"[^\W_]+")
_CLAUSE_END = re.compile(r"[.;:!?]\s|[()\[\]\n]")
_MOST_CHARACTERS = 10
_LOOKED_BACK = 200


def definitions(document: str) -> dict[str, str]:
    """Each short form with the words that it first stands for.

    >>> definitions("Two forms of myotonic dystrophy (DM) and ataxia-telangiectasia (A-T; MIM 208900) (n = 4).")
    {'DM': 'myotonic dystrophy', 'A-T': 'ataxia-telangiectasia'}
    """
    found: dict[str, str] = {}
    for match in _BRACKETED.finditer(document):
        short = match[1]
        if 2 <= len(short) <= _MOST_CHARACTERS and short[0].isalnum() and short != short.lower() and short not in found:
            clause = _CLAUSE_END.split(document[max(0, match.start() - _LOOKED_BACK) : match.start()])[-1]
            letters = "".join(_WORD.findall(short.lower()))
            words = " ".join(clause.split()[-min(len(letters) + 5, 2 * len(letters)) :])
            long = _by_initials(letters, words) or _by_letters(letters, words)
            if len(long) > len(short) and short not in long.split():
                found[short] = expanded(long, found)
    return found


def expanded(mention: str, defined: Mapping[str, str]) -> str:
    """A mention with each defined short form replaced by its long form.

    >>> [expanded(text, {"WD": "Wilson disease"}) for text in ("early WD", "Wilson disease (WD)", "WDR")]
    ['early Wilson disease', 'Wilson disease', 'WDR']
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

    return re.sub(rf"\s*\(\s*({choice})\s*\)|(?<!\w)({choice})(?!\w)", spelled, mention).strip()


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
