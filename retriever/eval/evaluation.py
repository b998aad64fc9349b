"""Answer each row of a coded file, and judge the answer against the row's label."""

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

# How far down the candidates the reciprocal rank looks.
DEPTH = 10


@dataclass(frozen=True)
class JudgedRow:
    """A row with its answers, one for each part of a composite mention."""

    example: Example
    gold: tuple[str, ...]  # Concept ids. A label that the ontology lacks stands as given; a row may have no label.
    answers: tuple[Result, ...]
    rank: int | None  # The depth at which every part has met a gold concept.
    seen: bool  # Whether training had all its gold concepts, which makes it IN rather than OUT.
    new_text: bool  # Whether a part of its text is no entry of the index.
    gold_llts: tuple[str, ...] = ()  # Only in a file that is coded to LLTs.
    row: int = 0  # Its place in the file.
    weight: float = 1.0  # The rows that it stands for, in a sample.

    @property
    def auto(self) -> bool:
        return all(answer.decision == "auto" for answer in self.answers)

    @property
    def confidence(self) -> float | None:
        """The probability that every part is right."""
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
) -> list[JudgedRow]:
    """Answer and judge every row. With `sample`, only that many of the IN rows are drawn, and all the OUT ones.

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
        facts = rank_of(answers, gold), learned.issuperset(gold), not entries.issuperset(row)
        judged.append(JudgedRow(examples[at], gold, answers, *facts, llts, at, weights[at]))
    return judged


def _sampled(seen: Sequence[bool], size: int | None) -> dict[int, float]:
    """The place of each row to answer, in order, with the number of rows that it stands for."""
    inside = [at for at, is_in in enumerate(seen) if is_in]
    drawn = set(Random(0).sample(inside, size) if size and size < len(inside) else inside)
    return {at: len(inside) / len(drawn) if is_in else 1.0 for at, is_in in enumerate(seen) if at in drawn or not is_in}


def rank_of(answers: Sequence[Result], gold: tuple[str, ...]) -> int | None:
    """The depth at which every part's candidates have met a gold concept, or None if one never does."""
    ranks = [next((at for at, c in enumerate(answer.candidates, 1) if c.concept_id in gold), 0) for answer in answers]
    return max(ranks) if all(ranks) else None
