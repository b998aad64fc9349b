"""The commonest wrong answers, and how far each is from the right one in the hierarchy."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from retriever.eval.report.findings import Row
from retriever.ontology.ontology import Ontology

_KIN = {(1, 0): "its parent", (0, 1): "its child", (1, 1): "its sibling"}


@dataclass(frozen=True)
class Confusion:
    gold: str
    answer: str
    rows: float
    distance: str
    text: str  # The commonest of those that went wrong so.


def commonest(rows: Sequence[Row], ontology: Ontology, most: int) -> list[Confusion]:
    texts: dict[tuple[tuple[str, ...], tuple[str, ...]], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for row in rows:
        if row["rank"] != 1:
            texts[tuple(row["gold"]), tuple(filter(None, row["answer"]))][row["text"]] += row["weight"]

    def named(concepts: Sequence[str]) -> str:
        return " | ".join(ontology[concept].name if concept in ontology else concept for concept in concepts)

    return [
        Confusion(
            named(gold),
            named(answer) or "(no concept)",
            sum(own.values()),
            distance(ontology, gold[0], answer[0]) if len(gold) == len(answer) == 1 else "",
            max(own, key=own.__getitem__),
        )
        for (gold, answer), own in sorted(texts.items(), key=lambda item: (-sum(item[1].values()), item[0]))[:most]
    ]


def distance(ontology: Ontology, gold: str, answer: str) -> str:
    """The fewest steps from the gold concept up to a common ancestor and down to the answer, in words."""
    if gold not in ontology:
        return "the label is not in the ontology"
    ours, theirs = _heights(ontology, gold), _heights(ontology, answer)
    if not (paths := [(ours[term], theirs[term]) for term in ours.keys() & theirs.keys()]):
        return "no common ancestor" if min(len(ours), len(theirs)) > 1 else "not both in the hierarchy"
    up, down = min(paths, key=lambda path: (sum(path), path))
    kin = _KIN.get((up, down)) or ("an ancestor" if not down else "a descendant" if not up else f"{up} up, {down} down")
    return f"{up + down}: {kin}"


def _heights(ontology: Ontology, concept_id: str) -> dict[str, int]:
    heights = {concept_id: 0}
    for term in (ontology[concept_id], *ontology.ancestors(concept_id)):
        for parent in term.parents:
            heights.setdefault(parent, heights[term.id] + 1)
    return heights
