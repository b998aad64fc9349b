"""The arguments that several public functions take."""

import copy
import hashlib
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from retriever.errors import RetrieverError
from retriever.index.linking import LexiconChoice
from retriever.normalizer import Normalizer
from retriever.ontology.ontology import Ontology, all_terms

OntologyLike: TypeAlias = Ontology | str | Path
Lexicons: TypeAlias = str | Path | Iterable[str | Path] | LexiconChoice | None


def as_ontology(given: OntologyLike) -> Ontology:
    """Read an ontology if it is named. One that was made in Python gets a hash, by which runs tell it from others."""
    if isinstance(given, str | os.PathLike):
        return Ontology.load(given)
    if not isinstance(given, Ontology):
        raise RetrieverError(f'An ontology is an Ontology, a path or "hpo", not {type(given).__name__}.')
    if given.origin.sha256:
        return given
    hashed, content = copy.copy(given), repr([*all_terms(given), *given.obsolete.values()])
    hashed.origin = replace(given.origin, sha256=hashlib.sha256(content.encode()).hexdigest())
    return hashed


def as_ontologies(given: OntologyLike | Iterable[OntologyLike]) -> list[Ontology]:
    several = isinstance(given, Iterable) and not isinstance(given, Ontology | str)
    return [as_ontology(each) for each in (given if several else [given])]  # type: ignore[union-attr, arg-type]


def as_lexicons(given: Lexicons) -> LexiconChoice:
    return given if isinstance(given, LexiconChoice) else LexiconChoice.of(given)


def as_normalizer(given: Normalizer | str | Path) -> Normalizer:
    """Open an index folder, unless it is open already."""
    if not isinstance(given, Normalizer | str | os.PathLike):
        raise RetrieverError(f"Give a Normalizer or an index folder, not {type(given).__name__}.")
    return given if isinstance(given, Normalizer) else Normalizer.load(given)
