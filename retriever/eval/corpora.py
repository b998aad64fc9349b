"""The datasets of a cross-dataset run, each with one or more splits."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from retriever.datasets.coding import concepts_of
from retriever.datasets.example import Example
from retriever.datasets.splits import SplitPlan, figures, split_rows
from retriever.datasets.table import Layout, read_examples
from retriever.errors import RetrieverError
from retriever.eval.split_files import warn_of_leakage
from retriever.language.folding import fold
from retriever.runtime.messages import counted

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Split:
    """One division of a dataset into training and test rows. A dataset's only split is named "-"."""

    dataset: str
    name: str
    train: Sequence[Example]
    test: Sequence[Example]


def read_datasets(given: Sequence[str], layout: Layout, only: Sequence[str] = ()) -> list[Split]:
    """Read each NAME=PATH: a folder with train.csv and test.csv, a folder of such run_* folders, or a file to split."""
    splits: list[Split] = []
    for argument in given:
        name, equals, place = argument.partition("=")
        path = Path(place if equals else argument)
        name = name if equals else path.stem if path.is_file() else path.resolve().name
        if any(split.dataset == name for split in splits):
            raise RetrieverError(f"Two datasets are called {name!r}. Name them as --dataset NAME=DIR.")
        found = _split_file(name, path, layout) if path.is_file() else _read_folder(name, path, layout, only)
        if not (kept := [split for split in found if not only or split.name in ("-", *only)]):
            raise RetrieverError(f"{path} has no split called {' or '.join(only)}.")
        splits += kept
    if unknown := [name for name in only if all(split.name != name for split in splits)]:
        raise RetrieverError(f"No dataset has a split called {' or '.join(unknown)}.")
    return splits


def tests_for(split: Split, splits: Sequence[Split]) -> list[Split]:
    """The splits to test a model of `split` on: itself, and each other dataset's of the same name, or else all.

    A dataset's splits may reshuffle one pool of rows, so a model never meets another split of its own dataset.
    """
    tests = []
    for dataset in dict.fromkeys(other.dataset for other in splits):
        candidates = [other for other in splits if other.dataset == dataset]
        tests += [other for other in candidates if other.name == split.name] or candidates
    return tests


def warn_of_leaks(splits: Sequence[Split]) -> None:
    """Warn if a test row has the same document and text as a row that its model is trained on."""
    for split in splits:
        trained = {(example.document, fold(example.text)) for example in split.train if example.document}
        for test in tests_for(split, splits):
            if shared := sum((example.document, fold(example.text)) in trained for example in test.test):
                logger.warning(
                    "%s has %s with the document and text of a row of %s, so its scores are too high.",
                    test.test[0].file,
                    counted(shared, "row"),
                    split.train[0].file,
                )


def _split_file(name: str, path: Path, layout: Layout) -> list[Split]:
    """Split one file as `retriever split` does by default."""
    examples, plan = read_examples([path], layout), SplitPlan()
    concepts = concepts_of(examples, None)
    drawn = split_rows(examples, concepts, plan)
    warn_of_leakage(examples, [figures(examples, concepts, sides) for sides in drawn.values()], plan)
    return [
        Split(name, run, [examples[at] for at in sides.train], [examples[at] for at in sides.test])
        for run, sides in drawn.items()
    ]


def _read_folder(name: str, folder: Path, layout: Layout, only: Sequence[str]) -> list[Split]:
    runs = {path.name: path for path in sorted(folder.glob("run_*")) if path.is_dir()}
    return [
        Split(name, run, *(read_examples([_find(home, part)], layout) for part in ("train", "test")))
        for run, home in (runs or {"-": folder}).items()
        if not only or run in ("-", *only)
    ]


def _find(folder: Path, part: str) -> Path:
    found = [path for suffix in ("csv", "tsv", "jsonl", "xlsx") if (path := folder / f"{part}.{suffix}").is_file()]
    if len(found) != 1:
        raise RetrieverError(f"{folder} must hold one {part}.csv (or .tsv, .jsonl, .xlsx), or run_* folders that do.")
    return found[0]
