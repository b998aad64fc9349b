"""The loop on a toy problem: a linear layer that learns to add its two inputs."""

import copy
import itertools
import math

import pytest
import torch

from retriever import RetrieverError
from retriever.training.hardware import Hardware
from retriever.training.loop import Hooks, Loop, NothingToLearn, set_weights
from retriever.training.settings import LoopSettings
from retriever.training.state import Progress, load_checkpoint, save_checkpoint

STEPS = 4  # In an epoch.
INPUTS = torch.randn(STEPS, 8, 2, generator=torch.Generator().manual_seed(0))


class Toy(torch.nn.Module):
    """Both the objective and the task. Each validation takes the next of `scores`, and notes the weights."""

    stage = "ft"

    def __init__(self, scores=None, loss_factor=1.0):
        super().__init__()
        self.weight, self.bias = torch.nn.Parameter(torch.full((2, 1), 0.25)), torch.nn.Parameter(torch.ones(1))
        self.scores, self.loss_factor, self.validated = scores and iter(scores), loss_factor, []

    def forward(self, inputs):
        outputs = torch.nn.functional.dropout(inputs, 0.3, self.training) @ self.weight + self.bias
        return self.loss_factor * (outputs[:, 0] - inputs.sum(1)).square().mean()

    def plan(self, epoch):
        return [(epoch + at) % STEPS for at in range(STEPS)]

    def prepare(self, planned):
        return INPUTS[planned]

    def validate(self):
        self.validated.append(self.weights())
        return self.scores and {"score": next(self.scores), "overall": {"n": 100}}

    def weights_changed(self):
        pass

    def weights(self):
        return torch.cat([self.weight.flatten(), self.bias]).detach()


START = Toy().weights()


def train(toy, *, state=None, saved=None, checkpoint=None, deadline=math.inf, most_steps=math.inf, **settings):
    """Return the stage's summary and its records. The clock counts a second for each step."""
    state = state or Progress()
    hooks = Hooks(lambda: state.step, lambda record: None, lambda: checkpoint is not None, checkpoint)
    settings = LoopSettings(**{"epochs": 3, "learning_rate": 0.1, "dtype": "float32", **settings})
    loop = Loop(toy, toy, settings, Hardware("cpu"), state, hooks)
    loop.restore(saved or {})
    return loop.run(deadline, most_steps), state.records


def test_without_validation_every_epoch_runs_and_the_last_weights_are_kept():
    summary, records = train(toy := Toy(), epochs=12, dropout=False)
    assert (summary["steps"], summary["ending"], summary["kept"]) == (12 * STEPS, "all epochs ran", True)
    assert records[-1]["loss"] < 0.1 * records[0]["loss"]
    assert torch.equal(toy.weights(), toy.validated[-1])


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_resuming_before_any_step_gives_the_unbroken_run(tmp_path, dtype):
    scores, settings = [0.1, 0.9, 0.5, 0.4, 0.6], {"blend": 0.25, "warmup": 0.2, "dtype": dtype}
    numbers, whole = itertools.count(), Toy(scores)
    expected = train(
        whole, checkpoint=lambda *given: save_checkpoint(tmp_path / str(next(numbers)), {}, *given), **settings
    )
    for step in range(3 * STEPS):
        state, saved = load_checkpoint(tmp_path / str(step))
        set_weights(resumed := Toy(scores[1 + step // STEPS :]), saved["weights"])
        assert train(resumed, state=state, saved=saved, **settings) == expected
        assert torch.equal(resumed.weights(), whole.weights())


@pytest.mark.parametrize(
    ("scores", "kept_epoch"),
    [([0.5, 0.8, 0.7, 0.6], 1), ([0.5, 0.8, 0.79, 0.6], 2), ([0.5, 0.4, 0.5], 0)],
    ids=["the best", "a later one within noise", "none is better"],
)
def test_training_stops_when_patience_runs_out_and_keeps_the_best_epoch(scores, kept_epoch):
    summary, records = train(toy := Toy(scores), epochs=9, patience=2)
    assert (summary["ending"], records[-1]["epoch"]) == ("validation stopped improving", len(scores) - 1)
    assert (summary["best"]["epoch"], summary["kept"]) == (kept_epoch, kept_epoch > 0)
    assert torch.equal(toy.weights(), toy.validated[kept_epoch])


@pytest.mark.parametrize(("scores", "blended"), [(None, True), ([0.5, 0.8, 0.6], True), ([0.5, 0.8, 0.5], False)])
def test_the_kept_weights_are_blended_with_the_start_unless_that_loses_the_gain(scores, blended):
    train(toy := Toy(scores), epochs=1, blend=0.25)
    trained = toy.validated[1]
    assert not torch.equal(trained, START)
    torch.testing.assert_close(toy.weights(), 0.75 * trained + 0.25 * START if blended else trained)


@pytest.mark.parametrize("limit", [{"deadline": 6}, {"most_steps": 6}])
def test_a_limit_ends_the_stage_and_the_schedule_follows_it(limit):
    summary, records = train(Toy(), epochs=1000, **limit)
    assert (summary["steps"], summary["ending"]) == (6, "time ran out")
    assert records[-1]["learning_rate"] == pytest.approx(0.1 / 6)


@pytest.mark.parametrize("warmup", [{"warmup": 0.5}, {"warmup": 0.1, "warmup_steps": 2 * STEPS}])
@pytest.mark.parametrize(("decay", "later"), [("linear", [9 / 16, 1 / 16]), ("constant", [1, 1])])
def test_the_rate_warms_up_and_then_decays(warmup, decay, later):
    _, records = train(Toy(), epochs=4, decay=decay, **warmup)
    assert [record["learning_rate"] / 0.1 for record in records] == pytest.approx([7 / 16, 15 / 16, *later])


def test_weight_decay_spares_biases():
    first_step = {"epochs": 1, "most_steps": 1, "decay": "constant"}
    train(plain := Toy(), **first_step)
    train(decayed := Toy(), weight_decay=2.0, **first_step)
    torch.testing.assert_close(plain.weights() - decayed.weights(), torch.tensor([0.05, 0.05, 0]))


def test_gradients_are_clipped():
    seen = []
    train(Toy(loss_factor=1e3), clip=0.5, checkpoint=lambda _, groups: seen.append(copy.deepcopy(groups["optimizer"])))
    first_moments = torch.cat([seen[1]["weight/exp_avg"].flatten(), seen[1]["bias/exp_avg"]])
    assert first_moments.norm().item() == pytest.approx(0.1 * 0.5)  # AdamW's moment takes a tenth of a gradient.


def test_an_epoch_without_a_gradient_stops_the_run():
    with pytest.raises(NothingToLearn, match="gradient was zero for a whole epoch"):
        train(Toy(loss_factor=0))


def test_a_loss_or_a_gradient_that_is_not_finite_stops_the_run():
    with pytest.raises(RetrieverError, match=r"The loss became nan at step 1 of FT.*try --set dtype=float32"):
        train(Toy(loss_factor=math.nan), dtype="bfloat16")
    toy = Toy()
    toy.bias.register_hook(lambda gradient: gradient * math.inf)
    with pytest.raises(RetrieverError, match="The gradient is no longer finite"):
        train(toy)
