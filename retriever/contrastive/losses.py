"""The term losses and miners of pytorch-metric-learning, and CODER's relation loss."""

from copy import deepcopy
from typing import Any

import torch
from pytorch_metric_learning import losses, miners
from pytorch_metric_learning.reducers import MeanReducer
from pytorch_metric_learning.utils.loss_and_miner_utils import get_all_pairs_indices
from torch import Tensor

from retriever.contrastive.batch import Batch
from retriever.contrastive.own import OwnPart
from retriever.contrastive.recipe import Recipe
from retriever.errors import RetrieverError

# The library's parts that are not called as loss(vectors, labels, pairs), or that need rows in a fixed layout.
_ON_LABELS = (losses.CrossBatchMemory, losses.InstanceLoss, losses.P2SGradLoss, losses.PNPLoss, losses.RankedListLoss)
_ON_TWO_VIEWS = (losses.SelfSupervisedLoss, losses.VICRegLoss)
_ON_VECTORS = (losses.ManifoldLoss,)
_FIXED_LAYOUT = (losses.SmoothAPLoss, miners.EmbeddingsAlreadyPackagedAsTriplets)


class TermLoss(torch.nn.Module):
    """The recipe's miner and loss. A user's own are copied, since they may have weights or keep statistics."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self._temperature = recipe.temperature
        self.miner, self.loss = _miner(recipe), _label_loss(recipe)
        # MultipleLosses may have miners of its own.
        own_way = isinstance(self.loss, _ON_LABELS + _ON_TWO_VIEWS + _ON_VECTORS) or getattr(self.loss, "miners", None)
        self._takes_pairs = not own_way
        if own_way and self.miner is not None:
            raise RetrieverError(f"{type(self.loss).__name__} takes no pairs from a miner. Set miner=none.")
        for part in (self.miner, self.loss):
            if isinstance(part, _FIXED_LAYOUT):
                raise RetrieverError(
                    f"{type(part).__name__} needs the same number of rows for each concept or sample, but a batch "
                    "has one row for each distinct text. Choose another."
                )

    def forward(self, vectors: Tensor, batch: Batch) -> Tensor:
        """Compute the loss on the vectors of a batch's rows."""
        if self.loss is None:
            return _infonce(vectors, batch, self._temperature)
        if isinstance(self.loss, _ON_TWO_VIEWS):
            anchors, positives = vectors[torch.from_numpy(batch.pairs).to(vectors.device)].unbind(1)
            loss = self.loss(anchors, ref_emb=positives)
        else:
            labels = None if isinstance(self.loss, _ON_VECTORS) else torch.from_numpy(batch.labels).to(vectors.device)
            loss = self.loss(vectors, labels, self.mine(vectors, batch) if self._takes_pairs else None)
        if not isinstance(loss, Tensor) or loss.numel() != 1:
            raise RetrieverError("The loss must return a tensor with one number, such as the mean over the pairs.")
        # A plain zero, for a batch in which nothing was mined, has no gradient of its own.
        return loss.reshape(()) if loss.requires_grad else loss.reshape(()) + 0 * vectors.sum()

    def mine(self, vectors: Tensor, batch: Batch) -> tuple[Tensor, ...]:
        """Select the rows that the loss compares, leaving out false negatives.

        The result is (anchors, positives, negatives) for triplets, or (anchors, positives, anchors, negatives).
        """
        labels = torch.from_numpy(batch.labels).to(vectors.device)
        found = get_all_pairs_indices(labels) if self.miner is None else self.miner(vectors.detach(), labels)
        if not isinstance(found, tuple | list) or len(found) not in (3, 4) or not all(map(torch.is_tensor, found)):
            raise RetrieverError(
                "The miner must return tensors of row numbers: (anchors, positives, negatives), "
                "or (anchors, positives, anchors, negatives)."
            )
        contrasts = torch.from_numpy(batch.contrasts).to(vectors.device)
        if isinstance(self.loss, losses.TripletMarginLoss) and len(found) == 4:
            # The library would join each positive pair with each negative pair in one dense mask.
            mined = torch.zeros_like(contrasts)
            mined[found[2], found[3]] = True
            pair, negatives = torch.where(mined[found[0]])
            found = found[0][pair], found[1][pair], negatives
        if len(found) == 3:
            return tuple(rows[contrasts[found[0], found[2]]] for rows in found)
        keep = contrasts[found[2], found[3]]
        return found[0], found[1], found[2][keep], found[3][keep]


def relation_loss(heads: Tensor, relations: Tensor, tails: Tensor, corrupted: Tensor) -> Tensor:
    """Compute the TransE loss with margin 1, on vectors that are not normalized."""
    true, false = (torch.linalg.vector_norm(heads + relations - ends, dim=1) for ends in (tails, corrupted))
    return torch.relu(1 + true - false).mean()


def _miner(recipe: Recipe) -> Any:
    if isinstance(recipe.miner, OwnPart):
        return deepcopy(recipe.miner.value)
    if recipe.miner == "triplet-margin":
        return miners.TripletMarginMiner(margin=0.2, type_of_triplets="all")
    return miners.MultiSimilarityMiner(epsilon=0.1) if recipe.miner == "multi-similarity" else None


def _label_loss(recipe: Recipe) -> Any:
    """The loss as pytorch-metric-learning calls it, or None for `infonce`, which works on the sampled pairs."""
    if isinstance(recipe.loss, OwnPart):
        return deepcopy(recipe.loss.value)
    if recipe.loss == "infonce":
        return None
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
