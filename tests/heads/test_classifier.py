import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from samples import noisy_rows, write_rows

from retriever import Normalizer, Ontology, RetrieverError
from retriever.contrastive.presets import PRESETS, parse_recipe
from retriever.datasets.example import Example
from retriever.encoders.resolve import find_encoder
from retriever.training.job import Job

STILL = ("--epochs", 1, "--learning-rate", 1e-9, "--set", "validation=0")


@pytest.fixture
def train(run, index):
    options = ("--head", "classifier", "--model", index, "--device", "cpu", "--set", "dtype=float32")
    return lambda *more, **keywords: run("train", *options, *more, **keywords)


def layer(folder):
    return Normalizer.load(folder)._engine.bundle.head.scorer


def test_from_the_names_it_starts_as_the_cosine_does_and_at_random_it_does_not(train, corpus):
    texts = [row[0] for row in noisy_rows(Ontology.load(corpus / "terms.csv"), 30, seed=0)]
    for init in ("names", "random"):
        train(corpus / "terms.csv", "--init", init, *STILL, "-o", init)
    start = Normalizer.load("names")
    for ours, cosine in zip(
        start.normalize(texts, top_k=40), start.normalize(texts, top_k=40, ranker="cosine", sources="name"), strict=True
    ):
        powers = np.exp([candidate.score / 0.07 for candidate in cosine.candidates])
        assert ours.concept_id == cosine.concept_id
        assert [candidate.score for candidate in ours.candidates] == pytest.approx(powers / powers.sum(), abs=1e-4)
    assert layer("random").weights.std() / 32**0.5 == pytest.approx(0.02, rel=0.1)


def test_rows_follow_their_concepts_into_another_release(train):
    Path("old.csv").write_text("id,name\nb,rash\nc,fever\nd,cough\n")
    Path("new.csv").write_text("id,name\na,itch\nb,rash\nc,chills\nd,cough\n")
    train("old.csv", "--init", "random", "--epochs", 3, "--learning-rate", 0.01, "-o", "old")
    said = train("new.csv", "--model", "old", *STILL, "-o", "new").stderr
    assert "keeps the rows of 2 concepts, and 2 start anew" in said
    assert layer("new").weights[[1, 3]] == pytest.approx(layer("old").weights[[0, 2]], abs=1e-5)
    assert layer("new").bias == pytest.approx([0, layer("old").bias[0], 0, layer("old").bias[2]], abs=1e-6)
    # Without its layer, the encoder does not count as pretrained.
    jobs = (
        Job(Ontology.load("old.csv"), [Example("x", "b")], (), find_encoder(m), PRESETS["classifier"])
        for m in ("old", "bare")
    )
    Normalizer.build(Ontology.load("old.csv"), model="old").save("bare")
    assert [job.stages for job in jobs] == [["ft"], ["op", "ft"]]


def test_confidence_is_calibrated_on_validation_documents_and_on_a_sample(train, run, corpus):
    ontology = Ontology.load(corpus / "terms.csv")
    for seed, name in enumerate(("coded", "sample", "test")):
        write_rows(f"{name}.csv", noisy_rows(ontology, 1200 if name == "coded" else 600, seed, miscoded=0.3))
    quick = ("--strategy", "ft", "--epochs", 3, "--learning-rate", 0.01, "--set", "freeze_word_embeddings=false")
    train(corpus / "terms.csv", "--examples", "coded.csv", *quick, "-o", "trained")
    assert "calibrated on the validation documents: 120 coded texts" in run("info", "trained").stdout
    run("calibrate", "--index", "trained", "sample.csv")
    scores = json.loads(run("evaluate", "--index", "trained", "test.csv", "--json", "--precision", 0.5).stdout)
    assert (scores["calibration"]["error"] < 0.08, scores["auto"]["n"] > 50) == (True, True)
    assert scores["auto"]["precision"] > 0.5

    # Its encoder serves a plain index too, which takes neither the layer nor its calibration.
    run("build-index", corpus / "terms.csv", "--model", "trained", "--examples", "coded.csv", "-o", "plain")
    assert json.loads(run("info", "plain", "--json").stdout)["ranker"]["weights"]
    assert find_encoder("plain").fingerprint != find_encoder("trained").fingerprint


def test_a_query_imports_no_torch_and_what_does_not_apply_is_refused(train, run, terms):
    train(terms, *STILL, "-o", "trained")
    code = (
        "import sys, retriever; retriever.Normalizer.load('trained').normalize('x'); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
    with pytest.raises(RetrieverError, match="learns only by training"):
        Normalizer.load("trained").add_examples([("tired", "007")])
    for option, message in (("--sources=name", "needs --ranker cosine"), ("--unconstrained", "Only a generative")):
        assert message in run("normalize", "--index", "trained", "x", option, status=2).stderr
    for options, message in (
        (("--pretrain-on", terms), "cannot use --pretrain-on"),
        (("--sampler", "coder"), "classifier head has no use for sampler"),
        (("--preset", "paper-gpt2"), "is for the generative head"),
    ):
        assert message in train(terms, *options, "-o", "other", status=2).stderr


@pytest.mark.parametrize(
    ("preset", "head", "model", "epochs"),
    [
        ("paper-pubmedbert", "classifier", "BiomedBERT-base-uncased-abstract", (30, 10, 5)),
        ("paper-gpt2", "generative", "/gpt2", (30, 15, 10)),
        ("paper-scifive", "generative", "SciFive-base-Pubmed", (40, 15, 8)),
        ("paper-coder", "contrastive", "coder_eng", (50, 20, 15)),
        ("paper-sapbert", "contrastive", "SapBERT-from-PubMedBERT-fulltext", (30, 15, 10)),
    ],
)
def test_the_papers_presets_have_its_epochs_and_run_on_a_model_of_their_shape(
    run, terms, bert, index, language_models, preset, head, model, epochs
):
    recipe, examples = PRESETS[preset], [Example("tired", "007")]
    alone, both = (
        Job(Ontology.load(terms), examples, (), find_encoder(index), recipe, s).recipe for s in ("ft", "op+ft")
    )
    assert (recipe.head, recipe.model.endswith(model), recipe.validation) == (head, True, 0)
    assert (both.op_epochs, alone.ft_epochs, both.ft_epochs) == epochs
    assert parse_recipe([preset, "epochs=1"]).with_final_ft_epochs(after_op=True).ft_epochs == 1

    tiny = {"paper-gpt2": language_models["gpt2"], "paper-scifive": language_models["t5"], "paper-pubmedbert": bert}
    run("train", terms, "--preset", preset, "--model", tiny.get(preset, index), "--epochs", 2, "-o", "trained")
    about = json.loads(run("info", "trained", "--json").stdout)
    assert (about["head"]["kind"], about["head"].get("unconstrained", False)) == (head, head == "generative")
    if head != "contrastive":
        # A hundred steps of warm-up, of which this run takes the first two.
        metrics = next(Path("trained").glob("*/training/metrics.jsonl")).read_text().splitlines()
        assert [json.loads(line)["learning_rate"] for line in metrics] == pytest.approx([0.25e-6, 0.75e-6])
    if head == "classifier":
        assert about["encoder"]["pooling"] == "pooler"
