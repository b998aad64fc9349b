"""Flag: name each reason why an answer must not be coded without a look. docs/confidence.md lists the flags."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from retriever.encoders.encoder import TextEncoder
from retriever.engine.details import terminology_flags
from retriever.engine.stages.score import Scored
from retriever.heads.scorer import Scorer
from retriever.index.index import Index
from retriever.language.composites import halves
from retriever.language.folding import fold
from retriever.ranking.candidates import Readings
from retriever.ranking.flags import Match, flags_of

NOT_A_CONCEPT = "not_a_concept"

Flags = tuple[str, ...]


def flag(readings: Readings, scored: Sequence[Scored], encoder: TextEncoder, head: Scorer | None) -> list[Flags]:
    """Each text's flags: first those of the text itself, and then those of its answer."""
    pairs = zip(_of_texts(readings, scored, encoder, head), _of_answers(readings, scored, head), strict=True)
    return [(*of_text, *of_answer) for of_text, of_answer in pairs]


def _of_texts(
    readings: Readings, scored: Sequence[Scored], encoder: TextEncoder, head: Scorer | None
) -> Iterator[Flags]:
    facts = readings.texts, readings.is_code, readings.ambiguous, _barred(readings)
    for each, text, is_code, ambiguous, barred in zip(scored, *facts, strict=True):
        # What the encoder cannot read does not matter if the answer has the very text.
        inexact = not is_code and text != (each.hits[0].entry.folded if each.hits else fold(each.written))
        raised = {
            "code": is_code,
            "unknown_characters": inexact and not (text.isascii() or encoder.can_read(text)),
            "truncated": inexact and (encoder.cuts(text) or bool(head and head.cuts(text))),
            "outside_restriction": barred,
            "ambiguous_abbreviation": ambiguous,
        }
        yield tuple(name for name, holds in raised.items() if holds)


def _of_answers(readings: Readings, scored: Sequence[Scored], head: Scorer | None) -> Iterator[Flags]:
    view, index = readings.view, readings.view.index
    # A rival counts even if its source is not searched.
    namesakes = view.of_all_sources().entries([each.hits[0].entry.folded if each.hits else "" for each in scored])
    facts = readings.given, readings.texts, readings.capitals.tolist(), namesakes, _are_two_terms(index, readings.texts)
    for each, given, text, capitals, same, two_terms in zip(scored, *facts, strict=True):
        if not each.hits:
            yield (NOT_A_CONCEPT,)
            continue
        best = each.hits[0]
        concept, case_differs = index.catalog.concept(best.concept_id), index.traits.abbreviations[best.row] > capitals
        match = Match(text, concept, best.entry, same.values(), bool(case_differs), two_terms)
        flags = flags_of(match)
        if given != text and "negation" not in flags and "negation" in flags_of(replace(match, text=given)):
            flags = "negation", *flags  # "-ve" denies, though its sense, "negative", may not.
        # A head gives concepts with one name the same score, which `shared_name` says already.
        tie = ("tie",) if each.tied and not (head and "shared_name" in flags) else ()
        yield *flags, *tie, *terminology_flags(index, concept, best)


def _barred(readings: Readings) -> list[bool]:
    """Whether each text is an entry only of concepts outside the restriction."""
    index, permitted = readings.view.index, readings.view.permitted
    if permitted is None:
        return [False] * len(readings.texts)
    found = index.entries_with_texts(readings.texts, index.allowed())
    return [bool(found[text]) and not permitted[list(found[text])].any() for text in readings.texts]


def _are_two_terms(index: Index, texts: Sequence[str]) -> list[bool]:
    """Whether each text is a term of one concept and then a term of another, as "fever dry cough" is."""
    pairs = [halves(text) for text in texts]
    owners = index.catalog.term_owners({half for own in pairs for pair in own for half in pair})
    return [any(a in owners and b in owners and owners[a] != owners[b] for a, b in own) for own in pairs]
