"""What the service answers from: an index together with the reviewers' decisions."""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace

from retriever.datasets.decisions import Decision, DecisionLog, Key, as_example, join_concepts, joined
from retriever.engine.details import target_details
from retriever.engine.engine import Engine
from retriever.engine.options import QueryOptions
from retriever.engine.result import Candidate, Result
from retriever.errors import RetrieverError
from retriever.exchange.codings import concept_columns
from retriever.language.folding import fold
from retriever.runtime.messages import counted
from retriever.service.batching import Batcher

logger = logging.getLogger(__name__)

_CHOICE_COLUMNS = ("concept_id", "llt_code", "maps_to", "maps_to_value")


class ReviewSession:
    """Answers from an index and a decision log.

    Accepted texts become examples of the index in memory, and a decision on a text overrules the index. Threads may
    share a session.
    """

    def __init__(self, engine: Engine, log: DecisionLog, precision: float) -> None:
        self.engine, self.ontology, self.log, self.precision = engine, engine.ontology, log, precision
        self._lock, self._entries_read = threading.Lock(), 0
        # The decisions that hold, by folded text and then by source code.
        self._standing: dict[str, dict[str, Decision]] = defaultdict(dict)
        # Decisions that the index has not heard of, by origin. True adds the example, and False withdraws it.
        self._pending_examples: dict[int, tuple[Decision, bool]] = {}
        self._catch_up()
        if outdated := sum(not self._fits_release(decision) for decision in log.standing()):
            logger.warning(
                "%s in the log no longer fit this release, and count as open. See `retriever upgrade`.",
                counted(outdated, "decision"),
            )
        self._batcher = Batcher(self._answer)
        self.propose(["pain"])  # The first real query is then as quick as any.

    def close(self) -> None:
        """Stop answering."""
        self._batcher.close()

    def normalize(self, texts: Sequence[str], options: QueryOptions) -> Future[list[Result]]:
        """Queue texts for answering. A reviewer's decision on a text overrules the index."""
        return self._batcher.submit(texts, (options, True))

    def propose(self, texts: Sequence[str], top_k: int = 1) -> list[Result]:
        """Wait for the index's own answers, which no decision overrules."""
        return self._batcher.submit(texts, (QueryOptions(top_k, precision=self.precision), False)).result()

    def decisions_on(self, keys: Iterable[Key]) -> list[Decision | None]:
        """Give the decision that holds for each key, or None where there is none."""
        self._catch_up()
        return [own.get(code) if (own := self._standing.get(text)) else None for code, text in keys]

    def check_against_log(self, key: Key, result: Result) -> Result:
        """Send an `auto` result to review if a reviewer's decision speaks against it.

        That is so if the text was reopened, if it was decided otherwise under any source code, or if the matched
        example was withdrawn.
        """
        if result.decision != "auto":
            return result
        with self._lock:
            same = list(self._standing.get(key[1], {}).values())
            by_example = result.matched_source == "example"
            matched = self._standing.get(fold(result.matched_text or "")) if by_example else None
            vouched = {c["concept_id"] for decision in (matched or {}).values() for c in decision.concepts}
        latest = self.log.current.get(key)
        reopened = latest is not None and not (latest.undoes and not latest.restores)
        disputed = any(joined(decision.concepts, "concept_id") != result.concept_id for decision in same)
        withdrawn = matched is not None and result.concept_id not in vouched
        return replace(result, decision="review") if reopened or disputed or withdrawn else result

    def columns_of(self, concept_id: str, llt_code: str, maps_to: str, maps_to_value: str) -> dict[str, str]:
        """Check a reviewer's choice of concept, and give its result columns as the log stores them."""
        if concept_id not in self.ontology:
            raise RetrieverError(f"{concept_id!r} is not a concept of this index that can be an answer.")
        concept = self.ontology[concept_id]
        llt = concept.llt(llt_code or concept.id)
        if (llt_code or llt) and not (llt and llt.current):
            raise RetrieverError(f"{llt_code or concept.id!r} is not a current LLT of {concept.name}.")
        columns = concept_columns(concept, llt)
        if maps_to or maps_to_value:
            targets = tuple(tuple(filter(None, cell.split("|"))) for cell in (maps_to, maps_to_value))
            if all((synonym.maps_to, synonym.maps_to_value) != targets for synonym in concept.synonyms):
                raise RetrieverError(f"No name of {concept.name} maps to these targets.")
            columns |= target_details(self.ontology.term, *targets)
        return columns

    def as_decided(self, result: Result, decision: Decision) -> Result:
        """Replace a result with a decision. Several concepts are joined by "|", and each is a candidate."""
        if decision.decision == "uncodable":
            return Result(text=result.text, decision="uncodable")
        concepts = [self._current_columns(concept) for concept in decision.concepts]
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

    def _current_columns(self, concept: Mapping[str, str]) -> dict[str, str]:
        """Give a logged concept's result columns as they are in this release."""
        return self.columns_of(*(concept.get(key, "") for key in _CHOICE_COLUMNS))

    def _fits_release(self, decision: Decision) -> bool:
        """Tell whether this release has a decision's concepts. In another ontology, an id may mean anything."""
        try:
            now = [self._current_columns(concept) for concept in decision.concepts]
        except RetrieverError:
            return False
        same_names = bool(now) and fold(joined(now, "concept_name")) == fold(joined(decision.concepts, "concept_name"))
        return same_names or decision.ontology == self.ontology.origin.name

    def _catch_up(self) -> None:
        """Take in the log's new entries, which other processes may have written."""
        self.log.refresh()
        with self._lock:
            for decision in self.log.history[self._entries_read :]:
                code, text = decision.key
                if before := self._standing[text].pop(code, None):
                    self._pending_examples[before.origin] = before, False
                if decision.decision != "review" and self._fits_release(decision):
                    self._standing[text][code] = self.log.as_made(decision)
                    self._pending_examples[decision.origin] = decision, True
                self._entries_read += 1

    def _answer(self, texts: list[str], request: tuple[QueryOptions, bool]) -> list[Result]:
        """Update the index's examples and answer one batch. Only the batcher's thread calls this."""
        options, overrule = request
        self._catch_up()
        with self._lock:
            changes, self._pending_examples = self._pending_examples.values(), {}
        if changes:
            examples = [(example, kept) for decision, kept in changes if (example := as_example(decision))[1]]
            self.engine.sync_examples([e for e, kept in examples if kept], [e for e, kept in examples if not kept])
        results = self.engine.normalize(texts, options)
        return [self._overrule(result, options) for result in results] if overrule and self._standing else results

    def _overrule(self, result: Result, options: QueryOptions) -> Result:
        """Apply the decision on a result's text or, failing that, one on which all its source codes agree."""
        text = fold(result.text)
        with self._lock:
            own = dict(self._standing.get(text, {})) if text else {}
        decisions = [own[""]] if "" in own else list(own.values())
        meanings = {joined(decision.concepts, "concept_id") for decision in decisions}
        if len(meanings) != 1 or (options.restriction and meanings != {result.concept_id}):
            return self.check_against_log(("", text), result)
        return self.as_decided(result, decisions[0])
