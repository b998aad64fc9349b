"""An index together with the decisions made since: what the service answers from."""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace

from retriever.datasets.decision_table import as_example
from retriever.datasets.decisions import Decision, DecisionLog, Key, joined
from retriever.engine.details import llt_details, target_details
from retriever.engine.engine import Engine
from retriever.engine.options import QueryOptions
from retriever.engine.result import Candidate, Result
from retriever.errors import RetrieverError
from retriever.language.folding import fold
from retriever.ontology.restriction import Restriction
from retriever.runtime.messages import counted
from retriever.service.batching import Batcher

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Asking:
    """Requests that ask in the same way share a batch."""

    top_k: int = 1
    precision: float | None = None
    restriction: Restriction = ()
    split_composites: bool = False
    decided: bool = True  # Whether a reviewer's decision on the very text overrules the index.


class Desk:
    def __init__(self, engine: Engine, log: DecisionLog, precision: float) -> None:
        self.engine, self.ontology, self.log, self.precision = engine, engine.ontology, log, precision
        self._lock, self._read = threading.Lock(), 0
        self._holding: dict[str, dict[str, Decision]] = defaultdict(dict)  # By folded text, and then by source code.
        self._unlearned: dict[int, tuple[Decision, bool]] = {}  # By origin: whether the index is to have its example.
        self._catch_up()
        if outdated := sum(not self._fits(decision) for decision in log.standing()):
            logger.warning(
                "%s in the log no longer fit this release, and count as open. See `retriever upgrade`.",
                counted(outdated, "decision"),
            )
        self._batcher = Batcher(self._answer)
        self.ask(["pain"], Asking()).result()  # The first real query is then as quick as any.

    def close(self) -> None:
        self._batcher.close()

    def ask(self, texts: Sequence[str], asking: Asking) -> Future[list[Result]]:
        return self._batcher.submit(texts, asking)

    def decisions_on(self, keys: Iterable[Key]) -> list[Decision | None]:
        """What holds for each, if anything."""
        self._catch_up()
        return [own.get(code) if (own := self._holding.get(text)) else None for code, text in keys]

    def checked(self, key: Key, result: Result) -> Result:
        """An automatic answer, unless the log speaks against it. That one is for review."""
        if result.decision != "auto":
            return result
        with self._lock:
            same = list(self._holding.get(key[1], {}).values())
            matched = self._holding.get(fold(result.matched_text or "")) if result.matched_source == "example" else None
            vouched = {c["concept_id"] for decision in (matched or {}).values() for c in decision.concepts}
        latest = self.log.current.get(key)
        reopened = latest is not None and not (latest.undoes and not latest.restores)
        disputed = any(joined(decision.concepts, "concept_id") != result.concept_id for decision in same)
        withdrawn = matched is not None and result.concept_id not in vouched
        return replace(result, decision="review") if reopened or disputed or withdrawn else result

    def coding(self, concept_id: str, llt_code: str = "", maps_to: str = "", maps_to_value: str = "") -> dict[str, str]:
        """A chosen concept with its result columns, as the log keeps it."""
        if concept_id not in self.ontology:
            raise RetrieverError(f"{concept_id!r} is not a concept of this index that can be an answer.")
        concept = self.ontology[concept_id]
        columns = {"concept_id": concept.id, "concept_name": concept.name}
        if llt_code or concept.llt(concept.id):
            if not (llt := concept.llt(llt_code or concept.id)) or not llt.current:
                raise RetrieverError(f"{llt_code or concept.id!r} is not a current LLT of {concept.name}.")
            columns |= llt_details(llt)
        columns |= concept.details
        if maps_to or maps_to_value:
            targets = tuple(tuple(filter(None, cell.split("|"))) for cell in (maps_to, maps_to_value))
            if all((synonym.maps_to, synonym.maps_to_value) != targets for synonym in concept.synonyms):
                raise RetrieverError(f"No name of {concept.name} maps to these targets.")
            columns |= target_details(self.ontology.term, *targets)
        return columns

    def as_decided(self, result: Result, decision: Decision) -> Result:
        """Several concepts are joined by "|", and each is a candidate."""
        if decision.decision == "uncodable":
            return Result(text=result.text, decision="uncodable")
        concepts = [self._now(concept) for concept in decision.concepts]
        columns = {column: joined(concepts, column) for concept in concepts for column in concept}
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

    def _now(self, concept: Mapping[str, str]) -> dict[str, str]:
        return self.coding(*(concept.get(key, "") for key in ("concept_id", "llt_code", "maps_to", "maps_to_value")))

    def _fits(self, decision: Decision) -> bool:
        """Whether this release has its concepts. In another ontology, the same id may mean anything."""
        try:
            now = [self._now(concept) for concept in decision.concepts]
        except RetrieverError:
            return False
        same_names = bool(now) and fold(joined(now, "concept_name")) == fold(joined(decision.concepts, "concept_name"))
        return same_names or decision.ontology == self.ontology.origin.name

    def _catch_up(self) -> None:
        self.log.refresh()
        with self._lock:
            for decision in self.log.history[self._read :]:
                code, text = decision.key
                if before := self._holding[text].pop(code, None):
                    self._unlearned[before.origin] = before, False
                if decision.decision != "review" and self._fits(decision):
                    self._holding[text][code] = self.log.as_made(decision)
                    self._unlearned[decision.origin] = decision, True
                self._read += 1

    def _answer(self, texts: list[str], asking: Asking) -> list[Result]:
        self._catch_up()
        with self._lock:
            changes, self._unlearned = self._unlearned.values(), {}
        if changes:
            examples = [(example, kept) for decision, kept in changes if (example := as_example(decision))[1]]
            self.engine.sync_examples([e for e, kept in examples if kept], [e for e, kept in examples if not kept])
        options = QueryOptions(
            top_k=asking.top_k,
            precision=asking.precision or self.precision,
            split_composites=asking.split_composites,
            restriction=asking.restriction,
        )
        results = self.engine.normalize(texts, options)
        return [self._overruled(result, asking) for result in results] if asking.decided and self._holding else results

    def _overruled(self, result: Result, asking: Asking) -> Result:
        """The decision on the text itself or, failing that, one on which all its source codes agree."""
        text = fold(result.text)
        with self._lock:
            own = dict(self._holding.get(text, {})) if text else {}
        decisions = [own[""]] if "" in own else list(own.values())
        meanings = {joined(decision.concepts, "concept_id") for decision in decisions}
        if len(meanings) != 1 or (asking.restriction and meanings != {result.concept_id}):
            return self.checked(("", text), result)
        return self.as_decided(result, decisions[0])
