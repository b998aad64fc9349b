"""A training job: the data, the starting model and the recipe, and the stages that follow from them.

There are two stages. Ontology pretraining (OP) learns from an ontology's terms, and fine-tuning (FT) from coded
examples.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import Any

from retriever.contrastive.corpus import Corpus
from retriever.contrastive.recipe import Recipe
from retriever.datasets.coding import Coded, code_examples
from retriever.datasets.example import Example, digests
from retriever.encoders.resolve import find_encoder
from retriever.encoders.stored import StoredModel
from retriever.errors import RetrieverError
from retriever.heads.resolve import find_generator
from retriever.index.linking import LexiconChoice, LinkedLexicon, link_lexicon
from retriever.ontology.labels import Labels
from retriever.ontology.ontology import Ontology
from retriever.training.holdout import StageData, corpus_of, fine_tuning_data, pretraining_data
from retriever.training.settings import OUT_OF_TIME, LoopSettings

logger = logging.getLogger(__name__)

STRATEGIES = ("op", "ft", "op+ft")


def find_start(recipe: Recipe) -> StoredModel:
    """Find the model that a recipe starts from, converting it on first use."""
    if recipe.head == "generative":
        return find_generator(recipe.model)
    return find_encoder(recipe.model, recipe.pooling or None)


def loop_settings(recipe: Recipe, stage: str) -> LoopSettings:
    """The part of a recipe that the loop needs for one stage."""
    values: dict[str, Any] = vars(recipe) | {
        "epochs": recipe.epochs(stage),
        "blend": getattr(recipe, f"{stage}_blend"),
    }
    return LoopSettings(**{each.name: values[each.name] for each in fields(LoopSettings)})


@dataclass(frozen=True)
class Job:
    """Everything that decides a trained model. Creating a job checks that its inputs suit its strategy."""

    ontology: Ontology
    examples: Sequence[Example]
    extra_ontologies: Sequence[Ontology]  # More ontologies to pretrain on.
    start: StoredModel
    recipe: Recipe
    strategy: str | None = None
    lexicons: LexiconChoice = field(default_factory=LexiconChoice)

    def __post_init__(self) -> None:
        if self.strategy not in (None, *STRATEGIES):
            raise RetrieverError(f"Unknown strategy {self.strategy!r}. Choose {', '.join(STRATEGIES)}.")
        if self.recipe.samples and (self.strategy == "op+ft" or self.extra_ontologies):
            raise RetrieverError(
                "The samples are those of one stage on one ontology. Pretrain in a run of its own, and give its index "
                "as --model."
            )
        if self.extra_ontologies and self.recipe.head != "contrastive":
            raise RetrieverError(
                f"The {self.recipe.head} head learns one ontology's concepts, so it cannot use --pretrain-on."
            )
        after_op = "op" in self.stages or bool(self._pretrainings)
        object.__setattr__(self, "recipe", self.recipe.with_final_ft_epochs(after_op=after_op))

    @cached_property
    def coded(self) -> list[Coded]:
        """The examples, with their labels resolved to concepts."""
        return code_examples(self.examples, Labels(self.ontology)) if self.examples else []

    @cached_property
    def lexicon(self) -> LinkedLexicon | None:
        """The lexicon as it is linked to the main ontology."""
        return link_lexicon(self.ontology, self.lexicons.allowing_builtin(self.recipe.builtin_lexicon))

    @cached_property
    def ontologies(self) -> list[Ontology]:
        """What OP learns from: the main ontology with the lexicon's phrases as synonyms, and the extra ones."""
        distinct: dict[object, Ontology] = {}
        for ontology in (self.ontology, *self.extra_ontologies):
            distinct.setdefault(ontology.origin.sha256 or id(ontology), ontology)
        main, *extra = distinct.values()
        return [self.lexicon.as_synonyms_of(main) if self.lexicon else main, *extra]

    @cached_property
    def stages(self) -> list[str]:
        """The stages of the strategy. Without one, the stages that the inputs allow and that the model still needs."""
        if self.recipe.samples and self.strategy is None:
            return ["ft" if self.examples else "op"]
        # The other heads learn from the names too.
        has_synonyms = self.recipe.head != "contrastive" or any(Corpus(o).has_synonyms for o in self.ontologies)
        no_synonyms = f"{' and '.join(o.origin.name for o in self.ontologies)}: no synonyms to pretrain on"
        if self.strategy is None and self.examples:
            if has_synonyms and not self._pretrained():
                return ["op", "ft"]
            reason = "The model is pretrained on these ontologies already" if has_synonyms else no_synonyms
            logger.info("%s, so it is only fine-tuned.", reason)
            return ["ft"]
        stages = (self.strategy or "op").split("+")
        if "op" in stages and not has_synonyms and isinstance(self.recipe.sampler, str):
            raise RetrieverError(
                f"{no_synonyms}. Add some with --pretrain-on hpo, or fine-tune on --examples with --strategy ft."
            )
        if "ft" in stages and not self.examples:
            raise RetrieverError("Fine-tuning needs coded examples. Give --examples, or --strategy op.")
        if "op" not in stages and self.extra_ontologies:
            logger.warning("--pretrain-on has no effect with --strategy ft.")
        return stages

    @cached_property
    def identity(self) -> dict[str, Any]:
        """The inputs and settings that decide the weights. File names are left out, so that a run can be moved."""
        return {
            "ontologies": [ontology.origin.sha256 for ontology in self.ontologies],
            "examples": [file["sha256"] for file in digests(self.examples)],
            "model": self.start.fingerprint,
            "strategy": self.stages,
            **self.recipe.settings(self.stages),
            **({"lexicon": self.lexicon.about["digest"]} if self.lexicon else {}),
        }

    def split(self) -> list[StageData]:
        """Split each stage's data into training and validation."""
        coded, recipe = self.coded, self.recipe  # Bad examples stop the run now, even if only the index needs them.
        if recipe.samples:
            recipe.samples.check(corpus_of(self.ontologies[0], coded), self.stages[0])
        data = [pretraining_data(self.ontologies, recipe)] if "op" in self.stages else []
        if "ft" in self.stages:
            if self.start.fine_tuned and recipe.validation:
                logger.warning("The model was fine-tuned before and may know these examples, so FT is not validated.")
                recipe = replace(recipe, validation=0.0)
            data.append(fine_tuning_data(self.ontology, coded, recipe))
        return data

    def data_of(self, stage: str) -> Mapping[str, Any]:
        """Describe the files that a stage learns from, for the model's history."""
        used = self.ontologies if stage == "op" else [self.ontology]
        return {
            "ontologies": [asdict(o.origin) for o in used],
            "examples": digests(self.examples) if stage == "ft" else [],
            **({"lexicon": self.lexicon.about} if self.lexicon and stage == "op" else {}),
        }

    @property
    def _pretrainings(self) -> list[Mapping[str, Any]]:
        """The starting model's OP stages with this head. For a classifier, they count only if its layer was kept."""
        if self.recipe.head == "classifier" and not self.start.classifier:
            return []
        stages = (stage for stage in self.start.stages if stage["stage"] == "op" and stage["kept"])
        return [stage for stage in stages if stage["recipe"].get("head", "contrastive") == self.recipe.head]

    def _pretrained(self) -> bool:
        """Whether the starting model has finished OP on all of the job's ontologies."""
        whole = (stage for stage in self._pretrainings if stage["ending"] != OUT_OF_TIME)
        had = {origin["sha256"] for stage in whole for origin in stage["ontologies"]}
        return all(ontology.origin.sha256 in had - {""} for ontology in self.ontologies)
