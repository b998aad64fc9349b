"""OP or FT of an encoder with a linear layer over all concepts, by cross-entropy."""

import logging
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from retriever.contrastive.embedder import Embedder
from retriever.encoders.convert import add_encoder
from retriever.heads.classifier import Classifier, classes_of
from retriever.io.store import Writer
from retriever.language.folding import fold
from retriever.runtime.progress import progress
from retriever.training.hardware import Hardware
from retriever.training.holdout import DEPTH, StageData, scores_by_rank
from retriever.training.job import Job
from retriever.training.trainable import open_embedder, plan_epoch, process_share

logger = logging.getLogger(__name__)

_TEXTS_AT_ONCE = 256
# As in BERT's own classifier.
_INITIAL_DEVIATION = 0.02
_DROPOUT = 0.1


class Batch(NamedTuple):
    """Texts, their class numbers, and the factor that turns their summed loss into a mean."""

    texts: list[str]
    classes: list[int]
    factor: float


class ClassifierObjective(torch.nn.Module):
    """An encoder with a linear layer on top, and the cross-entropy loss.

    The encoder's unit vectors are scaled so that each element is near 1, like the output of a layer norm.
    """

    def __init__(self, embedder: Embedder, classes: int) -> None:
        super().__init__()
        self.embedder = embedder
        self.scale = math.sqrt(embedder.dimension)
        self.layer = torch.nn.Linear(embedder.dimension, classes)

    def logits(self, texts: Sequence[str]) -> Tensor:
        vectors = self.scale * functional.normalize(self.embedder(texts))
        logits: Tensor = self.layer(functional.dropout(vectors, _DROPOUT, self.training))
        return logits

    def forward(self, batch: Batch) -> Tensor:
        logits = self.logits(batch.texts)
        classes = torch.tensor(batch.classes, device=logits.device)
        return batch.factor * functional.cross_entropy(logits, classes, reduction="sum")


class TrainableClassifier:
    """The classifier head under training, with one class for each concept."""

    def __init__(self, job: Job, hardware: Hardware) -> None:
        self.recipe, self.hardware = job.recipe, hardware
        self._classes = [(concept.id, fold(concept.name)) for concept in job.ontology]
        self.places = {concept_id: at for at, (concept_id, _) in enumerate(self._classes)}
        self.objective = ClassifierObjective(open_embedder(job, hardware), len(self._classes)).to(hardware.device)
        with torch.no_grad():
            self._start_layer(job)

    def task(self, data: StageData) -> "ClassifierTask":
        return ClassifierTask(self, data)

    def save(self, writer: Writer, settings: dict[str, Any], reports: Mapping[str, bytes]) -> None:
        objective = self.objective.to("cpu")
        add_encoder(writer, objective.embedder.model, settings, reports)
        weights, bias = objective.layer.weight.detach() * objective.scale, objective.layer.bias.detach()
        Classifier(weights.numpy(), bias.numpy()).save(writer, self._classes)

    def _start_layer(self, job: Job) -> None:
        """Initialize the linear layer. A concept keeps its row from the starting index if its id and name match."""
        objective, layer = self.objective.eval(), self.objective.layer
        layer.weight.copy_(
            _INITIAL_DEVIATION
            * torch.randn(layer.weight.shape, generator=torch.Generator().manual_seed(job.recipe.seed))
        )
        layer.bias.zero_()
        new = list(range(len(self._classes)))
        if part := job.start.classifier:
            before, rows = Classifier.open(part), {known: row for row, known in enumerate(classes_of(part))}
            kept, new = ([at for at in new if (self._classes[at] in rows) == known] for known in (True, False))
            theirs = [rows[self._classes[at]] for at in kept]
            layer.weight[kept] = torch.from_numpy(before.weights[theirs]).to(layer.weight) / objective.scale
            layer.bias[kept] = torch.from_numpy(before.bias[theirs]).to(layer.bias)
            if new:
                logger.info("The classifier keeps the rows of %d concepts, and %d start anew.", len(kept), len(new))
        if job.recipe.init == "names":
            with progress("Encoding", len(new), "names") as advance:
                for start in range(0, len(new), _TEXTS_AT_ONCE):
                    chunk = new[start : start + _TEXTS_AT_ONCE]
                    vectors = functional.normalize(objective.embedder([self._classes[at][1] for at in chunk]))
                    # The first logits are then the cosines with the names, over the temperature.
                    layer.weight[chunk] = vectors / (job.recipe.temperature * objective.scale)
                    advance(len(chunk))


class ClassifierTask:
    """The batches and the validation of one stage of a classifier."""

    def __init__(self, head: TrainableClassifier, data: StageData) -> None:
        self.stage = data.stage
        self._head, self._data = head, data

    def weights_changed(self) -> None:
        pass

    def plan(self, epoch: int) -> list[Any]:
        return plan_epoch(self._data, epoch, self._head.recipe, by_length=False)

    def prepare(self, planned: Any) -> Batch:
        items, factor = process_share(planned, self._head.hardware)
        places = self._head.places
        return Batch([item.text for item in items], [places[item.concept] for item in items], factor / len(planned))

    @torch.no_grad()
    def validate(self) -> dict[str, Any] | None:
        held_out, ids, ranks = self._data.held_out, list(self._head.places), []
        objective = self._head.objective.eval()
        for start in range(0, len(held_out), _TEXTS_AT_ONCE):
            chunk = held_out[start : start + _TEXTS_AT_ONCE]
            best = objective.logits([query.text for query in chunk]).topk(min(DEPTH, len(ids))).indices
            ranks += [q.rank_among(ids[at] for at in row) for q, row in zip(chunk, best.tolist(), strict=True)]
        return scores_by_rank(held_out, ranks)
