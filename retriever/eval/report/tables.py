"""The report's tables, each as a header and rows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from retriever.eval.report.charts import FREQUENCIES, in_bin
from retriever.eval.report.content import Dataset, Report, Series
from retriever.ontology.ontology import Ontology

_MOST_CONFUSIONS = 15
_KIN = {(1, 0): "its parent", (0, 1): "its child", (1, 1): "its sibling"}


@dataclass(frozen=True)
class Number:
    """A cell that is aligned to the right. The larger its `share`, from 0 to 1, the darker its background."""

    text: str
    share: float = 0.0

    @property
    def opacity(self) -> float:
        return self.share**2 / 2


Table = tuple[Sequence[str], list[list[str | Number]]]


def across_datasets(report: Report) -> Table:
    """Each system's accuracy for every pair of a training set and a test set."""
    pairs = [(train.name, test.name) for train in report.datasets for test in report.datasets]
    cells: dict[tuple[str, str], dict[tuple[str, str], Number]] = defaultdict(dict)
    for one in report.series:
        overall, out = one.accuracy_on("overall") or 0.0, one.accuracy_on("out")
        text = f"{100 * overall:.1f} ({'–' if out is None else format(100 * out, '.1f')})"
        cells[one.model, one.strategy][one.train, one.test] = Number(text, overall)
    models = [model for model, _ in cells]
    systems = sorted(cells, key=lambda system: models.index(system[0]))
    header = "Model", "Strategy", *(f"{train} → {test}" for train, test in pairs)
    return header, [[*system, *(cells[system].get(pair, Number("–")) for pair in pairs)] for system in systems]


def concept_overlap(datasets: Sequence[Dataset]) -> Table:
    """How many concepts each training or test set shares with each other one."""
    sets = {
        f"{dataset.name} {side}" if len(datasets) > 1 else side: set(concepts)
        for dataset in datasets
        for side, concepts in (("training", dataset.train), ("test", dataset.test))
        if concepts
    }

    def shared(ours: set[str], theirs: set[str]) -> Number:
        share = len(ours & theirs) / len(ours)
        return Number(f"{len(ours & theirs):,} ({share:.0%})", share)

    return ("", *sets), [[name, *(shared(own, other) for other in sets.values())] for name, own in sets.items()]


def rows_by_frequency(series: Sequence[Series]) -> Table:
    """The test rows, counted by how many training examples their concept has."""
    rows = [(answers, row) for answers in max(series, key=lambda one: len(one.rows)).splits for row in answers.rows]
    sizes = (sum(row["weight"] for answers, row in rows if in_bin(least)(answers, row)) for least in FREQUENCIES)
    return ("Training examples", *FREQUENCIES.values()), [["Test rows", *(Number(f"{size:,.0f}") for size in sizes)]]


def confusions(series: Series, ontology: Ontology) -> Table:
    """The commonest wrong answers, and how far each is from the right one in the hierarchy."""
    texts: dict[tuple[tuple[str, ...], tuple[str, ...]], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for row in series.rows:
        if row["rank"] != 1:
            texts[tuple(row["gold"]), tuple(filter(None, row["answer"]))][row["text"]] += row["weight"]

    def named(concepts: Sequence[str]) -> str:
        return " | ".join(ontology[concept].name if concept in ontology else concept for concept in concepts)

    commonest = sorted(texts.items(), key=lambda item: (-sum(item[1].values()), item[0]))[:_MOST_CONFUSIONS]
    return ("Rows", "Gold", "Answer", "Steps apart", "Commonest text"), [
        [
            Number(f"{sum(weights.values()):,.0f}"),
            named(gold),
            named(answer) or "(no concept)",
            distance(ontology, gold[0], answer[0]) if len(gold) == len(answer) == 1 else "",
            max(weights, key=weights.__getitem__),
        ]
        for (gold, answer), weights in commonest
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
    """The fewest steps from a concept up to each of its ancestors."""
    heights = {concept_id: 0}
    for term in (ontology[concept_id], *ontology.ancestors(concept_id)):
        for parent in term.parents:
            heights.setdefault(parent, heights[term.id] + 1)
    return heights
