"""Describe concepts for the API, and search for them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

from retriever.engine.details import llt_details, targets_of
from retriever.engine.result import Candidate
from retriever.index.entries import Entry
from retriever.language.folding import fold
from retriever.ontology.concept import Concept
from retriever.ontology.ontology import children_of
from retriever.service.session import ReviewSession, Text

_PRIMARY_PATH = ("soc_name", "hlgt_name", "hlt_name")
_SYNONYM_FIELDS = ("text", "scope", "code", "current")


class ConceptBrowser:
    """Looks up and searches the concepts of a session's ontology."""

    def __init__(self, session: ReviewSession) -> None:
        self._session, self._ontology = session, session.ontology

    def describe(self, concept_id: str) -> dict[str, Any]:
        """Describe a concept or a group, with its synonyms and its neighbours in the hierarchy."""
        concept = self._ontology.term(concept_id)
        return {
            "concept_id": concept.id,
            "concept_name": concept.name,
            "is_answer": concept.id in self._ontology,
            "definition": concept.definition,
            "details": dict(concept.details),
            "synonyms": [{key: getattr(synonym, key) for key in _SYNONYM_FIELDS} for synonym in concept.synonyms],
            "path": self.path(concept),
            "parents": self._named(concept.parents),
            "children": self._named(self._children.get(concept.id, ())),
        }

    def path(self, concept: Concept) -> list[str]:
        """List the names above a concept, from the top: MedDRA's primary path, or else each term's first parent."""
        if all(column in concept.details for column in _PRIMARY_PATH):
            return [concept.details[column] for column in _PRIMARY_PATH]
        met = {concept.id: ""}
        while parent := next((parent for parent in concept.parents if parent not in met), None):
            concept = self._ontology.term(parent)
            met[parent] = concept.name
        return list(reversed(met.values()))[:-1]

    def with_path(self, candidate: Candidate) -> dict[str, Any]:
        """Give a candidate's fields, with its concept's path and definition."""
        concept = self._ontology[candidate.concept_id]
        return {**asdict(candidate), "path": self.path(concept), "definition": concept.definition}

    def search(self, query: str, limit: int) -> list[dict[str, Any]]:
        """Find concepts for a search box.

        First come those with this id or code, then an equal term and the terms that contain every word (the shortest
        first), and then the best matches by meaning. Each says which it is in `found_by`.
        """
        (ranked,) = self._session.propose([Text(query)], limit)
        entries = self._session.engine.bundle.index.catalog.terms_containing(fold(query).split(), 10 * limit)
        is_term = fold(ranked.matched_text or "") == fold(query)
        found: dict[str, tuple[Candidate, str]] = {}
        for found_by, candidates in (
            ("code", map(self._as_candidate, self._with_code(query))),
            ("words", (*ranked.candidates[:is_term], *map(self._as_candidate, entries))),
            ("meaning", ranked.candidates),
        ):
            for candidate in candidates:
                found.setdefault(candidate.concept_id, (candidate, found_by))
        return [self.with_path(one) | {"score": None, "found_by": by} for one, by in list(found.values())[:limit]]

    def _with_code(self, query: str) -> list[Entry]:
        """Find the concepts that have this id or code. Its vocabulary may come first, as in "LOINC 2345-7"."""
        origin, whole = self._ontology.origin, fold(query)
        found = list(self._codes.get(whole, ()))
        if named := re.fullmatch(r"(.+?)[\s:]+([^\s:]+)", whole):
            for concept, code in self._codes.get(named[2], ()):
                names = (origin.name, concept.details.get("vocabulary_id", ""), code.partition(":")[0])
                found += [(concept, code)] * (named[1] in map(fold, names))
        # An id goes before another concept's code that happens to be the same.
        found.sort(key=lambda pair: (pair[1] != query, pair[0].id != pair[1]))
        return [
            Entry(concept.id, "synonym", llt.text, "", code=code)
            if (llt := concept.llt(code)) and llt.current and code != concept.id
            else Entry(concept.id, "name", concept.name, "")
            for concept, code in found
        ]

    @cached_property
    def _codes(self) -> dict[str, list[tuple[Concept, str]]]:
        """Each id and code, folded, with its concepts. An id such as HP:0002315 is there without its prefix too."""
        codes = defaultdict(list)
        for concept in self._ontology:
            own = (
                concept.id,
                concept.details.get("concept_code"),
                *concept.alt_ids,
                *(s.code for s in concept.synonyms),
            )
            for code in dict.fromkeys(filter(None, own)):
                for spelling in {fold(code), fold(code.rpartition(":")[2])}:
                    codes[spelling].append((concept, code))
        return codes

    def _as_candidate(self, entry: Entry) -> Candidate:
        concept = self._ontology[entry.concept_id]
        llt = concept.llt(entry.code or concept.id)
        return Candidate(
            concept_id=concept.id,
            concept_name=concept.name,
            score=0.0,
            matched_text=entry.text,
            matched_source=entry.source,
            details={**llt_details(llt), **concept.details, **targets_of(self._ontology.term, concept, [entry])},
        )

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        return children_of(self._ontology)

    def _named(self, ids: Sequence[str]) -> list[dict[str, str]]:
        return [{"concept_id": term_id, "concept_name": self._ontology.term(term_id).name} for term_id in ids]
