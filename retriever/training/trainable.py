"""The interface between a run and the head that it trains, and the helpers that the heads share."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import Any, Protocol, TypeVar

import torch

from retriever.contrastive.corpus import Item
from retriever.contrastive.embedder import Embedder
from retriever.contrastive.recipe import Recipe
from retriever.encoders.loading import open_folder
from retriever.encoders.stored import VERSION
from retriever.io.store import Writer
from retriever.language.variants import vary
from retriever.training.hardware import Hardware
from retriever.training.holdout import StageData
from retriever.training.job import Job
from retriever.training.loop import Task

# Within this many batches, texts of similar length go together, so that little is padded.
_BATCHES_SORTED = 8

T = TypeVar("T")


class TrainableHead(Protocol):
    """A model under training: a contrastive encoder, a classifier or a generator."""

    @property
    def objective(self) -> torch.nn.Module:
        """The module that holds the weights and turns a batch into its loss."""
        ...

    def task(self, data: StageData) -> Task:
        """Make the loop's task for one stage."""
        ...

    def save(self, writer: Writer, settings: dict[str, Any], reports: Mapping[str, bytes]) -> None:
        """Write the trained model and its reports as parts of an index."""
        ...


def open_embedder(job: Job, hardware: Hardware) -> Embedder:
    """Load the job's starting encoder for training."""
    model = open_folder(job.start.weights.open(VERSION), str(hardware.device))
    if network := model.transformers_model:
        make_trainable(network, job.recipe, hardware)
    return Embedder(model, job.recipe.max_tokens, hardware.dtype(job.recipe.dtype))


def make_trainable(network: Any, recipe: Recipe, hardware: Hardware) -> None:
    """Freeze the word embeddings if the recipe says so, and choose the faster kind of attention."""
    network.get_input_embeddings().requires_grad_(not recipe.freeze_word_embeddings)
    if hardware.device.type == "cpu":
        network.set_attn_implementation("eager")  # The fused kind is slower on rows this short.


def plan_epoch(data: StageData, epoch: int, recipe: Recipe, *, by_length: bool) -> list[list[Item]]:
    """Batch the labelled texts for a classifier or a generator: every term once in OP, and every example in FT."""
    (corpus,), random = data.corpora, Random(f"{recipe.seed} {data.stage} {epoch}")
    items = list(corpus.items if data.stage == "op" else corpus.mentions)
    for at, item in enumerate(items):
        if random.random() < recipe.noise and not corpus.concepts_of(text := vary(item.text, random)):
            items[at] = item._replace(text=text)
    random.shuffle(items)
    size = recipe.batch_size(data.stage)
    if by_length:
        pool = size * _BATCHES_SORTED
        for start in range(0, len(items), pool):
            items[start : start + pool] = sorted(
                items[start : start + pool], key=lambda item: len(item.text) + len(corpus.terms[item.concept][0])
            )
    batches = even_batches(items, size)
    random.shuffle(batches)
    return batches


def even_batches(samples: list[T], size: int) -> list[list[T]]:
    """Split samples into batches of nearly equal size, none larger than `size`.

    >>> even_batches([1, 2, 3, 4, 5], size=4)
    [[1, 2], [3, 4, 5]]
    """
    count = -(-len(samples) // size)
    return [samples[len(samples) * n // count : len(samples) * (n + 1) // count] for n in range(count)]


def process_share(planned: Sequence[Any], hardware: Hardware) -> tuple[list[Item], int]:
    """Return this process's texts, and the factor on their summed loss that undoes the averaging over processes.

    A process with no share still has to run, so it takes the first text at a factor of 0.
    """
    own = [Item(*item) for item in planned[hardware.rank :: hardware.processes]]
    return (own, hardware.processes) if own else ([Item(*planned[0])], 0)
