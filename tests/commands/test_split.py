import csv
import json
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import write_rows

from retriever import RetrieverError
from retriever.datasets.coding import concepts_of
from retriever.datasets.example import Example
from retriever.datasets.splits import DISJOINT, SplitPlan, split_rows
from retriever.datasets.table import Layout, read_examples


def read(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as stream:
        return [tuple(row) for row in csv.reader(stream)][1:]


@pytest.fixture
def rows(run):
    random = Random(0)
    concepts = [min(int(random.paretovariate(0.5)), 999) for _ in range(900)]
    made = [(f"text {c} {random.randrange(3)}", f"{c:03}", f"d{random.randrange(300)}") for c in concepts]
    write_rows("coded.csv", made)
    return made


@pytest.mark.parametrize(("disjoint", "column"), [("document", 2), ("text", 0), ("concept", 1)])
def test_the_sides_share_nothing_lose_nothing_and_match_the_figures(run, rows, disjoint, column):
    result = run("split", "coded.csv", "-o", "out", "--disjoint", disjoint, "--json")
    figures = json.loads(result.stdout)
    assert list(figures) == ["run_0", "run_1", "run_2"]
    for name, own in figures.items():
        train, test = (read(f"out/{name}/{side}.csv") for side in ("train", "test"))
        aside = read(f"out/{name}/set-aside.csv") if own["set_aside"] else []
        assert sorted(train + test + aside) == sorted(rows)
        assert all(not {row[at] for row in train} & {row[at] for row in test} for at in (2, column))
        assert len(test) / len(train + test) == pytest.approx(0.4, abs=0.02)
        trained = {row[1] for row in train}
        out = [row for row in test if row[1] not in trained]
        assert (own["train"], own["test"], own["out"]) == (len(train), len(test), len(out))
        assert (own["train_concepts"], own["out_concepts"]) == (len(trained), len({row[1] for row in out}))
    assert ("is in training too" in result.stderr, "set aside" in result.stderr) == (column == 2, column != 2)


def test_the_seed_and_not_the_order_of_the_rows_decides(run, rows):
    write_rows("reversed.csv", rows[::-1])
    for file, folder, seed in (("coded.csv", "a", 0), ("reversed.csv", "b", 0), ("coded.csv", "c", 1)):
        assert "out_share" in run("split", file, "-o", folder, "--seed", seed).stdout
    a, b, c, second = (sorted(read(f"{folder}/test.csv")) for folder in ("a/run_0", "b/run_0", "c/run_0", "a/run_1"))
    assert a == b
    assert c != a != second
    assert "not an empty folder" in run("split", "coded.csv", "-o", "a", status=2).stderr


def test_an_ontology_joins_labels_and_formulas_stay_as_they_are(run, terms):
    given = [("-ve mood", "007"), ("=tired", "Asthenia"), ("limp", "A7"), ("ouch", "NA"), ("sore", "Headache")]
    write_rows("coded.csv", given)
    result = run("split", "coded.csv", "-o", "out", "--ontology", terms, "--disjoint", "concept")
    assert "No document is known for 5 rows" in result.stderr
    sides = (read_examples([f"out/run_0/{side}.jsonl"], Layout()) for side in ("train", "test"))
    assert [[(e.text, e.label) for e in side] for side in sides] == [given[:3], given[3:]]


def test_a_copied_document_is_warned_of_and_a_lone_one_refused(run):
    write_rows("coded.csv", [(text, "c", document) for document in "xy" for text in "abcd"])
    assert "1 document may be a copy" in run("split", "coded.csv", "-o", "out").stderr
    write_rows("one.csv", [(text, "c", "x") for text in "abcd"])
    assert "too few documents" in run("split", "one.csv", "-o", "none", status=2).stderr


@given(
    st.lists(
        st.tuples(st.sampled_from("abcdefg"), st.sampled_from(["1", "2", "3", "1|4", ""]), st.sampled_from("uvwxyz")),
        min_size=1,
    ),
    st.sampled_from(DISJOINT),
)
def test_any_rows_are_split_cleanly_or_refused(rows, disjoint):
    examples = [Example(*row) for row in rows]
    concepts = concepts_of(examples, None)
    try:
        (sides,) = split_rows(examples, concepts, SplitPlan(1, disjoint=disjoint)).values()
    except RetrieverError:
        assert disjoint != "document" or len({row[2] for row in rows}) == 1
        return
    assert sorted(sides.train + sides.test + sides.aside) == list(range(len(rows)))
    keys = [
        {e.document, *{"text": [e.text], "concept": own}.get(disjoint, ())}
        for e, own in zip(examples, concepts, strict=True)
    ]
    assert all(keys[a].isdisjoint(keys[b]) for a in sides.train for b in sides.test)


@pytest.mark.parametrize(
    ("disjoint", "rows"), [("concept", [("x", "C1+C2"), ("y", "C1")]), ("text", [("x|w", "1|2"), ("x", "1")])]
)
def test_a_part_of_a_composite_counts_as_shared(run, disjoint, rows):
    write_rows("coded.csv", rows)
    assert "cannot be split" in run("split", "coded.csv", "-o", "out", "--disjoint", disjoint, status=2).stderr


def test_rows_with_no_label_are_neither_in_nor_out(run):
    write_rows("coded.csv", [(f"t{n}", f"C{n}" * (n % 2)) for n in range(40)])
    result = run("split", "coded.csv", "-o", "out", "--json")
    assert (json.loads(result.stdout)["run_0"]["out_share"], "20 examples with no label" in result.stderr) == (1, True)
    Path("empty.csv").write_text("text,concept\n")
    assert "no rows" in run("split", "empty.csv", "-o", "none", status=2).stderr
