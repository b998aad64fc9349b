"""The systems of a cross-dataset run: each a model, a recipe and a strategy."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from retriever.contrastive.recipe import Recipe
from retriever.encoders.stored import StoredModel
from retriever.errors import RetrieverError
from retriever.heads.resolve import is_generator
from retriever.training import job

logger = logging.getLogger(__name__)

STRATEGIES = ("untrained", *job.STRATEGIES)
# A view is one way to query a system. Examples in the index hide the differences between encoders, so the paper's way
# (`names`: the concepts' names alone) is reported beside the full system.
_VIEWS: dict[str, dict[str, dict[str, Any]]] = {
    "contrastive": {"names": {"ranker": "cosine", "sources": ["name"]}, "full": {}},
    "classifier": {"names": {}},
    "generative": {"names": {"constrained": True}, "unconstrained": {"constrained": False}},
}
VIEWS = ("names", "unconstrained", "full")


@dataclass(frozen=True)
class System:
    """A starting model, a recipe and a strategy: one contestant of a cross-dataset run."""

    number: int
    start: StoredModel
    recipe_name: str
    recipe: Recipe
    strategy: str

    @property
    def model(self) -> str:
        return self.recipe.model

    @property
    def views(self) -> Mapping[str, Mapping[str, Any]]:
        """The options of `normalize` for each view."""
        return _VIEWS[self.recipe.head]


def make_systems(
    models: Sequence[str], pooling: str | None, recipes: Mapping[str, Recipe], strategies: Sequence[str]
) -> list[System]:
    """Combine models, recipes and strategies. Only an encoder runs untrained, and only once for all its recipes."""
    if not recipes or not strategies or not set(strategies) <= set(STRATEGIES):
        raise RetrieverError(f"Give at least one recipe, and strategies among {', '.join(STRATEGIES)}.")
    if any(recipe.samples for recipe in recipes.values()):
        raise RetrieverError(
            "A table of samples may hold a split's test rows, so a comparison needs a sampler instead."
        )
    by_model: dict[tuple[str, str, bool], dict[str, Recipe]] = {}
    for name, recipe in _paired(list(dict.fromkeys(models)), pooling, recipes):
        by_model.setdefault((recipe.model, recipe.pooling, recipe.head == "generative"), {})[name] = recipe
    systems: list[System] = []
    for (model, own_pooling, _), own in by_model.items():
        start = job.find_start(next(iter(own.values())))
        if start.fine_tuned:
            logger.warning("%s was fine-tuned on examples. If they include test rows, its scores are too high.", model)
        contrastive = [recipe for recipe in own.values() if recipe.head == "contrastive"]
        plain = Recipe(model=model, pooling=own_pooling, builtin_lexicon=any(r.builtin_lexicon for r in contrastive))
        untrained = {"-": plain} if contrastive else {}
        for strategy in dict.fromkeys(strategies):
            for name, recipe in (untrained if strategy == "untrained" else own).items():
                systems.append(System(len(systems) + 1, start, name, recipe, strategy))
    if not systems:
        raise RetrieverError("Only the contrastive head can answer untrained. Add another --strategy.")
    return systems


def _paired(models: Sequence[str], pooling: str | None, recipes: Mapping[str, Recipe]) -> Iterator[tuple[str, Recipe]]:
    """Give each recipe the models that suit its head. A recipe that suits none keeps its own model."""
    mixed, generates = len({recipe.head == "generative" for recipe in recipes.values()}) > 1, cache(is_generator)
    for name, recipe in recipes.items():
        suited = [model for model in models if not mixed or generates(model) == (recipe.head == "generative")]
        for model in suited or [recipe.model]:
            yield name, replace(recipe, model=model, pooling=pooling or recipe.pooling)
