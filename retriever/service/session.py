"""What the service answers from: an index together with the reviewers' decisions."""

import json
import logging
import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from retriever.datasets.decision_log import Decision, DecisionLog, Key
from retriever.datasets.decisions import as_example, joined
from retriever.datasets.example import Example
from retriever.engine.engine import Engine
from retriever.engine.options import QueryOptions
from retriever.engine.result import Result
from retriever.errors import RetrieverError
from retriever.index.approved import by_folded_text
from retriever.index.entries import APPROVED
from retriever.language.context import split_context
from retriever.language.folding import fold
from retriever.runtime.messages import counted
from retriever.service.batching import Batcher
from retriever.service.choices import as_approved_term, as_decided, fits_release, has_concepts

logger = logging.getLogger(__name__)


class Text(NamedTuple):
    """A text to answer, with its context."""

    text: str
    context: Mapping[str, str] = {}


@dataclass(frozen=True)
class SavedIndex:
    """Where the index that is being served lies, and the device that it was opened on."""

    path: Path
    device: str


class ReviewSession:
    """Answers from an index and a decision log.

    Accepted texts become examples of the index in memory, approved ones its approved terms, and a decision on a text
    overrules the index. Threads may share a session.
    """

    def __init__(self, engine: Engine, saved: SavedIndex | None, log: DecisionLog, options: QueryOptions) -> None:
        self.engine, self.ontology, self.log = engine, engine.ontology, log
        self.options = options  # For the page, and for what a request leaves unsaid.
        self.saved = saved  # None for the built-in index, which is never changed.
        self._index_terms = engine.bundle.index.approved
        self._approved = self._index_terms  # With the log's approved terms, which go over the index's.
        self._lock, self._entries_read = threading.Lock(), 0
        # The decisions that hold, by folded text and then by their whole key.
        self._standing: dict[str, dict[Key, Decision]] = defaultdict(dict)
        # By origin, each decision that is an example (True) or was withdrawn.
        self._examples: dict[int, tuple[Decision, bool]] = {}
        self._pending_examples: set[int] = set()  # The origins that the index has not heard of.
        self._catch_up()
        if outdated := sum(not fits_release(self.ontology, decision) for decision in log.standing()):
            logger.warning(
                "%s in the log no longer fit this release, and count as open. See `retriever upgrade`.",
                counted(outdated, "decision"),
            )
        self._batcher = Batcher(self._answer)
        self.basis = self._warmed_up_basis()

    def close(self) -> None:
        """Stop answering."""
        self._batcher.close()

    def options_with(self, *, precision: float | None, **others: Any) -> QueryOptions:
        """A request's options, with the service's own mode, and its precision unless the request has one."""
        return QueryOptions.of(precision=precision or self.options.precision, fast=self.options.fast, **others)

    def normalize(self, texts: Sequence[Text], options: QueryOptions) -> Future[list[Result]]:
        """Queue texts for answering. A reviewer's decision on a text overrules the index."""
        return self._batcher.submit(texts, (options, True))

    def propose(self, texts: Sequence[Text], top_k: int = 1) -> list[Result]:
        """Wait for the index's own answers, which no decision overrules."""
        return self._batcher.submit(texts, (replace(self.options, top_k=top_k), False)).result()

    def propose_in_this_thread(self, texts: Sequence[Text]) -> list[Result]:
        """Answer texts as a batch of their own, so that the engine's warnings are about them and reach the caller."""
        return _normalize(self.engine, texts, self.options, warn=True)

    def calibrate(self, sample: Sequence[tuple[Decision, Example]]) -> None:
        """Calibrate the saved index on examples that these decisions gave, and answer from it from now on.

        The index in memory has learned the decisions, so it could not show how it does on new texts.
        """
        if self.saved is None:
            raise RetrieverError("The built-in index cannot be calibrated. Serve an index of your own.")

        def change(engine: Engine) -> None:
            if engine.ontology.origin != self.ontology.origin:
                raise RetrieverError("The index was built anew since the service started. Start the service again.")
            learned = {coded.example for coded in engine.bundle.index.examples()}
            engine.calibrate(example for decision, example in sample if as_example(decision) not in learned)

        Engine.update(self.saved.path, self.saved.device, change)
        engine = Engine.load(self.saved.path, self.saved.device, fast=self.options.fast)
        with self._lock:
            self.engine, self._pending_examples = engine, set(self._examples)
        self.basis = self._warmed_up_basis()

    def decisions_on(self, keys: Iterable[Key]) -> list[Decision | None]:
        """Give the decision that holds for each key, or None where there is none."""
        self._catch_up()
        with self._lock:
            return [own.get(key) if (own := self._standing.get(key.text)) else None for key in keys]

    def standing(self) -> list[Decision]:
        """List the decisions that hold and fit this release, the oldest first."""
        self._catch_up()
        with self._lock:
            return self._oldest_first()

    def check_against_log(self, key: Key, result: Result) -> Result:
        """Send an `auto` result to review if a reviewer's decision speaks against it.

        That is so if the text was reopened, if it was decided otherwise in this context under any code, or if the
        matched example was withdrawn. An approved term is a rule, so it holds against other codes' decisions, until
        it is changed or taken back.
        """
        if result.decision != "auto":
            return result
        latest = self.log.current.get(key)
        if latest is not None and not (latest.undoes and not latest.restores):
            return replace(result, decision="review")
        if result.matched_source == APPROVED:
            term = self._approved.get(fold(result.matched_text or ""))
            holds = term is not None and term.concepts.keys() == set((result.concept_id or "").split("|"))
            return result if holds else replace(result, decision="review")
        same = self._under_any_code(key).values()
        with self._lock:
            by_example = result.matched_source == "example"
            matched = self._standing.get(fold(split_context(result.matched_text or "")[0])) if by_example else None
            vouched = {c["concept_id"] for decision in (matched or {}).values() for c in decision.concepts}
        disputed = any(not has_concepts(decision, result.concept_id) for decision in same)
        withdrawn = matched is not None and result.concept_id not in vouched
        return replace(result, decision="review") if disputed or withdrawn else result

    def _warmed_up_basis(self) -> str:
        """Answer a text, so that the first real query is as quick as any. Give what identifies the index's answers."""
        self.propose([Text("pain")])
        mode = ["fast"] if self.options.fast else []  # Uploads of the first release have a basis without it.
        return json.dumps([self.engine.bundle.fingerprint, self.options.precision, *mode])

    def _under_any_code(self, key: Key) -> dict[str, Decision]:
        """Give the decisions on a text in its context, by source code."""
        with self._lock:
            return {own.code: d for own, d in self._standing.get(key.text, {}).items() if own.context == key.context}

    def _oldest_first(self) -> list[Decision]:
        return sorted((d for own in self._standing.values() for d in own.values()), key=lambda d: d.id)

    def _catch_up(self) -> None:
        """Take in the log's new entries, which other processes may have written."""
        self.log.refresh()
        with self._lock:
            approvals_changed = False
            for decision in self.log.history[self._entries_read :]:
                key = decision.key
                if before := self._standing[key.text].pop(key, None):
                    self._examples[before.origin] = before, False
                    self._pending_examples.add(before.origin)
                if decision.decision != "review" and fits_release(self.ontology, decision):
                    self._standing[key.text][key] = self.log.as_made(decision)
                    self._examples[decision.origin] = decision, True
                    self._pending_examples.add(decision.origin)
                approvals_changed |= decision.approved or bool(before and before.approved)
                self._entries_read += 1
            if approvals_changed:
                approved = (as_approved_term(decision) for decision in self._oldest_first() if decision.approved)
                self._approved = {**self._index_terms, **by_folded_text(approved)}

    def _answer(self, texts: list[Text], request: tuple[QueryOptions, bool]) -> list[Result]:
        """Update the index's examples and answer one batch. Only the batcher's thread calls this."""
        options, overrule = request
        self._catch_up()
        with self._lock:
            engine, changes = self.engine, [self._examples[origin] for origin in sorted(self._pending_examples)]
            self._pending_examples = set()
        if examples := [(example, kept) for decision, kept in changes if (example := as_example(decision)).label]:
            engine.sync_examples([e for e, kept in examples if kept], [e for e, kept in examples if not kept])
        if any(decision.approved for decision, _ in changes):
            engine.sync_approved(self._approved.values())
        # The page asks for a file piece by piece, and its rarest texts alone would look unlike any calibration data.
        results = _normalize(engine, texts, options, warn=overrule)
        if not (overrule and self._standing):
            return results
        return [self._overrule(Key.of("", *text), result, options) for text, result in zip(texts, results, strict=True)]

    def _overrule(self, key: Key, result: Result, options: QueryOptions) -> Result:
        """Apply the decision on a result's text or, failing that, one on which all its source codes agree."""
        own = self._under_any_code(key) if key.text else {}
        decisions = [own[""]] if "" in own else list(own.values())
        meanings = {joined(decision.concepts, "concept_id") for decision in decisions}
        breaks_rule = result.matched_source == APPROVED and "" not in own and meanings != {result.concept_id}
        if len(meanings) != 1 or breaks_rule or (options.restriction and meanings != {result.concept_id}):
            return self.check_against_log(key, result)
        return as_decided(self.ontology, result, decisions[0])


def _normalize(engine: Engine, texts: Sequence[Text], options: QueryOptions, *, warn: bool) -> list[Result]:
    return engine.normalize([each.text for each in texts], options, [each.context for each in texts], warn=warn)
