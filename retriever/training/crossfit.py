"""Repeat fine-tuning without a share of the documents, to learn how the encoder does on texts that it has not seen.

A fine-tuned encoder knows its examples by heart, so a ranker or a threshold fitted on its own answers would be far too
sure. Each fold's encoder is used once, to encode every entry, and is then dropped.
"""

import logging
import math
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from random import Random
from typing import Any

import numpy as np

from retriever.contrastive.corpus import Item
from retriever.contrastive.objective import ContrastiveObjective
from retriever.engine.building import Collect
from retriever.index.building import entries_of
from retriever.index.exact import exact_shortlist
from retriever.index.index import Index
from retriever.index.search import QUERIES_AT_ONCE
from retriever.language.folding import fold
from retriever.ranking.calibration import LEAST_ROWS
from retriever.ranking.fitting import FeatureSet
from retriever.ranking.labelled import ENOUGH_QUERIES, from_examples, group_of, thinned
from retriever.training.contrastive_task import ContrastiveTask
from retriever.training.hardware import Hardware
from retriever.training.holdout import StageData, corpus_of
from retriever.training.job import Job, loop_settings
from retriever.training.loop import Hooks, Loop, set_weights
from retriever.training.settings import OUT_OF_TIME
from retriever.training.state import Progress, Tensors
from retriever.training.workspace import Workspace

logger = logging.getLogger(__name__)

# A fold mines its negatives among the names that start out this near to an example, which saves most of its time.
_NEIGHBOURS = 12


@dataclass(frozen=True)
class CrossFit:
    """Trains `count` folds of a job, and ranks each fold's held-out examples with that fold's vectors."""

    job: Job
    count: int
    workspace: Workspace

    @cached_property
    def folds(self) -> list[set[str]]:
        """The documents that each fold holds out. With very many examples, the first folds are enough."""
        sizes = Counter(map(group_of, self.job.coded))
        if sizes.total() < LEAST_ROWS or len(sizes) < 2 or self.count < 2:
            return []
        order = sorted(sizes)
        Random(self.job.recipe.seed).shuffle(order)
        folds: list[set[str]] = [set() for _ in range(min(self.count, len(sizes)))]
        filled = [0] * len(folds)
        for group in order:
            at = filled.index(min(filled))
            folds[at].add(group)
            filled[at] += sizes[group]
        return folds[: math.ceil(len(folds) * ENOUGH_QUERIES / sizes.total())]

    @cached_property
    def _texts(self) -> list[str]:
        """The folded text of each of the index's entries, in order."""
        groups = entries_of(self.job.ontology, self.job.coded, self.job.lexicon)
        return [entry.folded for entries in groups.values() for entry in entries]

    def train(
        self, objective: ContrastiveObjective, hardware: Hardware, before: Tensors, ran: Mapping[str, Any]
    ) -> None:
        """Fine-tune each fold from the weights `before` FT, for as long as the summary `ran` says that FT ran."""
        job, best = self.job, ran["best"]
        recipe, settings = job.recipe, loop_settings(job.recipe, "ft")
        if best:
            blend = settings.blend if best["kind"] == "blend" else 0.0
            settings = replace(settings, epochs=max(1, round(best["epoch"])), blend=blend)
        neighbours = None
        for number, held in enumerate(self.folds):
            folder = self.workspace.fold(self.count, number)
            if hardware.broadcast(folder.done):
                continue
            logger.info("Calibrating: fine-tuning again without fold %d of %d.", number + 1, len(self.folds))
            kept, left_out = ([c for c in job.coded if (group_of(c) in held) == out] for out in (False, True))
            corpus = corpus_of(job.ontology, kept, left_out)
            task = ContrastiveTask(objective, StageData("ft", [corpus], []), recipe, hardware)
            set_weights(objective, before)
            objective.reset()
            if recipe.negatives == "mined":
                neighbours = neighbours or _neighbours(task, corpus.names, [fold(coded.text) for coded in job.coded])
                near = {name for item in corpus.mentions for name in neighbours[item.text]}
                own = {item.concept for item in corpus.mentions}
                corpus.names = [name for name in corpus.names if name in near or name.concept in own]
            state, saved = folder.load() if hardware.broadcast(folder.has_checkpoint) else (Progress(), {})
            if saved:
                set_weights(objective, saved["weights"])
            due = folder.checkpoint_due if hardware.rank == 0 else lambda: False
            hooks = Hooks(time.monotonic, lambda _: None, due, folder.save)
            loop = Loop(objective, task, settings, hardware, state, hooks)
            loop.restore(saved)
            share = len(corpus.mentions) / len(job.coded)
            loop.run(math.inf, math.ceil(ran["steps"] * share) if ran["ending"] == OUT_OF_TIME else math.inf)
            task.weights_changed()
            vectors = task.encode(self._texts)
            hardware.run_on_first(partial(folder.finish, vectors))

    def features(self, index: Index, collect: Collect) -> FeatureSet | None:
        """Each example's features under its fold's vectors. Its text is an entry, so no encoder is run."""
        questions = from_examples(index, self.job.ontology, self.job.coded)
        questions = thinned([q for q in questions if any(q.group in held for held in self.folds)])
        pieces = []
        for number, held in enumerate(self.folds):
            if own := [question for question in questions if question.group in held]:
                vectors = self.workspace.fold(self.count, number).vectors()
                pieces.append(collect(index.with_vectors(vectors), own))
        return FeatureSet.join(pieces) if pieces else None


def _neighbours(task: ContrastiveTask, names: Sequence[Item], texts: Sequence[str]) -> dict[str, list[Item]]:
    """Find the nearest concept names for each text."""
    vectors, distinct = task.encode([name.text for name in names]), list(dict.fromkeys(texts))
    queries = task.encode(distinct)
    batches = (queries[start : start + QUERIES_AT_ONCE] for start in range(0, len(queries), QUERIES_AT_ONCE))
    nearest = np.concatenate([exact_shortlist(vectors, batch, _NEIGHBOURS) for batch in batches])
    return {text: [names[row] for row in rows if row >= 0] for text, rows in zip(distinct, nearest, strict=True)}
