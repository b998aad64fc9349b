import numpy as np
import pytest
from samples import ontology_of

from retriever import Normalizer
from retriever.index import ann, building, exact, tuning
from retriever.index.building import Plan, build_index
from retriever.index.search import nearest_concepts


class Clustered:
    """Puts "c3 x7" near every other "c3 ...", so that one concept's entries crowd a shortlist."""

    def encode(self, texts):
        def draw(text):
            return np.random.default_rng(list(text.encode())).normal(size=24)

        vectors = np.array([draw(text.split()[0]) + 0.3 * draw(text) for text in texts], dtype=np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


ONTOLOGY = ontology_of(**{f"C{c:03}": "|".join(f"c{c} x{x}" for x in range(600 if c == 0 else 3)) for c in range(200)})
QUERIES = [f"c{c} query" for c in range(0, 200, 5)]


@pytest.fixture(autouse=True)
def few_trials(monkeypatch):
    monkeypatch.setattr(tuning, "_QUERIES", 100)


def search(index, texts, top_k, allowed=None):
    found = nearest_concepts(index, texts, Clustered().encode(texts), top_k, allowed)
    return [[hit.concept_id for hit in sorted(hits, key=lambda hit: -hit.score)] for hits in found]


def by_brute_force(text, top_k, names_only=False):
    (query,) = Clustered().encode([text])
    texts = {c.id: [c.name, *(s.text for s in c.synonyms if not names_only)] for c in ONTOLOGY}
    return sorted(texts, key=lambda concept_id: -(Clustered().encode(texts[concept_id]) @ query).max())[:top_k]


@pytest.mark.parametrize("kind", ["exact", "ann"])
@pytest.mark.parametrize("top_k", [1, 5, 1000])
def test_top_k_counts_concepts(kind, top_k, monkeypatch):
    monkeypatch.setattr(exact, "_BLOCK_ROWS", 500)
    index = build_index(ONTOLOGY, [], None, Clustered(), Plan(kind))
    assert search(index, QUERIES[:4], top_k) == [by_brute_force(text, top_k) for text in QUERIES[:4]]
    names = index.allowed(frozenset(["name"]))
    assert search(index, QUERIES[:4], top_k, names) == [by_brute_force(t, top_k, True) for t in QUERIES[:4]]


def test_ann_answers_do_not_depend_on_the_batch_or_run_short():
    index = build_index(ONTOLOGY, [], None, Clustered(), Plan("ann"))
    index.segments["terms"].dense.ann.settings["probes"] = 1
    assert search(index, QUERIES, 3) == [search(index, [text], 3)[0] for text in QUERIES]
    assert search(index, QUERIES[:1], 150) == [by_brute_force(QUERIES[0], 150)]


class Scattered:
    """Vectors with no clusters, for which few probes are not enough."""

    def encode(self, texts):
        vectors = np.array([np.random.default_rng(list(text.encode())).normal(size=24) for text in texts], np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_an_entry_is_found_through_either_of_its_lists_and_listed_once(monkeypatch):
    vectors = Scattered().encode([f"entry {n}" for n in range(3000)])
    queries = Scattered().encode([f"query {n}" for n in range(1000)])
    nearest = (queries @ vectors.T).argmax(axis=1)

    def recall(built, probes):
        return (built.with_settings(probes=probes).shortlist(queries, 50) == nearest[:, None]).any(axis=1).mean()

    twice = ann.Ann.build(vectors, seed=0)
    every = twice.with_settings(probes=twice.lists).shortlist(queries[:2], 3001)
    assert np.sort(every).tolist() == [list(range(-1, 3000))] * 2
    both = ann._two_lists
    monkeypatch.setattr(ann, "_two_lists", lambda block, centroids: both(block, centroids)[:1])
    assert recall(twice, 4) > recall(ann.Ann.build(vectors, seed=0), 4) + 0.1


def test_the_build_tunes_recall_to_the_target_and_records_what_it_measured(monkeypatch, caplog):
    def tuned(recall):
        monkeypatch.setattr(tuning, "RECALL", recall)
        terms = build_index(ONTOLOGY, [], None, Scattered(), Plan("ann")).segments["terms"]
        found = terms.dense.nearest(fresh, 1, None)[:, 0] == (fresh @ terms.vectors.T).argmax(axis=1)
        recorded = terms.settings["ann"]["recall"]["made-up texts"]["at_1"]
        assert found.mean() == pytest.approx(recorded, abs=0.05)
        return terms.settings["ann"]["probes"], recorded

    fresh = Scattered().encode([f"new {n}" for n in range(1000)])
    monkeypatch.setattr(tuning, "_LEAST_PROBES", 1)
    monkeypatch.setattr(tuning, "_QUERIES", 1000)
    (few, low), (many, high) = tuned(0.6), tuned(0.95)
    assert (few < many, 0.6 <= low < 0.8, 0.95 <= high < 0.99, caplog.text) == (True, True, True, "")
    tuned(1.1)
    assert "Consider --search exact" in caplog.text


@pytest.mark.parametrize("cores", ["1", "2"])
def test_an_exact_shortlist_is_the_brute_force_one(cores, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", cores)
    vectors = np.random.default_rng(0).normal(size=(5003, 8)).astype(np.float32)
    queries = vectors[-40:] * 2  # The last few rows belong to no whole group.
    expected = np.argsort(queries @ vectors.T, axis=1)[:, -9:]
    assert np.sort(exact.exact_shortlist(vectors, queries, 9)).tolist() == np.sort(expected).tolist()


def test_size_chooses_the_search(monkeypatch):
    assert build_index(ONTOLOGY, [], None, Clustered(), Plan("auto")).segments["terms"].dense.ann is None
    monkeypatch.setattr(building, "ANN_FROM", 1000)
    assert build_index(ONTOLOGY, [], None, Clustered(), Plan("auto")).segments["terms"].dense.ann is not None


def test_a_tiny_ann_index_survives_saving_and_invents_no_neighbours(tmp_path, bert):
    Normalizer.build(ontology_of(A="rash", B="fever"), model=bert, search="ann").save(tmp_path / "índex #1")
    (result,) = Normalizer.load(tmp_path / "índex #1").normalize(["rashes"], top_k=5)
    assert [candidate.concept_id for candidate in result.candidates] == ["A", "B"]
