"""Score an annotator on documents whose mentions are marked."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from retriever.annotate.annotator import Annotator
from retriever.annotate.corpora import with_concept_ids
from retriever.annotate.scoring import score
from retriever.datasets.annotated import Document
from retriever.ontology.restriction import permitted
from retriever.runtime.messages import counted

logger = logging.getLogger(__name__)


def evaluate_annotation(annotator: Annotator, documents: Sequence[Document]) -> dict[str, Any]:
    """Precision, recall and F1 for mentions and for documents, as `scoring.score` gives them."""
    gold = sought_in(documents, annotator)
    return score(
        ({(m.start, m.end, m.concept_id or "") for m in found}, {(m.start, m.end, m.label) for m in document.marked})
        for document, found in zip(gold, annotator.annotate(gold), strict=True)
    )


def sought_in(documents: Sequence[Document], annotator: Annotator) -> list[Document]:
    """The documents with their labels as ids, and without the mentions of concepts that the annotator does not seek."""
    ontology = annotator.engine.ontology
    barred = annotator.knowledge.outside | (
        {c.id for c in ontology} - permitted(ontology, annotator.options.restriction)
    )
    resolved = with_concept_ids(documents, ontology)
    if left_out := sum(marked.label in barred for document in resolved for marked in document.marked):
        logger.info("Left out %s of concepts that are not sought.", counted(left_out, "marked mention"))
    return [replace(own, marked=[marked for marked in own.marked if marked.label not in barred]) for own in resolved]
