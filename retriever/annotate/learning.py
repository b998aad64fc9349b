"""Learn from annotated documents: their mentions become examples, and what they leave unmarked counts against."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from retriever.annotate.annotator import Annotator
from retriever.annotate.candidates import Proposal
from retriever.annotate.corpora import read_annotated
from retriever.annotate.habits import Habits
from retriever.datasets.annotated import Document
from retriever.engine.engine import Engine
from retriever.language.abbreviations import definitions, expanded
from retriever.ontology.labels import Labels


def learned_from(annotator: Annotator, corpora: Iterable[str | Path], encoding: str | None = None) -> Annotator:
    """An annotator that follows these corpora. The index on disk, and the given annotator's, stay as they are."""
    if not (documents := [document for corpus in corpora for document in read_annotated(corpus, encoding)]):
        return annotator
    annotator, habits = replace(annotator, engine=_with_examples(annotator.engine, documents)), Habits()
    for document in documents:
        exact = {(marked.start, marked.end) for marked in document.marked}
        seen, marked = set(), set()
        for _, proposals in annotator.proposals(document.text):
            for proposal in proposals:
                if (proposal.start, proposal.end) in exact:
                    marked.add(proposal.span.meanings)
                elif not _touches(proposal, exact):
                    seen.add(proposal.span.meanings)
        habits.seen.update(seen | marked)
        habits.marked.update(marked)
    return replace(annotator, habits=habits)


def _touches(proposal: Proposal, marked: set[tuple[int, int]]) -> bool:
    """Whether a span overlaps a marked one, and so says nothing of how its words count by themselves."""
    return any(start < proposal.end and proposal.start < end for start, end in marked)


def _with_examples(engine: Engine, documents: Sequence[Document]) -> Engine:
    """A copy of the engine that also has, as examples, the marked wordings that are no entries yet."""
    labels, examples = Labels(engine.ontology), []
    for document in documents:
        defined = definitions(document.text)
        known = (marked for marked in document.marked if labels.resolve(marked.label))
        examples += [(expanded(marked.text, defined), marked.label, document.name) for marked in known]
    entries, copy = engine.known_texts(text for text, *_ in examples), Engine(engine.bundle)
    copy.sync_examples([example for example in examples if example[0] not in entries], [])
    return copy
