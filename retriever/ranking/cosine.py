"""Rank concepts by their best cosine, with ties settled by evidence and flagged."""

from collections.abc import Sequence

import numpy as np

from retriever.encoders.encoder import Vectors
from retriever.index.entries import SOURCES, Entry
from retriever.index.index import Index
from retriever.index.search import Hit
from retriever.ontology.concept import Concept
from retriever.ontology.ontology import Ontology
from retriever.ranking.result import Candidate, Result

_LLT_COLUMNS = ("llt_code", "llt_name")


def detail_columns(ontology: Ontology) -> list[str]:
    """The keys that a candidate's `details` may have."""
    columns = _LLT_COLUMNS if any(map(_has_llts, ontology)) else ()
    return list(dict.fromkeys([*columns, *(column for concept in ontology for column in concept.details)]))


def rank_by_cosine(index: Index, hits: Sequence[Hit], query: Vectors, top_k: int) -> Result:
    """The result for one query, without its text. A cosine is no probability, so it is always one to review."""
    ranked = sorted(hits, key=_precedence)
    candidates = tuple(_candidate(index, hit, query) for hit in ranked[:top_k])
    best = candidates[0]
    flags = _tie_flags([hit for hit in ranked if hit.score == ranked[0].score])
    if best.details.get("llt_code") == "":
        flags += ("no_current_llt",)
    return Result(
        text="",
        concept_id=best.concept_id,
        concept_name=best.concept_name,
        score=best.score,
        decision="review",
        matched_text=best.matched_text,
        matched_source=best.matched_source,
        flags=flags,
        details=best.details,
        candidates=candidates,
    )


def _precedence(hit: Hit) -> tuple[float, int, tuple[int, bool], str]:
    """The higher score; then more examples; then a name, an exact synonym, another synonym; then the lower id."""
    return -hit.score, -sum(entry.votes for entry in hit.entries), min(map(_authority, hit.entries)), hit.concept_id


def _authority(entry: Entry) -> tuple[int, bool]:
    return SOURCES.index(entry.source), entry.scope != "exact"


def _tie_flags(tied: list[Hit]) -> tuple[str, ...]:
    """Why the first of these concepts, which all have one score, is not the only answer."""
    texts = {entry.folded for entry in tied[0].entries}
    same = [entry for hit in tied for entry in hit.entries if entry.folded in texts]
    by_term = {entry.concept_id for entry in same if entry.source != "example"}
    by_example = {entry.concept_id for entry in same if entry.source == "example"}
    raised = {
        "shared_name": len(by_term) > 1,
        "examples_disagree": len(by_example) > 1,
        "examples_contradict_term": bool(by_term and by_example - by_term),
        "tie": len(by_term | by_example) < len(tied),
    }
    return tuple(flag for flag, holds in raised.items() if holds)


def _candidate(index: Index, hit: Hit, query: Vectors) -> Candidate:
    concept = index.catalog.concept(hit.concept_id)
    entries = sorted(hit.entries, key=lambda entry: (_authority(entry), entry.folded))
    return Candidate(
        concept_id=concept.id,
        concept_name=concept.name,
        score=1.0 if hit.score == 1 else min(round(hit.score, 6), 0.999999),
        matched_text=entries[0].text,
        matched_source=entries[0].source,
        details={**_current_llt(index, concept, entries, query), **concept.details},
    )


def _current_llt(index: Index, concept: Concept, matched: list[Entry], query: Vectors) -> dict[str, str]:
    """The matched LLT if it is current, else the concept's current LLT that is closest to the text."""
    if not _has_llts(concept):
        return {}
    names = {synonym.code: synonym.text for synonym in concept.synonyms if synonym.code}
    code = next((entry.code for entry in matched if entry.code), "")
    if not code and (current := index.catalog.current_terms(concept.id)):
        rows = np.array(sorted(current))
        code = current[int(rows[index.cosines(query, rows).argmax()])].code
    return dict(zip(_LLT_COLUMNS, (code, names.get(code, "")), strict=True))


def _has_llts(concept: Concept) -> bool:
    return any(synonym.code for synonym in concept.synonyms)
