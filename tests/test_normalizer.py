import doctest
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import ontology_of

from retriever import Concept, Normalizer, Ontology, RetrieverError, Synonym
from retriever.encoders.resolve import find_encoder
from retriever.engine import building
from retriever.ontology.concept import Obsolete


@pytest.fixture(scope="module")
def normalizer(index):
    return Normalizer.load(index)


def test_names_synonyms_and_examples_all_answer(normalizer):
    results = normalizer.normalize(["HEADACHE ", "hair\u00a0loss", "weak knees", "weak knee"], ranker="cosine")
    assert [(r.concept_id, r.matched_text, r.matched_source, r.score == 1) for r in results] == [
        ("NA", "Headache", "name", True),
        ("None", "hair loss", "synonym", True),
        ("007", "weak knees", "example", True),
        ("007", "weak knees", "example", False),
    ]
    assert {(r.confidence, r.decision) for r in results} == {(None, "review")}


def test_sources_limit_the_entries(normalizer):
    (result,) = normalizer.normalize(["weak knees"], top_k=99, sources=["name"])
    assert [candidate.matched_source for candidate in result.candidates] == ["name"] * 7


def test_empty_texts_and_duplicates_keep_their_rows(normalizer):
    results = normalizer.normalize(
        pd.Series(["rash", "rash", None, pd.NA, float("nan"), " \u200b", "NA"], dtype=object)
    )
    assert [r.decision for r in results[:6]] == ["auto"] * 2 + ["no_match"] * 4
    assert (results[6].text, bool(results[6].candidates)) == ("NA", True)
    assert (results[2].concept_id, results[2].flags) == (None, ("empty_text",))
    assert normalizer.normalize([]) == []
    assert normalizer.normalize("rash") == results[:1]


@given(st.lists(st.text(max_size=12) | st.sampled_from(["cold", "head", "weak"]), max_size=8))
def test_an_answer_does_not_depend_on_the_batch(normalizer, texts):
    for text, together in zip(texts, normalizer.normalize(texts, top_k=3), strict=True):
        (alone,) = normalizer.normalize([text], top_k=3)
        assert [c.concept_id for c in alone.candidates] == [c.concept_id for c in together.candidates]
        assert (alone.text, alone.flags, alone.score) == (text, together.flags, pytest.approx(together.score, abs=1e-5))


def test_threads_share_a_normalizer(normalizer):
    texts = [f"pain {n}" for n in range(40)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(normalizer.normalize, texts)) == [normalizer.normalize(text) for text in texts]


def test_answers_hold_across_hash_seeds_and_threads_and_import_no_torch(tmp_path, terms, bert, index):
    script = (
        "import sys; from retriever import Normalizer, Ontology; from retriever.cli import main\n"
        "Normalizer.build(Ontology.load(sys.argv[1]), model=sys.argv[2], search='ann').save(sys.argv[3])\n"
        "options = ['--index', sys.argv[3], '--top-k=4', '--format=table']\n"
        "main(['normalize', *options, 'cold', 'sick', 'a b'], standalone_mode=False)\n"
        "assert not {'torch', 'transformers', 'sentence_transformers', 'pandas'} & set(sys.modules)"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script, terms, bert, tmp_path / n],
            env=os.environ | {"PYTHONHASHSEED": n, "OMP_NUM_THREADS": n},
        )
        for n in "13"
    )
    assert first == second
    assert len(first.splitlines()) == 2 + 3 * 4


@pytest.mark.parametrize(
    ("names", "examples", "winner", "flags"),
    [
        ({"B": "chills|cold", "A": "coryza|cold"}, [], "A", ("shared_name",)),
        ({"A": "chills|cold", "B": "cold"}, [], "B", ("shared_name",)),
        ({"A": "cold", "B": "cold"}, [("cold", "B")], "B", ("shared_name",)),
        ({"A": "chills", "B": "coryza"}, [("cold", "A"), ("Cold", "B"), ("cold", "B")], "B", ("examples_disagree",)),
        ({"A": "cold", "B": "coryza"}, [("cold", "B")], "B", ("examples_contradict_term",)),
        ({"A": "cöld", "B": "cold"}, [("cold", "B")], "B", ()),
    ],
)
@pytest.mark.parametrize("ranker", ["learned", "cosine"])
def test_ties_follow_the_rule_and_are_flagged_in_any_file_order(bert, ranker, names, examples, winner, flags):
    for step in (1, -1):
        ontology = ontology_of(**dict(list(names.items())[::step]))
        (result,) = Normalizer.build(ontology, examples[::step], model=bert).normalize(["cold"], ranker=ranker)
        assert (result.concept_id, result.flags) == (winner, flags)


def test_a_wide_tie_is_settled_by_the_rule_and_not_by_the_shortlist(bert):
    concepts = [
        Concept(f"C{n:03}", f"name {n}", (Synonym("cold", "exact" if n == 77 else "broad"),)) for n in range(200)
    ]
    (result,) = Normalizer.build(Ontology(concepts), model=bert).normalize(["colds"], ranker="cosine")
    assert (result.concept_id, result.flags) == ("C077", ("shared_name",))


def test_the_ontology_comes_back_whole_and_obsolete_terms_never_answer(tmp_path, bert):
    concept = Concept("A", "rash", (Synonym("spots", "broad"),), ("G",), ("A2",), "Red skin.", {"note": "x"})
    ontology = Ontology([concept], obsolete=[Obsolete("O", "fever", ("A",), ("G",), ("O2",))])
    Normalizer.build(ontology, model=bert).save(tmp_path / "i")
    loaded = Normalizer.load(tmp_path / "i")
    assert (list(loaded.ontology), loaded.ontology.groups, loaded.ontology.obsolete) == (
        [concept],
        ontology.groups,
        ontology.obsolete,
    )
    assert [c.concept_id for c in loaded.normalize(["fever"], top_k=5)[0].candidates] == ["A"]


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        ([7], {}, "must be a string, not int"),
        (pd.DataFrame({"text": ["a"]}), {}, "one column"),
        (7, {}, "must be a string, not int"),
        (b"rash", {}, "must be a string, not bytes"),
        (["a"], {"top_k": 0}, "top_k"),
        (["a"], {"top_k": "2"}, "top_k must be a whole number"),
        (["a"], {"precision": None}, "between 0 and 1"),
        (["a"], {"sources": 1}, "Unknown sources"),
        (["a"], {"restrict": {"subtree": 5}}, "'5' is not in the ontology"),
        (["a"], {"restrict": "Skin"}, "A restriction maps"),
        *(
            (["a"], {"restrict": given}, "is empty")
            for given in ({}, {"subtree": []}, {"subtree": "Skin", "domain": None})
        ),
        (["a"], {"sources": ["names"]}, "Unknown sources"),
        (["a"], {"ranker": "best"}, "Unknown ranker"),
        (["a"], {"precision": 95}, "between 0 and 1"),
    ],
)
def test_bad_arguments(normalizer, texts, options, message):
    with pytest.raises(RetrieverError, match=message):
        normalizer.normalize(texts, **options)


def test_a_source_that_the_index_lacks(bert):
    with pytest.raises(RetrieverError, match="no example entries"):
        Normalizer.build(ontology_of(A="rash"), model=bert).normalize(["a"], sources=["example"])


def test_text_that_the_model_cannot_read_is_flagged(bert, caplog):
    normalizer = Normalizer.build(ontology_of(A="头痛", B="咳嗽"), [("odd\ud800", "A", None)], model=bert)
    assert "characters of 2 concept names" in caplog.text
    known, unknown = normalizer.normalize(["咳嗽", "呕吐"], ranker="cosine")
    assert (known.concept_id, known.score, known.flags) == ("B", 1, ())
    assert (unknown.score < 1, unknown.flags) == (True, ("unknown_characters", "tie"))


def test_the_docstrings_examples_run(bert, monkeypatch):
    monkeypatch.setattr(building, "find_quickest_encoder", lambda *_: find_encoder(bert))
    failed, attempted = doctest.testmod(sys.modules[Normalizer.__module__])
    assert attempted
    assert not failed


def test_a_name_that_is_its_own_id_is_no_code(bert):
    ontology = Ontology([Concept("COVID-19", "COVID-19"), Concept("Rash", "Rash")])
    normalizer = Normalizer.build(ontology, [("corona", "COVID-19")], model=bert)
    assert "code" not in normalizer.normalize("COVID-19", sources=["example"])[0].flags
