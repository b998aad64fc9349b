"""The little grammar that finding mentions needs: which words are no part of a noun phrase. English only."""

import re
from functools import cache

from retriever.language.wordlists import rows_of


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


CONJUNCTIONS = _words("and or nor")
NEGATORS = _words("no not without never")
COPULAS = _words("is are was were be been being has have had")
# These may come and go between two wordings of one finding: "pain in his chest", "the chest was painful".
LOOSE = COPULAS | _words("of in on the a an my his her their its very really so")
# So may these, though the lexicon gives them a meaning: "speech has become slurred".
_LINKING = _words(
    "become becomes became becoming remain remains remained appear appears appeared seem seems seemed look looks "
    "looked feel feels felt got gets getting also still now again somewhat bit little more increasingly "
    "both all noted found"
)
_GRAMMATICAL = _words(
    "during after before between among without via per through over under since until despite including like versus vs "
    "whereas while whether if unless that those whose whom may can could might should must not no nor never either "
    "neither only all both other others x due"
)
# What follows a finding's name to make the name of something else: "pain clinic", "depression scale".
INSTITUTIONS = _words(
    "clinic clinics service services team unit center centre program programme specialist specialists nurse institute "
    "society association foundation registry scale questionnaire inventory medication medications medicine meds "
    "reliever killer killers suppressor suppressors suppression"
)
# Joined to a finding's name, these make it the name of something else: "non-tender", "pre-eclampsia".
PREFIXES = _words("non anti pre post peri para pseudo sub hemi un")
_ADJECTIVE = re.compile(r"(?<=\w{3})(?:al|ar|ic|ous|oid|ive|ary|ory|ile)$")
_VERB_OR_ADVERB = re.compile(r"(?<=\w{3})(?:(?<!e)ed|(?<!a)ly)$")


def is_skippable(word: str) -> bool:
    """Whether a word inside a mention leaves its concept the same: "ventricles were mildly enlarged"."""
    return word in _LINKING or _kinds().get(word) in ("severity", "side") or (word.endswith("ly") and word in _kinds())


def ends_phrase(word: str) -> bool:
    """Whether a word cannot be a noun that the word before it describes."""
    return word in _GRAMMATICAL or word in _kinds() or word[0].isdigit() or bool(_VERB_OR_ADVERB.search(word))


def is_adjective(word: str) -> bool:
    """Whether a word has an adjective's ending."""
    return bool(_ADJECTIVE.search(word))


@cache
def _kinds() -> dict[str, str]:
    """The words of severity, timing and side, and the fillers, each with its kind."""
    return {word: row["kind"] for row in rows_of("modifiers") for word in row["words"].split("|")}
