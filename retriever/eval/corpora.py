"""The datasets of a cross-dataset run, each with one or more splits."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from retriever.datasets.coding import concepts_of
from retriever.datasets.example import Example
from retriever.datasets.given import Examples, given_examples
from retriever.datasets.splits import SplitPlan, figures, split_rows
from retriever.datasets.table import Layout, read_examples
from retriever.errors import RetrieverError
from retriever.eval.split_files import warn_of_leakage
from retriever.language.folding import fold
from retriever.runtime.messages import counted

logger = logging.getLogger(__name__)

_PARTS = ("train", "test")


@dataclass(frozen=True, eq=False)
class Split:
    """One division of a dataset into training and test rows. A dataset's only split is named "-"."""

    dataset: str
    name: str
    train: Sequence[Example]
    test: Sequence[Example]

    def __str__(self) -> str:
        return self.dataset if self.name == "-" else f"{self.dataset} {self.name}"


Dataset: TypeAlias = "Examples | tuple[Examples, Examples]"


def name_datasets(arguments: Sequence[str]) -> dict[str, Path]:
    """Parse each NAME=PATH. Without a name, a dataset is called after its file or folder."""
    named: dict[str, Path] = {}
    for argument in arguments:
        name, equals, place = argument.partition("=")
        path = Path(place if equals else argument)
        name = name if equals else path.stem if path.is_file() else path.resolve().name
        if name in named:
            raise RetrieverError(f"Two datasets are called {name!r}. Name them as --dataset NAME=DIR.")
        named[name] = path
    return named


def read_datasets(named: Mapping[str, Dataset], layout: Layout, only: Sequence[str] = ()) -> list[Split]:
    """Read each dataset: a folder with train.csv and test.csv or with run_* folders, a pair, or examples to split."""
    splits: list[Split] = []
    for name, given in named.items():
        if isinstance(given, str | Path) and not Path(given).is_file():
            found = _read_folder(name, Path(given), layout, only)
        elif isinstance(given, tuple) and len(given) == 2:
            train, test = (_read(side, f"{name} {part}", layout) for side, part in zip(given, _PARTS, strict=True))
            found = [Split(name, "-", train, test)]
        else:
            found = _split_rows(name, _read(given, name, layout))
        if not (kept := [split for split in found if not only or split.name in ("-", *only)]):
            raise RetrieverError(f"The dataset {name} has no split called {' or '.join(only)}.")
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


def _read(given: Any, name: str, layout: Layout) -> list[Example]:
    """Read a file, or take examples from Python and give them `name` for messages."""
    if isinstance(given, str | Path):
        return read_examples([given], layout)
    if not (examples := given_examples(given, layout.context_columns)):
        raise RetrieverError(f"The dataset {name} has no rows.")
    return [replace(example, file=name) for example in examples]


def _split_rows(name: str, examples: Sequence[Example]) -> list[Split]:
    """Split examples as `retriever split` does by default."""
    plan = SplitPlan()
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
        Split(name, run, *(read_examples([_find(home, part)], layout) for part in _PARTS))
        for run, home in (runs or {"-": folder}).items()
        if not only or run in ("-", *only)
    ]


def _find(folder: Path, part: str) -> Path:
    found = [path for suffix in ("csv", "tsv", "jsonl", "xlsx") if (path := folder / f"{part}.{suffix}").is_file()]
    if len(found) != 1:
        raise RetrieverError(f"{folder} must hold one {part}.csv (or .tsv, .jsonl, .xlsx), or run_* folders that do.")
    return found[0]
