"""What a user's sampler is given and returns, and how its pairs become samples."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, Protocol

from retriever.contrastive.corpus import Corpus, Item
from retriever.contrastive.samplers import Sample
from retriever.errors import RetrieverError
from retriever.language.folding import fold


@dataclass(frozen=True)
class SamplerData:
    """The texts that a sampler draws from, folded to lower case. Those that are held out are not among them.

    Attributes:
        stage: "op" in ontology pretraining, and "ft" in fine-tuning.
        epoch: The stage's epoch, from 0.
        terms: For each concept's id, its name and then its synonyms.
        parents: For each concept's id, those of its parents. A parent that is only a group has no terms.
        examples: In fine-tuning, each coded text with its concept's id, repeats included.
    """

    stage: str
    epoch: int
    terms: Mapping[str, Sequence[str]]
    parents: Mapping[str, Sequence[str]]
    examples: Sequence[tuple[str, str]]


class Sampler(Protocol):
    """A function or an object that draws one epoch of training samples.

    A sample is an anchor, a positive of the same concept, and any number of negatives. Each is (text, concept id).
    Take all chance from `random`, so that a run can be repeated and resumed. The samples are shuffled afterwards.

    >>> def with_name(data, random):
    ...     for text, concept in data.examples:
    ...         yield (text, concept), (data.terms[concept][0], concept)
    >>> data = SamplerData("ft", 0, {"1": ["asthenia"]}, {"1": []}, [("weak knees", "1")])
    >>> list(with_name(data, Random(0)))
    [(('weak knees', '1'), ('asthenia', '1'))]
    """

    def __call__(self, data: SamplerData, random: Random, /) -> Iterable[Sequence[tuple[str, str]]]: ...


def draw_own(sampler: Sampler, corpus: Corpus, stage: str, epoch: int, random: Random) -> Iterator[list[Sample]]:
    """Call a user's sampler, and check what it gives."""
    # Copies, since a sampler may well shuffle them.
    terms, parents = ({key: list(own) for key, own in lists.items()} for lists in (corpus.terms, corpus.parents))
    drawn = sampler(SamplerData(stage, epoch, terms, parents, list(corpus.mentions)), random)
    if not isinstance(drawn, Iterable):
        raise RetrieverError(f"The sampler must return or yield its samples, but it gave {type(drawn).__name__}.")
    for number, given in enumerate(drawn, 1):
        if not isinstance(given, tuple | list) or len(given) < 2 or not all(map(_is_item, given)):
            raise RetrieverError(
                f"The sampler's sample {number} must be an anchor, a positive and any negatives, each (text, id)."
            )
        anchor, positive, *negatives = (Item(fold(text), concept) for text, concept in given)
        sample = Sample("positive", anchor, positive, tuple(negatives))
        if fault := fault_of(sample, corpus):
            raise RetrieverError(f"The sampler's sample {number} {fault}.")
        yield [sample]


def fault_of(sample: Sample, corpus: Corpus) -> str | None:
    """Say why a sample from outside cannot be trained on, in words that follow its name."""
    for item in (sample.anchor, sample.other, *sample.negatives):
        if not item.text:
            return "lacks a text"
        if item.concept not in corpus.terms:
            return f"has the id {item.concept!r}, which is not that of a concept in the ontology"
    if sample.attracts and sample.anchor.concept != sample.other.concept:
        return "has an anchor and a positive of different concepts"
    return None


def _is_item(value: Any) -> bool:
    return isinstance(value, tuple | list) and len(value) == 2 and all(isinstance(piece, str) for piece in value)
