"""The terms of an ontology."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from retriever.errors import RetrieverError

# The scope of an OMOP source name that its concept covers only together with others.
COMPOUND = "compound"


@dataclass(frozen=True, slots=True)
class Synonym:
    """Another name for a concept. A MedDRA LLT is a synonym with a code of its own, which may not be current."""

    text: str
    scope: str = "exact"  # or "narrow", "broad", "related"
    code: str = ""
    current: bool = True
    # Of a compound name: the ids of all its targets, and of their values.
    maps_to: tuple[str, ...] = ()
    maps_to_value: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Concept:
    """A term that can be an answer, or, among an ontology's groups, one that only gathers others."""

    id: str
    name: str
    synonyms: tuple[Synonym, ...] = ()
    parents: tuple[str, ...] = ()
    alt_ids: tuple[str, ...] = ()
    definition: str = ""
    # Columns that go with every result for this concept, such as MedDRA's primary path.
    details: Mapping[str, str] = field(default_factory=dict, hash=False)

    def llt(self, code: str) -> Synonym | None:
        """Its lower-level term of this code, current or not."""
        return next((synonym for synonym in self.synonyms if code and synonym.code == code), None)

    def __post_init__(self) -> None:
        for name, kind in (("synonyms", Synonym), ("parents", str), ("alt_ids", str)):
            items = getattr(self, name)
            if isinstance(items, str) or not all(isinstance(item, kind) for item in items):
                raise RetrieverError(f"The {name} of concept {self.id!r} must be a tuple of {kind.__name__}.")
        if not isinstance(self.id, str) or not isinstance(self.name, str):
            raise RetrieverError(f"A concept's id and name must be strings, not {self.id!r} and {self.name!r}.")


@dataclass(frozen=True, slots=True)
class Obsolete:
    """A retired term. It is never an answer, but old coded data may still name it."""

    id: str
    name: str
    replaced_by: tuple[str, ...] = ()
    consider: tuple[str, ...] = ()
    alt_ids: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Origin:
    """Where an ontology came from."""

    name: str = "ontology"
    release: str = ""
    format: str = "python"
    sha256: str = ""
