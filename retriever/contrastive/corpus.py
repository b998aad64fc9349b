"""The folded texts of one ontology and its examples, arranged for the samplers."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from retriever.language.folding import fold
from retriever.ontology.concept import COMPOUND
from retriever.ontology.ontology import Ontology


class Item(NamedTuple):
    """A folded text, and the id of the concept that it belongs to."""

    text: str
    concept: str


class Corpus:
    """The terms, hierarchy and coded mentions of one ontology.

    `items` lists every term, and `names` only the preferred ones. `hidden` synonyms are left out for validation, as
    the mentions with the `held_out` texts have been. `prefix` keeps the ids of several ontologies apart.
    """

    def __init__(
        self,
        ontology: Ontology,
        mentions: Iterable[Item] = (),
        *,
        hidden: Collection[str] = (),
        held_out: Iterable[str] = (),
        prefix: str = "",
    ) -> None:
        self.terms: dict[str, list[str]] = {}  # The name first.
        self.parents: dict[str, list[str]] = {}
        self.children: dict[str, list[str]] = defaultdict(list)
        for concept in ontology:
            key, name = prefix + concept.id, fold(concept.name)
            synonyms = {fold(synonym.text) for synonym in concept.synonyms if synonym.scope != COMPOUND} - {name, ""}
            self.terms[key] = [name, *sorted(text for text in synonyms if text not in hidden)]
            self.parents[key] = sorted(prefix + parent for parent in concept.parents)
            for parent in self.parents[key]:
                self.children[parent].append(key)
        self.mentions = sorted(mentions)  # With their repeats.
        self.items = [Item(text, concept) for concept, texts in self.terms.items() for text in texts]
        self.names = [Item(texts[0], concept) for concept, texts in self.terms.items()]
        self.numbers = {concept: at for at, concept in enumerate(self.terms)}
        self._held_out = {*hidden, *held_out}
        self._owners: dict[str, set[str]] = defaultdict(set)
        for item in (*self.items, *self.mentions):
            self._owners[item.text].add(item.concept)

    @property
    def has_synonyms(self) -> bool:
        return len(self.items) > len(self.names)

    def concepts_of(self, text: str) -> Collection[str]:
        """The concepts that have this text, as a term or as a mention."""
        return self._owners.get(text, ())

    def holds_out(self, item: Item) -> bool:
        """Whether training on this item would show the model a text that is kept for validation or calibration."""
        return item.text in self._held_out and item.concept not in self.concepts_of(item.text)

    def related(self, item: Item) -> set[str]:
        """The concepts whose texts must not serve as negatives for `item`."""
        owners = self.concepts_of(item.text)
        related = {item.concept, *owners}
        if item.concept in self.terms and item.concept not in owners:
            # A term that stands in for its parent is not set against its other parents or its children.
            related.update(*(self.parents[owner] + self.children.get(owner, []) for owner in owners))
        return related

    def can_contrast(self, anchor: Item, other: Item) -> bool:
        """Whether the two items may serve as negatives for each other."""
        return other.concept not in self.related(anchor) and anchor.concept not in self.related(other)
