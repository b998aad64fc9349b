"""How texts are to be answered: the options that a caller chooses, and what they come to for one index."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from retriever.datasets.given import names_of
from retriever.encoders.encoder import TextEncoder
from retriever.errors import RetrieverError
from retriever.heads.scorer import Scorer
from retriever.index.approved import ApprovedTerm
from retriever.index.entries import ALL_SOURCES, APPROVED, check_sources
from retriever.index.view import View
from retriever.language.folding import fold
from retriever.ontology.restriction import Restriction, as_restriction
from retriever.ranking.calibration import DEFAULT_PRECISION
from retriever.ranking.ranker import Ranker
from retriever.runtime.limits import MAX_TOP_K

RANKERS = ("learned", "cosine")
RestrictionLike = Mapping[str, str | int | Iterable[str | int]]


@dataclass(frozen=True)
class QueryOptions:
    """The options of `Normalizer.normalize`, which explains them, as one checked and hashable value."""

    top_k: int = 1
    sources: frozenset[str] = frozenset(ALL_SOURCES)
    ranker: str | None = None
    precision: float = DEFAULT_PRECISION
    split_composites: bool = False
    constrained: bool | None = None
    restriction: Restriction = ()
    fast: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.top_k, Integral) and 1 <= self.top_k <= MAX_TOP_K):
            raise RetrieverError(f"top_k must be a whole number from 1 to {MAX_TOP_K:,}, not {self.top_k!r}.")
        for name in ("split_composites", "fast"):
            if getattr(self, name) not in (True, False, None):
                raise RetrieverError(f"{name} must be True or False, not {getattr(self, name)!r}.")
        if self.ranker not in (None, *RANKERS):
            raise RetrieverError(f"Unknown ranker {self.ranker!r}. Choose {', '.join(RANKERS)}.")
        if not (isinstance(self.precision, Real) and 0 < self.precision < 1):
            raise RetrieverError(f"The precision is a share between 0 and 1, such as 0.95, not {self.precision!r}.")

    @property
    def searches(self) -> bool:
        """Whether a text that is no approved term gets an answer."""
        return self.sources != {APPROVED}

    @classmethod
    def of(
        cls,
        *,
        sources: Iterable[str] | None = None,
        restrict: Mapping[str, str | Iterable[str]] | None = None,
        **others: Any,
    ) -> "QueryOptions":
        """From the options of a command or a request, in which a kind of restriction without values is not used."""
        return cls(sources=check_sources(sources), restriction=as_restriction(restrict), **others)

    @classmethod
    def from_python(
        cls, *, top_k: int | None = None, sources: object = None, restrict: Any = None, **others: Any
    ) -> "QueryOptions":
        """From the keyword arguments of `Normalizer.normalize`, whatever their types."""
        if unknown := others.keys() - {field.name for field in fields(cls) if field.name != "restriction"}:
            raise RetrieverError(f"Unknown option {min(unknown)!r}. The options are those of Normalizer.normalize.")
        if isinstance(restrict, Mapping):
            restrict = {kind: names_of(values) for kind, values in restrict.items()}
            # A list that came out empty by mistake must not let every concept through.
            if not restrict or not all(restrict.values()):
                raise RetrieverError("The restriction is empty. To allow every concept, give restrict=None.")
        chosen = sources if isinstance(sources, str | None) else names_of(sources)
        return cls.of(top_k=1 if top_k is None else top_k, sources=chosen, restrict=restrict, **others)


@dataclass(frozen=True)
class QueryPlan:
    """The parts of an index that answer under these options."""

    options: QueryOptions
    view: View
    encoder: TextEncoder
    ranker: Ranker | None  # None ranks by cosine.
    head: Scorer | None  # It scores in place of the ranker, which then gives only the confidence.

    @property
    def threshold(self) -> float | None:
        """The least confidence for `auto`, or None if too few texts were held out to tell."""
        return self.ranker.threshold(self.options.precision) if self.ranker else None

    def approved_term(self, folded: str) -> ApprovedTerm | None:
        """The approved term with this text and context, unless --sources or the restriction rules it out."""
        index, permitted = self.view.index, self.view.permitted
        if (term := index.approved.get(folded)) is None or APPROVED not in self.options.sources:
            return None
        if permitted is None:
            return term
        names = [fold(index.catalog.concept(concept_id).name) for concept_id in term.concepts]
        within = {
            entry.concept_id for own in index.entries_with_texts(names, permitted).values() for entry in own.values()
        }
        return term if within >= term.concepts.keys() else None
