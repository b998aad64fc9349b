"""What the classifier and the generator share: they learn from texts with labels, not from pairs."""

from collections.abc import Sequence
from random import Random
from typing import Any, TypeVar

from retriever.contrastive.corpus import Item
from retriever.contrastive.recipe import Recipe
from retriever.language.variants import vary
from retriever.training.hardware import Hardware
from retriever.training.holdout import StageData

# Among this many batches, texts of like length go together, so that little is padded.
_BATCHES_SORTED = 8

T = TypeVar("T")


def plan_epoch(data: StageData, epoch: int, recipe: Recipe, *, by_length: bool) -> list[list[Item]]:
    """OP has every term once, names included, and FT every example."""
    (corpus,), random = data.corpora, Random(f"{recipe.seed} {data.stage} {epoch}")
    items = list(corpus.items if data.stage == "op" else corpus.mentions)
    for at, item in enumerate(items):
        if random.random() < recipe.noise and not corpus.owners(text := vary(item.text, random)):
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
    """Batches of about one size, so that the last is no stub.

    >>> even_batches([1, 2, 3, 4, 5], size=4)
    [[1, 2], [3, 4, 5]]
    """
    count = -(-len(samples) // size)
    return [samples[len(samples) * n // count : len(samples) * (n + 1) // count] for n in range(count)]


def own_share(planned: Sequence[Any], hardware: Hardware) -> tuple[list[Item], int]:
    """This process's texts, and the factor on their summed loss that undoes the averaging over processes.

    A process with no share still has to run, so it takes the first text at a factor of 0.
    """
    own = [Item(*item) for item in planned[hardware.rank :: hardware.processes]]
    return (own, hardware.processes) if own else ([Item(*planned[0])], 0)
