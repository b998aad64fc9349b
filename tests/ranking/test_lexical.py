import math

import numpy as np
import pytest
from samples import ontology_of

from retriever import Normalizer
from retriever.index import lexical
from retriever.index.spelling import Spelling, fit_weights

TEXTS = ["headache", "head pain", "pain in head", "back pain", "rash", "?"]


def test_trigram_scores_are_the_cosines_of_tf_idf():
    def grams(text):
        return {f" {word} "[at : at + 3] for word in text.strip("?").split() for at in range(len(word))}

    def vector(text):
        own = {gram: math.log(7 / (1 + sum(gram in grams(other) for other in TEXTS))) + 1 for gram in grams(text)}
        return {gram: weight / math.hypot(*own.values()) for gram, weight in own.items()}

    weights = fit_weights(TEXTS)
    scores = Spelling.of(["pains head"], weights).grams @ Spelling.of(TEXTS, weights).grams.T
    expected = [
        sum(weight * vector(text).get(gram, 0) for gram, weight in vector("pains head").items()) for text in TEXTS
    ]
    np.testing.assert_allclose(scores.toarray()[0], expected, atol=1e-6)


def test_a_shortlist_reads_the_rarest_trigrams_and_keeps_to_what_is_allowed():
    weights = fit_weights(TEXTS)
    entries, queries = Spelling.of(TEXTS, weights).grams, Spelling.of(["back pain", "!"], weights).grams

    def found(allowed=None, size=3, read=100):
        return [
            sorted(rows)
            for rows in lexical.lexical_shortlist(entries, entries.T.tocsr(), queries, size, allowed, read).tolist()
        ]

    assert found() == [[1, 2, 3], [-1, -1, -1]]
    assert found(np.arange(6) != 3)[0] == [-1, 1, 2]
    assert found(read=2)[0] == [-1, -1, 3]


def test_a_large_segment_rescores_by_all_trigrams(monkeypatch):
    texts = ["zq", "zq pain in the head", *(f"pain in the head {n}" for n in range(8))]
    weights = fit_weights(texts)
    entries, queries = Spelling.of(texts, weights).grams, Spelling.of(["pain in the zq head", "!"], weights).grams
    assert lexical.lexical_shortlist(entries, entries.T.tocsr(), queries, 1, None, 2).tolist() == [[0], [-1]]
    monkeypatch.setattr(lexical, "_LARGE", 10)
    monkeypatch.setattr(lexical, "_SHARE_READ", 0.2)
    assert lexical.lexical_shortlist(entries, entries.T.tocsr(), queries, 1, None).tolist() == [[1], [-1]]


@pytest.mark.parametrize(
    ("text", "concept"),
    [
        ("hedache", "headache"),
        ("headahce", "headache"),
        ("diarrhea", "diarrhoea"),
        ("hyperkalemia", "hyper"),
        ("pain, abdominal", "abdominal"),
        ("ALL", "leukaemia"),
        ("all", "all"),
        ("HEADACHE", "headache"),
    ],
)
def test_spelling_order_and_case(clinic, text, concept):
    assert clinic.normalize(text)[0].concept_id == concept


def test_a_code_finds_its_concept_for_review(clinic):
    (result,) = clinic.normalize("e11.9")
    assert (result.concept_name, result.flags, result.decision) == ("Gout", ("code",), "review")


def test_capitals_mean_nothing_in_an_ontology_that_is_all_capitals(bert):
    normalizer = Normalizer.build(ontology_of(A="RASH", B="BACK PAIN", C="DRY MOUTH"), model=bert)
    assert [(r.concept_id, r.decision) for r in normalizer.normalize(["rash", "RASH"])] == [("A", "auto")] * 2


def test_cosines_by_look_up_equal_the_products():
    texts = ["pain in the head", "", "headache", "zq"]
    grams = Spelling.of(texts, fit_weights(texts)).grams
    ours, theirs = np.indices((4, 4)).reshape(2, -1)
    expected = (grams @ grams.T).toarray().ravel()
    np.testing.assert_allclose(lexical.SparseTexts(grams).cosines(ours, grams, theirs), expected, atol=1e-6)
