import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import write_meddra, write_rows

from retriever import Normalizer, Ontology
from retriever.engine.engine import Engine
from retriever.io.store import writer


@pytest.fixture
def own(run, index):
    return Path(shutil.copytree(index, "index"))


def parts(folder):
    return json.loads((folder / "manifest.json").read_text())["parts"]


def answer(folder, text, **options):
    (result,) = Normalizer.load(folder).normalize(text, **options)
    return result.concept_id, result.matched_text


def test_an_added_example_answers_at_once_and_leaves_the_rest_untouched(run, own):
    before = parts(own)
    write_rows("new.csv", [("Zonked", "Malaise", "d3"), ("weak knees", "007", "d1"), ("x", "Unheard of", "d4")])
    messages = run("add-examples", "--index", own, "new.csv").stderr
    assert all(words in messages for words in ("Added 1 example", "already in the index (new.csv, line 3)", "line 4"))
    for ranker in ("learned", "cosine"):
        assert answer(own, "zonked", ranker=ranker) == answer(own, "zonkd", ranker=ranker) == ("008", "Zonked")
    after = parts(own)
    assert all(after[name] == before[name] for name in ("catalog", "terms", "examples", "encoder", "onnx"))
    assert after["ranker"]["files"] == before["ranker"]["files"]
    assert "1 added since" in run("info", own).stdout


def test_a_withdrawn_example_no_longer_answers_or_counts(run, own):
    write_rows("old.csv", [("Weak knees", "Asthenia"), ("rash", "Rash")])
    assert "Withdrew 1 example" in run("add-examples", "--index", own, "--withdraw", "old.csv").stderr
    for ranker in ("learned", "cosine"):
        (result,) = Normalizer.load(own).normalize("weak knees", top_k=9, ranker=ranker)
        assert "weak knees" not in [candidate.matched_text for candidate in result.candidates]
    scores = json.loads(run("evaluate", "--index", own, "old.csv", "--json").stdout)
    assert (scores["in"]["n"], scores["new_text"]["n"]) == (0, 1)


def test_a_file_with_no_documents_is_added_once_and_withdrawn_alone(run, own):
    command = ("add-examples", "--index", own, write_rows("new.csv", [("weak knees", "007")] * 2))
    messages = [run(*command, *option).stderr for option in ((), (), ["--withdraw"])]
    assert [m.splitlines()[-1].split(" example")[0] for m in messages] == ["Added 2", "Added 0", "Withdrew 2"]
    assert answer(own, "weak knees") == ("007", "weak knees")


EXAMPLES = st.tuples(
    st.sampled_from(["weak knees", "brr"]), st.sampled_from(["007", "011"]), st.sampled_from(["d1", ""])
)


@settings(max_examples=25)
@given(st.lists(st.tuples(st.booleans(), EXAMPLES), max_size=6))
def test_any_run_of_changes_leaves_the_examples_that_a_list_would_hold(index, steps):
    normalizer, expected = Normalizer.load(index), [("weak knees", "007", "d1"), ("feel like crap", "008", "d2")]
    for adds, row in steps:
        if adds:
            normalizer.add_examples([row])
            expected += [] if row[2] and row in expected else [row]
        else:
            normalizer.withdraw_examples([row])
            width = 3 if row[2] or row in expected else 2
            expected = [other for other in expected if other[:width] != row[:width]]
    inside = normalizer._engine.bundle.index
    assert sorted((c.text, c.concept_id, c.example.document) for c in inside.examples()) == sorted(expected)
    assert inside.example_counts.sum() == len(expected) == normalizer._engine.bundle.about["examples_used"]
    for result in normalizer.normalize(["weak knees", "brr"]):
        votes = [concept for text, concept, _ in expected if text == result.text]
        assert (result.matched_text == result.text) == bool(votes)
        assert votes.count(result.concept_id) == max(map(votes.count, votes), default=0)


def test_changes_survive_saving_elsewhere_and_keep_their_llt(tmp_path, bert):
    normalizer = Normalizer.build(Ontology.load(write_meddra(tmp_path / "MedAscii")), model=bert, search="ann")
    normalizer.add_examples([("bobo", "90000013")])
    normalizer.save(tmp_path / "a")
    again = Normalizer.load(tmp_path / "a")
    again.add_examples([("yeux", "90000020")])
    again.save(tmp_path / "b")
    assert [r.llt_code for r in Normalizer.load(tmp_path / "b").normalize(["bobo"])] == ["90000013"]


def test_two_changes_at_once_both_land(own):
    def add(text):
        return Engine.update(own, "cpu", lambda engine: engine.add_examples([(text, "012")]))

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(add, ["spots", "blotches"])) == [1, 1]
    assert [answer(own, text) for text in ("spots", "blotches")] == [("012", "spots"), ("012", "blotches")]


def test_a_failure_leaves_the_index_as_it_was(run, own, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    before = parts(own)
    run("add-examples", "--index", own, write_rows("bad.csv", [("a", "nothing")]), status=2)
    monkeypatch.setattr(writer, "_flush", full)
    assert "full" in run("add-examples", "--index", own, write_rows("new.csv", [("spots", "012")]), status=2).stderr
    assert (parts(own), answer(own, "rash")) == (before, ("012", "Rash"))
    assert "not an index" in run("add-examples", "--index", "absent", "new.csv", status=2).stderr
    assert not Path("absent").exists()
