"""Contrastive OP or FT, as a task for the loop."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from retriever.contrastive.batch import Batch
from retriever.contrastive.corpus import Item
from retriever.contrastive.epoch import draw_epoch
from retriever.contrastive.objective import ContrastiveObjective
from retriever.contrastive.recipe import Recipe
from retriever.contrastive.samplers import Sample
from retriever.encoders.convert import add_encoder
from retriever.encoders.encoder import Vectors
from retriever.index.exact import exact_shortlist
from retriever.io.store import Writer
from retriever.runtime.progress import progress
from retriever.training.hardware import Hardware
from retriever.training.holdout import DEPTH, StageData, ValidationQuery, scores_by_rank
from retriever.training.job import Job
from retriever.training.loop import NothingToLearn
from retriever.training.trainable import even_batches, open_embedder

logger = logging.getLogger(__name__)

_TEXTS_AT_ONCE = {"cpu": 128, "cuda": 2048, "mps": 512}
_SHORTLIST = 200


class TrainableEncoder:
    """The contrastive head under training, which is just the encoder."""

    def __init__(self, job: Job, hardware: Hardware) -> None:
        self._recipe, self._hardware = job.recipe, hardware
        self.objective = ContrastiveObjective(open_embedder(job, hardware), job.recipe).to(hardware.device)

    def task(self, data: StageData) -> "ContrastiveTask":
        return ContrastiveTask(self.objective, data, self._recipe, self._hardware)

    def save(self, writer: Writer, settings: dict[str, Any], reports: Mapping[str, bytes]) -> None:
        add_encoder(writer, self.objective.embedder.model.to("cpu"), settings, reports)


class ContrastiveTask:
    """The samples and the validation of one contrastive stage. It is also the `Encoder` that mines negatives."""

    def __init__(self, objective: ContrastiveObjective, data: StageData, recipe: Recipe, hardware: Hardware) -> None:
        self.stage = data.stage
        self._objective, self._data, self._recipe, self._hardware = objective, data, recipe, hardware
        # Validation and the next epoch's mining see the same weights, so they share their vectors.
        self._vectors: dict[str, Vectors] = {}

    def weights_changed(self) -> None:
        self._vectors.clear()

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Encode texts with the current weights, reusing vectors until the weights change."""
        new = [text for text in dict.fromkeys(texts) if text not in self._vectors]
        size = _TEXTS_AT_ONCE[self._hardware.device.type] * self._hardware.processes
        self._objective.eval()
        with torch.no_grad(), progress("Encoding", len(new), "texts") as advance:
            for start in range(0, len(new), size):
                chunk = new[start : start + size]
                vectors = torch.nn.functional.normalize(self._objective.embed(chunk))
                self._vectors.update(zip(chunk, vectors.cpu().numpy(), strict=True))
                advance(len(chunk))
        return np.stack([self._vectors[text] for text in texts])

    def plan(self, epoch: int) -> list[Any]:
        samples = self._hardware.broadcast(draw_epoch(self._data.corpora, self.stage, epoch, self._recipe, self))
        batches = even_batches(samples, self._recipe.batch_size(self.stage))
        useful = [batch for batch in batches if Batch.of(batch, self._data.corpora).has_valid_pairs]
        if 2 * len(useful) <= len(batches):
            raise NothingToLearn(self._why_no_pairs(samples, len(batches) - len(useful), len(batches)))
        if len(useful) < len(batches):
            logger.warning(
                "Left out %d of %d batches, which have no valid pairs.", len(batches) - len(useful), len(batches)
            )
        return useful

    def prepare(self, planned: Any) -> Batch:
        samples = [
            Sample(kind, Item(*anchor), Item(*other), tuple(Item(*negative) for negative in negatives), variant)
            for kind, anchor, other, negatives, variant in planned
        ]
        return Batch.of(samples, self._data.corpora)

    def validate(self) -> dict[str, Any] | None:
        ranks = [rank for held_out, pool in self._data.validation_sets for rank in self._ranks(held_out, pool)]
        return scores_by_rank(self._data.held_out, ranks)

    def _ranks(self, held_out: list[ValidationQuery], pool: list[Item]) -> list[int | None]:
        """Find the rank of each query's gold concept among the pool's concepts, by cosine."""
        vectors, queries = self.encode([item.text for item in pool]), self.encode([q.text for q in held_out])
        ranks = []
        for query, vector, shortlist in zip(
            held_out, queries, exact_shortlist(vectors, queries, _SHORTLIST), strict=True
        ):
            rows = np.sort(shortlist[shortlist >= 0])
            nearest = rows[np.argsort(-(vectors[rows] @ vector), kind="stable")].tolist()
            ranks.append(query.rank_among(list(dict.fromkeys(pool[row].concept for row in nearest))[:DEPTH]))
        return ranks

    def _why_no_pairs(self, samples: list[Sample], empty: int, batches: int) -> str:
        stage, positive = self.stage.upper(), [sample for sample in samples if sample.attracts]
        if not positive:
            cause = f"the {self._recipe.sampler} sampler finds no two texts of one concept. Try --sampler triplet"
        elif len({item.concept for s in samples for item in (s.anchor, s.other, *s.negatives)}) == 1:
            cause = (
                "all its texts belong to one concept, so there are no negatives. Add data, or try --negatives random"
            )
        else:
            cause = f"{empty} of its {batches} batches lack a positive or a negative. Raise --batch-size"
        return f"{stage} has no valid pairs to learn from: {cause}."
