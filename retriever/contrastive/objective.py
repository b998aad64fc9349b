"""From a batch to its loss, with the texts shared out among processes."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as distributed
from torch import Tensor

from retriever.contrastive.batch import Batch
from retriever.contrastive.embedder import Embedder
from retriever.contrastive.losses import TermLoss, relation_loss
from retriever.contrastive.recipe import Recipe


class ContrastiveObjective(torch.nn.Module):
    """An encoder, and the recipe's contrastive loss on its vectors."""

    def __init__(self, embedder: Embedder, recipe: Recipe) -> None:
        super().__init__()
        self.embedder = embedder
        self._recipe = recipe
        # The vector of RO, the one relation that an ontology's hierarchy gives.
        self.relation = torch.nn.Parameter(torch.empty(embedder.dimension), requires_grad=recipe.has_relations)
        self.reset()

    def reset(self) -> None:
        """Reset the loss and the relation vector. Neither is saved, so a stage starts alike from a saved model."""
        self.term_loss = TermLoss(self._recipe).to(self.relation.device)
        with torch.no_grad():
            self.relation.copy_(
                torch.randn(len(self.relation), generator=torch.Generator().manual_seed(self._recipe.seed))
            )

    def forward(self, batch: Batch) -> Tensor:
        vectors = self.embed(batch.texts)
        loss: Tensor = self.term_loss(vectors, batch)
        if len(batch.triples):
            heads, tails, corrupted = vectors[torch.from_numpy(batch.triples).to(vectors.device)].unbind(1)
            loss = loss + relation_loss(heads, self.relation, tails, corrupted)
        return loss

    def embed(self, texts: Sequence[str]) -> Tensor:
        """Every process embeds a share of the texts and gets the vectors of all."""
        if not distributed.is_initialized():
            vectors: Tensor = self.embedder(texts)
            return vectors
        share = -(-len(texts) // distributed.get_world_size())
        start = distributed.get_rank() * share
        own = self.embedder([texts[at % len(texts)] for at in range(start, start + share)])
        vectors = _Gather.apply(own)  # type: ignore[no-untyped-call]
        return vectors[: len(texts)]


class _Gather(torch.autograd.Function):
    """Gathers vectors from all processes with their gradients. accelerate drops those, and torch's is deprecated."""

    @staticmethod
    def forward(context: Any, own: Tensor) -> Tensor:
        shares = [torch.empty_like(own) for _ in range(distributed.get_world_size())]
        distributed.all_gather(shares, own.contiguous())
        return torch.cat(shares)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        # Each process has the whole loss but only its share of the gradient, and the shares are averaged later.
        processes = distributed.get_world_size()
        return gradients[0].chunk(processes)[distributed.get_rank()] * processes
