import csv
import io
from itertools import combinations
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import ontology_of

from retriever import Concept, Ontology, RetrieverError, Synonym
from retriever.contrastive import negatives
from retriever.contrastive.corpus import Corpus, Item
from retriever.contrastive.epoch import draw_epoch
from retriever.contrastive.presets import parse_recipe
from retriever.contrastive.samplers import SAMPLERS
from retriever.language.variants import vary


class Letters:
    def encode(self, texts):
        counts = np.array([[text.count(c) for c in "abcdefgh"] for text in texts], dtype=np.float32) + 1e-3
        return counts / np.linalg.norm(counts, axis=1, keepdims=True)


def draw(corpus, stage, *settings, epoch=0):
    return draw_epoch([corpus], stage, epoch, parse_recipe(["noise=0", "parent_pairs=0", *settings]), Letters())


@pytest.mark.parametrize("seed", range(5))
def test_the_papers_worked_example(run, seed):
    Path("terms.csv").write_text("name,parents\nAsthenia,Asthenic conditions\nMalaise,Asthenic conditions\n")
    Path("coded.csv").write_text(
        "text,concept\nfeel like crap,Malaise\nweak knees,Asthenia\nzap me of all energy,Asthenia"
    )
    output = run("sample", "terms.csv", "--examples", "coded.csv", "--preset", "coder", "--seed", seed).stdout
    assert sorted(tuple(row[:5]) for row in csv.reader(io.StringIO(output), delimiter="\t"))[1:] == [
        ("negative", "weak knees", "", "", "feel like crap"),
        ("negative", "zap me of all energy", "", "", "feel like crap"),
        ("positive", "weak knees", "", "zap me of all energy", ""),
        ("relation", "weak knees", "RO", "feel like crap", ""),
        ("relation", "zap me of all energy", "RO", "feel like crap", ""),
    ]


def test_sapbert_takes_all_pairs_of_terms_and_each_mention_with_each_term():
    corpus = Corpus(ontology_of(A="a|b|B|c|d", B="e"), [Item("m", "A")])
    assert sorted((s.anchor.text, s.other.text) for s in draw(corpus, "op", "sampler=sapbert")) == list(
        combinations("abcd", 2)
    )
    assert sorted((s.anchor.text, s.other.text) for s in draw(corpus, "ft", "sampler=sapbert")) == [
        ("m", t) for t in "abcd"
    ]


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("stage", ["op", "ft"])
def test_a_huge_concept_gives_a_seeded_epoch_of_linear_size(sampler, stage):
    texts = [f"t{n}" for n in range(2000)]
    ontology = ontology_of(A="|".join(texts if stage == "op" else "ab"), B="x|y")
    corpus = Corpus(ontology, [Item(text, "A") for text in texts] + [Item("z", "B")])
    samples = draw(corpus, stage, f"sampler={sampler}")
    assert 0 < len(samples) <= 4010
    assert samples == draw(corpus, stage, f"sampler={sampler}")
    assert samples != draw(corpus, stage, f"sampler={sampler}", "seed=1")
    assert samples != draw(corpus, stage, f"sampler={sampler}", epoch=1)


TEXTS = st.lists(st.text("abc", min_size=1, max_size=2), min_size=1, max_size=4)


@pytest.mark.parametrize("settings", ["negatives=mined", "negatives=hierarchy", "negatives=random", "sampler=coder"])
@given(st.lists(st.tuples(TEXTS, TEXTS, st.integers(0, 5)), min_size=1, max_size=6), st.sampled_from(["op", "ft"]))
def test_no_text_of_the_same_concept_is_drawn_as_a_negative(settings, concepts, stage):
    ontology = Ontology(
        Concept(str(n), t[0], tuple(map(Synonym, t[1:])), (str(p),)) for n, (t, _, p) in enumerate(concepts)
    )
    mentions = [Item(text, str(n)) for n, (_, texts, _) in enumerate(concepts) for text in texts]
    for sample in draw(Corpus(ontology, mentions), stage, settings):
        terms, coded, _ = concepts[int(sample.anchor.concept)]
        wrong = [*sample.negatives, *([] if sample.kind == "positive" else [sample.other])]
        assert not {item.text for item in wrong} & {*terms, *coded}
        assert (sample.kind == "positive") == (sample.other.concept == sample.anchor.concept)


def test_hierarchy_negatives_are_siblings_parents_and_children():
    parents = {"self": "parent", "sibling": "parent", "child": "self", "parent": "root", "uncle": "root"}
    corpus = Corpus(Ontology(Concept(name, name, parents=(parent,)) for name, parent in parents.items()))
    pick = negatives.hierarchy_negatives(corpus, corpus.items, Random(0))
    assert {pick(Item("self", "self")).concept for _ in range(60)} == {"sibling", "parent", "child"}


@pytest.mark.parametrize("ann_from", [1, 10**6])
def test_mined_negatives_are_the_nearest_wrong_terms(monkeypatch, ann_from):
    monkeypatch.setattr(negatives, "ANN_FROM", ann_from)
    own = "|".join("a" * n for n in range(1, 50))
    near, far = ({f"{prefix}{n}": f"{text}{n}" for n in range(12)} for prefix, text in (("N", "aab"), ("F", "fgh")))
    corpus = Corpus(ontology_of(A=own, **near, **far))
    pick = negatives.mined_negatives(corpus, corpus.items, Random(0), [Item("a", "A")], Letters())
    assert {pick(Item("a", "A")).concept[0] for _ in range(60)} == {"N"}


def test_a_corrupted_tail_is_not_a_sibling():
    corpus = Corpus(Ontology(Concept(f"{p}{n}", f"{p}{n}", parents=(p,)) for p in "xy" for n in range(5)))
    triples = [sample for sample in draw(corpus, "op", "sampler=coder") if sample.kind == "relation"]
    assert len(triples) >= 5
    assert all(s.anchor.concept[0] == s.other.concept[0] != s.negatives[0].concept[0] for s in triples)


def test_noise_varies_a_text_but_not_its_numbers_or_short_words():
    variants = {vary("type 12345 no diabetes", Random(seed)) for seed in range(200)}
    assert len(variants) > 30
    assert all({"12345", "no"} < set(variant.split()) for variant in variants)


def test_a_parent_pair_sets_a_term_against_its_siblings_and_not_its_own_kin():
    parents = {"self": ("mother", "father"), "sibling": ("mother",), "child": ("self",), "mother": (), "father": ()}
    corpus = Corpus(Ontology(Concept(name, name, parents=above) for name, above in parents.items()))
    samples = [
        s for epoch in range(20) for s in draw(corpus, "op", "parent_pairs=1", epoch=epoch) if s.anchor.text == "self"
    ]
    assert {(s.kind, s.other.text) for s in samples} == {("parent", "mother"), ("parent", "father")}
    assert {negative.text for s in samples for negative in s.negatives} == {"sibling"}


def test_sample_writes_triplets(run, terms, index):
    run("sample", terms, "--model", index, "--limit", 4, "-o", "samples.csv")
    rows = list(csv.DictReader(Path("samples.csv").read_text().splitlines()))
    assert [(row["kind"], row["positive_id"] == row["anchor_id"] != row["negative_id"]) for row in rows] == [
        ("triplet", True)
    ] * 4
    assert "no synonyms" in run("sample", "-", "--preset", "sapbert", stdin="Rash\nFever\n", status=2).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["sapbret"], "neither a preset"),
        (["colour=red"], "Unknown setting"),
        (["epochs=1.5"], "whole number"),
        (["epochs=0"], "more than 0"),
        (["learning_rate=nan"], "more than 0"),
        (["validation=1"], "below 1"),
        (["loss=circle", "parent_pairs=0.5"], "pull siblings together"),
        (["loss=hinge"], "Unknown loss"),
        (["miner=triplet-margin"], "takes no miner"),
    ],
)
def test_bad_recipes(words, message):
    with pytest.raises(RetrieverError, match=message):
        parse_recipe(words)
