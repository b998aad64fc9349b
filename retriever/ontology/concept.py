"""The values that an ontology is made of: concepts, their synonyms, retired terms and the origin."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from retriever.errors import RetrieverError

# The scope of an OMOP source name that its concept covers only together with others.
COMPOUND = "compound"


@dataclass(frozen=True, slots=True)
class Synonym:
    """Another name for a concept.

    Attributes:
        text: The name.
        scope: "exact", "narrow", "broad" or "related", as in OBO, or "compound" for an OMOP name with several targets.
        code: The synonym's own code, if it is a MedDRA lower-level term (LLT).
        current: False for a non-current LLT, which is matched but never given as an answer's LLT.
        maps_to: For a compound name, the ids of all the concepts that it maps to.
        maps_to_value: For a compound name, the ids of its "Maps to value" concepts.

    >>> Synonym("Hair loss").scope
    'exact'
    """

    text: str
    scope: str = "exact"
    code: str = ""
    current: bool = True
    maps_to: tuple[str, ...] = ()
    maps_to_value: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Concept:
    """A term of an ontology. It can be an answer, unless it is one of the ontology's `groups`.

    Attributes:
        id: The concept's id, always a string.
        name: The preferred name.
        synonyms: The other names.
        parents: The ids of the concepts or groups directly above it.
        alt_ids: Other ids that mean this concept, such as those of terms that were merged into it.
        definition: A description for reviewers.
        details: Columns that go with every result for this concept, such as MedDRA's primary path.

    >>> alopecia = Concept("HP:0001596", "Alopecia", synonyms=(Synonym("Hair loss"),))
    >>> alopecia.name, [synonym.text for synonym in alopecia.synonyms]
    ('Alopecia', ['Hair loss'])
    """

    id: str
    name: str
    synonyms: tuple[Synonym, ...] = ()
    parents: tuple[str, ...] = ()
    alt_ids: tuple[str, ...] = ()
    definition: str = ""
    details: Mapping[str, str] = field(default_factory=dict, hash=False)

    def llt(self, code: str) -> Synonym | None:
        """Find the MedDRA lower-level term (LLT) with this code among the synonyms, whether it is current or not."""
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
    """Where an ontology came from: its name, its release, the format it was read from, and a hash of its contents.

    `prefixes` has the IRI for each prefix that the file declares for its ids, as OBO's `idspace` does.
    """

    name: str = "ontology"
    release: str = ""
    format: str = "python"
    sha256: str = ""
    prefixes: Mapping[str, str] = field(default_factory=dict, hash=False)
