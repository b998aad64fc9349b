"""Reduce a text to the meanings of its words, so that "kidney pain", "renal ache" and "nephralgia" come out alike.

An index stores the meanings of its entries, so a change to these rules needs a new version of its glossary.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from retriever.language.folding import fold
from retriever.language.quantities import COUNTERS
from retriever.language.words import words_of

_STOP_WORD = re.compile(
    "an?|the|of|in|on|at|to|for|from|by|with|and|or|my|his|her|their|our|your|its|i|me|is|are|was|were|am|be|been|being"
    "|has|have|had|having|nos|unspecified|very|really|so"
)
_POSSESSIVE = re.compile(r"['’]s\b")
# What may follow a root and adds no meaning: a linking vowel, or at the end of the word an ending.
_LINKS = ("", "o", "i")
_ENDING = re.compile("|a|ae|al|ar|e|eal|es|i|ia|ial|ias|ic|ical|is|ism|ium|on|ous|s|um|us|y|ies")
# Regular endings alone. A general stemmer would also join "ileus" with "ileum", and "conduct" with "conduction".
_INFLECTION = re.compile(r"(?<=\w{3})(?:ing|ings|ed|es|e|(?<![sui])s)$")
_DOUBLED_END = re.compile(r"(?<=\w{2})([^\W\d])\1$")
_LIGATURE = re.compile("[ao]e(?=.)")
_LEAST_WORD_IN_COMPOUND = 4
_LONGEST_COMPOUND = 45

Meaning = frozenset[str]


def stem_of(word: str) -> str:
    """A word without its regular ending, and without the letter that British spelling adds in "ae" and "oe".

    >>> [stem_of(word) for word in ("aches", "aching", "throbbed", "bodies", "body", "oedema", "toes")]
    ['ach', 'ach', 'throb', 'bodi', 'bodi', 'edema', 'toe']
    """
    stem = _DOUBLED_END.sub(r"\1", _INFLECTION.sub("", word))
    return _LIGATURE.sub("e", stem[:-1] + "i" if len(stem) > 3 and stem.endswith("y") else stem)


class Thesaurus:
    """Sets of equivalent words. A set's first word names its meaning; any other word's meaning is its stem.

    >>> thesaurus = Thesaurus([("kidney", "renal", "nephr-"), ("pain", "ache", "-algia"), ("femur", "thigh bone")])
    >>> [sorted(thesaurus.meaning(text)) for text in ("nephralgia", "my kidneys ache", "aching thigh bones")]
    [['kidney', 'pain'], ['kidney', 'pain'], ['femur', 'pain']]
    """

    def __init__(self, sets: Iterable[Sequence[str]]) -> None:
        self._words: dict[str, str] = {}
        self._stems: dict[tuple[str, ...], str] = {}  # Of words, and of expressions of several words.
        self._roots: dict[str, str] = {}
        self._endings: dict[str, str] = {}
        for first, item in ((fold(items[0]).strip("-"), fold(item)) for items in sets for item in items):
            if item.endswith("-"):
                self._roots.setdefault(item[:-1], first)
            elif item.startswith("-"):
                self._endings.setdefault(item[1:], first)
            elif words := words_of(_POSSESSIVE.sub("", item)):
                self._words.setdefault(item, first)
                self._stems.setdefault(tuple(map(stem_of, words)), first)
        self._openers = {stems[0] for stems in self._stems if len(stems) > 1}
        self._longest = max(map(len, self._stems), default=1)
        self._of_word = lru_cache(maxsize=2**16)(self._read_word)

    def meaning(self, folded: str) -> Meaning:
        """The meanings in a folded text."""
        return frozenset().union(*(found for _, found in self.spans(words_of(_POSSESSIVE.sub("", folded)))))

    def spans(self, words: Sequence[str]) -> Iterator[tuple[range, Meaning]]:
        """The places of each word that means something, or of an expression such as "thigh bone", and its meanings."""
        read = [self._of_word(word) for word in words]
        at = 0
        while at < len(words):
            size, meanings = 1, read[at][1]
            for length in range(2, min(self._longest, len(words) - at) + 1) if read[at][0] in self._openers else ():
                if expression := self._stems.get(tuple(stem for stem, _ in read[at : at + length])):
                    size, meanings = length, (expression,)
            if size == 1 and len(words[at]) == 1 and at and (at + 1 == len(words) or words[at - 1].endswith(COUNTERS)):
                meanings = meanings or (words[at],)  # The "a" of "hepatitis a" is no article.
            if meanings:
                # "Pinkie toe" means "fifth toe", and so has something in common with any toe.
                parts = (self._of_word(word)[1] for name in meanings if " " in name for word in words_of(name))
                yield range(at, at + size), frozenset(meanings).union(*parts)
            at += size

    def _read_word(self, word: str) -> tuple[str, tuple[str, ...]]:
        """A word's stem, and its meanings."""
        stem = stem_of(word)
        if _STOP_WORD.fullmatch(word) or not word[-1].isalnum():
            return stem, ()
        if known := self._known(word):
            return stem, (known,)
        return stem, (self._split(word) if len(word) <= _LONGEST_COMPOUND else None) or (stem,)

    def _known(self, word: str) -> str | None:
        return self._words.get(word) or self._stems.get((stem_of(word),))

    def _split(self, word: str) -> tuple[str, ...] | None:
        """The meanings of the fewest roots and the ending or word that make up a compound, if any do."""
        best: dict[int, tuple[str, ...]] = {0: ()}  # By how many letters the roots cover.
        whole = []
        for at in range(len(word) + 1):
            if at not in best:
                continue
            rest, before = word[at:], best[at]
            last = self._endings.get(rest) or self._endings.get(rest.removesuffix("s"))
            last = last or (self._known(rest) if len(rest) >= _LEAST_WORD_IN_COMPOUND else None)
            if before and last:
                whole.append((*before, last))
            for end in range(at + 1, len(word) + 1):
                if root := self._roots.get(word[at:end]):
                    if before and end - at > 2 and _ENDING.fullmatch(word, end):
                        whole.append((*before, root))
                    for after in (end + len(link) for link in _LINKS if word.startswith(link, end)):
                        if after not in best or len(best[after]) > len(before) + 1:
                            best[after] = (*before, root)
        return min(whole, key=len, default=None)
