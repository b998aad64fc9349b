"""The little grammar that finding mentions needs, chiefly to tell where a noun phrase ends. English only."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

from retriever.language.reading import OUTCOMES
from retriever.language.wordlists import rows_of


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_WORDS_KEPT = 2**16
HYPHENS = _words("- ‐ ‑ –")
CONJUNCTIONS = _words("and or nor")
NEGATORS = _words("no not without never")
DENIALS = NEGATORS | _words("absent absence lack")
COPULAS = _words("is are was were be been being has have had")
# These may come and go between two wordings of one finding: "pain in his chest", "the chest was painful".
LOOSE = COPULAS | _words("of in on the a an my his her their its very really so")
# So may these, though the lexicon gives them a meaning: "speech has become slurred".
_LINKING = _words(
    """become becomes became becoming remain remains remained appear appears appeared seem seems seemed look looks
    looked feel feels felt got gets getting also still now again somewhat bit little more increasingly both all noted
    found"""
)
# These need a word after them.
_LEADING = _words(
    """during after before between among without via per through over under since until despite including involving
    affecting requiring resulting leading following suggesting versus vs whereas while whether if unless that those
    whose whom may can could might should must not no nor never either neither only less more all both other due"""
)
_STATING = _words("he she they patient pt has had have is was are were does did with some occasional trace positive")
_HAPPENINGS = _words("a an developed died became showed shows suffered experienced required began started remained")
_PARTICLES = _words("out off up down away")
_VERBS = _words("suggest suggests include includes require requires remain remains appear appears seem seems arise x")
# What follows a finding's name to make the name of something else: "pain clinic", "depression scale".
INSTITUTIONS = _words(
    """clinic clinics service services team unit center centre program programme specialist specialists nurse institute
    society association foundation registry scale questionnaire inventory medication medications medicine meds reliever
    board ward department killer killers suppressor suppressors suppression"""
)
# Joined to a finding's name, these do the same: "non-tender", "pre-eclampsia".
PREFIXES = _words("non anti pre post peri para pseudo sub hemi un")
_IDIOM = re.compile(
    r"\b(?:(?:warm|clean|pink|dressings?) (?:and )?dry|(?:in the|this|last|next) fall|(?:in|to) the cold)$"
)
_DERIVED_ADJECTIVE = re.compile(r"(?<=\w{3})(?:al|ar|ic|ous|oid|ive|ary|ory|ile)$")
_SIZES = _words("long short high low small large")
_VERB_OR_ADVERB = re.compile(r"(?<=\w{3})(?:(?<!e)ed|(?<!a)ly)$")
_ADVERB = re.compile(r"(?<=\w{3})(?:al|ive|ous|ent|ed|ing|ar|e|t|d)ly$")
_PLURAL = re.compile(r"\w{3}(?<![siu])s$")


@lru_cache(_WORDS_KEPT)
def is_skippable(word: str) -> bool:
    """Whether a word inside a mention leaves its concept the same: "ventricles were mildly enlarged"."""
    is_adverb = bool(_ADVERB.search(word)) and not word.endswith("normally")
    return word == "not" or word in _LINKING or _kinds().get(word) in ("severity", "side") or is_adverb


@lru_cache(_WORDS_KEPT)
def narrows(word: str) -> bool:
    """Whether a word inside a mention may only say which kind it is: "chronic musculoskeletal pain"."""
    return word != "normal" and bool(_DERIVED_ADJECTIVE.search(word))


@lru_cache(_WORDS_KEPT)
def ends_phrase(word: str) -> bool:
    """Whether a word cannot be a noun that the word before it describes."""
    is_listed = word in _LEADING or word in _VERBS or word in _PARTICLES or word in _kinds()
    return is_listed or word[0].isdigit() or bool(_VERB_OR_ADVERB.search(word))


def starts_statement(tokens: Sequence[str]) -> bool:
    """Whether a comma or "and", with the token after it, begins a new statement: "no fever, mild cough", "and died"."""
    if len(tokens) < 2 or tokens[0] not in (",", "and"):
        return False
    if tokens[1] in _STATING or (tokens[0] == "," and _kinds().get(tokens[1]) == "severity"):
        return True
    return tokens[0] == "and" and tokens[1] in _HAPPENINGS


def only_modifies(word: str) -> bool:
    """Whether a word says when, where or how much, or is a filler."""
    return _kinds().get(word) not in (None, *OUTCOMES)


def leads_on(word: str) -> bool:
    """Whether a word needs another after it, as "without" does."""
    return word in _LEADING


def ends_idiom(words: Sequence[str]) -> bool:
    """Whether the last word only looks like a finding, as in "skin is warm and dry"."""
    return bool(_IDIOM.search(" ".join(words)))


def is_order(word: str) -> bool:
    """Whether a word tells someone to change something, as in "increase insulin"."""
    return word in ("increase", "decrease", "reduce", "raise", "limit", "restrict", "stop")


def is_adjective(word: str) -> bool:
    """Whether a word looks like an adjective."""
    return word in _SIZES or bool(_DERIVED_ADJECTIVE.search(word))


def is_plural(word: str) -> bool:
    """Whether a word looks like a plural, which seldom describes the next word."""
    return bool(_PLURAL.search(word))


def differ_in_number(one: str, other: str) -> bool:
    """Whether two words are the same, but for one being a plural.

    >>> differ_in_number("anomalies", "anomaly"), differ_in_number("naevus", "naevi"), differ_in_number("fit", "fitted")
    (True, True, False)
    """
    return one == other or one in _plurals(other) or other in _plurals(one)


def _plurals(word: str) -> list[str]:
    endings = ("", "s"), ("", "es"), ("y", "ies"), ("a", "ae"), ("us", "i"), ("is", "es"), ("um", "a")
    return [word.removesuffix(old) + new for old, new in endings if word.endswith(old) and len(word) > 2]


@cache
def _kinds() -> dict[str, str]:
    """The words of severity, timing and side, and the fillers, each with its kind."""
    return {word: row["kind"] for row in rows_of("modifiers") for word in row["words"].split("|")}
