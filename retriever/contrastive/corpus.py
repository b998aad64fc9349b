"""The folded texts of one ontology and its examples, as samplers draw on them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from retriever.folding import fold
from retriever.ontology.ontology import Ontology


class Item(NamedTuple):
    """A text as one of a concept's."""

    text: str
    concept: str


class Corpus:
    """`hidden` synonyms are held out for validation, and `prefix` keeps the ids of several ontologies apart."""

    def __init__(
        self, ontology: Ontology, mentions: Iterable[Item] = (), *, hidden: Collection[str] = (), prefix: str = ""
    ) -> None:
        self.terms: dict[str, list[str]] = {}  # The name first.
        self.parents: dict[str, list[str]] = {}
        self.children: dict[str, list[str]] = defaultdict(list)
        for concept in ontology:
            key, name = prefix + concept.id, fold(concept.name)
            synonyms = {fold(synonym.text) for synonym in concept.synonyms} - {name, ""}
            self.terms[key] = [name, *sorted(text for text in synonyms if text not in hidden)]
            self.parents[key] = sorted(prefix + parent for parent in concept.parents)
            for parent in self.parents[key]:
                self.children[parent].append(key)
        self.mentions = sorted(mentions)  # With their repeats.
        self.items = [Item(text, concept) for concept, texts in self.terms.items() for text in texts]
        self.names = [Item(texts[0], concept) for concept, texts in self.terms.items()]
        self._owners: dict[str, set[str]] = defaultdict(set)
        for item in (*self.items, *self.mentions):
            self._owners[item.text].add(item.concept)

    @property
    def has_synonyms(self) -> bool:
        return len(self.items) > len(self.names)

    def owners(self, text: str) -> Collection[str]:
        """The concepts that have this text, as a term or as a mention."""
        return self._owners.get(text, ())

    def contrasts(self, anchor: Item, other: Item) -> bool:
        """Whether `other` can be a negative for `anchor`: neither text is one of the other's concept."""
        owners = self.owners(anchor.text)
        if other.concept == anchor.concept or other.concept in owners or anchor.concept in self.owners(other.text):
            return False
        # A term that stands in for its parent is not set against its other parents or its children.
        return anchor.concept in owners or not any(
            other.concept in self.parents[owner] or owner in self.parents[other.concept] for owner in owners
        )
