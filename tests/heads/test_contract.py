"""What every head does, whatever its model."""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest
from samples import write_rows

from retriever import Normalizer

TERMS = """\
id,name,synonyms,parents
007,asthenia,weakness|no energy,g
008,malaise,feeling bad,g
NA,headache,head pain,
None,alopecia,hair loss,
010,cold,,
011,cold,,
012,rash,,
013,rash papular,,
"""
CODED = [("weak knees", "007"), ("zapped", "007"), ("like crap", "008"), ("bald", "None"), ("sore skull", "NA")]
TEXTS = ["weak knees", "HAIR LOSS", "", "cold", "something </s> else", "头痛", "bald", "x " * 500, "weak knees"]


@pytest.fixture(params=["contrastive", "classifier", "gpt2", "t5"])
def arguments(request, run, index, language_models):
    Path("terms.csv").write_text(TERMS)
    write_rows("coded.csv", [(text, label, f"d{n}") for n in range(2) for text, label in CODED])
    head, model = request.param, language_models.get(request.param, index)
    settings = ("dtype=float32", "freeze_word_embeddings=false", "blend=0", "noise=0")
    options = ("--head", "generative" if head in language_models else head, "--model", model, "--device", "cpu")
    return ["train", "terms.csv", *options, "--learning-rate", 0.01, *(f"--set={s}" for s in settings)]


def answers(results):
    return [(r.concept_id, r.decision, r.flags, pytest.approx(r.score or 0, rel=1e-3, abs=2e-6)) for r in results]


def test_a_trained_head_opens_and_answers_like_any_index(run, arguments):
    run(*arguments, "--examples", "coded.csv", "--set", "op_epochs=50", "--set", "ft_epochs=30", "-o", "trained")
    shutil.move("trained", "moved")
    normalizer = Normalizer.load("moved")
    results = normalizer.normalize(TEXTS, top_k=8)
    assert [result.text for result in results] == TEXTS
    assert (results[0].concept_id, results[6].concept_id, results[2].flags) == ("007", "None", ("empty_text",))
    for result in filter(lambda result: result.text, results):
        scores = [candidate.score for candidate in result.candidates]
        assert sorted(c.concept_id for c in result.candidates) == [concept.id for concept in normalizer.ontology]
        assert scores == sorted(scores, reverse=True)
        assert (scores[-1] >= 0, sum(scores) <= 1.001, 0 < result.confidence < 1) == (True, True, True)
        assert result.decision != "auto" or (result.matched_text == result.text.lower() and not result.flags)
    assert results[0].decision == "auto"

    alone = [normalizer.normalize(text)[0] for text in TEXTS]
    assert answers(alone) == answers(results) == answers(normalizer.normalize(TEXTS[::-1], top_k=3)[::-1])
    within = normalizer.normalize("bald", top_k=5, restrict={"subtree": "g"})[0]
    assert ({c.concept_id for c in within.candidates}, "outside_restriction" in within.flags) == ({"007", "008"}, True)
    normalizer.save("copy")
    assert answers(Normalizer.load("copy").normalize(TEXTS)) == answers(results)

    rows = list(
        csv.DictReader(io.StringIO(run("normalize", "--index", "copy", "bald", "--top-k", 3, "--format", "csv").stdout))
    )
    assert ([row["rank"] for row in rows], rows[0]["concept_name"]) == (["1", "2", "3"], "alopecia")
    write_rows("test.csv", [*CODED, ("spots", "012")])
    scores = json.loads(run("evaluate", "--index", "copy", "test.csv", "--json", "--report", "r.html").stdout)
    assert (scores["in"]["n"], scores["in"]["accuracy"], scores["out"]["n"], scores["new_text"]["n"]) == (5, 1, 1, 1)
    about = json.loads(run("info", "copy", "--json").stdout)
    assert (about["head"]["kind"], [s["stage"] for s in about["training"]]) == (arguments[3], ["op", "ft"])
    assert "OP on terms; FT on coded.csv" in run("info", "copy").stdout


def test_pretraining_alone_teaches_synonyms_and_never_settles_a_shared_name(run, arguments):
    run(*arguments, "--epochs", 90, "-o", "trained")
    by_names = {"ranker": "cosine", "sources": ["name"]} if "contrastive" in arguments else {}
    loss, cold = Normalizer.load("trained").normalize(["hair loss", "cold"], **by_names)
    assert loss.concept_id == "None"
    assert (cold.concept_name, cold.decision, "shared_name" in cold.flags) == ("cold", "review", True)


def test_two_commands_or_a_resumed_one_give_the_model_of_one_unbroken_command(run, arguments, stop_at_step):
    epochs = 8 if "generative" in arguments else 3  # Before that, every name has a probability too small to compare.
    arguments += ["--epochs", epochs, "--batch-size", 4, "--set", "dropout=true"]
    run(*arguments, "--examples", "coded.csv", "-o", "whole")
    run(*arguments, "-o", "op")
    assert "only fine-tuned" in run(*arguments, "--examples", "coded.csv", "--model", "op", "-o", "later").stderr
    stop_at_step(5)
    run(*arguments, "--examples", "coded.csv", "-o", "resumed", status=1)
    run(*arguments, "--examples", "coded.csv", "-o", "resumed", "--resume")
    whole, later, resumed, op = (Normalizer.load(name).normalize(TEXTS) for name in ("whole", "later", "resumed", "op"))
    assert answers(whole) == answers(later) == answers(resumed) != answers(op)
