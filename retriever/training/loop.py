"""The one training loop, shared by every model. A `Task` supplies the batches, and an objective the loss."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import torch

from retriever.errors import RetrieverError
from retriever.runtime.progress import progress
from retriever.training.hardware import Hardware
from retriever.training.settings import OUT_OF_TIME, LoopSettings
from retriever.training.state import Progress, Tensors

_STEPS_PER_RECORD = 10
# Roughly the standard deviation of the change in one row's score from one epoch to the next.
_SCORE_NOISE = 0.2


class NothingToLearn(RetrieverError):
    """The data gives no valid pairs."""


class Task(Protocol):
    """The data of one stage of training. Under torchrun, every process makes each of these calls."""

    stage: str

    def plan(self, epoch: int) -> list[Any]:
        """List the epoch's batches, in a form that JSON can hold, since checkpoints store the list."""
        ...

    def prepare(self, planned: Any) -> Any:
        """Turn one planned batch into the input of the objective."""
        ...

    def validate(self) -> dict[str, Any] | None:
        """Score the model on held-out data, or return None if there is none.

        The result has a `score`, of which higher is better, and the number of rows under `overall` and `n`.
        """
        ...

    def weights_changed(self) -> None:
        """Drop whatever was computed with the earlier weights."""


@dataclass(frozen=True)
class Hooks:
    """The callbacks through which the loop reads the clock, reports metrics and saves checkpoints."""

    seconds: Callable[[], float]
    record: Callable[[dict[str, Any]], None]
    checkpoint_due: Callable[[], bool]
    checkpoint: Callable[[Progress, Mapping[str, Tensors]], None]


def trainable(objective: torch.nn.Module) -> Tensors:
    """The parameters that are not frozen, by name."""
    return {name: parameter for name, parameter in objective.named_parameters() if parameter.requires_grad}


def set_weights(objective: torch.nn.Module, weights: Tensors) -> None:
    """Overwrite the trainable parameters with `weights`."""
    with torch.no_grad():
        for name, parameter in trainable(objective).items():
            parameter.copy_(weights[name])


class Loop:
    """Trains `objective`, a module that turns a batch into its loss, through one stage.

    The loop updates `state` in place. `optimizer` makes an optimizer from the parameter groups and the learning rate;
    the default is AdamW.
    """

    def __init__(
        self,
        objective: torch.nn.Module,
        task: Task,
        settings: LoopSettings,
        hardware: Hardware,
        state: Progress,
        hooks: Hooks,
        optimizer: Callable[[list[dict[str, Any]], float], torch.optim.Optimizer] | None = None,
    ) -> None:
        self._objective, self._task, self._settings = objective, task, settings
        self._hardware, self._state, self._hooks = hardware, state, hooks
        self._parameters = trainable(objective)
        # Biases and norms are not decayed.
        decayed, others = ([p for p in self._parameters.values() if (p.ndim > 1) == kind] for kind in (True, False))
        groups = [{"params": decayed, "weight_decay": settings.weight_decay}, {"params": others, "weight_decay": 0.0}]
        optimizer = optimizer or partial(torch.optim.AdamW, fused=hardware.device.type != "mps")
        self._optimizer = optimizer(groups, settings.learning_rate)
        self._scaler = torch.amp.GradScaler(
            hardware.device.type, enabled=hardware.dtype_name(settings.dtype) == "float16"
        )
        self.start = self._snapshot()
        self._best: Tensors = {}
        self._most_steps = math.inf

    def restore(self, saved: Mapping[str, Tensors]) -> None:
        """Take the optimizer's state and the starting and best weights from a checkpoint's tensors, if any."""
        self.start, self._best = saved.get("start", self.start), saved.get("best", {})
        for key, value in saved.get("optimizer", {}).items():
            name, _, moment = key.rpartition("/")
            on_host = moment == "step" and self._hardware.device.type == "mps"
            self._optimizer.state[self._parameters[name]][moment] = (
                value if on_host else value.to(self._hardware.device)
            )
        if self._state.scaler and self._scaler.is_enabled():
            self._scaler.load_state_dict(self._state.scaler)

    def run(self, deadline: float, most_steps: float = math.inf) -> dict[str, Any]:
        """Train until the epochs, the patience, the time or the steps run out, and return the stage's summary.

        `deadline` is a time on the clock of the hooks. The objective is left with the best weights.
        """
        self._most_steps = most_steps
        state = self._state
        shared = self._hardware.accelerator.prepare_model(self._objective)
        if state.epoch == 0 and state.plan is None:
            self._validate()
        with progress(self._task.stage.upper(), 100 * self._settings.epochs, None, done=100 * state.epoch) as advance:
            while not (ending := self._ending(deadline)):
                self._run_epoch(shared, deadline, advance)
                self._validate()
        self._hardware.accelerator.free_memory()
        summary = {"stage": self._task.stage, "steps": state.step, "ending": ending, **self._keep_best()}
        return summary | {"seconds": round(self._hooks.seconds(), 1)}

    def _ending(self, deadline: float) -> str | None:
        """The reason to stop now, or None to go on."""
        if self._state.epoch == self._settings.epochs:
            return "all epochs ran"
        if self._time_spent(deadline) >= 1:
            return OUT_OF_TIME
        return "validation stopped improving" if self._epochs_since_best() >= self._settings.patience else None

    def _time_spent(self, deadline: float) -> float:
        """The share of the stage's time that is used up. Without a deadline, the share of the allowed steps."""
        if deadline == math.inf or self._state.step == 0:
            return self._state.step / self._most_steps
        began = self._state.began
        return self._hardware.broadcast(
            (self._hooks.seconds() - began) / (deadline - began) if deadline > began else 1.0
        )

    def _keep_best(self) -> dict[str, Any]:
        """Load the best weights, blended with the starting ones unless blending loses the whole gain."""
        scores, blend = self._records("validation"), self._settings.blend
        best = _best_of(scores) if scores else None
        trained = self._best or self._snapshot()
        gained = best is None or best is not scores[0]
        if blend and gained:
            set_weights(self._objective, {name: value.lerp(self.start[name], blend) for name, value in trained.items()})
            self._task.weights_changed()
            blended = self._hardware.broadcast(self._task.validate())
            if best is None or blended is None:
                return {"kept": True, "start": None, "best": None}
            self._record("blend", best["epoch"], blended)
            if blended["score"] > scores[0]["score"]:
                return {"kept": True, "start": scores[0], "best": self._state.records[-1]}
        set_weights(self._objective, trained)
        return {"kept": gained, "start": scores[0] if scores else None, "best": best}

    def _snapshot(self) -> Tensors:
        return {name: value.detach().to("cpu", copy=True) for name, value in self._parameters.items()}

    def _run_epoch(self, shared: torch.nn.Module, deadline: float, advance: Callable[[float], object]) -> None:
        state = self._state
        if state.plan is None:
            state.plan = self._task.plan(state.epoch)
        advance(100 * state.position / len(state.plan))
        self._task.weights_changed()
        if state.step == 0:
            state.began = self._hooks.seconds()
        while state.position < len(state.plan) and (spent := self._time_spent(deadline)) < 1:
            if self._hooks.checkpoint_due():
                self._checkpoint()
            self._step(shared, state.plan, spent)
            advance(100 / len(state.plan))
        self._record_loss(state.epoch + state.position / len(state.plan))
        if state.position == len(state.plan):
            state.epoch, state.position, state.plan = state.epoch + 1, 0, None
        if state.epoch == 1 and all(record["gradient_norm"] == 0 for record in self._records("train")):
            raise NothingToLearn(
                f"{self._task.stage.upper()} has no valid pairs: the gradient was zero for a whole epoch, "
                "so no batch had a pair that is hard enough. Raise --batch-size, or try --negatives mined."
            )

    def _step(self, shared: torch.nn.Module, plan: list[Any], time_spent: float) -> None:
        state, settings = self._state, self._settings
        done = (state.epoch + (state.position + 0.5) / len(plan)) / settings.epochs
        done = max(done, time_spent)  # With too little time, the schedule follows the clock.
        warmup = settings.warmup_steps / (len(plan) * settings.epochs) or settings.warmup
        for group in self._optimizer.param_groups:
            group["lr"] = settings.learning_rate * rate_factor(done, warmup, settings.decay)
        # Seeded by the step, so that dropout is the same after resuming.
        torch.manual_seed(hash((settings.seed, state.step, self._hardware.rank)))
        self._objective.train(settings.dropout)
        loss = shared(self._task.prepare(plan[state.position]))
        if not math.isfinite(value := self._hardware.mean(loss)):
            raise self._diverged(f"The loss became {value}")
        self._hardware.accelerator.backward(self._scaler.scale(loss))
        self._scaler.unscale_(self._optimizer)
        norm = torch.nn.utils.get_total_norm([p.grad for p in self._parameters.values() if p.grad is not None])
        # In float16 the scaler expects an overflow now and then, and skips that step.
        if not self._scaler.is_enabled() and not norm.isfinite():
            raise self._diverged("The gradient is no longer finite")
        if settings.clip:
            torch.nn.utils.clip_grads_with_norm_(self._parameters.values(), settings.clip, norm)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self._optimizer.zero_grad()
        state.step, state.position = state.step + 1, state.position + 1
        state.recent.append((value, norm.item()))
        if len(state.recent) == _STEPS_PER_RECORD:
            self._record_loss(state.epoch + state.position / len(plan))

    def _diverged(self, what: str) -> RetrieverError:
        precision = "" if self._settings.dtype == "float32" else ", or the precision too low: try --set dtype=float32"
        return RetrieverError(
            f"{what} at step {self._state.step + 1} of {self._task.stage.upper()}. The learning rate "
            f"({self._settings.learning_rate:g}) may be too high{precision}."
        )

    def _record_loss(self, epoch: float) -> None:
        if recent := self._state.recent:
            loss, norm = (sum(values) / len(recent) for values in zip(*recent, strict=True))
            values = {"loss": loss, "gradient_norm": norm if math.isfinite(norm) else None}
            self._record("train", epoch, values | {"learning_rate": self._optimizer.param_groups[0]["lr"]})
            recent.clear()

    def _validate(self) -> None:
        state = self._state
        scores = self._hardware.broadcast(self._task.validate())
        if scores is None:
            return
        if _best_of([*self._records("validation"), scores]) is scores:
            self._best = self._snapshot()
        self._record("validation", state.epoch + (state.position / len(state.plan) if state.plan else 0), scores)

    def _records(self, kind: str) -> list[dict[str, Any]]:
        return [r for r in self._state.records if (r["stage"], r["kind"]) == (self._task.stage, kind)]

    def _epochs_since_best(self) -> int:
        scores = [record["score"] for record in self._records("validation")]
        return len(scores) - 1 - scores.index(max(scores)) if scores else 0

    def _record(self, kind: str, epoch: float, values: Mapping[str, Any]) -> None:
        where = {"stage": self._task.stage, "kind": kind, "step": self._state.step, "epoch": round(epoch, 3)}
        self._state.records.append({**where, "seconds": round(self._hooks.seconds(), 1), **values})
        self._hooks.record(self._state.records[-1])

    def _checkpoint(self) -> None:
        moments = {
            f"{name}/{moment}": value
            for name, parameter in self._parameters.items()
            for moment, value in self._optimizer.state.get(parameter, {}).items()
        }
        self._state.scaler = self._scaler.state_dict()
        self._hooks.checkpoint(
            self._state, {"weights": self._parameters, "optimizer": moments, "start": self.start, "best": self._best}
        )


def _best_of(scores: list[dict[str, Any]]) -> dict[str, Any]:
    """Pick the latest validation that beats the first and is within sampling noise of the highest.

    On a few rows, the highest score alone would pick an epoch by luck.

    >>> _best_of([{"score": score, "overall": {"n": 100}} for score in (0.5, 0.8, 0.79, 0.7)])["score"]
    0.79
    """
    least = max(record["score"] for record in scores) - _SCORE_NOISE / math.sqrt(scores[0]["overall"]["n"])
    return next((r for r in reversed(scores) if r["score"] >= least and r["score"] > scores[0]["score"]), scores[0])


def rate_factor(done: float, warmup: float, decay: str) -> float:
    """The factor on the peak learning rate when the share `done` of a stage has run.

    >>> [round(rate_factor(done, 0.2, "linear"), 2) for done in (0.1, 0.2, 0.6)]
    [0.5, 1.0, 0.5]
    """
    if done < warmup:
        return done / warmup
    return (1 - done) / (1 - warmup) if decay == "linear" else 1.0
