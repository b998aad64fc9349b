import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from samples import ontology_of

from retriever.contrastive.batch import Batch
from retriever.contrastive.corpus import Corpus, Item
from retriever.contrastive.losses import TermLoss
from retriever.contrastive.objective import ContrastiveObjective
from retriever.contrastive.presets import PRESETS, parse_recipe
from retriever.contrastive.samplers import Sample

REFERENCE = json.loads(Path(__file__).with_name("reference_losses.json").read_text())
RECIPES = {"sapbert_no_miner": replace(PRESETS["sapbert"], miner="none")}


class Fixed(torch.nn.Module):
    """Stands in for the encoder."""

    def __init__(self, vectors):
        super().__init__()
        self.vectors, self.dimension = vectors, vectors.shape[1]

    def forward(self, texts):
        return self.vectors


@pytest.mark.parametrize("name", REFERENCE["cases"])
def test_the_presets_match_the_authors_code(name):
    case = REFERENCE["cases"][name]
    given = REFERENCE["inputs"][case["input"]]
    recipe = RECIPES.get(name) or PRESETS[name.split("_")[0]]
    vectors, labels = (
        torch.tensor(given["embeddings"], dtype=torch.float64, requires_grad=True),
        np.array(given["labels"]),
    )
    triples = np.arange(12).reshape(3, 4).T if "relation_ids" in given else np.empty((0, 3))
    batch = Batch([], labels, labels[:, None] != labels, None, None, triples)
    objective = ContrastiveObjective(Fixed(vectors), recipe)
    relations = torch.tensor(given.get("relation_vectors", [[0.0]]), dtype=torch.float64, requires_grad=True)
    loss = torch.func.functional_call(objective, {"relation": relations[given.get("relation_ids", 0)]}, (batch,))
    loss.backward()
    assert loss.item() == pytest.approx(case["loss"], abs=1e-8)
    np.testing.assert_allclose(vectors.grad, case["gradient"], atol=1e-8)
    if "relation_gradient" in case:
        np.testing.assert_allclose(relations.grad, case["relation_gradient"], atol=1e-8)
    if "positive_pairs" in case:
        found = [rows.tolist() for rows in TermLoss(recipe).mine(vectors, batch)]
        for key, pairs in (
            ("positive_pairs", found[:2]),
            ("negative_pairs", (found[2 if len(found) == 4 else 0], found[-1])),
        ):
            assert sorted(set(zip(*pairs, strict=True))) == list(map(tuple, case[key]))


# "cold" is a text of both A and B, so it is a negative for neither.
CORPUS = Corpus(ontology_of(A="chills|cold", B="coryza|cold|sniffles", C="rash|spots"))
BATCH = Batch.of(
    [
        Sample("positive", Item("cold", "A"), Item("chills", "A"), (Item("rash", "C"),)),
        Sample("positive", Item("sniffles", "B"), Item("coryza", "B")),
        Sample("positive", Item("spots", "C"), Item("rash", "C")),
    ],
    [CORPUS],
)
VECTORS = torch.randn(6, 4, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
S = (torch.nn.functional.normalize(VECTORS) @ torch.nn.functional.normalize(VECTORS).T).tolist()
POSITIVE = {0: 1, 1: 0, 2: 5, 3: 4, 4: 3, 5: 2}
NEGATIVES = {0: [2, 5], 1: [2, 3, 4, 5], 2: [0, 1, 3, 4], 3: [1, 2, 5], 4: [1, 2, 5], 5: [0, 1, 3, 4]}


def loss_of(name):
    return TermLoss(parse_recipe([f"loss={name}", "temperature=0.05"]))(VECTORS, BATCH).item()


def test_a_text_of_the_same_concept_is_never_a_negative():
    assert BATCH.texts == ["cold", "chills", "rash", "sniffles", "coryza", "spots"]
    assert {row: np.flatnonzero(mask).tolist() for row, mask in enumerate(BATCH.contrasts)} == NEGATIVES
    for preset in ("sapbert", "coder"):
        found = TermLoss(PRESETS[preset]).mine(torch.ones(6, 4), BATCH)
        pairs = set(zip(found[0 if len(found) == 3 else 2].tolist(), found[-1].tolist(), strict=True))
        assert pairs == {(a, n) for a, negatives in NEGATIVES.items() for n in negatives}


def test_infonce():
    terms = [
        math.log(sum(math.exp(S[a][n] / 0.05) for n in (POSITIVE[a], *negatives))) - S[a][POSITIVE[a]] / 0.05
        for a, negatives in {0: [2], 3: [1, 2], 5: [1, 4]}.items()
    ]
    assert loss_of("infonce") == pytest.approx(np.mean(terms))


def test_triplet():
    def distance(i, j):
        return math.sqrt(2 - 2 * S[i][j])

    terms = [distance(a, p) - distance(a, n) + 0.05 for a, p in POSITIVE.items() for n in NEGATIVES[a]]
    assert loss_of("triplet") == pytest.approx(np.mean([term for term in terms if term > 0]))


def test_circle():
    def exponent(positive, negative):
        return 80 * (max(0, negative + 0.4) * (negative - 0.4) - max(0, 1.4 - positive) * (positive - 0.6))

    terms = [math.log1p(sum(math.exp(exponent(S[a][p], S[a][n])) for n in NEGATIVES[a])) for a, p in POSITIVE.items()]
    assert loss_of("circle") == pytest.approx(np.mean(terms))


def test_a_batch_without_negatives_teaches_nothing_and_has_a_finite_loss():
    batch = Batch.of([Sample("positive", Item("cold", "A"), Item("chills", "A"))], [CORPUS])
    assert BATCH.has_valid_pairs
    assert not batch.has_valid_pairs
    for name in ("infonce", "triplet", "circle", "multi-similarity"):
        assert math.isfinite(TermLoss(parse_recipe([f"loss={name}"]))(VECTORS[:2], batch))


def test_a_varied_anchor_keeps_the_kin_of_its_source():
    samples = [
        Sample("positive", Item("cold", "A"), Item("chills", "A"), variant="colds"),
        Sample("positive", Item("sniffles", "B"), Item("coryza", "B"), (Item("rash", "C"),)),
    ]
    batch = Batch.of(samples, [CORPUS])
    assert (batch.texts[0], np.array(batch.texts)[batch.contrasts[0]].tolist()) == ("colds", ["rash"])
