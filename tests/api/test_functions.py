"""`train`, `evaluate`, `cross_evaluate` and `export` from Python."""

import doctest
import json
import math
import pickle
import runpy
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file
from samples import ontology_of

import retriever
from retriever import Normalizer, Ontology, RetrieverError
from retriever.api import cross_evaluation, evaluation, exporting, training
from retriever.encoders.resolve import find_encoder
from retriever.training import job

ROOT = Path(__file__).parents[2]
QUICK = {"epochs": 1, "learning_rate": 0.003, "dtype": "float32"}
ROWS = [("weak knees", "Asthenia"), ("cold", "011"), ("rash", "012"), ("rash", "")]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_train_gives_the_commands_weights_and_tells_how_it_went(run, corpus, index):
    examples = pd.read_csv(corpus / "train.csv", dtype=str)
    settings = {"loss": "multi-similarity", "dropout": True, **QUICK}
    trained = retriever.train(corpus / "terms.csv", examples, output="python", model=index, folds=0, **settings)
    typed = [f"--set={name}={value}" for name, value in settings.items()]
    run(
        "train",
        corpus / "terms.csv",
        "--examples",
        corpus / "train.csv",
        "--model",
        index,
        "--folds=0",
        *typed,
        "-o",
        "c",
    )
    ours, commands, start = (load_file(Path(folder, "encoder/model.safetensors")) for folder in ("python", "c", index))
    torch.testing.assert_close(ours, commands, rtol=0, atol=0)
    assert any(not torch.equal(ours[name], start[name]) for name in ours)

    held_out = trained.to_frame().query("stage == 'ft' and kind == 'validation'")
    assert held_out[["epoch", "overall_n"]].to_numpy().tolist() == [[0, 24], [1, 24]]
    assert [line.split()[0] for line in repr(trained).splitlines()[3:]] == ["op", "ft"]
    assert "<td>all epochs ran</td>" in trained._repr_html_()
    scores = json.loads(run("evaluate", "--index", "c", corpus / "test.csv", "--json").stdout)
    assert json.loads(json.dumps(retriever.evaluate(trained, corpus / "test.csv").to_dict())) == scores


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"epoch": 1}, "Unknown setting 'epoch'"),
        ({"epochs": 1.5}, "whole number"),
        ({"preset": "bert"}, "Unknown preset"),
        ({"strategy": "both"}, "Unknown strategy"),
        ({"folds": -1}, "folds must be"),
        ({"max_minutes": "5"}, "max_minutes must be"),
        ({"search": "fast"}, "Unknown search"),
        ({"model": Path("models/none")}, "no such folder"),
        ({"examples": 7}, "tuples, a DataFrame or a path"),
        ({"pretrain_on": [7]}, "An ontology is"),
        ({"output": None}, "needs an output folder"),
        ({"device": 0}, "Unknown --device '0'"),
        ({"lexicon": False}, '"none" to leave out the built-in one, not bool'),
        ({"lexicon": pd.DataFrame({"terms": ["Rash"]})}, "not DataFrame"),
    ],
)
def test_bad_arguments_of_train(terms, index, arguments, message):
    with pytest.raises(RetrieverError, match=message):
        retriever.train(terms, **{"output": "i", "model": index} | arguments)
    assert list(Path().iterdir()) == []


def test_evaluate_takes_tuples_a_frame_or_a_path(index):
    frame = pd.DataFrame(ROWS, columns=["Verbatim", "PT"], index=[9, 4, 4, 1])
    frame.to_csv("test.csv", index=False)
    for test in (ROWS, frame, "test.csv", Path("test.csv")):
        scores = retriever.evaluate(index, test, ranker="cosine")
        assert (scores.overall.n, scores.overall.accuracy) == (3, 2 / 3)
        assert (scores.in_.accuracy, scores.out.accuracy, scores.out.accuracy_at_5) == (1, 0.5, 1)
    assert math.isnan(scores.new_text.accuracy)
    assert math.isnan(scores.calibration_error)
    assert scores.to_frame().loc["out", ["n", "mrr"]].tolist() == [2, 0.75]
    predictions = retriever.evaluate(index, frame, train=[("brr", "Chills")]).predictions()
    assert predictions.index.equals(frame.index)
    assert predictions["subset"].tolist() == ["out", "in", "out", "unlabelled"]


def test_scores_can_come_back_from_another_process(index):
    scores = retriever.evaluate(index, ROWS)
    copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(scores))))
    assert (repr(copy), copy.overall) == (repr(scores), scores.overall)
    pd.testing.assert_frame_equal(copy.predictions(), scores.predictions())
    with pytest.raises(RetrieverError, match="needs the index"):
        copy.write_report("r.html")


def test_scores_name_what_they_rest_on(run, index, terms):
    Path("ours.tsv").write_text("terms\tphrases\nRash\tspots\n")
    pd.DataFrame(ROWS, columns=["text", "concept"]).to_csv("a&b.csv", index=False)
    Normalizer.build(Ontology.load(terms), model=index, lexicon="ours.tsv").save("i")
    assert run("evaluate", "--index", "i", "a&b.csv").stdout.splitlines()[-4:] == [
        "model     tiny-bert, untrained, float32",
        "ontology  terms",
        "lexicon   ours.tsv",
        "test      a&b.csv (4 rows)",
    ]
    about = json.loads(run("evaluate", "--index", "i", "a&b.csv", "--json").stdout)
    names = about["model"]["name"], about["ontology"]["name"], about["lexicon"]["sources"], about["test"][0]["file"]
    assert names == ("tiny-bert", "terms", ["ours.tsv"], "a&b.csv")
    assert "a&amp;b.csv" in retriever.evaluate("i", "a&b.csv")._repr_html_()


def test_context_columns_reach_examples_and_scores(run, index):
    labs = pd.DataFrame({"text": "sugar", "fluid": ["Urine", "Blood"], "concept": ["U", "B"]})
    ontology = ontology_of(U="glucose in urine", B="glucose in blood")
    Normalizer.build(ontology, labs, context="fluid", model=index).save("i")
    assert retriever.evaluate("i", labs, context=["fluid"]).overall.accuracy == 1
    assert retriever.evaluate("i", labs).overall.accuracy == 0.5
    with pytest.raises(RetrieverError, match="no column 'unit'"):
        retriever.evaluate("i", labs, context="unit")


def test_cross_evaluate_takes_data_from_python_and_tells_ontologies_apart(index, caplog):
    ontology, train = ontology_of(A="rash", B="fever"), pd.DataFrame({"text": ["spots"], "concept": ["A"]})
    datasets = {"<mine>": (train, [("spots", "A"), ("fever", "B"), ("rash", "B")])}

    def compared(ontology):
        return retriever.cross_evaluate(ontology, datasets, models=index, strategies="untrained")

    comparison = compared(ontology)
    full = comparison.to_frame().set_index("ranking").loc["full"]
    assert full[["in_n", "overall_accuracy_mean", "lexicon", "test_files"]].tolist() == [
        1,
        2 / 3,
        "none",
        "<mine> test",
    ]
    assert repr(comparison).endswith("ontology  ontology\nlexicon   none\ntest      <mine>: <mine> test (3 rows)")
    assert "<mine>" not in comparison._repr_html_()
    assert repr(pickle.loads(pickle.dumps(comparison))) == repr(comparison)
    # An ontology that is made in Python has no file to hash, and yet another one must get other cells.
    compared(ontology)
    assert len(list(Path("cross-eval/cells").iterdir())) == 1
    compared(Ontology(replace(concept, name=concept.name + "s") for concept in ontology))
    assert len(list(Path("cross-eval/cells").iterdir())) == 2


def test_export_gives_the_commands_file(run, index):
    reports = pd.DataFrame({"said": ["hair loss", "cold", "zzz"], "number": [1, 2, 3]})
    coded = Normalizer.load(index).normalize_frame(reports, "said", top_k=2)
    coded.loc[(coded["said"] == "cold") & (coded["rank"] == 2), "decision"] = "accepted"
    coded.to_csv("coded.csv", index=False)
    retriever.export(index, coded, "python.tsv", format="sssom", include_auto=True, text_column="said")
    run(
        "export", "coded.csv", "--index", index, "--format=sssom", "--include-auto", "--text-column=said", "-o", "c.tsv"
    )
    assert Path("python.tsv").read_text() == Path("c.tsv").read_text()
    mappings = pd.read_csv("python.tsv", sep="\t", comment="#").set_index("subject_label")["object_label"]
    assert mappings[["hair loss", "cold"]].tolist() == ["Alopecia", coded["concept_name"].iloc[3]]
    with pytest.raises(RetrieverError, match="would overwrite"):
        retriever.export(index, "coded.csv", "coded.csv", format="sdtm")


def test_the_docstrings_examples_run(index, monkeypatch):
    shutil.copytree(ROOT / "docs/samples", ".", dirs_exist_ok=True)
    monkeypatch.setattr(job, "find_encoder", lambda *_: find_encoder(index))
    Normalizer.build(Ontology.load("terms.csv"), model=index).save("terms.idx")
    for module in (training, evaluation, cross_evaluation, exporting):
        failed, attempted = doctest.testmod(module)
        assert attempted
        assert not failed


def run_example(name, index, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name, str(ROOT / "docs/samples"), "--model", str(index)])
    runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
    return [line.split() for line in capsys.readouterr().out.splitlines()]


def test_the_example_codes_a_dataframe(index, monkeypatch, capsys):
    lines, texts = (
        run_example("code_a_dataframe.py", index, monkeypatch, capsys),
        pd.read_csv(ROOT / "docs/samples/test.csv")["text"],
    )
    assert [" ".join(line[1:]).startswith(texts[int(line[0])]) for line in lines[1:11]] == [True] * 10
    assert ["overall", "10"] in [line[:2] for line in lines]


def test_the_example_compares_a_loss(index, monkeypatch, capsys):
    run_example("compare_a_loss.py", index, monkeypatch, capsys)
    losses = sorted(
        json.loads(path.read_text())["basis"]["ft"]["loss"] for path in Path().glob("cross-eval/*/*/*.json")
    )
    assert [loss.partition("#")[0] for loss in losses] == ["SoftMarginLoss", "multi-similarity"]
