import json
from pathlib import Path

import pytest

from retriever.ranking.metrics import macro_f1

# The index has examples of 007 and 008. "cold" names both 010 and 011, and gives 010.
CODED = """\
text,concept
weak knees,Asthenia
feel like crap,008
weak knee,A7
cold,011
rash|hair loss,None|012
rash|cold,012+011
head pain,NA|012
rash,Unheard of
,012
rash,
"""


@pytest.fixture
def evaluate(run, index):
    Path("test.csv").write_text(CODED)
    return lambda *options, **keywords: run(
        "evaluate", "--index", index, "test.csv", "--ranker=cosine", *options, **keywords
    )


def test_scores(evaluate):
    result = evaluate("--json")
    scores = json.loads(result.stdout)
    assert (scores["in"].pop("accuracy_interval"), scores["out"].pop("accuracy_interval")[0]) == ([1, 1], 0)
    assert scores["in"] == {"n": 3, "accuracy": 1, "accuracy_at_5": 1, "mrr": 1, "f1": 1}
    # Right: two of six. At rank 2: the two with "cold". Labels: 2 hit, 4 gold and 2 predicted that are never hit.
    assert scores["out"] == pytest.approx(
        {"n": 6, "accuracy": 2 / 6, "accuracy_at_5": 4 / 6, "mrr": 3 / 6, "f1": 2 / 8}
    )
    assert (scores["overall"]["n"], scores["overall"]["accuracy"]) == (9, 5 / 9)
    assert (scores["new_text"]["n"], scores["unlabelled"]) == (2, 1)
    assert "test.csv, line 9: 'Unheard of' is not in the ontology" in result.stderr
    assert "no label, not scored (test.csv, line 11)" in result.stderr


def test_train_decides_what_is_in(evaluate):
    Path("train.csv").write_text("text,concept\nbrr,Chills\n")
    assert evaluate("--train", "train.csv").stdout.splitlines()[2].split()[:6] == [
        "IN",
        "1",
        "0.0%",
        "100.0%",
        "50.0%",
        "0.0%",
    ]
    Path("train.csv").write_text("text,concept\nsick,Nausea\n")
    assert json.loads(evaluate("--train", "train.csv", "--json").stdout)["in"]["accuracy"] is None


def test_predictions_have_every_row(evaluate):
    evaluate("--predictions", "p.jsonl")
    rows = [json.loads(line) for line in Path("p.jsonl").read_text().splitlines()]
    assert [row["subset"] for row in rows] == ["in"] * 3 + ["out"] * 6 + ["unlabelled"]
    assert [row["correct"] for row in rows] == [1, 1, 1, 0, 1, 0, 1, 0, 0, None]
    composite = [rows[5][key] for key in ("concept", "gold_name", "concept_id", "gold_rank")]
    assert composite == ["012+011", "Rash|Chills", "012|010", 2]
    evaluate("--predictions", "test.csv", status=2)
    assert Path("test.csv").read_text() == CODED


def test_f1_is_macro_over_gold_and_predicted_labels():
    assert macro_f1(list("aabc"), ["a", "b", "d", None]) == pytest.approx((2 / 3 + 0 + 0 + 0) / 4)
    # With one row for each label and wrong answers that are all new labels, F1 is a / (2 - a).
    assert macro_f1(range(10), [0, 1, 2, 3, *range(20, 26)]) == pytest.approx(0.4 / 1.6)
