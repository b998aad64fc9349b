"""Texts with known answers, each with what must be hidden from it for the index to meet it as new."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random

import numpy as np

from retriever.datasets.coding import Coded
from retriever.index.entries import Source
from retriever.index.index import Index
from retriever.language.folding import fold, short_digest
from retriever.language.variants import embellish, vary
from retriever.ontology.ontology import Ontology
from retriever.runtime.messages import counted

# Enough to fit a few dozen weights and to set a threshold. More would only cost time.
ENOUGH_QUERIES = 6000
_MOST_SYNONYMS = 1000
_PHRASES_FOR_A_STRANGER = 50
_OTHERS_FOR_A_STRANGER = 6
_MOST_PHRASES = 500  # For each of these kinds of query: what is hidden, how the phrase is reworded, and its weight.
_PHRASE_QUERIES = (
    ("itself", None, 1.0),
    ("phrases", None, 0.6),
    ("concept", None, 0.3),
    ("itself", embellish, 0.5),
    ("nothing", embellish, 0.5),
    ("nothing", vary, 0.25),
)


@dataclass(frozen=True)
class LabelledQuery:
    """A text and its right concepts."""

    text: str  # As it was written.
    gold: frozenset[int]  # The places of the right concepts.
    group: str  # Its document. Queries of one group are held out together.
    rows: int = 1  # How often its document has it.
    hidden: Mapping[int, int] = field(default_factory=dict)  # The votes that it must not see, by row.
    weight: float = 1.0  # How much it counts in fitting, if it was made from the index's own entries.


def group_of(coded: Coded) -> str:
    """An example's document. A row with none is its own: like any new row, it may repeat another's text."""
    example = coded.example
    return example.document.strip() or f"\0{Path(example.file).name}:{example.line}"


def from_sample(ontology: Ontology, sample: Iterable[Coded]) -> list[LabelledQuery]:
    """The queries of a labelled sample, with nothing hidden. Any of a row's several labels is right."""
    place = {concept.id: at for at, concept in enumerate(ontology)}
    golds: dict[tuple[int, str, str], set[int]] = defaultdict(set)
    for coded in sample:
        golds[id(coded.example), group_of(coded), coded.text].add(place[coded.concept_id])
    counts = Counter((text, frozenset(gold), group) for (_, group, text), gold in golds.items())
    return [LabelledQuery(*key, rows) for key, rows in counts.items()]


def from_examples(index: Index, ontology: Ontology, examples: Sequence[Coded]) -> list[LabelledQuery]:
    """The index's own examples, each with its whole document hidden."""
    texts = [fold(coded.text) for coded in examples]
    entries = index.entries_with_texts(texts, index.allowed())
    row_of = {(e.concept_id, text): row for text, same in entries.items() for row, e in same.items() if e.votes}
    hidden: dict[str, Counter[int]] = defaultdict(Counter)
    for coded, text in zip(examples, texts, strict=True):
        hidden[group_of(coded)][row_of[coded.concept_id, text]] += 1
    return [LabelledQuery(q.text, q.gold, q.group, q.rows, hidden[q.group]) for q in from_sample(ontology, examples)]


def from_ontology(index: Index, unseen: Collection[str] | None, most: int = _MOST_SYNONYMS) -> list[LabelledQuery]:
    """Queries that an ontology can ask of itself. `unseen` limits the synonyms to those with these digests.

    Synonyms alone teach that the most specific term wins. Real texts often say more than any term does, so as many
    concepts are hidden whole and should go to their parents. A few terms are asked with nothing hidden, most of them
    misspelt.
    """
    terms, random = index.segments["terms"].traits, Random(0)

    def sample(rows: Sequence[int], count: int) -> list[int]:
        return random.sample(rows, min(count, len(rows)))

    synonyms = np.flatnonzero((terms.sources == Source.SYNONYM) & ~terms.loose).tolist()
    if unseen is not None:
        synonyms = [row for row, entry in index.entries(synonyms).items() if short_digest(entry.folded) in unseen]
    synonyms = sample(synonyms, most)
    children = sample(index.names[index.parents[:, 0] >= 0].tolist(), len(synonyms))
    plain = sample(range(len(terms.sources)), len(synonyms) // 4)
    entries = index.entries([*synonyms, *children, *plain])
    same = index.entries_with_texts([entries[row].folded for row in synonyms], None)
    ends = [*index.names[1:].tolist(), len(terms.sources)]

    def ask(row: int, gold: Iterable[int], hidden: Iterable[int], weight: float = 1.0) -> LabelledQuery:
        votes = {other: int(index.traits.votes[other]) for other in hidden}
        return LabelledQuery(entries[row].text, frozenset(map(int, gold)), str(terms.concepts[row]), 1, votes, weight)

    return [
        *(ask(row, terms.concepts[[row]], same[entries[row].folded]) for row in synonyms),
        *(
            ask(row, set(index.parents[terms.concepts[row]]) - {-1}, range(row, ends[terms.concepts[row]]), 0.5)
            for row in children
        ),
        *(ask(row, terms.concepts[[row]], ()) for row in plain[::3]),
        *(
            replace(ask(row, terms.concepts[[row]], ()), text=vary(entries[row].folded, random))
            for row in (*plain[1::3], *plain[2::3])
        ),
    ]


def from_lexicon(index: Index, unseen: Collection[str] | None, most: int = _MOST_PHRASES) -> list[LabelledQuery]:
    """Queries made of the lexicon's phrases. `unseen` limits the phrases to those with these digests.

    Hiding only the phrase itself would teach that a concept with phrases always wins. So others are asked with all of
    their concept's phrases hidden, as if it had no link, and others with the whole concept hidden, as if the ontology
    lacked it. The rest have a typo or further words, as real texts do.
    """
    traits, random = index.traits, Random(0)
    phrases = np.flatnonzero((traits.sources == Source.LEXICON) & ~traits.loose & ~traits.abbreviations).tolist()
    if unseen is not None:
        phrases = [row for row, text in index.texts(phrases).items() if short_digest(text) in unseen]
    order = np.argsort(traits.concepts, kind="stable")
    bounds = np.searchsorted(traits.concepts[order], np.arange(len(index.parents) + 1))
    queries = []
    for hiding, reword, weight in _PHRASE_QUERIES:
        for row, entry in index.entries(random.sample(phrases, min(most, len(phrases)))).items():
            concept = int(traits.concepts[row])
            own = order[bounds[concept] : bounds[concept + 1]]
            by_kind = {"nothing": own[:0], "itself": own[own == row], "concept": own}
            hidden = by_kind.get(hiding, own[traits.sources[own] == Source.LEXICON])
            gold = set(index.parents[concept].tolist()) - {-1} if hiding == "concept" else {concept}
            text = reword(entry.folded, random) if reword else entry.text
            votes = dict(zip(hidden.tolist(), traits.votes[hidden].tolist(), strict=True))
            queries.append(LabelledQuery(text, frozenset(gold), str(concept), 1, votes, weight))
    return queries


def from_strangers(phrases: Sequence[str], others: int) -> list[LabelledQuery]:
    """Queries that no concept answers, from a sample of the phrases for which the ontology has none.

    A small ontology has many of these, which keep it from taking every medical text for one of its own. They
    stay few beside the `others`, the number of queries that have an answer.
    """
    count = min(_MOST_PHRASES, len(phrases) // _PHRASES_FOR_A_STRANGER, others // _OTHERS_FOR_A_STRANGER)
    return [LabelledQuery(text, frozenset(), text) for text in Random(0).sample(phrases, count)]


def thinned(queries: Sequence[LabelledQuery]) -> list[LabelledQuery]:
    """A sample of as many queries as are of use, which does not depend on the order of the files."""
    ordered = sorted(queries, key=lambda query: (query.text, sorted(query.gold), query.group))
    return Random(0).sample(ordered, ENOUGH_QUERIES) if len(ordered) > ENOUGH_QUERIES else ordered


def describe(queries: Sequence[LabelledQuery]) -> str:
    """How many rows the queries stand for, in words."""
    return counted(sum(query.rows for query in queries), "coded text")
