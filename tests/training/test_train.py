import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from sentence_transformers import SentenceTransformer

from retriever import Normalizer
from retriever.contrastive import epoch, objective

QUICK = ("--epochs", 3, "--batch-size", 32, "--learning-rate", 0.003, "--set", "dtype=float32", "--device", "cpu")


@pytest.fixture
def arguments(corpus, index):
    return ["train", corpus / "terms.csv", "--examples", corpus / "train.csv", "--model", index, *QUICK, "--folds", 0]


def weights(folder):
    return load_file(Path(folder) / "encoder" / "model.safetensors")


def records(folder):
    return [json.loads(line) for line in (Path(folder) / "encoder/training/metrics.jsonl").read_text().splitlines()]


def assert_same_run(first, second):
    torch.testing.assert_close(weights(first), weights(second), rtol=0, atol=0)
    assert [r | {"seconds": 0} for r in records(first)] == [r | {"seconds": 0} for r in records(second)]


def torchrun(*arguments):
    launch = ["--nproc-per-node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [sys.executable, "-m", "torch.distributed.run", *launch, "-m", "retriever", *map(str, arguments)]
    loopback = {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=240, env=os.environ | loopback)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("2 processes") == 2


def scores(run, corpus, folder):
    options = ("--ranker", "cosine", "--sources", "name", "--json")
    return json.loads(run("evaluate", "--index", folder, corpus / "test.csv", *options).stdout)


def test_training_gives_a_better_index_with_a_plain_encoder_and_a_card(run, arguments, corpus, index):
    result = run(
        *arguments, "-o", "trained", "--epochs", 12, "--set", "freeze_word_embeddings=false", "--set", "patience=12"
    )
    assert "Ontology pretraining (OP): 12 epochs" in result.stderr
    assert "24 more are held out" in result.stderr
    run("build-index", corpus / "terms.csv", "--model", index, "-o", "untrained")
    before, after = (scores(run, corpus, name) for name in ("untrained", "trained"))
    assert after["overall"]["accuracy"] > before["overall"]["accuracy"] + 0.3

    texts = ["weak knees", "zap me of all energy"]
    ours = Normalizer.load("trained")._engine.bundle.encoder.encode(texts)
    np.testing.assert_allclose(SentenceTransformer("trained/encoder").encode(texts), ours, atol=1e-5)
    card = Path("trained/encoder/README.md").read_text()
    assert all(fact in card for fact in ("`train.csv`, 240 rows", "`learning_rate=0.003`", "| Kept (epoch"))
    assert Path("trained/encoder/training/learning-curve.png").read_bytes().startswith(b"\x89PNG")
    assert {(r["stage"], r["kind"]) for r in records("trained")} == {
        (s, k) for s in ("op", "ft") for k in ("train", "validation", "blend")
    }
    assert "OP on terms (held-out accuracy" in run("info", "trained").stdout
    assert "calibrated on 24 coded texts" in run("info", "trained").stdout
    assert not Path("trained.training").exists()

    # What the encoder learned from still counts as IN in an index without examples.
    shutil.copytree("trained/encoder", "model")
    run("build-index", corpus / "terms.csv", "--model", "model", "-o", "bare")
    assert scores(run, corpus, "bare")["in"]["n"] == after["in"]["n"] > before["in"]["n"] == 0


@pytest.mark.parametrize("preset", ["default", "coder"])
def test_pretraining_once_and_fine_tuning_later_is_the_same_as_both_at_once(run, arguments, terms, preset):
    arguments += ["--preset", preset]
    run(*arguments, "--pretrain-on", terms, "-o", "both")
    run(*arguments, "--pretrain-on", terms, "-o", "op", "--strategy", "op")
    assert "pretrained on these ontologies already" in run(*arguments, "--model", "op", "-o", "ft").stderr
    torch.testing.assert_close(weights("both"), weights("ft"), rtol=0, atol=0)
    assert "## 1. Ontology pretraining" in Path("ft/encoder/README.md").read_text()


@pytest.mark.parametrize(("preset", "step"), [("default", 11), ("default", 30), ("coder", 9)])
def test_resuming_reaches_the_weights_of_an_unbroken_run(run, arguments, stop_at_step, preset, step):
    arguments += ["--preset", preset, "--set", "dropout=true"]
    run(*arguments, "-o", "whole")
    stop_at_step(step)
    assert "--resume" in run(*arguments, "-o", "broken", status=1).stderr
    assert "did not finish" in run(*arguments, "-o", "broken", status=2).stderr
    assert (
        "other settings: strategy" in run(*arguments, "-o", "broken", "--resume", "--strategy", "ft", status=2).stderr
    )
    assert "Resuming" in run(*arguments, "-o", "broken", "--resume").stderr
    assert_same_run("whole", "broken")


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_killed_process_resumes(run, arguments):
    run(*arguments, "-o", "whole")
    command = [sys.executable, "-m", "retriever", *map(str, arguments), "-o", "killed"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child:
        next(line for line in child.stderr if line.startswith("Fine-tuning"))
        child.kill()
    assert "Ontology pretraining" not in run(*arguments, "-o", "killed", "--resume").stderr
    assert_same_run("whole", "killed")


@pytest.mark.parametrize("preset", ["default", "coder", "classifier"])
def test_two_processes_train_as_one_does(run, arguments, index, preset):
    # Few steps and no validation, so that rounding cannot tip a choice of negatives or of weights.
    arguments += ["--preset", preset, "--epochs", 1, "--batch-size", 64]
    arguments += [] if preset == "classifier" else ["--negatives", "hierarchy"]
    arguments += ["--set", "dropout=false", "--set", "validation=0", "--set", "clip=1"]
    run(*arguments, "-o", "one")
    torchrun(*arguments, "-o", "two")
    for key in ("loss", "gradient_norm"):
        assert [r[key] for r in records("two")] == pytest.approx([r[key] for r in records("one")], rel=1e-3)
    one, two, start = (
        torch.cat([w.flatten() for n, w in weights(f).items() if "key.bias" not in n]) for f in ("one", "two", index)
    )
    assert (one - two).norm() < 0.01 * (one - start).norm()


@pytest.mark.parametrize(
    "options",
    [
        ("--preset", "sapbert"),
        ("--loss", "multi-similarity"),
        ("--loss", "triplet"),
        ("--loss", "circle"),
        ("--set", "dtype=bfloat16"),
        ("--set", "dtype=float16"),
    ],
    ids=lambda options: options[1],
)
def test_each_loss_and_precision_learns(run, arguments, options):
    run(
        *arguments,
        "--strategy",
        "ft",
        "--epochs",
        6,
        "--negatives",
        "random",
        "--set",
        "validation=0",
        *options,
        "-o",
        "i",
    )
    losses = [record["loss"] for record in records("i")]
    assert losses[-1] < 0.9 * losses[0]


def test_negatives_are_mined_again_with_each_epochs_weights(run, arguments, monkeypatch):
    mine, seen = epoch.mined_negatives, []

    def watched(corpus, pool, random, anchors, encoder):
        seen.append(encoder.encode([pool[0].text]).tobytes())
        return mine(corpus, pool, random, anchors, encoder)

    monkeypatch.setattr(epoch, "mined_negatives", watched)
    run(*arguments, "--strategy", "ft", "-o", "i")
    assert len(set(seen)) == 3


def test_training_that_does_harm_stops_early_says_so_and_is_undone(run, arguments, monkeypatch):
    run(
        *arguments,
        "--strategy",
        "op",
        "--epochs",
        12,
        "--set",
        "freeze_word_embeddings=false",
        "--set",
        "patience=12",
        "-o",
        "good",
    )
    loss = objective.term_loss
    monkeypatch.setattr(objective, "term_loss", lambda *given: -loss(*given))
    result = run(
        *arguments, "--model", "good", "--epochs", 9, "--learning-rate", 0.03, "--set", "patience=2", "-o", "i"
    )
    assert "FT made things worse" in result.stderr
    assert records("i")[-1]["epoch"] == 2
    torch.testing.assert_close(weights("i"), weights("good"), rtol=0, atol=0)


def test_the_kept_weights_are_blended_with_the_starting_ones(run, arguments, index):
    for name, blend in (("plain", 0), ("blended", 0.25)):
        run(
            *arguments,
            "--strategy",
            "ft",
            "--epochs",
            1,
            "--set",
            "validation=0",
            "--set",
            f"blend={blend}",
            "-o",
            name,
        )
    start, plain = weights(index), weights("plain")
    torch.testing.assert_close(weights("blended"), {key: 0.75 * plain[key] + 0.25 * start[key] for key in start})
    assert any(not torch.equal(plain[key], start[key]) for key in start)


def test_max_minutes_leaves_a_ready_index(run, arguments):
    run(*arguments, "--epochs", 10_000, "--max-minutes", 1e-9, "-o", "i")
    stages = json.loads(run("info", "i", "--json").stdout)["training"]
    assert [(stage["steps"], stage["ending"]) for stage in stages] == [(1, "time ran out")] * 2
    assert "Ontology pretraining" in run(*arguments, "--model", "i", "--epochs", 1, "-o", "j").stderr


def test_a_failed_ft_can_be_mended_without_losing_op(run, arguments):
    arguments += ["--sampler", "sapbert", "--epochs", 1]
    assert "Raise --batch-size" in run(*arguments, "--set", "ft_batch_size=1", "-o", "i", status=2).stderr
    assert "OP is kept" in run(*arguments, "-o", "i", "--resume").stderr
    run(*arguments, "-o", "whole")
    assert_same_run("i", "whole")


def test_rows_that_the_model_may_know_do_not_validate_it(run, arguments):
    arguments += ["--strategy", "ft", "--epochs", 1]
    run(*arguments, "--set", "validation=0", "-o", "first")
    assert (
        "240 examples (cpu in float32); none are held out" in run(*arguments, "--model", "first", "-o", "again").stderr
    )


def test_an_epoch_without_a_gradient_stops_the_run(run, arguments, monkeypatch):
    monkeypatch.setattr(objective, "term_loss", lambda vectors, *_: vectors.sum() * 0)
    assert "gradient was zero for a whole epoch" in run(*arguments, "-o", "i", status=2).stderr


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


def test_two_processes_mine_validate_and_keep_time_together(run, arguments):
    torchrun(*arguments, "--epochs", 1000, "--set", "patience=1000", "--max-minutes", 0.05, "-o", "i")
    stages = json.loads(run("info", "i", "--json").stdout)["training"]
    assert [(stage["ending"], stage["start"]["overall"]["n"]) for stage in stages] == [("time ran out", 24)] * 2
