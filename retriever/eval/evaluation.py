"""Judge each row of a coded file, and score the rows overall, IN, OUT and on new text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

from retriever.datasets.coding import is_lower_level, parts_of, report, resolve_labels
from retriever.datasets.example import Example
from retriever.engine.engine import Engine
from retriever.engine.options import QueryOptions
from retriever.engine.result import Result
from retriever.errors import RetrieverError
from retriever.ontology.labels import Labels
from retriever.ranking.metrics import accuracy_at, macro_f1, mean_reciprocal_rank

# How far down the candidates the reciprocal rank looks.
DEPTH = 10
SUBSETS = ("overall", "in", "out", "new_text")
MEASURES = ("accuracy", "accuracy_at_5", "mrr", "f1")

Scores = dict[str, float | None]


@dataclass(frozen=True)
class Judged:
    """A row with its answers, one for each part of a composite mention."""

    example: Example
    gold: tuple[str, ...]  # Concept ids. A label that the ontology lacks stands as given; a row may have no label.
    answers: tuple[Result, ...]
    rank: int | None  # The depth at which every part has met a gold concept.
    seen: bool
    new_text: bool
    gold_llts: tuple[str, ...] = ()  # Only in a file that is coded to LLTs.
    row: int = 0  # Its place in the file.
    weight: float = 1.0  # The rows that it stands for, in a sample.

    @property
    def auto(self) -> bool:
        return all(answer.decision == "auto" for answer in self.answers)

    @property
    def confidence(self) -> float | None:
        """That every part is right."""
        known = [answer.confidence for answer in self.answers if answer.confidence is not None]
        return math.prod(known) if known else None

    @property
    def llt_right(self) -> bool:
        return all(answer.llt_code in self.gold_llts for answer in self.answers)

    @property
    def subset(self) -> str:
        return "unlabelled" if not self.gold else "in" if self.seen else "out"

    def belongs_to(self, subset: str) -> bool:
        return bool(self.gold) and (subset in ("overall", self.subset) or (subset == "new_text" and self.new_text))


def judge(
    engine: Engine,
    examples: Sequence[Example],
    options: QueryOptions,
    *,
    train: Sequence[Example] | None = None,
    sample: int | None = None,
) -> list[Judged]:
    """Answer every row, with these options, or else all OUT rows and a seeded `sample` of the IN ones.

    IN and OUT follow `train` or, without it, what the index and its model learned from.
    """
    labels = Labels(engine.ontology)
    if train is None:
        learned = engine.learned_concepts()
    else:
        known = resolve_labels(train, labels, fate="not counted as seen")
        learned = {label.target.concept_id for found in known for label in found if label.target}
    resolved = resolve_labels(examples, labels, fate="no answer can hit them")
    if not any(resolved):
        raise RetrieverError("No row has a label, so there is nothing to score. Check --label-column.")
    report(
        [example for example, targets in zip(examples, resolved, strict=True) if not targets],
        "with no label, not scored",
    )

    golds = [tuple(dict.fromkeys(label.key for label in found)) for found in resolved]
    weights = _sampled([bool(gold) and learned.issuperset(gold) for gold in golds], sample)
    parts = {at: parts_of(examples[at].text) for at in weights}
    texts = [part for row in parts.values() for part in row]
    results, entries = iter(engine.normalize(texts, replace(options, top_k=DEPTH))), engine.known_texts(texts)
    by_llt = any(label.target and is_lower_level(label.target) for found in resolved for label in found)
    judged = []
    for at, row in parts.items():
        gold, answers = golds[at], tuple(next(results) for _ in row)
        llts = tuple(t.code or t.concept_id for label in resolved[at] if (t := label.target)) if by_llt else ()
        facts = _rank(answers, gold), learned.issuperset(gold), not entries.issuperset(row)
        judged.append(Judged(examples[at], gold, answers, *facts, llts, at, weights[at]))
    return judged


def score(judged: Sequence[Judged]) -> dict[str, Scores]:
    """Each subset's `n` and measures, as fractions. An empty subset has None for each measure."""
    return {subset: _measure([row for row in judged if row.belongs_to(subset)]) for subset in SUBSETS}


def _sampled(seen: Sequence[bool], size: int | None) -> dict[int, float]:
    """The places of the rows to answer, in order, with their weights."""
    inside = [at for at, is_in in enumerate(seen) if is_in]
    drawn = set(Random(0).sample(inside, size) if size and size < len(inside) else inside)
    return {at: len(inside) / len(drawn) if is_in else 1.0 for at, is_in in enumerate(seen) if at in drawn or not is_in}


def _rank(answers: Sequence[Result], gold: tuple[str, ...]) -> int | None:
    ranks = [next((at for at, c in enumerate(answer.candidates, 1) if c.concept_id in gold), 0) for answer in answers]
    return max(ranks) if all(ranks) else None


def _measure(rows: Sequence[Judged]) -> Scores:
    if not rows:
        return {"n": 0, **dict.fromkeys(MEASURES)}
    ranks, weights = [row.rank for row in rows], [row.weight for row in rows]
    # For F1 a row has one label: the set of its gold concepts. A right answer predicts that set.
    gold = [frozenset(row.gold) for row in rows]
    predicted = [
        label if row.rank == 1 else frozenset(answer.concept_id for answer in row.answers if answer.concept_id) or None
        for row, label in zip(rows, gold, strict=True)
    ]
    # A sample has fewer of the rare labels, which no weights can make up for.
    f1 = macro_f1(gold, predicted) if max(weights) == 1 else None
    measures = (
        accuracy_at(ranks, 1, weights),
        accuracy_at(ranks, 5, weights),
        mean_reciprocal_rank(ranks, weights),
        f1,
    )
    return {"n": len(rows), **dict(zip(MEASURES, measures, strict=True))}
