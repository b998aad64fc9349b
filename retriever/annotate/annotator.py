"""From documents to mentions: propose spans, ask the ranker, judge its answers, choose, and read each status."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from retriever.annotate.annotations import Annotations, Mentions
from retriever.annotate.candidates import Passage, Proposal, passages_of, propose
from retriever.annotate.choosing import Found, choose
from retriever.annotate.evidence import LEAST_CHANCE, WEAK, Judge
from retriever.annotate.habits import Habits
from retriever.annotate.knowledge import Knowledge
from retriever.annotate.mention import mention_of
from retriever.annotate.statuses import statuses_in
from retriever.datasets.annotated import Document
from retriever.datasets.example import as_text
from retriever.engine.engine import Engine
from retriever.engine.options import QueryOptions
from retriever.engine.result import Result
from retriever.errors import RetrieverError

_CHARACTERS_AT_ONCE = 200_000
_DOCUMENTS_AT_ONCE = 1000
_SURE = 0.85  # The least chance of being a mention for `auto`.


@dataclass(frozen=True)
class Annotator:
    """Finds mentions with an index as it is now. `habits` are those of annotated documents, if there are any."""

    engine: Engine
    options: QueryOptions
    nested: bool = False
    habits: Habits | None = None

    @cached_property
    def knowledge(self) -> Knowledge:
        """What the index says about mentions. A caller who names a subtree has chosen for themselves what to seek."""
        knowledge = Knowledge.of(self.engine.bundle.index)
        return knowledge.with_outside() if "subtree" in dict(self.options.restriction) else knowledge

    def annotate(self, documents: Iterable[Document]) -> Iterator[Mentions]:
        """Each document's mentions, in order. Documents are taken a batch at a time."""
        # Bad options are refused at once, and even if no document has a mention.
        self.engine.normalize([], self.options, warn=False)
        judge = Judge(self.knowledge, self.engine.bundle.index)
        for batch in _batches(documents):
            proposed = [list(self.proposals(document.text)) for document in batch]
            queries = list({proposal.query: 0 for own in proposed for _, each in own for proposal in each})
            results = dict(zip(queries, self.engine.normalize(queries, self.options, warn=False), strict=True))
            for document, own in zip(batch, proposed, strict=True):
                mentions = Mentions((), document.text, document.name)
                for passage, proposals in own:
                    found = self._judged(judge, passage, proposals, results)
                    self._add(mentions, passage, choose(found, passage.words, self._nests if self.nested else None))
                yield mentions

    def annotate_texts(self, texts: Iterable[object]) -> Annotations:
        """The mentions of texts that a caller has in memory. They are named by their numbers, from 1."""
        if hasattr(texts, "columns"):
            raise RetrieverError('Give one column of documents, such as table["text"], not a whole table.')
        numbered = enumerate(texts, 1)
        return Annotations(self.annotate(Document(str(at), as_text(text, "A document")) for at, text in numbered))

    def proposals(self, text: str) -> Iterator[tuple[Passage, list[Proposal]]]:
        """Each sentence that has proposals, with them."""
        for passage in passages_of(self.knowledge, text):
            if proposals := propose(self.knowledge, passage.words):
                yield passage, proposals

    def _judged(
        self, judge: Judge, passage: Passage, proposals: Sequence[Proposal], results: dict[str, Result]
    ) -> list[Found]:
        found = []
        for proposal in proposals:
            result = results[proposal.query]
            if result.concept_id and result.concept_id not in self.knowledge.outside and result.decision != "no_match":
                chance = judge.chance(proposal, passage.words, result)
                chance = self.habits.adjusted(proposal, chance) if self.habits and chance else chance
                if chance >= WEAK:
                    found.append(Found(proposal, result, chance, frozenset(proposal.span.places)))
        return found

    def _nests(self, inner: Found, outer: Found) -> bool:
        """Whether a mention inside another is one.

        A lone word may be only part of a name: a basal cell nevus is no nevus. So where the hierarchy can tell, the
        word's concept must lie above the outer one.
        """
        ontology, above, pending = self.engine.ontology, set[str](), [outer.result.candidates[0].concept_id]
        while pending and len(inner.places) == 1:
            pending = [own for child in pending for own in ontology[child].parents if own in ontology]
            pending = [own for own in pending if own not in above]
            above.update(pending)
        return not above or inner.result.concept_id in above

    def _add(self, mentions: Mentions, passage: Passage, chosen: Sequence[Found]) -> None:
        if not chosen:
            return
        statuses = statuses_in(mentions.text, passage, [each.places for each in chosen])
        in_company = any(each.chance >= LEAST_CHANCE for each in chosen)
        for (proposal, result, chance, _), status in zip(chosen, statuses, strict=True):
            if chance < LEAST_CHANCE and not in_company and status == "present":
                continue
            for part in result.parts or [result]:
                sure = replace(
                    part,
                    confidence=part.confidence and round(part.confidence * min(1, chance / _SURE), 4),
                    decision="review" if chance < _SURE else part.decision,
                )
                mentions.append(mention_of(sure, mentions.text, proposal.start, proposal.end, status))


def _batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    batch: list[Document] = []
    size = 0
    for document in documents:
        batch.append(document)
        if (size := size + len(document.text)) >= _CHARACTERS_AT_ONCE or len(batch) >= _DOCUMENTS_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
