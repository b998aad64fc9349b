import json
from pathlib import Path
from random import Random

import numpy as np
import pytest
from samples import noisy_rows, ontology_of, write_meddra, write_rows

from retriever import Concept, Normalizer, Ontology, RetrieverError, Synonym
from retriever.encoders.onnx_backend import OnnxEncoder
from retriever.ranking.ranker import default_ranker


@pytest.fixture(scope="module")
def ontology(corpus):
    return Ontology.load(corpus / "terms.csv")


@pytest.fixture(scope="module")
def saved(tmp_path_factory, ontology, bert):
    folder = tmp_path_factory.mktemp("calibrated") / "index"
    Normalizer.build(ontology, noisy_rows(ontology, 1200, seed=1), model=bert).save(folder)
    return folder


def evaluate(run, folder, rows, *options):
    return json.loads(run("evaluate", "--index", folder, write_rows("test.csv", rows), "--json", *options).stdout)


def test_auto_keeps_its_precision_and_the_confidence_is_a_probability(run, saved, ontology):
    rows = noisy_rows(ontology, 1500, seed=2)
    scores, strict = (evaluate(run, saved, rows, "--precision", precision) for precision in (0.95, 0.98))
    cosine = evaluate(run, saved, rows, "--ranker", "cosine")
    assert cosine["overall"]["accuracy"] + 0.03 < scores["overall"]["accuracy"] < 0.95
    assert (scores["auto"]["precision"] > 0.94, strict["auto"]["precision"] > 0.97) == (True, True)
    assert 0.3 < strict["auto"]["coverage"] < scores["auto"]["coverage"]
    assert scores["calibration"]["error"] < 0.05
    assert (cosine["calibration"], cosine["auto"]["n"]) == (None, 0)
    low, high = scores["overall"]["accuracy_interval"]
    assert low < scores["overall"]["accuracy"] < high < low + 0.1
    assert "calibrated on 1,200 coded texts" in run("info", saved).stdout


def test_a_document_does_not_vouch_for_itself(ontology, bert):
    random, ids = Random(0), [concept.id for concept in ontology]
    rows = [(f"qqq{n}", random.choice(ids), f"d{n}") for n in range(150)]
    normalizer = Normalizer.build(ontology, rows * 3, model=bert)
    record = normalizer._engine.bundle.ranker.record
    assert (set(record.rows), sum(record.right) < 30) == ({3}, True)
    assert normalizer.normalize("qqq999")[0].confidence < 0.3


@pytest.mark.parametrize("count", [0, 20])
def test_with_few_examples_only_unambiguous_exact_matches_are_auto(ontology, bert, count):
    normalizer = Normalizer.build(ontology, noisy_rows(ontology, count, seed=1), model=bert)
    name = ontology["C3"].name
    exact, near = normalizer.normalize([name, f"{name}s"], precision=0.5)
    assert [(r.concept_id, r.decision) for r in (exact, near)] == [("C3", "auto"), ("C3", "review")]
    assert normalizer._engine.bundle.ranker.model != default_ranker().model


def test_a_loose_synonym_is_auto_only_once_an_example_confirms_it(bert):
    normalizer = Normalizer.build(Ontology([Concept("A", "rash", (Synonym("spots", "broad"),))]), model=bert)
    assert normalizer.normalize("spots")[0].decision == "review"
    normalizer.add_examples([("spots", "A")])
    assert normalizer.normalize("spots")[0].decision == "auto"


def test_without_synonyms_the_default_weights_stand(run, bert):
    Normalizer.build(ontology_of(A="rash", B="fever"), model=bert).save("index")
    assert "the default weights" in run("info", "index").stdout
    assert Normalizer.load("index")._engine.bundle.ranker.model == default_ranker().model


def test_text_that_fits_nothing_is_no_match_but_a_paraphrase_or_a_typo_is_not(bert, monkeypatch):
    # A random model puts all texts close together, so these vectors are given.
    vectors = {"alopecia": (1, 0, 0), "headache": (0, 1, 0), "hair loss": (0.6, 0, 0.8)}
    monkeypatch.setattr(OnnxEncoder, "encode", lambda _, texts: np.float32([vectors.get(t, (0, 0, 1)) for t in texts]))
    monkeypatch.setattr("retriever.engine.building.find_pieces", lambda *_: None)
    normalizer = Normalizer.build(ontology_of(A="alopecia", B="headache"), model=bert)
    results = normalizer.normalize(["zzzz 0000", "%%%", "hedache", "hair loss"])
    assert [result.decision for result in results] == ["no_match"] * 2 + ["review"] * 2


def test_narrowed_sources_drop_the_calibration(saved, ontology):
    texts = [f"{concept.synonyms[0].text}x" for concept in ontology]
    normalizer = Normalizer.load(saved)
    assert "auto" in {result.decision for result in normalizer.normalize(texts)}
    assert "auto" not in {result.decision for result in normalizer.normalize(texts, sources="name,synonym")}


def test_top_k_changes_no_answer_and_goes_past_the_candidates(saved, ontology):
    normalizer, texts = Normalizer.load(saved), [text for text, _, _ in noisy_rows(ontology, 300, seed=3)]
    for at, (one, many) in enumerate(zip(*(normalizer.normalize(texts, top_k=k) for k in (1, 30)), strict=True)):
        scores = [candidate.score for candidate in many.candidates]
        assert (one.candidates, one.confidence) == (many.candidates[:1], many.confidence)
        assert (len({c.concept_id for c in many.candidates}), scores) == (30, sorted(scores, reverse=True))
        if at % 10 == 0:
            (alone,) = normalizer.normalize(one.text)
            assert (alone.concept_id, alone.confidence) == (one.concept_id, pytest.approx(one.confidence, abs=2e-4))


def test_an_unlike_batch_gets_a_warning_without_its_text(saved, ontology, caplog):
    normalizer = Normalizer.load(saved)
    normalizer.normalize([text for text, _, _ in noisy_rows(ontology, 200, seed=3)])
    assert not caplog.text
    normalizer.normalize([f"secret {n}" for n in range(200)])
    assert ("unlike the calibration data" in caplog.text, "secret" in caplog.text) == (True, False)


def test_a_command_warns_once_however_many_chunks_are_unlike(run, saved, monkeypatch):
    monkeypatch.setattr("retriever.batch.chunks.CHUNK_ROWS", 100)
    said = run("normalize", "--index", saved, *(f"secret {n}" for n in range(300))).stderr
    assert said.count("unlike the calibration data") == 1


def test_calibrate_follows_the_sample_and_writes_only_the_ranker(run, saved, ontology):
    Normalizer.load(saved).save("index")
    before = json.loads(Path("index/manifest.json").read_text())["parts"]
    sample, test = (noisy_rows(ontology, 600, seed=seed, miscoded=0.4) for seed in (4, 5))
    assert evaluate(run, "index", test)["calibration"]["error"] > 0.2
    assert "600 coded texts" in run("calibrate", "--index", "index", write_rows("sample.csv", sample)).stderr
    scores = evaluate(run, "index", test)
    assert scores["calibration"]["error"] < 0.08
    assert scores["auto"]["n"] <= scores["overall"]["n"] - scores["new_text"]["n"]
    after = json.loads(Path("index/manifest.json").read_text())["parts"]
    assert [name for name in after if after[name] != before[name]] == ["ranker", "fast-ranker"]
    assert "only exact matches are auto" in run("normalize", "--index", "index", "a").stderr


def test_calibrate_refuses_what_would_flatter_the_index(saved, ontology):
    normalizer, examples = Normalizer.load(saved), noisy_rows(ontology, 1200, seed=1)
    with pytest.raises(RetrieverError, match="has learned from"):
        normalizer.calibrate(examples)
    with pytest.raises(RetrieverError, match="has 30 usable texts"):
        normalizer.calibrate(examples[:500] + noisy_rows(ontology, 30, seed=4))
    with pytest.raises(RetrieverError, match="96% of the sample's rows are examples"):
        normalizer.calibrate([row[:2] for row in examples[:300] + noisy_rows(ontology, 20, seed=4)])


def test_a_copy_of_an_examples_file_is_left_out(run, terms, bert):
    rows = [("spots", "012"), ("brr", "011")]
    files = ["--examples", write_rows("a.csv", rows), "--examples", write_rows("b.csv", rows[::-1])]
    messages = run("build-index", terms, *files, "--model", bert, "-o", "index").stderr
    assert ("b.csv is left out" in messages, "2 examples" in messages) == (True, True)
    assert "has learned from a.csv" in run("evaluate", "--index", "index", "a.csv").stderr


def test_llt_labels_are_scored_at_their_own_level(run, tmp_path, bert):
    run("build-index", write_meddra(tmp_path / "MedAscii"), "--model", bert, "-o", "index")
    rows = [("Mal de tête", "90000011", "1"), ("Céphalée", "90000011", "2"), ("Céphalée", "90000010", "3")]
    scores = evaluate(run, "index", rows)
    assert (scores["auto"]["precision"], scores["llt"]["precision"]) == (1, 2 / 3)
    assert "precision of LLTs  66.7%" in run("evaluate", "--index", "index", "test.csv").stdout
    assert evaluate(run, "index", rows[2:])["llt"] is None
