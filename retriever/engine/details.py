"""The columns that a terminology adds to an answer: MedDRA's lower-level term (LLT), and OMOP's further targets."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from retriever.encoders.encoder import Vectors
from retriever.index.entries import Entry
from retriever.index.index import Index
from retriever.index.search import Hit
from retriever.language.folding import fold
from retriever.ontology.concept import Concept, Synonym
from retriever.ontology.ontology import Ontology

_LLT_COLUMNS = ("llt_code", "llt_name")
_TARGET_COLUMNS = ("maps_to", "maps_to_names", "maps_to_value", "maps_to_value_names")


def detail_columns(ontology: Ontology) -> list[str]:
    """The keys that a candidate's `details` may have."""
    columns = _LLT_COLUMNS if any(map(_has_llts, ontology)) else ()
    maps = ontology.origin.format == "omop" or any(s.maps_to for concept in ontology for s in concept.synonyms)
    own = (column for concept in ontology for column in concept.details)
    return list(dict.fromkeys([*columns, *own, *(_TARGET_COLUMNS if maps else ())]))


def details_of(index: Index, concept: Concept, hit: Hit, vector: Vectors) -> dict[str, str]:
    """A candidate's `details`. `vector` is that of the text."""
    matched = hit.entries.values()
    llt = _current_llt(index, concept, matched, vector) if _has_llts(concept) else {}
    return {**llt, **concept.details, **targets_of(index.catalog.concept, concept, matched)}


def terminology_flags(index: Index, concept: Concept, hit: Hit) -> list[str]:
    """The flags of an answer whose details need a person's choice."""
    details = {**concept.details, **targets_of(index.catalog.concept, concept, hit.entries.values())}
    raised = {
        "no_current_llt": _has_llts(concept) and not any(s.code and s.current for s in concept.synonyms),
        "several_targets": "|" in details.get("maps_to", ""),
        "maps_to_value": bool(details.get("maps_to_value")),
    }
    return [flag for flag, holds in raised.items() if holds]


def llt_details(llt: Synonym | None) -> dict[str, str]:
    """The columns that name an LLT."""
    return dict(zip(_LLT_COLUMNS, (llt.code, llt.text), strict=True)) if llt else {}


def targets_of(term: Callable[[str], Concept], concept: Concept, matched: Collection[Entry]) -> dict[str, str]:
    """The columns for a matched synonym that maps to more than its concept, also if it was matched as an example."""
    compound = (synonym for synonym in concept.synonyms if synonym.maps_to)
    same = next((s for s in compound if fold(s.text) in (entry.folded for entry in matched)), None)
    if same is None or any(entry.source == "name" for entry in matched):
        return {}
    return target_details(term, same.maps_to, same.maps_to_value)


def target_details(term: Callable[[str], Concept], maps_to: Sequence[str], values: Sequence[str]) -> dict[str, str]:
    """The columns with the ids and names of these target concepts and values."""
    cells = ("|".join(cell) for ids in (maps_to, values) for cell in (ids, [term(target).name for target in ids]))
    return dict(zip(_TARGET_COLUMNS, cells, strict=True))


def _current_llt(index: Index, concept: Concept, matched: Collection[Entry], vector: Vectors) -> dict[str, str]:
    """The matched LLT if it is current, else the concept's current LLT that is closest to the text."""
    names = {synonym.code: synonym.text for synonym in concept.synonyms if synonym.code}
    code = next((entry.code for entry in matched if entry.code), "")
    if not code and (current := index.catalog.current_terms(concept.id)):
        rows = np.array(sorted(current))
        code = current[int(rows[index.cosines(vector, rows).argmax()])].code
    return dict(zip(_LLT_COLUMNS, (code, names.get(code, "")), strict=True))


def _has_llts(concept: Concept) -> bool:
    return any(synonym.code for synonym in concept.synonyms)
