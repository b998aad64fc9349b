"""The term losses and miners of pytorch-metric-learning, and CODER's relation loss."""

from typing import Any

import torch
from pytorch_metric_learning import losses, miners
from pytorch_metric_learning.reducers import MeanReducer
from pytorch_metric_learning.utils.loss_and_miner_utils import get_all_pairs_indices
from torch import Tensor

from retriever.contrastive.batch import Batch
from retriever.contrastive.recipe import Recipe


def term_loss(vectors: Tensor, batch: Batch, recipe: Recipe) -> Tensor:
    """Compute the recipe's loss on the vectors of a batch's rows."""
    if recipe.loss == "infonce":
        return _infonce(vectors, batch, recipe.temperature)
    loss: Tensor = _label_loss(recipe)(vectors, indices_tuple=mine(vectors, batch, recipe))
    return loss


def relation_loss(heads: Tensor, relations: Tensor, tails: Tensor, corrupted: Tensor) -> Tensor:
    """Compute the TransE loss with margin 1, on vectors that are not normalized."""
    true, false = (torch.linalg.vector_norm(heads + relations - ends, dim=1) for ends in (tails, corrupted))
    return torch.relu(1 + true - false).mean()


def mine(vectors: Tensor, batch: Batch, recipe: Recipe) -> tuple[Tensor, ...]:
    """Select the rows that the loss compares, leaving out false negatives.

    The result is (anchors, positives, negatives) for triplets, or (anchors, positives, anchors, negatives) for pairs.
    """
    labels = torch.from_numpy(batch.labels).to(vectors.device)
    if recipe.miner == "triplet-margin":
        found = miners.TripletMarginMiner(margin=0.2, type_of_triplets="all")(vectors, labels)
    elif recipe.miner == "multi-similarity":
        found = miners.MultiSimilarityMiner(epsilon=0.1)(vectors, labels)
    else:
        found = get_all_pairs_indices(labels)
    contrasts = torch.from_numpy(batch.contrasts).to(vectors.device)
    if recipe.loss == "triplet" and len(found) == 4:
        # The library would join each positive pair with each negative pair in one dense mask.
        mined = torch.zeros_like(contrasts)
        mined[found[2], found[3]] = True
        pair, negatives = torch.where(mined[found[0]])
        found = found[0][pair], found[1][pair], negatives
    if len(found) == 3:
        return tuple(rows[contrasts[found[0], found[2]]] for rows in found)
    keep = contrasts[found[2], found[3]]
    return found[0], found[1], found[2][keep], found[3][keep]


def _label_loss(recipe: Recipe) -> Any:
    # The margins are SapBERT's.
    if recipe.loss == "triplet":
        return losses.TripletMarginLoss(margin=0.05)
    if recipe.loss == "circle":
        return losses.CircleLoss(m=0.4, gamma=80)
    return losses.MultiSimilarityLoss(alpha=recipe.alpha, beta=recipe.beta, base=0.5)


def _infonce(vectors: Tensor, batch: Batch, temperature: float) -> Tensor:
    """Each sampled anchor must pick its own positive from among the batch's other positives and its negatives."""
    anchors, positives = torch.from_numpy(batch.pairs).to(vectors.device).unbind(1)
    negatives = torch.from_numpy(batch.contrasts[batch.pairs[:, 0]] & batch.targets).to(vectors.device)
    # The library gives zero for a lone positive and negative. It makes masks of the pairs, so a repeat changes nothing.
    pairs = (torch.arange(len(anchors), device=vectors.device).repeat(2), positives.repeat(2), *torch.where(negatives))
    if not negatives.any():
        return vectors.sum() * 0
    # With one positive a row this equals NTXentLoss, which needs memory for every positive pair times every negative.
    loss: Tensor = losses.SupConLoss(temperature, reducer=MeanReducer())(
        vectors[anchors], indices_tuple=pairs, ref_emb=vectors
    )
    return loss
