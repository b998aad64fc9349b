"""What the shared loop needs to train the network: batches, validation, settings and an optimizer."""

import random
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from retriever.align.summarize.network import PointerGenerator
from retriever.align.summarize.settings import Settings
from retriever.align.summarize.vocabulary import EncodedPair
from retriever.training.settings import LoopSettings

PLAIN, COVERAGE = "training", "coverage"
_BATCHES_SORTED_TOGETHER = 20
# A fresh optimizer at the full rate would undo much of the first stage.
_COVERAGE_RATE = {"adamw": 0.25, "adagrad": 1.0}


class DraftingTask:
    def __init__(
        self,
        stage: str,
        network: PointerGenerator,
        train: Sequence[EncodedPair],
        validation: Sequence[EncodedPair],
        settings: Settings,
    ) -> None:
        self.stage = stage
        self._network, self._train, self._validation, self._settings = network, train, validation, settings

    def plan(self, epoch: int) -> list[Any]:
        """A batch takes as many steps as its longest target, so it holds targets of about one length."""
        chance, size = random.Random(f"{self._settings.seed} {self.stage} {epoch}"), self._settings.batch_size
        order, pool = chance.sample(range(len(self._train)), len(self._train)), size * _BATCHES_SORTED_TOGETHER
        batches = []
        for start in range(0, len(order), pool):
            alike = sorted(order[start : start + pool], key=lambda at: _lengths(self._train[at]))
            batches += [alike[first : first + size] for first in range(0, len(alike), size)]
        return chance.sample(batches, len(batches))

    def prepare(self, planned: Any) -> tuple[Tensor, Tensor]:
        return self._batch([self._train[at] for at in planned])

    @torch.no_grad()
    def validate(self) -> dict[str, Any]:
        pairs, size = sorted(self._validation, key=_lengths), self._settings.batch_size
        batches = (self._batch(pairs[start : start + size]) for start in range(0, len(pairs), size))
        loss = float(torch.cat([self._network.eval().losses(*batch) for batch in batches]).mean())
        return {"score": -loss, "loss": loss, "overall": {"n": len(pairs)}}

    def weights_changed(self) -> None:
        pass

    def _batch(self, pairs: Sequence[EncodedPair]) -> tuple[Tensor, Tensor]:
        padded = self._network.padded
        return padded([pair.source for pair in pairs]), padded([pair.target for pair in pairs])


def _lengths(pair: EncodedPair) -> tuple[int, int]:
    return len(pair.target), len(pair.source)


def stage_epochs(settings: Settings) -> dict[str, int]:
    return {PLAIN: settings.epochs} | ({COVERAGE: settings.coverage_epochs} if settings.coverage_epochs else {})


def loop_settings(settings: Settings, stage: str) -> LoopSettings:
    adamw = settings.optimizer == "adamw"
    return LoopSettings(
        epochs=stage_epochs(settings)[stage],
        learning_rate=settings.learning_rate * (_COVERAGE_RATE[settings.optimizer] if stage == COVERAGE else 1),
        warmup=0.03 if adamw else 0.0,
        weight_decay=0.01 if adamw else 0.0,
        **{name: getattr(settings, name) for name in ("decay", "clip", "dtype", "patience", "seed")},
    )


def adagrad(groups: list[dict[str, Any]], rate: float) -> torch.optim.Optimizer:
    return torch.optim.Adagrad(groups, rate, initial_accumulator_value=0.1)
