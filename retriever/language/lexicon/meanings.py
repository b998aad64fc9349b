"""Reduce a text to the meanings of its words, so that "kidney pain", "renal ache" and "nephralgia" come out alike.

An index stores the meanings of its entries, so a change to these rules needs a new version of its glossary.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from retriever.language.folding import fold
from retriever.language.quantities import COUNTERS
from retriever.language.words import is_plain, words_of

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
_NOTHING: Meaning = frozenset()


@lru_cache(maxsize=2**16)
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
        # The lengths of the expressions, the longest first, by their first stem and then by their second.
        self._lengths: dict[str, dict[str, list[int]]] = {}
        for stems in sorted((stems for stems in self._stems if len(stems) > 1), key=len, reverse=True):
            self._lengths.setdefault(stems[0], {}).setdefault(stems[1], []).append(len(stems))
        self._root_starts = {root[:end] for root in self._roots for end in range(1, len(root) + 1)}
        self._of_word = lru_cache(maxsize=2**16)(self._read_word)

    def meaning(self, folded: str) -> Meaning:
        """The meanings in a folded text."""
        words = words_of(folded if is_plain(folded) else _POSSESSIVE.sub("", folded))
        return _NOTHING.union(*[found for _, found in self.spans(words)])

    def has(self, word: str) -> bool:
        """Whether some set has this very word."""
        return word in self._words

    def spans(self, words: Sequence[str]) -> list[tuple[range, Meaning]]:
        """The places of each word that means something, or of an expression such as "thigh bone", and its meanings."""
        read, found, free = list(map(self._of_word, words)), [], 0
        for at, (stem, alone) in enumerate(read):
            if at < free:
                continue
            free, meanings = at + 1, alone
            if stem in self._lengths and free < len(words):
                for end in (at + length for length in self._lengths[stem].get(read[free][0], ())):
                    if expression := self._stems.get(tuple([own for own, _ in read[at:end]])):
                        free, meanings = end, self._with_parts(expression)
                        break
            if meanings:
                found.append((range(at, min(free, len(words))), meanings))
            elif len(words[at]) == 1 and at and (free == len(words) or words[at - 1].endswith(COUNTERS)):
                found.append((range(at, free), frozenset(words[at])))  # The "a" of "hepatitis a" is no article.
        return found

    def _read_word(self, word: str) -> tuple[str, Meaning]:
        """A word's stem, and its meanings."""
        return stem_of(word), self._with_parts(*self._names(word))

    def _with_parts(self, *names: str) -> Meaning:
        """Add the meanings of the words in a name. A "fifth toe" has something in common with any toe."""
        return frozenset(names).union(*(self._names(word) for name in names if " " in name for word in words_of(name)))

    def _names(self, word: str) -> tuple[str, ...]:
        if _STOP_WORD.fullmatch(word) or not word[-1].isalnum():
            return ()
        if known := self._known(word):
            return (known,)
        return (self._split(word) if len(word) <= _LONGEST_COMPOUND else None) or (stem_of(word),)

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
                if word[at:end] not in self._root_starts:
                    break
                if root := self._roots.get(word[at:end]):
                    if before and end - at > 2 and _ENDING.fullmatch(word, end):
                        whole.append((*before, root))
                    for after in (end + len(link) for link in _LINKS if word.startswith(link, end)):
                        if after not in best or len(best[after]) > len(before) + 1:
                            best[after] = (*before, root)
        return min(whole, key=len, default=None)
