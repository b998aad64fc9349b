import json
from random import Random

import pytest
from samples import word, write_rows

from retriever import Normalizer


@pytest.fixture
def arguments(run, corpus, bert):
    """Labels are drawn at random, so whatever the encoder learns holds for no other text."""
    random = Random(0)
    write_rows("coded.csv", [(word(random), f"C{random.randrange(10)}", f"d{n // 2}") for n in range(120)])
    settings = [
        "validation=0",
        "blend=0",
        "noise=0",
        "ft_example_pairs=0",
        "freeze_word_embeddings=false",
        "dtype=float32",
    ]
    options = ["--strategy", "ft", "--learning-rate", 0.01, "--device", "cpu", *(f"--set={s}" for s in settings)]
    return ["train", corpus / "terms.csv", "--examples", "coded.csv", "--model", bert, *options]


def ranker(folder):
    return Normalizer.load(folder)._engine.bundle.ranker


def test_an_encoder_that_knows_its_examples_by_heart_earns_no_confidence(run, arguments, corpus):
    assert "without fold 3 of 3" in run(*arguments, "--epochs", 30, "--negatives", "random", "-o", "trained").stderr
    by_heart = run("evaluate", "--index", "trained", "coded.csv", "--ranker", "cosine", "--sources", "name", "--json")
    assert json.loads(by_heart.stdout)["overall"]["accuracy"] > 0.8
    record = ranker("trained").record
    assert (len(record.right), sum(record.right) < 30, max(record.confidence) < 0.6) == (120, True, True)

    # Built again from the trained model, the index must not take its examples for new ones.
    build = ["build-index", corpus / "terms.csv", "--model", "trained", "--examples", "coded.csv"]
    run(*build, "-o", "same")
    assert ranker("same") == ranker("trained")
    assert "may know these examples" in run(*build, "--examples", corpus / "test.csv", "-o", "more").stderr
    assert (ranker("more").record, ranker("more").model) == (None, ranker("trained").model)


def test_a_run_that_is_stopped_within_a_fold_resumes_to_the_same_ranker(run, arguments, stop_at_step):
    arguments += ["--epochs", 2]
    run(*arguments, "-o", "whole")
    stop_at_step(8 + 6 + 3)
    run(*arguments, "-o", "broken", status=1)
    messages = run(*arguments, "-o", "broken", "--resume").stderr
    assert ("fold 1 of" in messages, "fold 2 of" in messages) == (False, True)
    assert ranker("broken") == ranker("whole")
