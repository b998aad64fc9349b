import functools
import io
import json
import math
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from matplotlib.image import imread
from safetensors.torch import load_file
from sentence_transformers import SentenceTransformer

from retriever import Normalizer, Ontology
from retriever.cli import main
from retriever.contrastive import epoch
from retriever.contrastive.losses import TermLoss
from retriever.contrastive.presets import parse_recipe
from retriever.datasets.table import Layout, read_examples
from retriever.encoders.resolve import find_encoder
from retriever.training.contrastive_task import TrainableEncoder
from retriever.training.hardware import Hardware
from retriever.training.job import Job, loop_settings
from retriever.training.loop import Hooks, Loop
from retriever.training.state import Progress

QUICK = ("--epochs", 2, "--batch-size", 32, "--learning-rate", 0.003, "--set", "dtype=float32", "--device", "cpu")
LONG = ("--epochs", 12, "--set", "freeze_word_embeddings=false", "--set", "patience=12")
CODER = ("--preset", "coder", "--epochs", 1, "--batch-size", 128)
SCRIPT = Path(__file__).with_name("commands_in_turn.py")


@pytest.fixture(scope="module")
def arguments(corpus, index):
    return ("train", corpus / "terms.csv", "--examples", corpus / "train.csv", "--model", index, *QUICK, "--folds", 0)


@pytest.fixture(scope="module")
def trained(arguments, tmp_path_factory):
    """Give the index that these options train, and its messages. Each is trained once, so no test may change it."""

    @functools.cache
    def train(*options):
        folder = tmp_path_factory.mktemp("trained") / "index"
        result = CliRunner().invoke(main, list(map(str, (*arguments, *options, "-o", folder))), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return folder, result.stderr

    return train


def weights(folder):
    return load_file(Path(folder) / "encoder" / "model.safetensors")


def records(folder):
    return [json.loads(line) for line in (Path(folder) / "encoder/training/metrics.jsonl").read_text().splitlines()]


def assert_same_run(first, second):
    torch.testing.assert_close(weights(first), weights(second), rtol=0, atol=0)
    assert [r | {"seconds": 0} for r in records(first)] == [r | {"seconds": 0} for r in records(second)]


def torchrun(*commands):
    launch = ["--nproc-per-node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    script = [SCRIPT, json.dumps([list(map(str, c)) for c in commands])]
    command = [sys.executable, "-m", "torch.distributed.run", *launch, *script]
    loopback = {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=480, env=os.environ | loopback)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("2 processes") == 2 * len(commands)


def scores(run, corpus, folder):
    options = ("--ranker", "cosine", "--sources", "name", "--json")
    return json.loads(run("evaluate", "--index", folder, corpus / "test.csv", *options).stdout)


def test_training_gives_a_better_index_with_a_plain_encoder_and_a_card(run, trained, corpus, index):
    folder, messages = trained(*LONG)
    shutil.copytree(folder, "trained")
    assert "Ontology pretraining (OP): 12 epochs" in messages
    assert "24 more are held out" in messages
    run("build-index", corpus / "terms.csv", "--model", index, "-o", "untrained")
    before, after = (scores(run, corpus, name) for name in ("untrained", "trained"))
    assert after["overall"]["accuracy"] > before["overall"]["accuracy"] + 0.3

    texts = ["weak knees", "zap me of all energy"]
    ours = Normalizer.load("trained")._engine.bundle.encoder.encode(texts)
    np.testing.assert_allclose(SentenceTransformer("trained/encoder").encode(texts), ours, atol=1e-5)
    card = Path("trained/encoder/README.md").read_text()
    assert all(fact in card for fact in ("`train.csv`, 240 rows", "`learning_rate=0.003`", "| Kept (epoch"))
    assert "`ft_example_pairs=0.5`" in card
    assert {(r["stage"], r["kind"]) for r in records("trained")} == {
        (s, k) for s in ("op", "ft") for k in ("train", "validation", "blend")
    }
    assert "OP on terms (held-out accuracy" in run("info", "trained").stdout
    assert "calibrated on 24 coded texts" in run("info", "trained").stdout
    assert list(folder.parent.glob("*.training")) == []

    # What the encoder learned from still counts as IN in an index without examples.
    shutil.copytree("trained/encoder", "model")
    run("build-index", corpus / "terms.csv", "--model", "model", "-o", "bare")
    assert scores(run, corpus, "bare")["in"]["n"] == after["in"]["n"] > before["in"]["n"] == 0


def test_the_learning_curve_has_a_column_for_each_stage(trained, draw_learning_curve):
    # FT is drawn as if nothing had been held out.
    shown = [r for r in records(trained(*LONG)[0]) if r["stage"] == "op" or r["kind"] == "train"]
    assert imread(io.BytesIO(draw_learning_curve(shown))).shape[:2] == (605, 1100)


@pytest.mark.parametrize("options", [("--epochs", 1), CODER], ids=["default", "coder"])
def test_pretraining_once_and_fine_tuning_later_is_the_same_as_both_at_once(run, arguments, terms, options):
    arguments += options
    run(*arguments, "--pretrain-on", terms, "-o", "both")
    run(*arguments, "--pretrain-on", terms, "-o", "op", "--strategy", "op")
    assert "pretrained on these ontologies already" in run(*arguments, "--model", "op", "-o", "ft").stderr
    torch.testing.assert_close(weights("both"), weights("ft"), rtol=0, atol=0)
    assert "## 1. Ontology pretraining" in Path("ft/encoder/README.md").read_text()


@pytest.mark.parametrize(
    ("options", "stops"), [(("--set", "dropout=true"), (11, 12)), (CODER, (3,))], ids=["default", "coder"]
)
def test_resuming_reaches_the_weights_of_an_unbroken_run(run, arguments, trained, stop_at_step, options, stops):
    whole, _ = trained(*options)
    arguments += (*options, "-o", "broken")
    for steps in stops:  # The first falls in OP, and the second in FT.
        stop_at_step(steps)
        assert "--resume" in run(*arguments, "--resume", status=1).stderr
    assert "did not finish" in run(*arguments, status=2).stderr
    assert "other settings: strategy" in run(*arguments, "--resume", "--strategy", "ft", status=2).stderr
    assert "Resuming" in run(*arguments, "--resume").stderr
    assert_same_run(whole, "broken")


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_killed_process_resumes(run, arguments, trained):
    whole, _ = trained("--set", "dropout=true")
    arguments += ("--set", "dropout=true", "-o", "killed")
    command = [sys.executable, SCRIPT, json.dumps([list(map(str, arguments))])]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child:
        next(line for line in child.stderr if line.startswith("Fine-tuning"))
        child.kill()
    assert "Ontology pretraining" not in run(*arguments, "--resume").stderr
    assert_same_run(whole, "killed")


def test_two_processes_train_as_one_does_and_mine_validate_and_keep_time_together(run, arguments, index):
    """This is one test because starting the processes takes most of its time."""
    # Few steps and no validation, so that rounding cannot tip a choice of negatives or of weights.
    exact = ("--epochs", 1, "--set", "dropout=false", "--set", "validation=0", "--set", "clip=1")
    presets = {
        "default": ("--negatives", "hierarchy", "--batch-size", 64),
        "coder": ("--negatives", "hierarchy", "--batch-size", 256),
        "classifier": ("--batch-size", 64),
    }
    commands = {preset: (*arguments, "--preset", preset, *exact, *own) for preset, own in presets.items()}
    timed = (*arguments, "--epochs", 1000, "--set", "patience=1000", "--max-minutes", 0.01, "-o", "timed")
    torchrun(*((*command, "-o", f"two-{preset}") for preset, command in commands.items()), timed)

    for preset, command in commands.items():
        run(*command, "-o", preset)
        for key in ("loss", "gradient_norm"):
            expected = pytest.approx([r[key] for r in records(preset)], rel=1e-3)
            assert [r[key] for r in records(f"two-{preset}")] == expected, preset
        one, two, start = (
            torch.cat([w.flatten() for name, w in weights(folder).items() if "key.bias" not in name])
            for folder in (preset, f"two-{preset}", index)
        )
        assert (one - two).norm() < 0.01 * (one - start).norm(), preset
    stages = json.loads(run("info", "timed", "--json").stdout)["training"]
    assert [(stage["ending"], stage["start"]["overall"]["n"]) for stage in stages] == [("time ran out", 24)] * 2


def fine_tune(corpus, index, *settings):
    """Run FT through the loop alone, with no index built, and return its losses."""
    recipe = parse_recipe([*settings, "batch_size=32", "learning_rate=0.003", "validation=0"])
    examples = read_examples([corpus / "train.csv"], Layout())[:96]
    job = Job(Ontology.load(corpus / "terms.csv"), examples, (), find_encoder(index), recipe, "ft")
    hardware, state = Hardware("cpu"), Progress()
    head, hooks = TrainableEncoder(job, hardware), Hooks(time.monotonic, lambda record: None, lambda: False, None)
    Loop(head.objective, head.task(job.split()[0]), loop_settings(recipe, "ft"), hardware, state, hooks).run(math.inf)
    return [record["loss"] for record in state.records]


@pytest.mark.parametrize(
    "settings",
    [
        *(f"{choice},dtype=float32" for choice in ("sapbert", "loss=multi-similarity", "loss=triplet", "loss=circle")),
        *("dtype=bfloat16", "dtype=float16"),
    ],
)
def test_each_loss_and_precision_learns(corpus, index, settings):
    epochs = 3 if "sapbert" in settings else 16  # SapBERT pairs each example with seven terms.
    losses = fine_tune(corpus, index, *settings.split(","), f"epochs={epochs}", "negatives=random")
    assert losses[-1] < 0.9 * losses[0]


def test_negatives_are_mined_again_with_each_epochs_weights(corpus, index, monkeypatch):
    mine, seen = epoch.mined_negatives, []

    def watched(corpus, pool, random, anchors, encoder):
        seen.append(encoder.encode([pool[0].text]).tobytes())
        return mine(corpus, pool, random, anchors, encoder)

    monkeypatch.setattr(epoch, "mined_negatives", watched)
    fine_tune(corpus, index, "epochs=3", "dtype=float32")
    assert len(set(seen)) == 3


def test_each_stage_takes_its_own_epochs_and_blend():
    recipe = parse_recipe(["op_epochs=5", "ft_epochs=7", "op_blend=0.1", "ft_blend=0.2", "clip=3"])
    stages = (loop_settings(recipe, stage) for stage in ("op", "ft"))
    assert [(s.epochs, s.blend, s.clip) for s in stages] == [(5, 0.1, 3), (7, 0.2, 3)]


def test_aliases_set_the_same_settings_and_are_the_stored_names():
    recipe = parse_recipe(["parents=0.1", "ft-fellows=0.2", "freeze_words=false"])
    assert recipe == parse_recipe(["parent_pairs=0.1", "ft_example_pairs=0.2", "freeze_word_embeddings=false"])
    assert recipe.settings(["ft"]).items() >= {"parents": 0.1, "ft_fellows": 0.2, "freeze_words": False}.items()


def test_training_that_does_harm_stops_early_says_so_and_is_undone(run, arguments, monkeypatch):
    run(*arguments, *LONG, "--strategy", "op", "--negatives", "none", "-o", "good")
    loss = TermLoss.forward
    monkeypatch.setattr(TermLoss, "forward", lambda *given: -loss(*given))
    harmful = ("--epochs", 9, "--learning-rate", 0.03, "--set", "patience=2")
    assert "FT made things worse" in run(*arguments, *harmful, "--model", "good", "-o", "i").stderr
    assert records("i")[-1]["epoch"] == 2
    torch.testing.assert_close(weights("i"), weights("good"), rtol=0, atol=0)


def test_max_minutes_leaves_a_ready_index(run, arguments):
    run(*arguments, "--epochs", 10_000, "--max-minutes", 1e-9, "-o", "i")
    assert Path("i/encoder/training/learning-curve.png").exists()
    stages = json.loads(run("info", "i", "--json").stdout)["training"]
    assert [(stage["steps"], stage["ending"]) for stage in stages] == [(1, "time ran out")] * 2
    assert "Ontology pretraining" in run(*arguments, "--model", "i", "--epochs", 1, "-o", "j").stderr


def test_a_failed_ft_can_be_mended_without_losing_op(run, arguments):
    arguments += ("--sampler", "sapbert", "--epochs", 1, "--batch-size", 256)
    assert "Raise --batch-size" in run(*arguments, "--set", "ft_batch_size=1", "-o", "i", status=2).stderr
    assert "OP is kept" in run(*arguments, "-o", "i", "--resume").stderr
    run(*arguments, "-o", "whole")
    assert_same_run("i", "whole")


def test_rows_that_the_model_may_know_do_not_validate_it(run, arguments, trained):
    again = run(*arguments, "--strategy", "ft", "--epochs", 1, "--model", trained(*LONG)[0], "-o", "again")
    assert "240 examples (cpu in float32); none are held out" in again.stderr


def test_a_loss_that_is_not_finite_stops_the_run(run, arguments):
    assert "The loss became nan at step 2 of OP" in run(*arguments, "--learning-rate", 1e30, "-o", "i", status=2).stderr
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("coded", "options", "message"),
    [
        (None, (), "no synonyms to pretrain on"),
        (None, ("--strategy", "ft"), "needs coded examples"),
        ("a,Rash", ("--strategy", "op+ft"), "no synonyms to pretrain on"),
        ("a,Rash\nb,Rash", ("--negatives", "none"), "belong to one concept"),
        ("a,Rash\nb,Fever", ("--sampler", "coder"), "no two texts of one concept"),
        ("a,Rash\nb,Fever", ("--sampler", "sapbert", "--batch-size", 1), "Raise --batch-size"),
    ],
)
def test_nothing_to_learn_from(run, index, coded, options, message):
    Path("names.txt").write_text("Rash\nFever\n")
    Path("coded.csv").write_text(f"text,concept\n{coded}\n")
    examples = ("--examples", "coded.csv") if coded else ()
    assert message in run("train", "names.txt", *examples, "--model", index, *options, "-o", "i", status=2).stderr


def test_an_ontology_without_synonyms_is_only_fine_tuned_on(run, index):
    Path("names.txt").write_text("Rash\nFever\n")
    result = run(
        "train", "names.txt", "--examples", "-", "--model", index, "-o", "i", stdin="text,concept\nspots,Rash\n"
    )
    assert "no synonyms to pretrain on, so it is only fine-tuned" in result.stderr
    assert records("i")[0]["gradient_norm"] > 0


def test_a_users_folder_is_not_taken_for_the_workspace(run, arguments):
    Path("i.training").mkdir()
    Path("i.training/checkpoint").touch()
    assert "holds other files" in run(*arguments, "-o", "i", status=2).stderr
    assert Path("i.training/checkpoint").exists()
