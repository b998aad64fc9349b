"""Map free text to the concepts of an ontology."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from retriever.annotate.mention import Mention
    from retriever.api.cross_evaluation import cross_evaluate
    from retriever.api.evaluation import evaluate
    from retriever.api.exporting import export
    from retriever.api.training import Trained, train
    from retriever.contrastive.own_sampler import Sampler, SamplerData
    from retriever.engine.result import Candidate, Result
    from retriever.errors import RetrieverError
    from retriever.eval.comparison_output import Comparison
    from retriever.eval.result import Evaluation, Scores
    from retriever.normalizer import Normalizer
    from retriever.ontology.concept import Concept, Synonym
    from retriever.ontology.ontology import Ontology

__all__ = [
    "Candidate",
    "Comparison",
    "Concept",
    "Evaluation",
    "Mention",
    "Normalizer",
    "Ontology",
    "Result",
    "RetrieverError",
    "Sampler",
    "SamplerData",
    "Scores",
    "Synonym",
    "Trained",
    "cross_evaluate",
    "evaluate",
    "export",
    "train",
]

# Imported on first use, so that `retriever --help` does not wait for numpy.
_HOMES = {
    "Candidate": "engine.result",
    "Comparison": "eval.comparison_output",
    "Concept": "ontology.concept",
    "Evaluation": "eval.result",
    "Mention": "annotate.mention",
    "Normalizer": "normalizer",
    "Ontology": "ontology.ontology",
    "Result": "engine.result",
    "RetrieverError": "errors",
    "Sampler": "contrastive.own_sampler",
    "SamplerData": "contrastive.own_sampler",
    "Scores": "eval.result",
    "Synonym": "ontology.concept",
    "Trained": "api.training",
    "cross_evaluate": "api.cross_evaluation",
    "evaluate": "api.evaluation",
    "export": "api.exporting",
    "train": "api.training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
