"""Review the table that `retriever audit` wrote: each of its texts is open, with the audit's reason and proposal."""

from collections.abc import Sequence
from dataclasses import replace

from retriever.datasets.decisions import join_concepts
from retriever.engine.result import Candidate, Result
from retriever.eval.audit import Concepts
from retriever.eval.audit_table import AuditNote
from retriever.exchange.codings import concept_columns
from retriever.ontology.ontology import Ontology

FLAG = "audited"


def as_suspect(ontology: Ontology, result: Result, notes: Sequence[AuditNote]) -> Result:
    """Put the audit's proposal in place of the index's, which may have learned the very coding that is in doubt."""
    if not notes:
        return result
    if not (proposed := candidates_of(ontology, notes[0].proposal)):
        return replace(result, decision="review", flags=(FLAG, *result.flags))
    parts = [
        Result(text=result.text, concept_id=c.concept_id, concept_name=c.concept_name, details=c.details)
        for c in proposed
    ]
    return Result(
        text=result.text,
        concept_id="|".join(each.concept_id for each in proposed),
        concept_name="|".join(each.concept_name for each in proposed),
        decision="review",
        flags=(FLAG,),
        details=join_concepts([each.details for each in proposed]),
        parts=tuple(parts) if len(parts) > 1 else (),
    )


def candidates_of(ontology: Ontology, concepts: Concepts) -> list[Candidate]:
    """Make a candidate of each of these concepts that the ontology has, with its LLT if that is current."""
    candidates = []
    for concept in (ontology[concept_id] for concept_id in concepts if concept_id in ontology):
        llt = concept.llt(concepts[concept.id])
        columns = concept_columns(concept, llt if llt and llt.current else concept.llt(concept.id))
        named = {name: columns.pop(name) for name in ("concept_id", "concept_name")}
        candidates.append(Candidate(**named, score=0.0, matched_text="", matched_source="", details=columns))
    return candidates
