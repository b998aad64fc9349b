"""Flag: name each reason why an answer must not be coded without a look. docs/confidence.md lists the flags."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from retriever.encoders.encoder import TextEncoder
from retriever.engine.details import terminology_flags
from retriever.engine.stages.score import Scored
from retriever.heads.scorer import Scorer
from retriever.index.entries import Entry
from retriever.index.index import Index
from retriever.index.search import Hit
from retriever.language.composites import halves
from retriever.language.context_values import compare_context
from retriever.language.folding import fold
from retriever.language.quantities import has_unclear_number
from retriever.language.words import symbol_of
from retriever.ontology.concept import Concept
from retriever.ranking.candidates import Readings, TextReading
from retriever.ranking.flags import Match, entry_flags, is_phrase, left_out, wording_flags

NOT_A_CONCEPT = "not_a_concept"

Flags = tuple[str, ...]


def flag(readings: Readings, scored: Sequence[Scored], encoder: TextEncoder, head: Scorer | None) -> list[Flags]:
    """Each text's flags: first those of the text itself, and then those of its answer."""
    pairs = zip(_of_texts(readings, scored, encoder, head), _of_answers(readings, scored, head), strict=True)
    return [(*of_text, *of_answer) for of_text, of_answer in pairs]


def _of_texts(
    readings: Readings, scored: Sequence[Scored], encoder: TextEncoder, head: Scorer | None
) -> Iterator[Flags]:
    for each, own, barred in zip(scored, readings.each, _barred(readings), strict=True):
        # What the encoder cannot read does not matter if the answer has the very text.
        inexact = not own.is_code and own.text != (each.hits[0].entry.folded if each.hits else fold(each.written))
        raised = {
            "code": own.is_code,
            "unknown_characters": inexact and not (own.text.isascii() or encoder.can_read(own.text)),
            "truncated": inexact and (encoder.cuts(own.text) or bool(head and head.cuts(own.text))),
            "outside_restriction": barred,
            "ambiguous_abbreviation": own.ambiguous,
            "unclear_number": own.verbatim and _has_unclear_number(own),
        }
        yield tuple(name for name, holds in raised.items() if holds)


def _of_answers(readings: Readings, scored: Sequence[Scored], head: Scorer | None) -> Iterator[Flags]:
    view, index = readings.view, readings.view.index
    # A rival counts even if its source is not searched.
    namesakes = view.of_all_sources().entries([each.hits[0].entry.folded if each.hits else "" for each in scored])
    facts = scored, readings.each, namesakes, _are_two_terms(index, readings.each)
    for at, (each, own, same, two_terms) in enumerate(zip(*facts, strict=True)):
        if not each.hits:
            yield (NOT_A_CONCEPT,)
            continue
        best, concept = each.hits[0], index.catalog.concept(each.hits[0].concept_id)
        flags: list[str] = []
        exact = [entry for entry in own.exact.values() if entry.concept_id == concept.id]
        if not (own.verbatim and any(entry.is_term or is_phrase(entry) for entry in exact)):
            knows = partial(view.knows, at, int(index.traits.concepts[best.row]))
            match = Match(own.language, concept, best.entry, knows, two_terms, view.is_word)
            flags += wording_flags(match, view.reader)
        elif not any(entry.is_term for entry in exact):
            flags += left_out(own.language, concept, view.reader)
        if own.context and compare_context(own.context, _in_context(own, exact) or fold(concept.name))[1]:
            flags.append("other_context")
        flags += () if own.is_code else _case_flags(index, own, best, concept, exact)
        # A symbol's case has settled which terms it is.
        rivals = {row: entry for row, entry in same.items() if not (exact and own.symbol and entry.is_term)}
        flags += entry_flags(best.entry, (rivals | own.exact if exact else rivals).values())
        if not head and "examples_contradict_term" not in flags and _overrules_example(own, concept):
            flags.append("overruled_example")
        # A head gives concepts with one name the same score, which `shared_name` says already.
        tie = ("tie",) if each.tied and not (head and "shared_name" in flags) else ()
        yield *flags, *tie, *terminology_flags(index, concept, best)


def _overrules_example(own: TextReading, concept: Concept) -> bool:
    """Whether the very text, with any context, was coded before, and never to this concept."""
    coded = {e.concept_id for e in own.exact.values() if e.votes and (e.folded == own.given or not own.context)}
    return bool(coded) and concept.id not in coded


def _has_unclear_number(own: TextReading) -> bool:
    """Whether a dose can be read in two ways, and no entry writes it just so."""
    unclear = bool(own.language.quantities) and has_unclear_number(own.given)
    return unclear and all(entry.folded != own.given for entry in own.exact.values())


def _in_context(own: TextReading, exact: Collection[Entry]) -> str:
    """The text with its context, if an example codes just that to the answer."""
    return next((entry.folded for entry in exact if entry.folded == own.given), "")


def _case_flags(index: Index, own: TextReading, best: Hit, concept: Concept, exact: Collection[Entry]) -> Flags:
    """Whether the matched entry is an abbreviation or a symbol, and the text is not written in its case."""
    abbreviation, entry = bool(index.traits.abbreviations[best.row]), best.entry.text
    if abbreviation and not own.capitals and not any(other.votes for other in exact):
        return ("abbreviation",)
    caseless = entry.isupper() and len(entry) > 1 and not abbreviation  # The index is all in capitals.
    spellings = [other.text for other in exact if other.source != "lexicon"]
    caseless = caseless or (own.symbol.isupper() and index.vocabulary.is_lower_case)
    if caseless or not spellings or own.symbol in map(symbol_of, spellings):
        return ()
    others = (synonym.text for synonym in concept.synonyms if fold(synonym.text) == own.text)
    return () if own.symbol in map(symbol_of, others) else ("other_case",)


def _barred(readings: Readings) -> list[bool]:
    """Whether each text is an entry only of concepts outside the restriction."""
    index, permitted = readings.view.index, readings.view.permitted
    if permitted is None:
        return [False] * len(readings.texts)
    texts = [(own.given, own.text) for own in readings.each]
    found = index.entries_with_texts([text for pair in texts for text in pair], index.allowed())
    rows = ([*found[given], *found[text]] for given, text in texts)
    return [bool(own) and not permitted[own].any() for own in rows]


def _are_two_terms(index: Index, texts: Sequence[TextReading]) -> list[bool]:
    """Whether each text is a term of one concept and then a term of another, as "mild fever dry cough" is."""
    bare = ({own.text, " ".join([word.text for word in own.language.words])} for own in texts)
    pairs = [[pair for text in own for pair in halves(text)] for own in bare]
    owners = index.catalog.term_owners({half for own in pairs for pair in own for half in pair})
    return [any(a in owners and b in owners and owners[a] != owners[b] for a, b in own) for own in pairs]
