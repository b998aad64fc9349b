"""Judge whether a span mentions the concept that the ranker gave it.

The ranker takes for granted that a text means something, so it is as sure of "coded" as of "cardiac arrest". Here the
span's words are compared with the concept's own wordings, and with the words around it.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from retriever.annotate import grammar
from retriever.annotate.candidates import Proposal
from retriever.annotate.knowledge import Knowledge
from retriever.annotate.spans import Span, is_closed
from retriever.annotate.words import Meanings, Word
from retriever.engine.result import Result
from retriever.index.index import Index
from retriever.language.context import split_context
from retriever.language.words import is_abbreviation

# The chance that a span is a mention, by how it compares with a wording of its concept.
_SAME_WORDS = 0.98
_SAME_MEANINGS = 0.9
_OTHER_FORM = 0.8  # One word, in another form than the wording's: "anemic".
_VARIED = 0.7  # With a word swapped or omitted, as the index's synonyms do.
LEAST_CHANCE = 0.5
WEAK = 0.4  # It takes other findings in the sentence, or a cue, to make it a mention: "fell", "RA".
_DOUBTFUL = 0.2
# The less a span looks like a wording, the surer the ranker must be. One word may be cut into roots as "pil-low" is.
_LEAST_CONFIDENCE = 0.25
_LEAST_IF_VARIED = 0.3
_LEAST_IF_PHRASE_VARIED = 0.55
_LEAST_IF_MISSPELT = 0.5
_LEAST_IF_ONE_WORD = 0.65
_COMMON = 12  # A word that this many entries have is a part of wordings more often than a finding.
_LEAST_TECHNICAL = 10  # A word with this many letters seldom has an everyday sense too.
_WORDINGS_KEPT = 2**14


class Wording(NamedTuple):
    """A name, synonym, example or phrase, read as a document's words are."""

    text: str
    words: Sequence[str]
    meanings: Meanings
    repeats: int  # How many meanings come twice, as in "low low-density lipoprotein".
    is_phrase: bool  # It comes from the lexicon.


class Judge:
    """Gives each answered proposal the chance that it is a mention."""

    def __init__(self, knowledge: Knowledge, index: Index) -> None:
        self._knowledge, self._index = knowledge, index
        self._entry = lru_cache(_WORDINGS_KEPT)(lambda row: index.entries([row])[row])
        self._wording = lru_cache(_WORDINGS_KEPT)(self._read)
        self._terms = lru_cache(_WORDINGS_KEPT)(self._read_terms)

    def chance(self, proposal: Proposal, words: Sequence[Word], result: Result) -> float:
        """The chance that a proposal among a sentence's words mentions the result's concept. 0 if it is not that."""
        if "opposite" in result.flags:
            return 0.0
        span, terms = proposal.span, self._terms(result.candidates[0].concept_id)
        matched = self._wording(result.matched_text or "", result.matched_source == "lexicon")
        confidence = 1.0 if result.confidence is None else result.confidence
        entries = (entry for entry in map(self._entry, proposal.rows) if entry.concept_id == result.concept_id)
        wordings = (matched, *terms, *(self._wording(entry.text, entry.source == "lexicon") for entry in entries))
        chance = max(self._support(span, words, wording, terms, confidence) for wording in wordings)
        if any(words[at].is_misspelt for at in span.places):
            chance = min(chance, _VARIED) if confidence >= _LEAST_IF_MISSPELT else 0.0
        if span.narrowed:
            chance = min(chance, _VARIED)
        if _is_part_of_something_else(proposal, words, chance):
            return min(chance, _DOUBTFUL)
        if "ambiguous_abbreviation" in result.flags:  # Before a colon it is a heading, as in "ID: afebrile".
            is_label = any(":" in word.glue for word in words[span.places[-1] + 1 :][:1])
            return min(chance, _DOUBTFUL if is_label else WEAK)
        return chance

    def _read_terms(self, concept_id: str) -> list[Wording]:
        """A concept's name, and then its synonyms."""
        concept = self._index.catalog.concept(concept_id)
        return [self._wording(text, False) for text in (concept.name, *(own.text for own in concept.synonyms))]

    def _read(self, text: str, is_phrase: bool) -> Wording:
        reader, bare = self._knowledge.reader, split_context(text)[0]
        words = reader.plain_words(bare)
        return Wording(bare, words, reader.meanings_of(words), reader.repeats(words), is_phrase)

    def _support(
        self, span: Span, words: Sequence[Word], wording: Wording, terms: Sequence[Wording], confidence: float
    ) -> float:
        """The chance by one wording."""
        if not self._knowledge.variation.allows(span.meanings, wording.meanings):
            return 0.0
        own = [part for at in span.places for part in words[at].folded.split()]
        closed, varied = is_closed(words, span.places[-1]), span.meanings != wording.meanings
        if (span.joined and not (closed and _is_list(wording, own))) or (own[0] in grammar.NEGATORS and not closed):
            return _DOUBTFUL  # "No speech delay" does not say "no speech".
        if len(own) == 1:
            return self._of_one_word(words, span.places[0], wording, terms, confidence)
        if len(own) == len(wording.words) and all(map(grammar.differ_in_number, own, wording.words)):
            return _SAME_WORDS
        least = _LEAST_IF_PHRASE_VARIED if wording.is_phrase else _LEAST_IF_VARIED
        if confidence < (least if varied else _LEAST_CONFIDENCE):
            return 0.0
        between = {words[at].folded for at in span.places if not words[at].meanings}
        if between.difference(grammar.LOOSE, grammar.CONJUNCTIONS, wording.words) or grammar.leads_on(own[-1]):
            return _DOUBTFUL
        if grammar.is_order(own[0]) and own[1] not in ("in", "of"):
            return _DOUBTFUL
        if self._knowledge.reader.repeats(own) != wording.repeats:
            return _DOUBTFUL
        # In another order, the last word may belong to what follows: "papules are cutaneous signs".
        if not closed and (varied or between & grammar.COPULAS or grammar.is_adjective(own[-1])):
            return _DOUBTFUL
        return _VARIED if varied else _SAME_MEANINGS

    def _of_one_word(
        self, words: Sequence[Word], at: int, wording: Wording, terms: Sequence[Wording], confidence: float
    ) -> float:
        word, closed = words[at], is_closed(words, at)
        if is_abbreviation(wording.text) and word.text.removesuffix("s") != wording.text.removesuffix("s"):
            return _DOUBTFUL
        is_same = len(wording.words) == 1 and grammar.differ_in_number(word.folded, wording.words[0])
        is_named = any(word.meanings <= term.meanings for term in (terms if wording.is_phrase else terms[:1]))
        # A lay word's number may matter: "visions", "cavities".
        is_same = is_same and not (len(word.folded) < len(wording.words[0]) and (wording.is_phrase or not is_named))
        if grammar.only_modifies(word.folded) and not is_named:  # An example may be a slip: "week" for "weak".
            return _DOUBTFUL
        if word.folded.endswith("ology") and not is_named:  # "Oncology" is a synonym of "Neoplasm", and a clinic.
            return _DOUBTFUL
        if is_same and not wording.is_phrase:
            # An ontology may list a common verb as a synonym: "collecting ducts", "ordering tests".
            return _DOUBTFUL if word.folded.endswith("ing") and not closed and not is_named else _SAME_WORDS
        if not is_same and confidence < _LEAST_IF_ONE_WORD:
            return 0.0
        if not closed and (grammar.is_adjective(word.folded) or len(word.meanings) == 1):
            return _DOUBTFUL
        if len(word.meanings) > 1:
            return _SAME_MEANINGS if is_same else _OTHER_FORM
        if is_same and not is_named:
            # "Nerves" and "cavity" are findings as a whole verbatim, but seldom within a sentence.
            if self._knowledge.uses.get(min(word.meanings), 0) >= _COMMON:
                return _DOUBTFUL
            return WEAK if len(word.folded) < _LEAST_TECHNICAL else _OTHER_FORM
        if is_same:
            return _SAME_MEANINGS
        # "In the cold" is no coldness, and a "thoracic cavity" has nothing to do with "cavities".
        before = words[at - 1].folded if at and not word.link else ""
        is_noun = before == "the" or (wording.is_phrase and grammar.narrows(before))
        return _OTHER_FORM if is_named and len(wording.words) == 1 and not is_noun else _DOUBTFUL


def _is_part_of_something_else(proposal: Proposal, words: Sequence[Word], chance: float) -> bool:
    """Whether the words on either side show that a span names no finding: "pain clinic", "non-tender", "in the ED"."""
    first, last = proposal.span.places[0], proposal.span.places[-1]
    if last + 1 < len(words) and not words[last + 1].link and words[last + 1].folded in grammar.INSTITUTIONS:
        return True
    if grammar.ends_idiom([word.folded for word in words[max(0, last - 2) : last + 1]]):
        return True
    if not first or words[first].link:
        return False
    before = words[first - 1].folded
    if words[first].glue in grammar.HYPHENS and (before in grammar.PREFIXES or chance < _SAME_WORDS):
        return True
    return len(proposal.query) <= 2 and before in ("the", "on", "in", "at")


def _is_list(wording: Wording, said: Sequence[str]) -> bool:
    """Whether a wording lists things as the span's words do. The comma of "Rhabdomyolysis, acute" is no "and"."""
    marks = ",/&+" if grammar.CONJUNCTIONS.isdisjoint(said) else "/&+"
    return not grammar.CONJUNCTIONS.isdisjoint(wording.words) or any(mark in wording.text for mark in marks)
