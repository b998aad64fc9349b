"""Concepts as the API shows them, and the search for them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from retriever.engine.details import llt_details, targets_of
from retriever.engine.result import Candidate, Result
from retriever.index.entries import Entry
from retriever.language.folding import fold
from retriever.ontology.concept import Concept
from retriever.ontology.hierarchy import children_of
from retriever.service.session import Asking, Desk

_PRIMARY_PATH = ("soc_name", "hlgt_name", "hlt_name")


class Concepts:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._ontology = desk, desk.ontology

    def describe(self, concept_id: str) -> dict[str, Any]:
        concept = self._ontology.term(concept_id)
        return {
            "concept_id": concept.id,
            "concept_name": concept.name,
            "is_answer": concept.id in self._ontology,
            "definition": concept.definition,
            "details": dict(concept.details),
            "synonyms": [
                {key: getattr(s, key) for key in ("text", "scope", "code", "current")} for s in concept.synonyms
            ],
            "path": self.path(concept),
            "parents": self._named(concept.parents),
            "children": self._named(self._children.get(concept.id, ())),
        }

    def path(self, concept: Concept) -> list[str]:
        """Names from the top down to its parent: MedDRA's primary path, or else by each term's first parent."""
        if all(column in concept.details for column in _PRIMARY_PATH):
            return [concept.details[column] for column in _PRIMARY_PATH]
        met = {concept.id: ""}
        while parent := next((parent for parent in concept.parents if parent not in met), None):
            concept = self._ontology.term(parent)
            met[parent] = concept.name
        return list(reversed(met.values()))[:-1]

    def placed(self, candidate: Candidate) -> dict[str, Any]:
        concept = self._ontology[candidate.concept_id]
        return {**candidate_json(candidate), "path": self.path(concept), "definition": concept.definition}

    def search(self, query: str, limit: int) -> list[dict[str, Any]]:
        """An id or the very term; then terms that contain every word, the shortest first; then the best by meaning."""
        (ranked,) = self._desk.ask([query], Asking(top_k=limit, decided=False)).result()
        entries = self._desk.engine.bundle.index.catalog.terms_containing(fold(query).split(), 10 * limit)
        by_id = [Entry(query, "name", self._ontology[query].name, "")] if query in self._ontology else []
        is_term = "code" in ranked.flags or fold(ranked.matched_text or "") == fold(query)
        spelled = (*map(self._of_entry, by_id), *ranked.candidates[:is_term], *map(self._of_entry, entries))
        found: dict[str, Candidate] = {}
        for candidate in (*spelled, *ranked.candidates):
            found.setdefault(candidate.concept_id, candidate)
        return [self.placed(candidate) | {"score": None} for candidate in list(found.values())[:limit]]

    def _of_entry(self, entry: Entry) -> Candidate:
        concept = self._ontology[entry.concept_id]
        llt = concept.llt(entry.code or concept.id)
        return Candidate(
            concept_id=concept.id,
            concept_name=concept.name,
            score=0.0,
            matched_text=entry.text,
            matched_source=entry.source,
            details={
                **llt_details(llt),
                **concept.details,
                **targets_of(self._ontology.term, concept, [entry]),
            },
        )

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        return children_of(self._ontology)

    def _named(self, ids: Sequence[str]) -> list[dict[str, str]]:
        return [{"concept_id": term_id, "concept_name": self._ontology.term(term_id).name} for term_id in ids]


def candidate_json(candidate: Candidate) -> dict[str, Any]:
    return {name: getattr(candidate, name) for name in Candidate.__slots__}


def result_json(result: Result) -> dict[str, Any]:
    own = {name: getattr(result, name) for name in Result.__slots__}
    return own | {
        "candidates": list(map(candidate_json, result.candidates)),
        "parts": list(map(result_json, result.parts)),
    }
