"""Seeded splits into training and test rows that keep each document on one side."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from random import Random

from retriever.datasets.coding import parts_of
from retriever.datasets.example import Example
from retriever.errors import RetrieverError
from retriever.language.folding import fold

DISJOINT = ("document", "text", "concept")
# How far the test share may miss the wanted one before rows are set aside to reach it.
_TOLERANCE = 0.05
_DRAWS = 20

Keys = Sequence[frozenset[str]]  # For each row, what must not occur on both sides.


@dataclass(frozen=True)
class SplitPlan:
    """How many splits to draw, and how. The defaults are those of Portelli et al."""

    count: int = 3
    test_share: float = 0.4
    disjoint: str = "document"
    seed: int = 0


@dataclass(frozen=True)
class Sides:
    """The rows on each side of one split, by their positions in the file."""

    train: list[int]
    test: list[int]
    aside: list[int]  # Their document is on one side, and their text or concept on the other.


def split_rows(examples: Sequence[Example], concepts: Keys, plan: SplitPlan) -> dict[str, Sides]:
    """Draw the splits, by name. If every row has a document, the order of the rows makes no difference."""
    documents = [example.document.strip() or f"\0{at}" for at, example in enumerate(examples)]
    keys = {
        "document": [frozenset[str]()] * len(examples),
        "text": list(map(_folded_parts, examples)),
        "concept": concepts,
    }[plan.disjoint]
    groups, splits = _linked_groups(documents, keys), {}
    for number in range(plan.count):
        random = Random(f"{plan.seed} {number}")
        tested = _draw_test_groups(Counter(groups), plan.test_share, random)
        sides: Sequence[bool | None] = [group in tested for group in groups]
        if any(keys) and (error := _share_error(sides, plan.test_share)) > _TOLERANCE:
            by_keys = _split_by_keys(documents, keys, plan.test_share, random)
            sides = by_keys if _share_error(by_keys, plan.test_share) < error else sides
        train, test, aside = ([at for at, own in enumerate(sides) if own is side] for side in (False, True, None))
        if not train or not test:
            raise RetrieverError(
                f"{examples[0].file} cannot be split: it has too few documents"
                + ("." if plan.disjoint == "document" else f" or {plan.disjoint}s.")
            )
        splits[f"run_{number}"] = Sides(train, test, aside)
    return splits


def figures(examples: Sequence[Example], concepts: Keys, sides: Sides) -> dict[str, float]:
    """Count what Table 1 of Portelli et al. counts, and the share of test rows whose text is also in training."""
    trained, tested = (frozenset[str]().union(*(concepts[at] for at in rows)) for rows in (sides.train, sides.test))
    texts = {text for at in sides.train for text in _folded_parts(examples[at])}
    seen = sum(not texts.isdisjoint(_folded_parts(examples[at])) for at in sides.test)
    out = sum(not concepts[at] <= trained for at in sides.test)
    return {
        "train": len(sides.train),
        "test": len(sides.test),
        "set_aside": len(sides.aside),
        "out": out,
        "out_share": out / max(1, sum(bool(concepts[at]) for at in sides.test)),
        "concepts": len(trained | tested),
        "train_concepts": len(trained),
        "test_concepts": len(tested),
        "out_concepts": len(tested - trained),
        "seen_text_share": seen / len(sides.test),
    }


def _folded_parts(example: Example) -> frozenset[str]:
    return frozenset(map(fold, parts_of(example.text)))


def _linked_groups(documents: Sequence[str], keys: Keys) -> list[str]:
    """Give each row a group, named after its first document. Documents that share a key are in one group."""
    from scipy.cluster.hierarchy import DisjointSet

    linked: DisjointSet[Hashable] = DisjointSet([*documents, *((key,) for own in keys for key in own)])
    for document, own in zip(documents, keys, strict=True):
        for key in own:
            linked.merge(document, (key,))
    first: dict[Hashable, str] = {}
    for document in sorted(documents):
        first.setdefault(linked[document], document)
    return [first[linked[document]] for document in documents]


def _share_error(sides: Sequence[bool | None], share: float) -> float:
    """Measure how far the share of test rows (True) is from `share`. Rows set aside (None) do not count."""
    test, train = sides.count(True), sides.count(False)
    return abs(test / (test + train) - share) if test and train else 1.0


def _draw_test_groups(sizes: Counter[str], share: float, random: Random) -> set[str]:
    """Draw the groups for testing.

    They come in random order, and each is taken if that brings the rows nearer to the share. A draw that misses the
    share is repeated.
    """
    order, draws = sorted(sizes), []
    for _ in range(_DRAWS):
        random.shuffle(order)
        lacking, drawn = share * sizes.total(), set[str]()
        for group in order:
            if sizes[group] < 2 * lacking and len(drawn) < len(order) - 1:
                drawn.add(group)
                lacking -= sizes[group]
        draws.append((abs(lacking), drawn))
        if abs(lacking) <= _TOLERANCE * sizes.total() / 5:
            break
    return min(draws, key=lambda draw: draw[0])[1]


def _split_by_keys(documents: Sequence[str], keys: Keys, share: float, random: Random) -> list[bool | None]:
    """Split rows whose common keys link most documents into one group.

    Each key gets a side, and each document follows most of its rows. The result is True for a test row, False for a
    training row and None for one set aside.
    """
    tested = _draw_test_groups(Counter(key for own in keys for key in own), share, random)
    key_sides = [{key in tested for key in own} for own in keys]
    rows: dict[str, Counter[bool]] = defaultdict(Counter)
    for document, row_sides in zip(documents, key_sides, strict=True):
        rows[document].update(row_sides if len(row_sides) == 1 else ())
    order = sorted(rows)
    random.shuffle(order)
    order.sort(key=lambda document: rows[document][False] - rows[document][True])
    in_test, test, train = set(), 0, sum(own[False] for own in rows.values())
    for document in order:
        if test >= share * (test + train):
            break
        in_test.add(document)
        test, train = test + rows[document][True], train - rows[document][False]
    sides = (document in in_test for document in documents)
    return [side if row_sides <= {side} else None for side, row_sides in zip(sides, key_sides, strict=True)]
