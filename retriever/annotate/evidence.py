"""Judge whether a span mentions the concept that the ranker gave it.

The ranker takes for granted that a text means something, so it is as sure of "balanced" as of "ataxic". Here the span's
words are compared with the concept's own wordings, and with the words around it.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from retriever.annotate.candidates import Proposal
from retriever.annotate.grammar import CONJUNCTIONS, COPULAS, INSTITUTIONS, LOOSE, NEGATORS, PREFIXES, is_adjective
from retriever.annotate.knowledge import Knowledge
from retriever.annotate.spans import is_closed
from retriever.annotate.words import Meanings, Word
from retriever.engine.result import Result
from retriever.index.catalog import Catalog
from retriever.language.context import split_context
from retriever.language.lexicon.meanings import stem_of
from retriever.language.words import is_abbreviation

LEAST_CHANCE = 0.5
# The chance that a span is a mention, by how it compares with a wording of its concept.
_SAME_WORDS = 0.98
_SAME_MEANINGS = 0.9
_OTHER_FORM = 0.8  # One word, in another form than the wording's: "anemic".
_DOUBTFUL = 0.3
_LEAST_CONFIDENCE = 0.25  # Of the ranker, for a span that is not a wording as it stands.
_LEAST_CONFIDENCE_IN_WORD = 0.65
_HYPHENS = ("-", "‐", "‑", "–")
_COMMON = 12  # A word that this many entries have is a part of wordings more often than a finding.
_WORDINGS_KEPT = 2**14


class Wording(NamedTuple):
    """A name, synonym, example or phrase, read as a document's words are."""

    text: str
    words: Sequence[str]
    meanings: Meanings
    is_phrase: bool  # It comes from the lexicon.


class Judge:
    """Gives each answered proposal the chance that it is a mention."""

    def __init__(self, knowledge: Knowledge, catalog: Catalog) -> None:
        self._knowledge, self._catalog = knowledge, catalog
        self._wording = lru_cache(_WORDINGS_KEPT)(self._read)

    def chance(self, proposal: Proposal, words: Sequence[Word], result: Result) -> float:
        """The chance that a proposal among a sentence's words mentions the result's concept."""
        if result.decision == "no_match" or "opposite" in result.flags or not result.concept_id:
            return 0.0
        terms = [self._wording(text, False) for text in self._terms(result)]
        matched = self._wording(result.matched_text or "", result.matched_source == "lexicon")
        chance = max(self._support(proposal, words, wording, terms) for wording in (matched, *terms))
        if chance < _SAME_WORDS and result.confidence is not None:
            # One word may be cut into roots by mistake, as "pil-low" is.
            least = _LEAST_CONFIDENCE if len(proposal.span.places) > 1 else _LEAST_CONFIDENCE_IN_WORD
            chance = chance if result.confidence >= least else min(chance, _DOUBTFUL)
        return min(chance, _DOUBTFUL) if _is_part_of_something_else(proposal, words, chance) else chance

    def _terms(self, result: Result) -> list[str]:
        """The concept's name, and then its synonyms."""
        concept = self._catalog.concept(result.candidates[0].concept_id)
        return [concept.name, *(synonym.text for synonym in concept.synonyms)]

    def _read(self, text: str, is_phrase: bool) -> Wording:
        reader, bare = self._knowledge.reader, split_context(text)[0]
        return Wording(bare, reader.plain_words(bare), reader.meanings(bare), is_phrase)

    def _support(self, proposal: Proposal, words: Sequence[Word], wording: Wording, terms: Sequence[Wording]) -> float:
        """The chance by one wording."""
        span = proposal.span
        if not (likeness := self._knowledge.variation.likeness(span.meanings, wording.meanings)):
            return 0.0
        own = [part for at in span.places for part in words[at].folded.split()]
        closed = is_closed(words, span.places[-1])
        if own[0] in NEGATORS and not closed:  # "No speech delay" does not say "no speech".
            return _DOUBTFUL
        if len(own) == 1:
            return self._of_one_word(words, span.places[0], wording, terms)
        if list(map(_singular, own)) == list(map(_singular, wording.words)):
            return _SAME_WORDS if not span.joined or _is_list(wording) else _DOUBTFUL
        grammar = {words[at].folded for at in span.places if not words[at].meanings}
        if grammar - LOOSE - CONJUNCTIONS - set(wording.words) or (span.joined and not _is_list(wording)):
            return _DOUBTFUL
        if len(telling := [words[at].meanings for at in span.places if words[at].meanings]) > len(set(telling)):
            return _DOUBTFUL
        # In another order, the last word may belong to what follows: "papules are cutaneous signs".
        if not closed and (grammar & COPULAS or is_adjective(own[-1]) or likeness < 1):
            return _DOUBTFUL
        return _SAME_MEANINGS if likeness == 1 else 0.35 + 0.5 * likeness

    def _of_one_word(self, words: Sequence[Word], at: int, wording: Wording, terms: Sequence[Wording]) -> float:
        word, closed = words[at], is_closed(words, at)
        if is_abbreviation(wording.text) and word.text.removesuffix("s") != wording.text.removesuffix("s"):
            return _DOUBTFUL
        is_named = any(word.meanings <= term.meanings for term in (terms if wording.is_phrase else terms[:1]))
        is_common = min(self._knowledge.uses.get(meaning, 0) for meaning in wording.meanings) >= _COMMON
        is_simple = len(word.meanings) == 1
        # "Nerves" and "cavity" are findings as a whole verbatim, but seldom within a sentence.
        if wording.is_phrase and is_simple and is_common and not is_named:
            return _DOUBTFUL
        if len(wording.words) == 1 and word.folded in (wording.words[0], *_plurals(wording.words[0])):
            # So is a verb that an ontology lists as a synonym: "collecting ducts", "ordering tests".
            return _DOUBTFUL if word.folded.endswith("ing") and not closed and not is_named else _SAME_WORDS
        if is_simple and (len(wording.words) > 1 or not is_named or wording.is_phrase):
            return _DOUBTFUL
        if (is_adjective(word.folded) and not closed) or (is_simple and at and words[at - 1].folded == "the"):
            return _DOUBTFUL
        return _OTHER_FORM


def _is_part_of_something_else(proposal: Proposal, words: Sequence[Word], chance: float) -> bool:
    """Whether the words on either side show that a span names no finding: "pain clinic", "non-tender", "in the ED"."""
    first, last = proposal.span.places[0], proposal.span.places[-1]
    if last + 1 < len(words) and not words[last + 1].link and words[last + 1].folded in INSTITUTIONS:
        return True
    if not first or words[first].link:
        return False
    before = words[first - 1].folded
    if words[first].glue in _HYPHENS and (before in PREFIXES or chance < _SAME_WORDS):
        return True
    return proposal.end - proposal.start <= 2 and before in ("the", "on", "in", "at")


def _is_list(wording: Wording) -> bool:
    return not CONJUNCTIONS.isdisjoint(wording.words) or any(mark in wording.text for mark in ",/&+")


def _plurals(word: str) -> tuple[str, ...]:
    return word + "s", word + "es", word[:-1] + "ies", word + "e"


@lru_cache(_WORDINGS_KEPT)
def _singular(word: str) -> str:
    return stem_of(word) if word.endswith(("s", "e", "y")) else word
