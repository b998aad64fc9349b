"""From a job to a ready index: the stages, then the encoder's files, then the index."""

import logging
import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sentence_transformers import SentenceTransformer

from retriever.assembly import HeldOut, assemble
from retriever.contrastive.embedder import Embedder
from retriever.contrastive.objective import ContrastiveObjective
from retriever.encoders.convert import add_encoder
from retriever.encoders.encoder import Encoder
from retriever.encoders.loading import open_folder
from retriever.encoders.stored import VERSION, find_encoder
from retriever.errors import RetrieverError
from retriever.index.index import Index
from retriever.normalizer import Normalizer
from retriever.ranking.fitting import thinned
from retriever.ranking.questions import from_examples, group_of
from retriever.ranking.trials import Trials
from retriever.store import check_target, writing
from retriever.training import report
from retriever.training.contrastive_task import ContrastiveTask
from retriever.training.crossfit import CrossFit
from retriever.training.hardware import Hardware
from retriever.training.holdout import StageData, held_out_digests
from retriever.training.job import DEFAULT_FOLDS, Job
from retriever.training.loop import Hooks, Loop, NothingToLearn, set_weights, trainable
from retriever.training.state import Progress, Tensors
from retriever.training.workspace import Workspace

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunOptions:
    """How a job is run, as opposed to what it learns."""

    device: str = "auto"
    search: str = "auto"
    max_minutes: float | None = None
    resume: bool = False
    overwrite: bool = False
    folds: int = DEFAULT_FOLDS


def train(job: Job, output: Path, options: RunOptions) -> None:
    """Train the job's encoder and write an index with it. Under torchrun, every process calls this."""
    hardware = Hardware(options.device)
    hardware.once(lambda: check_target(output, overwrite=options.overwrite))
    workspace = Workspace(output, job.identity)
    data = job.split()
    finished = False
    try:
        resuming = hardware.once(lambda: workspace.claim(resume=options.resume))
        state, saved = workspace.load() if resuming else (Progress(), {})
        run = _Run(job, hardware, workspace)
        state = run.train(data, state, saved, options.max_minutes)
        held_out = run.cross_fit(state, data[-1], options.folds)
        hardware.once(lambda: _write_index(job, run.model, state, held_out, workspace, output, options))
        finished = True
    except KeyboardInterrupt:
        if workspace.has_checkpoint:
            logger.info("Stopped. To go on from the last checkpoint, repeat the command with --resume.")
        raise
    except RuntimeError as error:
        # Only CUDA has an exception of its own for this.
        if not re.search("out of memory|can't allocate memory|not enough memory", str(error)):
            raise
        raise RetrieverError(
            f"{hardware.device} ran out of memory. Lower --batch-size, or use a smaller model."
        ) from error
    finally:
        workspace.release(finished=finished)


class _Run:
    def __init__(self, job: Job, hardware: Hardware, workspace: Workspace) -> None:
        self._job, self._hardware, self._workspace = job, hardware, workspace
        self.model = open_folder(job.start.weights.open(VERSION), str(hardware.device))
        self._objective = make_objective(self.model, job, hardware)
        self._started = time.monotonic()
        self._before: Tensors = {}  # The weights from before the last stage.

    def train(
        self, data: list[StageData], state: Progress, saved: Mapping[str, Tensors], max_minutes: float | None
    ) -> Progress:
        job, hardware, first = self._job, self._hardware, self._hardware.rank == 0
        if saved:
            set_weights(self._objective, saved["weights"])
            self._before = saved.get("before", {})
            logger.info("Resuming after %.1f minutes of training.", state.seconds / 60)
        self._started -= state.seconds
        hardware.once(lambda: self._workspace.write_metrics(state.records))
        hooks = Hooks(self._seconds, self._record, lambda: first and self._workspace.checkpoint_due(), self._checkpoint)
        for at in range(len(state.finished), len(data)):
            stage = data[at]
            logger.info("%s", report.opening(stage, job.recipe, hardware))
            loop = Loop(
                self._objective,
                ContrastiveTask(self._objective, stage, job.recipe, hardware),
                job.recipe,
                hardware,
                state,
                hooks,
            )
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
            self._objective.reset()
            state, saved, self._before = state.finish_stage(summary), {}, loop.start
            groups = {"weights": trainable(self._objective), "before": self._before}
            hardware.once(partial(self._checkpoint, state, groups))
        return state

    def cross_fit(self, state: Progress, last: StageData, folds: int) -> HeldOut | None:
        """How to find what a fine-tuned encoder makes of new texts. None if it needs no help, or is past it."""
        job, ran = self._job, state.finished[-1]
        if not ran["learned"] or job.start.fine_tuned:
            return None
        crossing = CrossFit(job, folds, self._workspace)
        if crossing.folds:
            final = {name: value.detach().clone() for name, value in trainable(self._objective).items()}
            try:
                crossing.train(self._objective, self._hardware, self._before, ran)
            except NothingToLearn as error:
                logger.warning("Calibration rests on the validation documents alone, since a fold failed: %s", error)
            else:
                return lambda index, _: crossing.trials(index)
            finally:
                set_weights(self._objective, final)
        groups = set(map(group_of, last.held))

        def validation(index: Index, encoder: Encoder) -> Trials | None:
            questions = [q for q in from_examples(index, job.ontology, job.coded) if q.group in groups]
            return Trials.run(index, thinned(questions), encoder) if questions else None

        return validation

    def _deadline(self, data: list[StageData], state: Progress, max_minutes: float | None) -> float:
        """The stages share the time by their work. FT gets at least a third, even if OP's validation overran."""
        if max_minutes is None:
            return math.inf
        seconds, recipe = 60 * max_minutes, self._job.recipe
        if len(data) == 1:
            return seconds
        op = recipe.op_epochs * sum(len(corpus.items) - len(corpus.names) for corpus in data[0].corpora)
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


def make_objective(model: SentenceTransformer, job: Job, hardware: Hardware) -> ContrastiveObjective:
    if network := model.transformers_model:
        network.get_input_embeddings().requires_grad_(not job.recipe.freeze_words)
        if hardware.device.type == "cpu":
            network.set_attn_implementation("eager")  # The fused kind is slower on rows this short.
    embedder = Embedder(model, job.recipe.max_tokens, hardware.dtype(job.recipe.dtype))
    return ContrastiveObjective(embedder, job.recipe).to(hardware.device)


def _write_index(
    job: Job,
    model: SentenceTransformer,
    state: Progress,
    held_out: HeldOut | None,
    workspace: Workspace,
    output: Path,
    options: RunOptions,
) -> None:
    name = job.start.weights.settings["name"]
    history = {"base": name, "stages": [*job.start.stages, *state.finished]}
    logger.info("Building the index with the trained encoder.")
    with writing(workspace.encoder, {}, overwrite=True) as writer:
        add_encoder(writer, model.to("cpu"), {"name": name, "warnings": []}, report.files(history, state.records))
    stored = find_encoder(workspace.encoder)
    contents = assemble(job.ontology, job.examples, job.coded, stored, options.search, options.device, held_out)
    Normalizer(contents).save(output, overwrite=options.overwrite)
