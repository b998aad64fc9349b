"""A normalizer with pandas, and in other processes."""

import multiprocessing
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
from samples import ontology_of

from retriever import Normalizer, Ontology, RetrieverError
from retriever.engine.bundle import IndexBundle


@pytest.fixture(scope="module")
def normalizer(index):
    return Normalizer.load(index)


@pytest.mark.parametrize(
    "labels",
    [[3, 0, 2, 1], ["a", "a", "b", "a"], pd.MultiIndex.from_product([[2, 1], ["x", "y"]])],
    ids=["shuffled", "repeated", "two levels"],
)
def test_answers_stay_on_their_rows(normalizer, labels):
    reports = pd.DataFrame({"Verbatim": ["rash", None, "cold", "weak knees"], "score": range(4)}, index=labels)
    before = reports.copy()
    answers = normalizer.normalize_frame(reports)
    pd.testing.assert_frame_equal(reports, before)
    pd.testing.assert_frame_equal(answers.iloc[:, :2], reports)
    assert answers["concept_id"].fillna("-").tolist() == ["012", "-", "010", "007"]
    assert answers["flags"].tolist() == ["", "empty_text", "shared_name", ""]
    assert answers["retriever_score"].dtype == answers["confidence"].dtype == float
    alone = normalizer.normalize_frame(reports["Verbatim"])
    pd.testing.assert_frame_equal(alone, answers.iloc[:, 2:].rename(columns={"retriever_score": "score"}))


def test_candidates_and_parts_get_rows_of_their_own(normalizer):
    texts = pd.Series(["cold", "", "rash and headache"], index=[5, 6, 4])
    ranked = normalizer.normalize_frame(texts[:2], top_k=2, sources=iter(["name", "synonym"]))
    assert list(ranked["rank"].fillna(0).items()) == [(5, 1), (5, 2), (6, 0)]
    parts = normalizer.normalize_frame(texts[2:], split_composites=True)
    assert list(parts["concept_name"].items()) == [(4, "Rash"), (4, "Headache")]
    empty = normalizer.normalize_frame(texts[:0], top_k=2)
    assert (len(empty), empty.dtypes.to_dict()) == (0, ranked.dtypes.to_dict())


def test_context_tells_equal_texts_apart(index):
    examples = [("sugar", "U", None, {"fluid": "Urine", "tube": "1"}), ("sugar", "B", None, {"fluid": "Blood"})]
    normalizer = Normalizer.build(ontology_of(U="first", B="second"), examples, model=index)
    labs = pd.DataFrame({"text": "sugar", "fluid": ["Blood", "Urine"], "tube": [None, 1]})
    answers = normalizer.normalize_frame(labs, context=["fluid", "tube"])
    assert answers["concept_id"].tolist() == ["B", "U"]
    assert answers["matched_text"].tolist() == ["sugar [[Blood]]", "sugar [[1; Urine]]"]
    results = normalizer.normalize(["sugar"] * 2, context=[{"fluid": "Blood"}, {"fluid": "Urine", "tube": "1"}])
    assert [(result.text, result.concept_id) for result in results] == [("sugar", "B"), ("sugar", "U")]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (["rash"], {}, "Series or DataFrame, not list"),
        (pd.DataFrame({"said": ["rash"]}), {}, "no column 'text'. Its headers are 'said'"),
        (pd.DataFrame({"text": [7]}), {}, "must be a string, not int"),
        (pd.Series(["rash"]), {"context": "fluid"}, "whole DataFrame"),
        (pd.Series(["rash"]), {"topk": 2}, "Unknown option 'topk'"),
        (pd.Series(["rash"]), {"restrict": {"subtree": []}}, "restriction is empty"),
    ],
)
def test_bad_frames(normalizer, data, options, message):
    with pytest.raises(RetrieverError, match=message):
        normalizer.normalize_frame(data, **options)


def test_missing_values_and_numbers_get_answers(normalizer, index):
    applied = pd.Series(["rash", np.nan, None]).apply(normalizer.normalize)
    assert [result.flags for (result,) in applied] == [(), ("empty_text",), ("empty_text",)]
    assert normalizer.normalize(None) == normalizer.normalize(pd.NA) == applied[1]
    assert normalizer.normalize("rash", top_k=None) == normalizer.normalize("rash", top_k=np.int64(1)) == applied[0]
    assert normalizer.normalize(np.array("rash")) == applied[0]
    with pytest.raises(RetrieverError, match="the keys would be read"):
        normalizer.normalize({"case 1": "rash"})
    numbered = Normalizer.build(ontology_of(**{"10": "rash", "11": "fever"}), model=index)
    for subtree in (11, np.int64(11), [11]):
        assert numbered.normalize("rash", restrict={"subtree": subtree})[0].concept_id == "11"


def test_what_is_no_path_is_named(normalizer):
    for call, message in [
        (lambda: Normalizer.load(None), "`path` must be a path, not NoneType"),
        (lambda: normalizer.save(7), "`path` must be a path, not int"),
        (lambda: normalizer.annotate("rash", train=[7]), "`train` must be a path, not int"),
        (lambda: Normalizer.build(normalizer.ontology, model=object()), "a hub name or a folder, not object"),
    ]:
        with pytest.raises(RetrieverError, match=message):
            call()


def test_examples_may_be_a_frame_or_a_path(index, tmp_path):
    normalizer = Normalizer.build(ontology_of(**{"10": "rash", "11": "fever"}), model=index)
    # With a gap in it, pandas holds a column of codes as floats.
    frame = pd.DataFrame({"case_id": [1, 2, 3], "label": [10, None, 11], "text": ["spots", "odd", "hot"]})
    assert (normalizer.add_examples(frame[:0]), normalizer.add_examples(frame)) == (0, 2)
    (tmp_path / "wrong.csv").write_text("text,concept\nhot,11\n")
    assert normalizer.withdraw_examples(tmp_path / "wrong.csv") == 1
    assert [(r.concept_id, r.matched_text) for r in normalizer.normalize(["spots", "hot"], sources="example")] == [
        ("10", "spots")
    ] * 2


def test_encode_gives_the_vectors_that_search_uses(normalizer):
    vectors = normalizer.encode(pd.Series(["Weak  KNEE", None, "weak knees"]))
    assert (vectors.dtype, normalizer.encode([]).shape) == (np.float32, (0, 32))
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1, 0, 1])
    assert vectors[0] @ vectors[2] == pytest.approx(
        normalizer.normalize("weak knee", ranker="cosine")[0].score, abs=1e-4
    )


def test_a_pickle_names_a_saved_index_and_holds_any_other(index, tmp_path):
    normalizer = Normalizer.load(folder := shutil.copytree(index, tmp_path / "i"))
    named = pickle.dumps(normalizer)
    assert normalizer.add_examples([("spots", "Rash")]) == 1
    whole = pickle.dumps(normalizer)
    normalizer.save(folder, overwrite=True)
    assert len(pickle.dumps(normalizer)) == len(named) < 1000 < len(whole)
    stale = pickle.loads(named)
    with pytest.raises(RetrieverError, match="has changed since"):
        stale.normalize("spots")

    shutil.rmtree(folder)
    first, second = pickle.loads(whole), pickle.loads(whole)
    assert first.normalize(["spots", "weak"]) == normalizer.normalize(["spots", "weak"])
    assert first.withdraw_examples([("spots", "Rash")]) == 1
    assert second.normalize("spots")[0].matched_text == "spots"
    second.save(tmp_path / "again")
    assert Normalizer.load(tmp_path / "again").normalize("spots") == second.normalize("spots")


def test_a_process_opens_a_pickled_index_once(index, tmp_path, monkeypatch):
    pickled, opened, real = pickle.dumps(Normalizer.load(shutil.copytree(index, tmp_path / "i"))), [], IndexBundle.open
    monkeypatch.setattr(IndexBundle, "open", lambda *given: opened.append(1) or real(*given))
    assert [pickle.loads(pickled).normalize("rash")[0].concept_id for _ in range(3)] == ["012"] * 3
    assert len(opened) == 1


def test_a_pool_of_processes_gives_the_same_answers(normalizer, terms, index):
    chunks = [["rash", "cold"], ["weak knee", None]]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        for each in (normalizer, Normalizer.build(Ontology.load(terms), model=index)):
            assert pool.map(each.normalize, chunks) == list(map(each.normalize, chunks))
