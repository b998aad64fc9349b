"""From ordered concepts to a flagged result."""

from collections.abc import Callable, Sequence

import numpy as np

from retriever.encoders.encoder import Vectors
from retriever.engine.result import Candidate, Result
from retriever.index.entries import Entry
from retriever.index.exact import Rows
from retriever.index.index import Index
from retriever.index.search import Hit
from retriever.language.composites import halves
from retriever.language.folding import fold
from retriever.ontology.concept import Concept, Synonym
from retriever.ontology.ontology import Ontology
from retriever.ranking.flags import Match, flags_of
from retriever.ranking.queries import View

_LLT_COLUMNS = ("llt_code", "llt_name")
_TARGET_COLUMNS = ("maps_to", "maps_to_names", "maps_to_value", "maps_to_value_names")


def detail_columns(ontology: Ontology) -> list[str]:
    """The keys that a candidate's `details` may have."""
    columns = _LLT_COLUMNS if any(map(_has_llts, ontology)) else ()
    maps = ontology.origin.format == "omop" or any(s.maps_to for concept in ontology for s in concept.synonyms)
    own = (column for concept in ontology for column in concept.details)
    return list(dict.fromkeys([*columns, *own, *(_TARGET_COLUMNS if maps else ())]))


def flag_answers(view: View, texts: Sequence[str], capitals: Sequence[bool], rows: Rows) -> list[tuple[str, ...]]:
    """The flags of each folded text, given the row of the entry that it matched."""
    index = view.index
    found = index.entries(rows.tolist())
    entries = [found[row] for row in rows.tolist()]
    # A rival counts even if its source is not searched.
    namesakes = view.of_all_sources().entries([entry.folded for entry in entries])
    differs = (index.traits.abbreviations[rows] & ~np.array(capitals)).tolist()
    return [
        flags_of(Match(text, index.catalog.concept(entry.concept_id), entry, same.values(), *facts))
        for text, entry, same, *facts in zip(texts, entries, namesakes, differs, _two_terms(index, texts), strict=True)
    ]


def _two_terms(index: Index, texts: Sequence[str]) -> list[bool]:
    pairs = [halves(text) for text in texts]
    owners = index.catalog.term_owners({half for own in pairs for pair in own for half in pair})
    return [any(a in owners and b in owners and owners[a] != owners[b] for a, b in own) for own in pairs]


def result_of(index: Index, hits: Sequence[Hit], query: Vectors, flags: tuple[str, ...]) -> Result:
    """A result to review, without its text."""
    candidates = tuple(_candidate(index, hit, query) for hit in hits)
    best = candidates[0]
    raised = {
        "no_current_llt": best.details.get("llt_code") == "",
        "several_targets": "|" in best.details.get("maps_to", ""),
        "maps_to_value": bool(best.details.get("maps_to_value")),
    }
    return Result(
        text="",
        concept_id=best.concept_id,
        concept_name=best.concept_name,
        score=best.score,
        decision="review",
        matched_text=best.matched_text,
        matched_source=best.matched_source,
        flags=(*flags, *(flag for flag, holds in raised.items() if holds)),
        details=best.details,
        candidates=candidates,
    )


def _candidate(index: Index, hit: Hit, query: Vectors) -> Candidate:
    concept, entries = index.catalog.concept(hit.concept_id), list(hit.entries.values())
    return Candidate(
        concept_id=concept.id,
        concept_name=concept.name,
        score=1.0 if hit.score == 1 else min(round(hit.score, 6), 0.999999),
        matched_text=entries[0].text,
        matched_source=entries[0].source,
        details={
            **_current_llt(index, concept, entries, query),
            **concept.details,
            **targets_of(index.catalog.concept, concept, entries),
        },
    )


def own_entries(concept_id: str, entries: dict[int, Entry]) -> dict[int, Entry]:
    return {row: entry for row, entry in entries.items() if entry.concept_id == concept_id}


def llt_details(llt: Synonym | None) -> dict[str, str]:
    return dict(zip(_LLT_COLUMNS, (llt.code, llt.text), strict=True)) if llt else {}


def targets_of(term: Callable[[str], Concept], concept: Concept, matched: list[Entry]) -> dict[str, str]:
    """All that the matched name maps to, if that is more than its concept. An example of that name is no less so."""
    compound = (synonym for synonym in concept.synonyms if synonym.maps_to)
    same = next((s for s in compound if fold(s.text) in (entry.folded for entry in matched)), None)
    if same is None or any(entry.source == "name" for entry in matched):
        return {}
    return target_details(term, same.maps_to, same.maps_to_value)


def target_details(term: Callable[[str], Concept], maps_to: Sequence[str], values: Sequence[str]) -> dict[str, str]:
    cells = ("|".join(cell) for ids in (maps_to, values) for cell in (ids, [term(target).name for target in ids]))
    return dict(zip(_TARGET_COLUMNS, cells, strict=True))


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
