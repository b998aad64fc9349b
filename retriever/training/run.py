"""Run a job: train each stage, save the model, and build an index with it."""

import logging
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from retriever.contrastive.objective import ContrastiveObjective
from retriever.encoders.stored import StoredModel
from retriever.engine.building import Collect, HeldOut, Inputs, build, build_with_head
from retriever.engine.engine import Engine
from retriever.index.index import Index
from retriever.io.store import check_target, read_manifest, writing
from retriever.ranking.fitting import FeatureSet
from retriever.ranking.labelled import LabelledQuery, from_examples, group_of, thinned
from retriever.training import report
from retriever.training.classifier_task import TrainableClassifier
from retriever.training.contrastive_task import TrainableEncoder
from retriever.training.crossfit import CrossFit
from retriever.training.generative_task import TrainableGenerator
from retriever.training.hardware import Hardware
from retriever.training.holdout import StageData, held_out_digests
from retriever.training.job import Job, loop_settings
from retriever.training.loop import Hooks, Loop, NothingToLearn, set_weights, trainable
from retriever.training.settings import RunOptions
from retriever.training.state import Progress, Tensors
from retriever.training.trainable import TrainableHead
from retriever.training.workspace import Workspace

logger = logging.getLogger(__name__)

_HEADS: dict[str, Callable[[Job, Hardware], TrainableHead]] = {
    "contrastive": TrainableEncoder,
    "classifier": TrainableClassifier,
    "generative": TrainableGenerator,
}


def train(job: Job, output: Path, options: RunOptions) -> None:
    """Train the job's model and write an index with it to `output`. Under torchrun, every process calls this."""
    hardware = Hardware(options.device)
    hardware.run_on_first(lambda: check_target(output, overwrite=options.overwrite))
    workspace = Workspace(output, job.identity)
    data = job.split()
    with workspace.in_use(hardware.device):
        resuming = hardware.run_on_first(lambda: workspace.claim(resume=options.resume))
        state, saved = workspace.load() if resuming else (Progress(), {})
        run = _Run(job, hardware, workspace)
        state = run.train(data, state, saved, options.max_minutes)
        held_out = run.cross_fit(state, data[-1], options.folds)
        hardware.run_on_first(lambda: run.write_index(state, data[-1], held_out, output, options))


class _Run:
    """The model of one run, with its clock and its workspace."""

    def __init__(self, job: Job, hardware: Hardware, workspace: Workspace) -> None:
        self._job, self._hardware, self._workspace = job, hardware, workspace
        self._head = _HEADS[job.recipe.head](job, hardware)
        self._objective = self._head.objective
        self._started = time.monotonic()
        self._before: Tensors = {}  # The weights from before the last stage.

    def train(
        self, data: list[StageData], state: Progress, saved: Mapping[str, Tensors], max_minutes: float | None
    ) -> Progress:
        """Run the stages that `state` has not finished, and return the final progress."""
        job, hardware, first = self._job, self._hardware, self._hardware.rank == 0
        if saved:
            set_weights(self._objective, trainable(self._objective) | saved["weights"])
            self._before = saved.get("before", {})
            logger.info("Resuming after %.1f minutes of training.", state.seconds / 60)
        self._started -= state.seconds
        hardware.run_on_first(lambda: self._workspace.write_metrics(state.records))
        hooks = Hooks(self._seconds, self._record, lambda: first and self._workspace.checkpoint_due(), self._checkpoint)
        for at in range(len(state.finished), len(data)):
            stage = data[at]
            logger.info("%s", report.opening(stage, job.recipe, hardware))
            settings = loop_settings(job.recipe, stage.stage)
            loop = Loop(self._objective, self._head.task(stage), settings, hardware, state, hooks)
            loop.restore(saved)
            summary = loop.run(self._deadline(data, state, max_minutes))
            report.announce(summary)
            learned = {item.concept: job.ontology[item.concept].name for item in stage.corpora[0].mentions}
            summary |= {
                **job.data_of(stage.stage),
                "recipe": job.recipe.settings([stage.stage]) | {"dtype": hardware.dtype_name(job.recipe.dtype)},
                "learned": learned if summary["kept"] else {},
                "held_out": held_out_digests(stage),
            }
            if isinstance(self._objective, ContrastiveObjective):
                self._objective.reset()
            state, saved, self._before = state.finish_stage(summary), {}, loop.start
            groups = {"weights": trainable(self._objective), "before": self._before}
            hardware.run_on_first(partial(self._checkpoint, state, groups))
        return state

    def cross_fit(self, state: Progress, last: StageData, folds: int) -> HeldOut | None:
        """Return a function that ranks examples which the encoder did not train on, for fitting the ranker.

        The result is None if this run learned no examples, or if the starting model may know them all already.
        """
        job, ran = self._job, state.finished[-1]
        if not ran["learned"] or job.start.fine_tuned or not isinstance(self._objective, ContrastiveObjective):
            return None
        cross_fit = CrossFit(job, folds, self._workspace)
        if cross_fit.folds:
            final = {name: value.detach().clone() for name, value in trainable(self._objective).items()}
            try:
                cross_fit.train(self._objective, self._hardware, self._before, ran)
            except NothingToLearn as error:
                logger.warning("Calibration rests on the validation documents alone, since a fold failed: %s", error)
            else:
                return cross_fit.features
            finally:
                set_weights(self._objective, final)

        def validation(index: Index, collect: Collect) -> FeatureSet | None:
            questions = self._held_out(index, last)
            return collect(index, questions) if questions else None

        return validation

    def write_index(
        self, state: Progress, last: StageData, held_out: HeldOut | None, output: Path, options: RunOptions
    ) -> None:
        """Save the trained model with its reports, and build the index from it."""
        job, folder, name = self._job, self._workspace.encoder, self._job.start.weights.settings["name"]
        history = {"base": name, "stages": [*job.start.stages, *state.finished]}
        logger.info("Building the index with the trained model.")
        with writing(folder, {}, overwrite=True) as writer:
            self._head.save(writer, {"name": name, "warnings": []}, report.files(history, state.records))
        stored = StoredModel.of(read_manifest(folder))
        inputs = Inputs(job.ontology, job.examples, job.coded, job.lexicon, stored, options.search, options.device)
        if stored.head:
            bundle = build_with_head(inputs, stored.head, partial(self._held_out, last=last))
        else:
            bundle = build(replace(inputs, fast=options.fast), held_out)
        Engine(bundle).save(output, overwrite=options.overwrite)

    def _held_out(self, index: Index, last: StageData) -> list[LabelledQuery]:
        """The examples of the validation documents."""
        groups = set(map(group_of, last.held_out_examples))
        return thinned([q for q in from_examples(index, self._job.ontology, self._job.coded) if q.group in groups])

    def _deadline(self, data: list[StageData], state: Progress, max_minutes: float | None) -> float:
        """When the current stage must end. Stages share the time by their work, and FT always gets at least a third."""
        if max_minutes is None:
            return math.inf
        seconds, recipe = 60 * max_minutes, self._job.recipe
        if len(data) == 1:
            return seconds
        op = recipe.op_epochs * data[0].pretraining_size(recipe)
        ft = recipe.ft_epochs * len(data[1].corpora[0].mentions)
        for_op = seconds * min(2 / 3, op / (op + ft))
        return seconds + max(0.0, float(state.finished[0]["seconds"]) - for_op) if state.finished else for_op

    def _seconds(self) -> float:
        return time.monotonic() - self._started

    def _record(self, record: dict[str, Any]) -> None:
        if self._hardware.rank == 0:
            self._workspace.add_metric(record)
            if record["kind"] == "validation":
                logger.info("  epoch %g: %s", record["epoch"], report.accuracies(record))
            elif record["kind"] == "blend":
                logger.info("  epoch %g, blended with the start: %s", record["epoch"], report.accuracies(record))

    def _checkpoint(self, state: Progress, groups: Mapping[str, Tensors]) -> None:
        state.seconds = self._seconds()
        self._workspace.save(state, groups)
