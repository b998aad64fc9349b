"""Write splits as the folders that a cross-dataset run reads, and say what may leak across them."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from retriever.datasets.coding import report
from retriever.datasets.example import Example
from retriever.datasets.splits import Sides, SplitPlan
from retriever.errors import RetrieverError
from retriever.io.files import write_error
from retriever.io.tables import Output, Table, write_table
from retriever.io.tables.cells import looks_like_formula
from retriever.language.folding import fold
from retriever.runtime.messages import counted

logger = logging.getLogger(__name__)

# Two documents may well have the same one or two texts.
_FEWEST_TEXTS_OF_A_COPY = 4


def check_empty(folder: Path) -> None:
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise RetrieverError(f"{folder} is not an empty folder. Choose another -o, so that no splits get mixed.")
    except OSError as error:
        raise write_error(folder, error) from error


def write_splits(table: Table, splits: Mapping[str, Sides], folder: Path) -> None:
    """Write each split with all the table's columns: as CSV, or as JSON Lines if CSV would alter "-ve test"."""
    read = table.positions.values()
    form = "jsonl" if any(looks_like_formula(row.cells[at]) for row in table.rows for at in read) else "csv"
    if form == "jsonl":
        logger.info("Some cells would be formulas in a CSV file, so the splits are JSON Lines.")
    for name, sides in splits.items():
        try:
            (folder / name).mkdir(parents=True)
        except OSError as error:
            raise write_error(folder / name, error) from error
        for part, rows in (("train", sides.train), ("test", sides.test), ("set-aside", sides.aside)):
            if rows:
                cells = (table.rows[at].cells for at in rows)
                write_table(Output(folder / name / f"{part}.{form}", form), table.header, cells)


def warn_of_leakage(examples: Sequence[Example], figures: Sequence[Mapping[str, float]], plan: SplitPlan) -> None:
    """Warn of whatever could put the same report or text on both sides of a split."""
    texts: dict[str, set[str]] = defaultdict(set)
    for example in examples:
        texts[example.document.strip()].add(fold(example.text))
    if no_document := sum(not example.document.strip() for example in examples):
        logger.warning(
            "No document is known for %s, so rows of one report may be on both sides. See --document-column.",
            counted(no_document, "row"),
        )
    report([example for example in examples if not example.label.strip()], "with no label, neither IN nor OUT")
    twins = Counter(
        frozenset(own) for document, own in texts.items() if document and len(own) >= _FEWEST_TEXTS_OF_A_COPY
    )
    if (copies := twins.total() - len(twins)) and plan.disjoint == "document":
        logger.warning("%s may be a copy of another: all their texts are the same.", counted(copies, "document"))
    if seen := fmean(own["seen_text_share"] for own in figures):
        logger.warning(
            "%.1f%% of test rows have a text that is in training too. Report new text as well, or use --disjoint text.",
            100 * seen,
        )
    if aside := max(own["set_aside"] for own in figures):
        logger.warning(
            "Shared %ss chain the documents together, so up to %s of a split had to be set aside.",
            plan.disjoint,
            counted(round(aside), "row"),
        )
    if plan.count > 1:
        logger.info("The splits reshuffle the same rows: never score a model on a split that it was not trained on.")
