"""A concept's entries: its name and synonyms, the texts coded to it, and its phrases."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from retriever.datasets.coding import Coded
from retriever.errors import RetrieverError
from retriever.language.folding import fold
from retriever.ontology.concept import Concept, Synonym


class Source(IntEnum):
    """Where an entry comes from, as an index's arrays store it."""

    NAME = 0
    SYNONYM = 1
    EXAMPLE = 2
    LEXICON = 3


SOURCES = tuple(source.name.lower() for source in Source)
APPROVED = "approved"  # A caller chooses it like a source, but approved terms are no entries.
ALL_SOURCES = (*SOURCES, APPROVED)
# The scopes of a phrase that stands under a broader concept than its own, and of an abbreviation's less usual senses.
BROADER = "narrow"
FURTHER_SENSE = "related"


@dataclass(frozen=True, slots=True)
class Entry:
    """One folded text of one concept from one source."""

    concept_id: str
    source: str
    text: str
    folded: str
    scope: str = "exact"
    code: str = ""  # The current lower-level term (LLT) that the entry stands for, if any.
    votes: int = 0  # How many examples have this text and this concept.

    @property
    def authority(self) -> tuple[int, bool]:
        """A sort key that puts a name first; then an exact synonym, another synonym, an example, a phrase."""
        return SOURCES.index(self.source), self.scope != "exact"

    @property
    def is_term(self) -> bool:
        """Whether this is one of the ontology's own names and synonyms."""
        return self.source in ("name", "synonym")

    def with_votes(self, votes: int) -> "Entry":
        return replace(self, votes=votes) if self.votes else self


def check_sources(sources: str | Iterable[str] | None) -> frozenset[str]:
    """The sources that a caller chose, as a set. None is all of them."""
    if sources is None:
        return frozenset(ALL_SOURCES)
    chosen = frozenset(source.strip() for source in (sources.split(",") if isinstance(sources, str) else sources))
    if not chosen or not chosen <= set(ALL_SOURCES):
        raise RetrieverError(f"Unknown sources {', '.join(sorted(chosen))!r}. Choose among {', '.join(ALL_SOURCES)}.")
    return chosen


def term_entries(concepts: Iterable[Concept]) -> list[Entry]:
    """The names and synonyms, concept by concept, in an order that does not depend on that of any file."""
    return [entry for concept in concepts for entry in _term_entries(concept)]


def example_entries(concept_of: Callable[[str], Concept], examples: Sequence[Coded]) -> list[Entry]:
    """An entry for each distinct text of each concept, with a vote for each example."""
    by_concept: dict[str, list[Coded]] = defaultdict(list)
    for example in examples:
        by_concept[example.concept_id].append(example)
    return [entry for key in sorted(by_concept) for entry in _example_entries(concept_of(key), by_concept[key])]


def _term_entries(concept: Concept) -> list[Entry]:
    def preference(synonym: Synonym) -> tuple[bool, bool, bool, str, str]:
        return not synonym.current, synonym.scope != "exact", synonym.code != concept.id, synonym.code, synonym.text

    best: dict[str, Synonym] = {}
    for synonym in sorted(concept.synonyms, key=preference):
        best.setdefault(fold(synonym.text), synonym)
    best.pop("", None)
    name = fold(concept.name)
    twin = best.pop(name, Synonym(concept.name))
    return [
        Entry(concept.id, "name", concept.name, name, code=twin.code if twin.current else ""),
        *(
            Entry(concept.id, "synonym", synonym.text, folded, synonym.scope, synonym.code if synonym.current else "")
            for folded, synonym in sorted(best.items())
        ),
    ]


def _example_entries(concept: Concept, examples: list[Coded]) -> list[Entry]:
    by_text: dict[str, list[Coded]] = defaultdict(list)
    for example in examples:
        by_text[fold(example.text)].append(example)
    current = {synonym.code for synonym in concept.synonyms if synonym.code and synonym.current}
    entries = []
    for folded, same in sorted(by_text.items()):
        text = _commonest(coded.text.strip() for coded in same)
        code = _commonest(coded.code for coded in same if coded.code in current)
        entries.append(Entry(concept.id, "example", text, folded, code=code, votes=len(same)))
    return entries


def _commonest(values: Iterable[str]) -> str:
    counts = Counter(values)
    return min(counts, key=lambda value: (-counts[value], value), default="")
