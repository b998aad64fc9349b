"""Check what a reviewer chose against the ontology, and turn it into a decision and a decision into a result."""

from collections.abc import Mapping
from dataclasses import replace

from retriever.datasets.decision_log import Decision
from retriever.datasets.decisions import join_concepts, joined
from retriever.engine.details import target_details
from retriever.engine.result import Candidate, Result
from retriever.errors import RetrieverError
from retriever.exchange.codings import concept_columns
from retriever.index.approved import ApprovedTerm
from retriever.language.context import Context, with_context
from retriever.language.folding import fold
from retriever.ontology.ontology import Ontology
from retriever.service.schemas import Verdict

_CHOICE_COLUMNS = ("concept_id", "llt_code", "maps_to", "maps_to_value")


def decision_of(ontology: Ontology, verdict: Verdict, code: str, text: str, context: Context) -> Decision:
    """Check a reviewer's verdict on a text, and make the log's entry for it."""
    if bool(verdict.concepts) != (verdict.decision == "accepted"):
        raise RetrieverError("An accepted text needs at least one concept, and no other decision takes any.")
    if not (fold(text) or code):
        raise RetrieverError("A decision needs a text or a source code.")
    chosen = {concept.concept_id: _columns_of(ontology, **concept.model_dump()) for concept in verdict.concepts}
    return Decision(
        reviewer=verdict.reviewer,
        text=text,
        source_code=code,
        context=context,
        decision=verdict.decision,
        concepts=list(chosen.values()),
        comment=verdict.comment,
        ontology=ontology.origin.name,
        release=ontology.origin.release,
    )


def as_approved(ontology: Ontology, decision: Decision) -> Decision:
    """Mark a decision as an approved term, if a list of texts and their concepts can say what it says."""
    if decision.decision != "accepted" or not decision.key.text:
        raise RetrieverError("Only an accepted text can be approved.")
    targets = filter(None, joined(decision.concepts, "maps_to").split("|"))
    if joined(decision.concepts, "maps_to_value") or any(target not in ontology for target in targets):
        raise RetrieverError("This name maps to a value or to a concept outside the index, so it cannot be approved.")
    return replace(decision, approved=True)


def as_approved_term(decision: Decision) -> ApprovedTerm:
    """Give the rule that an approved decision lays down."""
    targets = ((i, c) for c in decision.concepts for i in (c.get("maps_to") or c["concept_id"]).split("|"))
    concepts = {concept_id: columns.get("llt_code", "") for concept_id, columns in targets}
    return ApprovedTerm(with_context(decision.text, decision.context), concepts)


def has_concepts(decision: Decision, concept_ids: str | None) -> bool:
    """Tell whether a decision is for just these concepts, which are joined by "|" in any order."""
    ids = set((concept_ids or "").split("|"))
    return bool(decision.concepts) and any(
        ids == set(joined(decision.concepts, column).split("|")) for column in ("concept_id", "maps_to")
    )


def as_decided(ontology: Ontology, result: Result, decision: Decision) -> Result:
    """Replace a result with a decision. Several concepts are joined by "|", and each is a candidate."""
    if decision.decision != "accepted":
        return Result(text=result.text, decision=decision.decision)
    concepts = [_current_columns(ontology, concept) for concept in decision.concepts]
    columns = join_concepts(concepts)
    concept_id, name = columns.pop("concept_id"), columns.pop("concept_name")
    match = {"matched_text": decision.text, "matched_source": "example"}
    chosen = tuple(
        Candidate(concept_id=c.pop("concept_id"), concept_name=c.pop("concept_name"), score=1.0, details=c, **match)
        for c in concepts
    )
    ids = {candidate.concept_id for candidate in chosen}
    others = tuple(candidate for candidate in result.candidates if candidate.concept_id not in ids)
    return Result(
        text=result.text,
        concept_id=concept_id,
        concept_name=name,
        score=1.0,
        decision="accepted",
        matched_text=decision.text,
        matched_source="example",
        details=columns,
        candidates=(*chosen, *others)[: max(len(chosen), len(result.candidates))],
    )


def fits_release(ontology: Ontology, decision: Decision) -> bool:
    """Tell whether this release has a decision's concepts. In another ontology, an id may mean anything."""
    try:
        now = [_current_columns(ontology, concept) for concept in decision.concepts]
    except RetrieverError:
        return False
    compound = (concept for concept in now if "maps_to" in concept)
    if decision.release != ontology.origin.release and not all(
        _has_name_with_targets(ontology, concept) for concept in compound
    ):
        return False
    same_names = bool(now) and fold(joined(now, "concept_name")) == fold(joined(decision.concepts, "concept_name"))
    return same_names or decision.ontology == ontology.origin.name


def _columns_of(ontology: Ontology, concept_id: str, llt_code: str, maps_to: str, maps_to_value: str) -> dict[str, str]:
    """Check a reviewer's choice of concept, and give its result columns as the log stores them."""
    if concept_id not in ontology:
        raise RetrieverError(f"{concept_id!r} is not a concept of this index that can be an answer.")
    concept = ontology[concept_id]
    llt = concept.llt(llt_code or concept.id)
    if (llt_code or llt) and not (llt and llt.current):
        raise RetrieverError(f"{llt_code or concept.id!r} is not a current LLT of {concept.name}.")
    columns = concept_columns(concept, llt)
    if maps_to or maps_to_value:
        targets = tuple(tuple(filter(None, cell.split("|"))) for cell in (maps_to, maps_to_value))
        # A concept may be given any value, as in Usagi. Further targets come only with one of its names.
        known = all(value in ontology or value in ontology.groups for value in targets[1])
        named = _has_name_with_targets(ontology, columns | {"maps_to": maps_to, "maps_to_value": maps_to_value})
        if not (named or (maps_to == concept.id and known)):
            raise RetrieverError(f"No name of {concept.name} maps to these targets.")
        columns |= target_details(ontology.term, *targets)
    return columns


def _current_columns(ontology: Ontology, concept: Mapping[str, str]) -> dict[str, str]:
    """Give a logged concept's result columns as they are in this release."""
    return _columns_of(ontology, *(concept.get(key, "") for key in _CHOICE_COLUMNS))


def _has_name_with_targets(ontology: Ontology, columns: Mapping[str, str]) -> bool:
    """Tell whether a name of a concept maps to just the OMOP targets in its result columns."""
    targets, names = (columns["maps_to"], columns["maps_to_value"]), ontology[columns["concept_id"]].synonyms
    return any(("|".join(name.maps_to), "|".join(name.maps_to_value)) == targets for name in names)
