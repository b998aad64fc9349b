"""Read a sentence's words: where each stands in the text as it was given, and what it means."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from retriever.annotate.grammar import CONJUNCTIONS
from retriever.index.glossary import Glossary
from retriever.language.abbreviations import definitions, definitions_in
from retriever.language.composites import pieces_of
from retriever.language.folding import fold
from retriever.language.lexicon.meanings import Thesaurus
from retriever.language.notation import key_of
from retriever.language.words import words_of

# Accents may be characters of their own, and a soft hyphen or a zero-width space may stand inside a word.
_LETTERS = r"[^\W_]+(?:[\u0300-\u036f\u00ad\u200b-\u200d\u2060]+[^\W_]*)*"
_WORD = re.compile(rf"{_LETTERS}(?:['’][^\W\d_]{{1,2}}\b|(?<=\d)[.,]\d+)?|[↑↓⬆⬇]")
# An abbreviation may hold signs: "N/V", "A-T", "K+".
_TOKEN = re.compile(rf"(?:{_WORD.pattern})(?:[-/&+](?:{_WORD.pattern})){{0,6}}\+?")
_BLANK = re.compile(r"[\s\-‐‑–'’\"“”*_]*")
_JOINING = re.compile(r"[\s-]*[,/&+][\s\"“]*")
_DASH = re.compile(r"\s[-–]+\s|--|\t")
# Endings that make a noun, an adjective and a verb of one root. They are taken off a meaning, which is a stem already.
_DERIVED = re.compile(
    r"(?<=[a-z]{5})(?:ational|ation|ated?|at|ment|ness?|iti|ism|ical|ion|iv|ic|ial|al|ar|ous|ia|li|i|a|is|us|um|y|e)$"
)
_NUMERALS = {"ii": "2", "iii": "3", "iv": "4", "vi": "6", "vii": "7", "viii": "8", "ix": "9"}
_WORDS_KEPT = 2**16

Meanings = frozenset[str]


class Word(NamedTuple):
    """A word of a document, or an abbreviation."""

    start: int
    end: int
    text: str  # What the ranker is given: the word as it stands, or the long form that the document defines.
    folded: str
    glue: str  # What stands between it and the word before.
    link: str  # "" within a phrase, "joint" at a comma or a slash, and "stop" where no mention can go on.
    meanings: Meanings  # Empty for "of", "the" and the like.
    is_misspelt: bool = False  # Then `folded` and `meanings` are those of the word that was meant.

    @property
    def joins(self) -> bool:
        """Whether it is a conjunction."""
        return self.folded in CONJUNCTIONS


class Abbreviations(NamedTuple):
    """What a document defines: each short form's long form, and where each pair of defining brackets ends."""

    long_forms: Mapping[str, str]
    brackets: Mapping[int, int]

    @classmethod
    def of(cls, text: str) -> "Abbreviations":
        brackets = {found.start: found.end for found in definitions_in(text)}
        return cls(definitions(text) if brackets else {}, brackets)


class WordReader:
    """Reads documents and an index's entries alike, with the index's glossary if it has one.

    >>> reader = WordReader(None)
    >>> reader.meanings("Pigmentation of the nails") == reader.meanings("pigmented nail")
    True
    """

    def __init__(self, glossary: Glossary | None) -> None:
        self._glossary = glossary
        self._thesaurus = glossary.thesaurus if glossary else Thesaurus(())
        self._plain = lru_cache(_WORDS_KEPT)(self._read_plain)
        self._token = lru_cache(_WORDS_KEPT)(self._read_token)

    def meanings(self, text: str) -> Meanings:
        """The meanings in a short text, such as an entry."""
        return self.meanings_of(self.plain_words(text))

    def meanings_of(self, plain: Sequence[str]) -> Meanings:
        """The meanings in some plain words."""
        return _roots(frozenset().union(*[found for _, found in self._thesaurus.spans(plain)]))

    def repeats(self, plain: Sequence[str]) -> int:
        """How many of the meanings in some plain words were there already."""
        found = [meaning for _, own in self._thesaurus.spans(plain) for meaning in _roots(own)]
        return len(found) - len(set(found))

    def plain_words(self, text: str) -> list[str]:
        """The words of a short text, folded, and with its abbreviations spelled out."""
        return [part for token in _TOKEN.findall(text) for word in self._token(token) for part in word.folded.split()]

    def words(self, text: str, start: int, end: int, defined: Abbreviations) -> list[Word]:
        """The words from `start` to `end`. Those in brackets that define an abbreviation come last, out of the way."""
        words: list[Word] = []
        asides: list[tuple[int, int]] = []
        last = start
        for match in _TOKEN.finditer(text, start, end):
            at = match.start()
            if at < last:
                continue
            glue = text[last:at]
            if glue != " " and (opened := _bracket_in(glue, last, defined)) is not None:
                asides.append((opened + 1, last := min(end, defined.brackets[opened])))
                continue
            link = "" if glue == " " else _link(glue)
            token = match[0]
            # A short form has a capital letter.
            is_plain = not defined.long_forms or token.islower()
            own = self._token(token) if is_plain else self._spelled(token, defined.long_forms)
            for first, final, said, folded, inner_glue, inner_link, meanings, _ in own:
                if inner_glue:
                    glue, link = inner_glue, inner_link
                words.append(Word(at + first, at + final, said, folded, glue, link, meanings))
            last = match.end()
        for first, final in asides:
            aside = self.words(text, first, final, defined)
            words += [word._replace(link="stop") for word in aside[:1]] + aside[1:]
        return words

    def expressions(self, words: Sequence[Word]) -> Iterator[tuple[range, Meanings]]:
        """The runs of words that mean something together, as "thigh bone" does, or by their place, as in "type A"."""
        for places, found in self._thesaurus.spans([word.folded for word in words]):
            if len(places) > 1 or not words[places.start].meanings:
                yield places, _roots(found)

    def _spelled(self, token: str, long_forms: Mapping[str, str]) -> Sequence[Word]:
        """A token's words, with the document's own abbreviations in place of the glossary's."""

        def long_form(short: str) -> str | None:
            return long_forms.get(short) or long_forms.get(short.removesuffix("s"))

        if long := long_form(token):
            return [Word(0, len(token), long, fold(long), "", "", self.meanings(long))]
        return [
            word._replace(text=long, folded=fold(long), meanings=self.meanings(long))
            if (long := long_form(word.text.removesuffix("'s")))
            else word
            for word in self._token(token)
        ]

    def _read_token(self, token: str) -> Sequence[Word]:
        """A token's words, with offsets from its start."""
        # An abbreviation is seldom written as a name is, and "Dr" is no diabetic retinopathy.
        is_name = token.istitle() and token.isalpha() and len(token) == 2
        expansion = self._glossary.expander.expand(token) if self._glossary and not is_name else None
        if expansion and len(expansion.abbreviations) == 1 and fold(token) in _with_plural(expansion.abbreviations[0]):
            # "N/V" is two findings at one place.
            pieces = pieces_of(expansion.text)
            return [
                Word(
                    0,
                    len(token),
                    piece if pieces[1:] else token,
                    piece,
                    ", " * bool(at),
                    "joint",
                    self._of_sense(piece),
                )
                for at, piece in enumerate(pieces)
            ]
        if _WORD.fullmatch(token):
            return [Word(0, len(token), token, folded := self._plain(token), "", "", self._of_sense(folded))]
        words: list[Word] = []
        for match in _WORD.finditer(token):
            glue = token[words[-1].end : match.start()] if words else ""
            for word in self._token(match[0]):
                glued = word if word.glue else word._replace(glue=glue, link=_link(glue))
                words.append(glued._replace(start=match.start(), end=match.end()))
        return words

    def _read_plain(self, word: str) -> str:
        """A word in lower case, without accents or a possessive ending, and with a sign or Greek letter spelled out."""
        folded = fold(word).replace("’", "'").removesuffix("'s")
        if folded.isascii():
            return folded.replace("'", "")
        return " ".join(words_of(key_of(unicodedata.normalize("NFC", folded)))) or folded

    def _of_sense(self, folded: str) -> Meanings:
        return _roots(self._thesaurus.meaning(folded))


def _roots(meanings: Meanings) -> Meanings:
    return frozenset(map(_root, meanings))


@lru_cache(_WORDS_KEPT)
def _root(meaning: str) -> str:
    return _NUMERALS.get(meaning) or _DERIVED.sub("", meaning)


def _with_plural(short: str) -> tuple[str, str]:
    return short, short + "s"


def _link(glue: str) -> str:
    if _DASH.search(glue):
        return "stop"
    return "" if _BLANK.fullmatch(glue) else "joint" if _JOINING.fullmatch(glue) else "stop"


def _bracket_in(glue: str, start: int, defined: Abbreviations) -> int | None:
    """The offset of a defining bracket that opens in the glue, which begins at `start`."""
    return next((start + at for at, mark in enumerate(glue) if mark in "([" and start + at in defined.brackets), None)
