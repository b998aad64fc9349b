import csv
import io
import json
from pathlib import Path
from statistics import fmean, pstdev

import numpy as np
import pytest
from samples import write_corpus

from retriever.datasets.example import Example
from retriever.engine.engine import Engine
from retriever.engine.options import QueryOptions
from retriever.eval.evaluation import judge
from retriever.eval.scores import score
from retriever.ranking import metrics
from retriever.ranking.metrics import paired_bootstrap
from retriever.training import run as training

RECIPE = "epochs=1,learning_rate=0.003,dtype=float32"


@pytest.fixture
def no_resampling(monkeypatch):
    """A grid has hundreds of intervals, which would be most of a test's time. The bootstrap has a test of its own."""
    monkeypatch.setattr(metrics, "_interval", lambda measure, documents: (measure(np.ones(documents, int)),) * 2)


@pytest.fixture
def cross_eval(run, index, no_resampling):
    for seed, folder in enumerate(("a/run_0", "a/run_1", "b")):
        write_corpus(Path(folder), seed)
    fixed = ("b/terms.csv", "--dataset", "A_1=a", "--dataset", "b", "--model", index, "--recipe", RECIPE)
    return lambda *options, **keywords: run("cross-eval", *fixed, *options, **keywords)


def test_the_grid_resumes_shares_pretraining_and_keeps_splits_apart(cross_eval, monkeypatch):
    train, jobs = training.train, []

    def watched(job, *given):
        jobs.append((job.strategy, job.examples[0].file if job.examples else None))
        if len(jobs) == 3:
            raise KeyboardInterrupt
        train(job, *given)

    monkeypatch.setattr(training, "train", watched)
    options = ("--strategy", "untrained", "--strategy", "op+ft", "--folds", 2)
    assert cross_eval(*options, "--dry-run").stdout.count("to do") == 6
    assert not Path("cross-eval").exists()
    cross_eval(*options, status=1)
    assert cross_eval(*options, "--dry-run").stdout.count("to do") == 2
    rows = json.loads(cross_eval(*options, "--json").stdout)["rows"]
    files = [str(Path(folder, "train.csv")) for folder in ("a/run_0", "a/run_1", "a/run_1", "b")]
    assert jobs == [("op", None), *(("ft", file) for file in files)]

    kept = [json.loads(path.read_text()) for path in Path("cross-eval/cells").glob("*/*.json")]
    homes = {tuple(Path(result[key]).parent.name for key in ("trained_on", "tested_on")) for result in kept}
    assert homes == {
        ("run_0", "run_0"),
        ("run_1", "run_1"),
        ("b", "b"),
        ("run_0", "b"),
        ("run_1", "b"),
        ("b", "run_0"),
        ("b", "run_1"),
    }
    assert len(rows) == 2 * 4 * 2
    untrained, trained = (row for row in rows if (row["ranking"], row["train"], row["test"]) == ("full", "A_1", "A_1"))
    accuracies = [
        fmean(row["rank"] == 1 for row in result["views"]["full"]["predictions"])
        for result in kept
        if result["basis"]["ft"] and "run_" in result["trained_on"] and "run_" in result["tested_on"]
    ]
    assert trained["overall"]["accuracy"] == pytest.approx({"mean": fmean(accuracies), "deviation": pstdev(accuracies)})
    gain = fmean(accuracies) - untrained["overall"]["accuracy"]["mean"]
    assert (trained["overall"]["difference"]["mean"], untrained["overall"]["difference"]) == (pytest.approx(gain), None)
    assert (trained["recipe"], trained["strategy"]) == (RECIPE, "op+ft")

    # Other data or other settings are other cells.
    write_corpus(Path("a/run_1"), seed=9)
    assert cross_eval(*options, "--dry-run").stdout.count("to do") == 4
    assert cross_eval(*options[2:], "--pretrain-on", "-", "--dry-run", stdin="x\ny\n").stdout.count("to do") == 3


def test_every_format_has_the_same_figures(cross_eval):
    options = ("--strategy", "untrained", "--split", "run_1")
    first = json.loads(cross_eval(*options, "--format", "json").stdout)["rows"][0]
    accuracy = first["overall"]["accuracy"]["mean"]
    flat = next(csv.DictReader(io.StringIO(cross_eval(*options, "--format", "csv").stdout)))
    assert (float(flat["overall_accuracy_mean"]), flat["overall_difference_low"], flat["splits"]) == (accuracy, "", "1")
    assert f" {100 * accuracy:.1f} " in cross_eval(*options).stdout.splitlines()[2]
    for name, cell in (("t.md", f"| {100 * accuracy:.1f} |"), ("t.tex", f"& {100 * accuracy:.1f} &")):
        cross_eval(*options, "-o", name)
        assert cell in Path(name).read_text()
        assert "A\\_1" in Path(name).read_text()


def test_mistakes_are_named_before_any_training(cross_eval):
    assert "must hold one train.csv" in cross_eval("--dataset", "c=nowhere", status=2).stderr
    assert "from 1 to 4" in cross_eval("--baseline", 5, status=2).stderr
    assert "would overwrite" in cross_eval("-o", "b/test.csv", status=2).stderr
    Path("b/test.csv").write_bytes(Path("b/train.csv").read_bytes())
    assert "240 rows with the document and text" in cross_eval("--dry-run").stderr


def test_the_bootstrap_agrees_with_the_normal_approximation_and_does_not_count_a_document_twice():
    gains, counts = np.array([[1]] * 120 + [[-1]] * 40 + [[0]] * 240), np.ones((400, 1), dtype=int)
    margin = 1.96 * gains.std() / 20
    assert paired_bootstrap(gains, counts) == pytest.approx((0.2, 0.2 - margin, 0.2 + margin), abs=0.006)
    assert paired_bootstrap(np.tile(gains, 3), np.tile(counts, 3)) == pytest.approx(paired_bootstrap(gains, counts))


@pytest.mark.usefixtures("no_resampling")
def test_heads_run_side_by_side_on_a_file_that_is_split_as_split_does(run, index, corpus, language_models):
    heads = [word for head in ("contrastive", "classifier", "generative") for word in ("--head", head)]
    models = ("--model", index, "--model", language_models["gpt2"], "--recipe", "epochs=1,learning_rate=0.01")
    options = (corpus / "terms.csv", *heads, *models, "--split", "run_1", "--strategy", "untrained", "--strategy", "op")
    options += ("--test-sample", 20, "--json")
    rows = json.loads(run("cross-eval", *options, "--dataset", corpus / "train.csv", "--report", "r.html").stdout)[
        "rows"
    ]
    assert [(row["ranking"], row["head"], row["strategy"], Path(row["model"]).name) for row in rows] == [
        ("names", "contrastive", "untrained", index.name),
        ("names", "contrastive", "op", index.name),
        ("names", "classifier", "op", index.name),
        ("names", "generative", "op", "gpt2"),
        ("unconstrained", "generative", "op", "gpt2"),
        ("full", "contrastive", "untrained", index.name),
        ("full", "contrastive", "op", index.name),
    ]
    whole, sampled, free = rows[0], rows[3], rows[4]
    assert (sampled["in"]["n"], sampled["out"]["n"], sampled["overall"]["f1"]) == (20, whole["out"]["n"], None)
    assert (sampled["not_a_concept"], free["not_a_concept"] > 0.5, free["overall"]["difference"]) == (0, True, None)
    assert "gpt2 generative, unconstrained" in Path("r.html").read_text(encoding="utf-8")

    run("split", corpus / "train.csv", "-o", "splits")
    assert "Cell" not in run("cross-eval", *options, "--dataset", "train=splits").stderr


def test_a_sample_keeps_every_out_row_and_is_weighted_back(index):
    known = [Example(f"weak knees{'.' * n}", "007") for n in range(90)]
    judged = judge(Engine.load(index), [*known, *[Example("weak knees", "012")] * 10], QueryOptions(), sample=9)
    scores = score(judged)
    assert (scores["in"]["n"], scores["in"]["accuracy"], scores["out"]["n"], scores["out"]["accuracy"]) == (9, 1, 10, 0)
    assert scores["overall"]["accuracy"] == pytest.approx(0.9)
