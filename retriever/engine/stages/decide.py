"""Decide: make each text's result, and say whether it is `auto`, `review` or `no_match`. No other code says `auto`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from retriever.datasets.decisions import join_concepts
from retriever.encoders.encoder import Vectors
from retriever.engine.details import details_of, llt_details
from retriever.engine.result import Candidate, Result
from retriever.engine.stages.flag import Flags
from retriever.engine.stages.score import MOST_SCORE, Scored
from retriever.index.approved import ApprovedTerm
from retriever.index.entries import APPROVED
from retriever.index.index import Index
from retriever.index.search import Hit
from retriever.ontology.concept import Concept
from retriever.ranking.candidates import Readings, TextReading

# A text fits nothing when all its candidates are wrong with this probability, and the first is no more than a guess.
_ALL_WRONG = 0.8
_GUESS = 0.1
# A paraphrase with no word in common is worth a look, though weights from an ontology alone think little of it.
_NEAR = 0.5
_HOPELESS = 0.005


def decide(
    readings: Readings,
    vectors: Vectors,
    scored: Sequence[Scored],
    confidences: Sequence[float | None],
    flags: Sequence[Flags],
    threshold: float | None,
) -> list[Result]:
    """The results, with their `text` still empty. With no finite `threshold`, only exact matches are `auto`."""
    results = []
    for text, vector, each, confidence, own in zip(readings.each, vectors, scored, confidences, flags, strict=True):
        if not each.hits:
            results.append(Result(text="", matched_text=each.written, flags=own))
            continue
        candidates = tuple(_candidate(readings.view.index, hit, vector) for hit in each.hits)
        best = candidates[0]
        result = Result(
            text="",
            concept_id=best.concept_id,
            concept_name=best.concept_name,
            score=best.score,
            confidence=confidence,
            decision=_decision(text, each, confidence, own, threshold),
            matched_text=best.matched_text,
            matched_source=best.matched_source,
            flags=own,
            details=best.details,
            candidates=candidates,
        )
        results.append(result)
    return results


def as_approved(index: Index, term: ApprovedTerm) -> Result:
    """An approved term's result, which is always `auto`. Several concepts are joined by "|", and each is a part."""
    same: dict[str, Any] = {"score": 1.0, "matched_text": term.text, "matched_source": APPROVED}

    def candidate(concept: Concept) -> Candidate:
        details = {**llt_details(concept.llt(term.concepts[concept.id])), **concept.details}
        return Candidate(concept_id=concept.id, concept_name=concept.name, details=details, **same)

    def result(*candidates: Candidate) -> Result:
        return Result(
            text="",
            concept_id="|".join(each.concept_id for each in candidates),
            concept_name="|".join(each.concept_name for each in candidates),
            confidence=1.0,
            decision="auto",
            details=join_concepts([each.details for each in candidates]),
            candidates=candidates,
            parts=tuple(map(result, candidates)) if len(candidates) > 1 else (),
            **same,
        )

    return result(*(candidate(index.catalog.concept(concept_id)) for concept_id in term.concepts))


def with_flags(result: Result, *flags: str) -> Result:
    """A result with further flags, which keep it from being `auto` as any flag does."""
    decision = "review" if result.decision == "auto" else result.decision
    return replace(result, flags=tuple(dict.fromkeys((*flags, *result.flags))), decision=decision)


def _decision(
    text: TextReading, scored: Scored, confidence: float | None, flags: Flags, threshold: float | None
) -> str:
    if confidence is None:
        return "review"
    exact = [entry for entry in text.exact.values() if entry.concept_id == scored.hits[0].concept_id]
    least = _HOPELESS if scored.best_cosine >= _NEAR else _GUESS
    if scored.all_wrong >= _ALL_WRONG and confidence < least and not exact and not scored.misspelt:
        return "no_match"
    vouched = any(entry.scope == "exact" and entry.source != "lexicon" for entry in exact)
    sure = vouched if threshold is None or threshold == math.inf else confidence >= threshold
    return "auto" if sure and not flags else "review"


def _candidate(index: Index, hit: Hit, vector: Vectors) -> Candidate:
    concept = index.catalog.concept(hit.concept_id)
    return Candidate(
        concept_id=concept.id,
        concept_name=concept.name,
        score=1.0 if hit.score == 1 else min(round(hit.score, 6), MOST_SCORE),
        matched_text=hit.entry.text,
        matched_source=hit.entry.source,
        details=details_of(index, concept, hit, vector),
    )
