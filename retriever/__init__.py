"""Map free text to the concepts of an ontology."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from retriever.engine.result import Candidate, Result
    from retriever.errors import RetrieverError
    from retriever.normalizer import Normalizer
    from retriever.ontology.concept import Concept, Synonym
    from retriever.ontology.ontology import Ontology

__all__ = ["Candidate", "Concept", "Normalizer", "Ontology", "Result", "RetrieverError", "Synonym"]

# Imported on first use, so that `retriever --help` does not wait for numpy.
_HOMES = {
    "Candidate": "engine.result",
    "Concept": "ontology.concept",
    "Normalizer": "normalizer",
    "Ontology": "ontology.ontology",
    "Result": "engine.result",
    "RetrieverError": "errors",
    "Synonym": "ontology.concept",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
