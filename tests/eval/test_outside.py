"""Another system's predictions in `cross-eval`."""

import json
from pathlib import Path

import pandas as pd
import pytest
from samples import write_rows

import retriever

TEST = [
    ("rash", "012", "a"),
    ("cold", "011", "b"),
    ("cold", "010", "c"),
    ("weak", "007", "d"),
    ("rash|cold", "012|011", "e"),
]


@pytest.fixture
def cross_eval(run, terms, index):
    for folder, test in (("d/run_0", TEST), ("d/run_1", TEST[:2]), ("other", [("hair loss", "None", "f")])):
        Path(folder).mkdir(parents=True)
        write_rows(f"{folder}/train.csv", [("spots", "012", "t")])
        write_rows(f"{folder}/test.csv", test)

    def invoke(predictions, *options, **keywords):
        Path("p.csv").write_text(predictions)
        fixed = (terms, "--dataset", "d", "--model", index, "--strategy=untrained", "--predictions", "theirs=p.csv")
        return run("cross-eval", *fixed, *options, **keywords)

    return invoke


def full_rows(result):
    return [row for row in json.loads(result.stdout)["rows"] if row["ranking"] == "full"]


def test_answers_are_matched_by_text_and_judged_as_ours(cross_eval):
    # In another order, by name or by id, beside the gold label. Listing several concepts for "weak" gains nothing.
    rows = "rash|cold,012|011,Rash|Chills\nWEAK,007,008|007\ncold,011,011\ncold,010,\nrash,012,Rash\n"
    ours, theirs = full_rows(cross_eval(f"text,concept,prediction\n{rows}", "--split=run_0", "--json"))
    assert [theirs[key] for key in ("system", "model", "strategy", "lexicon")] == [2, "theirs", "predictions", None]
    assert [(theirs[key]["n"], theirs[key]["accuracy"]["mean"]) for key in ("in", "out")] == [(1, 1), (4, 0.5)]
    gap = theirs["overall"]["difference"]
    assert gap["low"] < gap["mean"] == pytest.approx(0.6 - ours["overall"]["accuracy"]["mean"])
    assert theirs["test_files"] == [str(Path("d/run_0/test.csv"))]


@pytest.mark.parametrize(("documents", "accuracy"), [("acbde", 0.6), ("12345", 1)])
def test_documents_tell_equal_texts_apart_if_they_are_the_test_files(cross_eval, documents, accuracy):
    rows = "".join(f"{text},{label},{document}\n" for (text, label, _), document in zip(TEST, documents, strict=True))
    _, theirs = full_rows(cross_eval(f"text,answer,doc_id\n{rows}", "--split=run_0", "--json"))
    assert theirs["overall"]["accuracy"]["mean"] == accuracy


@pytest.mark.parametrize(("first", "second"), [("1", "2"), ("0", "1"), ("1.0E+00", "2.00")])
def test_only_the_best_rank_counts(cross_eval, first, second):
    rows = "".join(f"{text},007,{second}\n{text},{label},{first}\n" for text, label, _ in TEST[:2])
    _, theirs = full_rows(cross_eval(f"text,answer,rank\n{rows}", "--split=run_1", "--json"))
    assert theirs["overall"]["accuracy"]["mean"] == 1


def test_our_own_predictions_differ_from_ours_by_nothing(run, cross_eval, terms, index):
    run("build-index", terms, "--examples", "d/run_0/train.csv", "--model", index, "-o", "i")
    run("evaluate", "--index", "i", "d/run_0/test.csv", "--predictions", "own.csv")
    ours, theirs = full_rows(cross_eval(Path("own.csv").read_text(), "--split=run_0", "--baseline=2", "--json"))
    assert ours["overall"].pop("difference") == {"mean": 0, "low": 0, "high": 0}
    assert ours["overall"] | {"difference": None} == theirs["overall"]


def test_each_split_and_dataset_has_its_own_answers(cross_eval, terms, index):
    splits = {"run_0": [(text, label) for text, label, _ in TEST], "run_1": [("rash", "010"), ("cold", "011")]}
    rows = [(text, answer, "d", split) for split, own in splits.items() for text, answer in own]
    frame = pd.DataFrame(rows, columns=["text", "prediction", "dataset", "split"])
    result = cross_eval(frame.to_csv(index=False), "--dataset", "other", "--json", "--report", "r.html")
    (theirs,) = (row for row in full_rows(result) if row["system"] == 2)
    assert (theirs["train"], theirs["test"], theirs["overall"]["accuracy"]) == (
        "d",
        "d",
        {"mean": 0.75, "deviation": 0.25},
    )
    assert "lacks all test rows of other" in result.stderr
    assert "the predictions of another system" in Path("r.html").read_text(encoding="utf-8")

    across = {"theirs": frame.assign(trained_on="other")}
    datasets = {"d": "d", "other": "other"}
    scores = retriever.cross_evaluate(terms, datasets, models=index, strategies="untrained", predictions=across)
    assert scores.to_frame().query("system == 2")[["train", "test"]].to_numpy().tolist() == [["other", "d"]] * 2


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ("text,concept\nrash,012\n", "no column of answers"),
        ("text,prediction,rank\nrash,012,first\n", "line 2: the rank must be a whole number"),
        ("text,prediction\n", "no predictions"),
        ("text,prediction\nrash,012\n", "lacks 1 test row of d run_1"),
        ("text,prediction\nrash,012\nrash,011\n", "lines 2, 3: one text has different answers"),
        ("text,prediction\nrash,HP:1\n", "do not fit this ontology"),
    ],
)
def test_predictions_that_do_not_fit_stop_the_run_before_it_starts(cross_eval, predictions, message):
    assert message in cross_eval(predictions, status=2).stderr
    assert not Path("cross-eval").exists()
