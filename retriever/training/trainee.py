"""What a run needs of each head."""

from collections.abc import Mapping
from typing import Any, Protocol

import torch

from retriever.contrastive.embedder import Embedder
from retriever.contrastive.recipe import Recipe
from retriever.encoders.loading import open_folder
from retriever.encoders.stored import VERSION
from retriever.io.store import Writer
from retriever.training.hardware import Hardware
from retriever.training.holdout import StageData
from retriever.training.job import Job
from retriever.training.loop import Task


class Trainee(Protocol):
    @property
    def objective(self) -> torch.nn.Module: ...

    def task(self, data: StageData) -> Task: ...

    def save(self, writer: Writer, settings: dict[str, Any], reports: Mapping[str, bytes]) -> None: ...


def open_embedder(job: Job, hardware: Hardware) -> Embedder:
    model = open_folder(job.start.weights.open(VERSION), str(hardware.device))
    if network := model.transformers_model:
        make_trainable(network, job.recipe, hardware)
    return Embedder(model, job.recipe.max_tokens, hardware.dtype(job.recipe.dtype))


def make_trainable(network: Any, recipe: Recipe, hardware: Hardware) -> None:
    network.get_input_embeddings().requires_grad_(not recipe.freeze_words)
    if hardware.device.type == "cpu":
        network.set_attn_implementation("eager")  # The fused kind is slower on rows this short.
