"""Take the mappings that people approved in Usagi, or published as SSSOM, into the decision log."""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from retriever.datasets.decision_log import Decision, DecisionLog, Key
from retriever.datasets.mappings import ApprovedMapping
from retriever.engine.details import target_details
from retriever.exchange.codings import concept_columns
from retriever.ontology.labels import Labels
from retriever.ontology.ontology import Ontology
from retriever.runtime.messages import counted, on_lines

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    """The file that mappings come from, the reviewer of those that name none, and how to find a mapping's context."""

    file: str
    reviewer: str
    context: Callable[[ApprovedMapping], Mapping[str, str]]


def import_mappings(
    log: DecisionLog, ontology: Ontology, mappings: Sequence[ApprovedMapping], source: Source
) -> list[Decision]:
    """Append the mappings to the log as one batch, and return it. No decision in the log is overruled.

    Those that are left out are counted in warnings, with the reason.
    """
    labels, left_out = Labels(ontology), defaultdict[str, list[int]](list)
    made: dict[Key, tuple[Decision, int]] = {}
    log.refresh()
    for mapping in mappings:
        concepts = _concepts(mapping, ontology, labels)
        decision = Decision(
            reviewer=mapping.reviewer or source.reviewer,
            text=mapping.text,
            source_code=mapping.source_code,
            context=source.context(mapping),
            decision="accepted" if mapping.concepts else "uncodable",
            concepts=concepts or (),
            comment=mapping.comment,
            ontology=ontology.origin.name,
            release=ontology.origin.release,
            file=Path(source.file).name,
        )
        latest = log.current.get(key := decision.key)
        reasons = {
            "with neither a text nor a code": not (key.text or key.code),
            "to a concept that is not a current one of this index": concepts is None,
            "of a text that has a decision already": key in made or (latest and latest.decision != "review"),
        }
        if reason := next((reason for reason, holds in reasons.items() if holds), None):
            left_out[reason].append(mapping.row.line)
        else:
            made[key] = decision, latest.id if latest else 0
    batch = log.append_batch(made.values())
    logger.info("Took over %s from %s.", counted(len(batch), "decision"), source.file)
    for reason, lines in left_out.items():
        logger.warning("Left out %s %s (%s).", counted(len(lines), "mapping"), reason, on_lines(lines))
    return batch


def _concepts(mapping: ApprovedMapping, ontology: Ontology, labels: Labels) -> list[dict[str, str]] | None:
    """Give the result columns of a mapping's concepts, or None unless all of them and its values are current."""
    concepts: dict[str, dict[str, str]] = {}
    for label in mapping.concepts:
        if (target := labels.resolve(label)) is None or target.replaces_obsolete:
            return None
        concept = ontology[target.concept_id]
        if (llt := concept.llt(target.code or concept.id)) and not llt.current:
            return None
        concepts[concept.id] = concept_columns(concept, llt)
    # A value is often of another domain, which the index knows only as a group.
    values = [
        own.concept_id if (own := labels.resolve(value)) else value.rpartition(":")[2] for value in mapping.values
    ]
    if not all(value in ontology or value in ontology.groups for value in values):
        return None
    return [own | (target_details(ontology.term, [key], values) if values else {}) for key, own in concepts.items()]
