"""SapBERT's sampler, miner, loss and settings, written as a user would, with none of ours. own_parts.py runs them."""

from itertools import combinations

import torch


def sampler(data, random):
    if data.stage == "op":
        groups = [(concept, list(combinations(terms, 2))) for concept, terms in data.terms.items()]
    else:
        groups = [(c, [(text, t) for t in data.terms[c] if t != text]) for text, c in sorted(set(data.examples))]
    for concept, pairs in groups:
        for first, second in random.sample(pairs, min(len(pairs), 50)):
            yield (first, concept), (second, concept)


def miner(vectors, labels):
    unit, same = torch.nn.functional.normalize(vectors), labels[:, None] == labels
    distances = torch.cdist(unit, unit)
    anchors, positives = torch.where(same & ~torch.eye(len(labels), dtype=torch.bool, device=labels.device))
    pair, negatives = torch.where(~same[anchors] & (distances[anchors] <= distances[anchors, positives, None] + 0.2))
    return anchors[pair], positives[pair], negatives


def loss(vectors, labels, triplets):
    unit, (anchors, positives, negatives) = torch.nn.functional.normalize(vectors), triplets
    margins, total = unit @ unit.T - 0.5, 0
    for others, scale in ((positives, -1), (negatives, 60)):
        mined = torch.zeros_like(margins).index_put((anchors, others), margins.new_ones(()))
        total += torch.log1p((mined * torch.exp(scale * margins)).sum(1)).mean() / abs(scale)
    return total


RECIPE = {"sampler": sampler, "miner": miner, "loss": loss, "learning_rate": 2e-5, "decay": "constant", "clip": 0}
RECIPE |= {"op_epochs": 1, "batch_size": 256, "max_tokens": 25, "blend": 0, "dropout": True}
RECIPE |= {"freeze_word_embeddings": False}
