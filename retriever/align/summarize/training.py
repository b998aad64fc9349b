"""From pairs to a stored summarizer, by way of the shared loop."""

import logging
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any

import torch
import xxhash

from retriever.align.summarize.network import PointerGenerator
from retriever.align.summarize.pairs import Pair, guides_of
from retriever.align.summarize.settings import Settings
from retriever.align.summarize.split import group_guides, split_groups
from retriever.align.summarize.stored import Summarizer, check_target, save
from retriever.align.summarize.task import COVERAGE, DraftingTask, adagrad, loop_settings, stage_epochs
from retriever.align.summarize.vocabulary import EncodedPair, Vocabulary
from retriever.errors import RetrieverError
from retriever.runtime.messages import counted
from retriever.training.hardware import Hardware
from retriever.training.loop import Hooks, Loop, set_weights, trainable
from retriever.training.settings import RunOptions
from retriever.training.state import Progress, Tensors
from retriever.training.workspace import Workspace

logger = logging.getLogger(__name__)


def train(pairs: Sequence[Pair], settings: Settings, output: Path, options: RunOptions) -> None:
    check_target(output, overwrite=options.overwrite)
    hardware = Hardware(options.device)
    if hardware.processes > 1:
        raise RetrieverError("A summarizer trains in one process. Start it without torchrun.")
    groups = group_guides(guides_of(pairs), settings.near_identical)
    split = split_groups(groups, settings)
    side_of = {document: side for side, documents in split.items() for document in documents}
    sides = {side: [pair for pair in pairs if side_of[pair.document] == side] for side in split}
    for side, documents in split.items():
        found = (len(sides[side]), "pair"), (len(documents), "document"), (len({groups[d] for d in documents}), "group")
        logger.info("%s: %s of %s in %s of near-identical guides.", side.capitalize(), *(counted(*n) for n in found))
    vocabulary = Vocabulary.learn(sides["train"], groups, settings)
    encoded = [[vocabulary.encode(pair, settings) for pair in sides[side]] for side in ("train", "validation")]
    _report_cuts(encoded[0], len(vocabulary), settings)
    digest = xxhash.xxh3_64()
    for pair in pairs:
        digest.update(ascii(astuple(pair)).encode())
    workspace = Workspace(output, {"pairs": digest.hexdigest(), **asdict(settings)})
    with workspace.in_use(hardware.device):
        state, saved = workspace.load() if workspace.claim(resume=options.resume) else (Progress(), {})
        torch.manual_seed(hash(settings.seed))
        network = PointerGenerator(len(vocabulary), settings).to(hardware.device)
        network.precision = hardware.dtype(settings.dtype)
        state = _Run(network, settings, hardware, workspace).train(encoded, state, saved, options.max_minutes)
        history = {"split": split, "stages": state.finished, "records": state.records}
        model = Summarizer(settings, vocabulary, network, sides["train"], sides["validation"], history)
        save(model, output, overwrite=options.overwrite)


def _report_cuts(pairs: Sequence[EncodedPair], words: int, settings: Settings) -> None:
    logger.info(
        "The vocabulary has %s. In training, %s are cut at max_source (%s), and %s at max_target (%s).",
        counted(words, "word"),
        counted(sum(pair.source_cut for pair in pairs), "source"),
        settings.max_source,
        counted(sum(pair.target_cut for pair in pairs), "target"),
        settings.max_target,
    )


class _Run:
    def __init__(self, network: PointerGenerator, settings: Settings, hardware: Hardware, workspace: Workspace) -> None:
        self._network, self._settings, self._hardware, self._workspace = network, settings, hardware, workspace
        self._started = time.monotonic()

    def train(
        self, encoded: Sequence[list[EncodedPair]], state: Progress, saved: Mapping[str, Tensors], minutes: float | None
    ) -> Progress:
        network, settings, epochs = self._network, self._settings, stage_epochs(self._settings)
        if saved:
            set_weights(network, saved["weights"])
            logger.info("Resuming after %.1f minutes of training.", state.seconds / 60)
        self._started -= state.seconds
        self._workspace.write_metrics(state.records)
        hooks = Hooks(self._seconds, self._record, self._workspace.checkpoint_due, self._checkpoint)
        optimizer = adagrad if settings.optimizer == "adagrad" else None
        for stage in list(epochs)[len(state.finished) :]:
            network.covers = stage == COVERAGE
            logger.info("%s: %s on %s.", stage.capitalize(), counted(epochs[stage], "epoch"), self._hardware.device)
            task = DraftingTask(stage, network, encoded[0], encoded[1], settings)
            loop = Loop(network, task, loop_settings(settings, stage), self._hardware, state, hooks, optimizer)
            loop.restore(saved)
            share = 1 if stage == COVERAGE else epochs[stage] / sum(epochs.values())
            summary = loop.run(60 * share * (minutes or math.inf))
            if summary["kept"]:
                logger.info("Ended: %s. Keeping epoch %g.", summary["ending"], summary["best"]["epoch"])
            else:
                logger.warning("The validation loss did not fall, so the weights from before this stage are kept.")
            state, saved = state.finish_stage(summary), {}
            self._checkpoint(state, {"weights": trainable(network)})
        return state

    def _seconds(self) -> float:
        return time.monotonic() - self._started

    def _record(self, record: dict[str, Any]) -> None:
        self._workspace.add_metric(record)
        if record["kind"] == "validation":
            logger.info("  epoch %g: validation loss %.3f", record["epoch"], record["loss"])

    def _checkpoint(self, state: Progress, groups: Mapping[str, Tensors]) -> None:
        state.seconds = self._seconds()
        self._workspace.save(state, groups)
