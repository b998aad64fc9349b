import gc
import tracemalloc

import pytest

from retriever import Normalizer, RetrieverError
from retriever.engine import cache, pipeline
from retriever.engine.stages import encode
from retriever.runtime import prefetch
from retriever.runtime.limits import MAX_TEXT_CHARACTERS, MAX_TOP_K


@pytest.fixture
def normalizer(index, monkeypatch):
    monkeypatch.setattr(cache, "_MOST_BYTES", 100_000)
    return Normalizer.load(index)


def test_entries_and_repeats_skip_the_transformer(normalizer, encoded):
    first = normalizer.normalize(["Hair  loss", "weak knees", "itchy", "Itchy"])
    assert encoded == ["itchy"]
    first[2].details["mine"] = "changed"
    (again,) = normalizer.normalize("itchy ")
    assert (encoded, again.text, again.candidates, again.details) == (["itchy"], "itchy ", first[2].candidates, {})


def test_changing_a_candidates_details_changes_no_later_answer(normalizer):
    for candidate in normalizer.normalize("itchy", top_k=2)[0].candidates:
        candidate.details["patient"] = "17"
    (again,) = normalizer.normalize("itchy", top_k=2)
    assert [each.details for each in (again, *again.candidates)] == [{}, {}, {}]


def test_an_entrys_stored_vector_gives_the_answer_that_encoding_it_does(normalizer, index, monkeypatch):
    texts = ["hair loss", "cold", "weak knees"]
    stored = normalizer.normalize(texts, top_k=3)
    monkeypatch.setattr(encode, "KnownFirst", lambda _, encoder: encoder)
    for ours, theirs in zip(stored, Normalizer.load(index).normalize(texts, top_k=3), strict=True):
        assert [c.score for c in ours.candidates] == pytest.approx([c.score for c in theirs.candidates], abs=1e-5)
        assert (ours.concept_id, ours.confidence) == (theirs.concept_id, pytest.approx(theirs.confidence, abs=2e-4))


@pytest.mark.parametrize(
    "options", [{"top_k": 2}, {"ranker": "cosine"}, {"sources": ["name"]}, {"restrict": {"subtree": "Skin"}}]
)
def test_other_settings_get_their_own_answer(normalizer, index, options):
    plain, other = normalizer.normalize("weak knee"), normalizer.normalize("weak knee", **options)
    assert plain != other == Normalizer.load(index).normalize("weak knee", **options)


def test_a_change_to_the_index_is_seen_at_once(normalizer):
    assert normalizer.normalize("weak knee")[0].concept_id == "007"
    normalizer.add_examples([("weak knee", "Rash")])
    assert normalizer.normalize("weak knee")[0].concept_id == "012"


def test_memory_is_bounded_and_keeps_what_is_asked_for(normalizer, encoded):
    for start in range(0, 400, 50):
        normalizer.normalize(["often", *(f"text {n}" for n in range(start, start + 50))])
    normalizer.normalize(["text 0", "text 399"])
    assert [encoded.count(text) for text in ("often", "text 0", "text 399")] == [1, 2, 1]

    tracemalloc.start()
    normalizer.normalize([f"other {n}" for n in range(400)], top_k=3)
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    normalizer._engine.bundle.cache.clear()
    held -= tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 30_000 < held < 120_000


def test_encoding_ahead_changes_no_answer(normalizer, index, monkeypatch):
    texts = [f"{'pain' * (n % 4)} {n}" for n in range(50)]
    expected = [(r.text, r.concept_id) for r in Normalizer.load(index).normalize(texts)]
    monkeypatch.setattr(pipeline, "QUERIES_AT_ONCE", 7)
    monkeypatch.setattr(prefetch, "usable_cores", lambda: 2)
    assert [(r.text, r.concept_id) for r in normalizer.normalize(texts)] == expected


def test_a_cut_text_is_flagged_and_limits_are_refused_at_once(normalizer, encoded):
    with pytest.raises(RetrieverError, match="Text 2 has 100,001 characters"):
        normalizer.normalize(["itchy", "a" * (MAX_TEXT_CHARACTERS + 1)])
    with pytest.raises(RetrieverError, match="from 1 to 1,000"):
        normalizer.normalize("itchy", top_k=MAX_TOP_K + 1)
    assert not encoded
    results = normalizer.normalize(["rash " * 15, "rash " * 16, "rash " * (MAX_TEXT_CHARACTERS // 5)])
    assert ["truncated" in result.flags for result in results] == [False, True, True]
