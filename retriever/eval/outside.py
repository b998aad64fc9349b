"""Score the predictions of another system on a grid's test files, as ours are scored."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle
from typing import Any

from retriever.datasets.coding import label_keys, parts_of, resolve_labels
from retriever.datasets.corpus import read_corpus
from retriever.datasets.example import Example
from retriever.datasets.given import without_guard
from retriever.datasets.reviewed import latest_column
from retriever.datasets.table import Layout, examples_of, read_coded
from retriever.engine.result import Candidate, Result
from retriever.errors import RetrieverError
from retriever.eval.corpora import Split, tests_for
from retriever.eval.evaluation import JudgedRow, rank_of
from retriever.index.entries import term_entries
from retriever.io.archives import Member
from retriever.io.tables import Column, TableOptions
from retriever.io.tables.headers import quote_names
from retriever.language.context import split_context
from retriever.language.folding import fold
from retriever.ontology.labels import Labels
from retriever.ontology.ontology import Ontology
from retriever.runtime.messages import counted, on_lines

logger = logging.getLogger(__name__)

# Not "concept" or "label": a file of predictions often has the gold label under those.
_ANSWER = ("prediction", "predicted", "answer", "concept_id")
_SCOPE = ("dataset", "split", "trained_on")


@dataclass(frozen=True)
class _Prediction:
    """A row of a predictions file. Its example's label is the answer, and an empty part of its scope fits any."""

    example: Example
    dataset: str
    split: str
    trained_on: str

    def applies(self, trained: Split, test: Split) -> bool:
        """Whether it is an answer on `test` after training on `trained`. By default, both are of one dataset."""
        if self.dataset not in ("", test.dataset) or self.split not in ("", test.name):
            return False
        return trained.dataset == (self.trained_on or test.dataset)


def judge_predictions(
    files: Sequence[str | Member], layout: Layout, splits: Sequence[Split], ontology: Ontology
) -> dict[tuple[Split, Split], list[JudgedRow]]:
    """Judge one system's answers for each pair of a training split and a test split that its files cover.

    A dataset counts only if every labelled row of its splits is answered, or the means could not be compared.
    """
    predictions = [prediction for file in files for prediction in _read(file, layout)]
    labels, name = Labels(ontology), " and ".join(dict.fromkeys(p.example.file for p in predictions))
    resolve_labels([p.example for p in predictions], labels, fate="they count as wrong answers")
    answers, gaps = {}, {}
    for trained in splits:
        for test in tests_for(trained, splits):
            if own := [p.example for p in predictions if p.applies(trained, test)]:
                answers[trained, test] = found = _answers(own, test.test)
                if lines := [e.line for e, a in zip(test.test, found, strict=True) if a is None and e.label.strip()]:
                    where = f"{test.test[0].file}, {on_lines(lines)}"
                    gaps[trained.dataset, test.dataset] = f"{counted(len(lines), 'test row')} of {test} ({where})"
            elif trained.dataset == test.dataset or any(p.trained_on == trained.dataset for p in predictions):
                gaps.setdefault((trained.dataset, test.dataset), f"all test rows of {test}")
    whole = {pair: found for pair, found in answers.items() if (pair[0].dataset, pair[1].dataset) not in gaps}
    if not whole:
        raise RetrieverError(
            f"{name} lacks {next(iter(gaps.values()))}. Each test row needs a row there, with an empty answer if the "
            "system gave none. To score only some splits, choose them with --split."
        )
    for (trained_on, dataset), gap in gaps.items():
        logger.warning("%s lacks %s, so it has no score from %s to %s.", name, gap, trained_on, dataset)
    terms = {entry.folded for entry in term_entries(ontology)}
    return {pair: list(_judged(*pair, found, labels, terms)) for pair, found in whole.items()}


def _read(source: Any, layout: Layout) -> Iterator[_Prediction]:
    options = TableOptions(encoding=layout.options.encoding)
    # The file may have the columns that were named for the test files, or else ones that are detected.
    text = Column("text", (layout.text_column,)) if layout.text_column else layout.text
    found = read_corpus(source, [text], options)
    header = found.header
    if (answer := latest_column(header, _ANSWER)) is None:
        raise RetrieverError(
            f"{found.name} has no column of answers. Its headers are {quote_names(header)}. "
            "Head the one with the predicted ids or names 'prediction'."
        )
    document = layout.document_column if layout.document_column in header else None
    table = read_coded(source, Layout(options, header[found.positions["text"]], header[answer], document))
    places = [latest_column(header, [name]) for name in ("rank", *_SCOPE)]
    if not table.rows:
        raise RetrieverError(f"{table.name} has a header but no predictions.")
    cells = [["" if at is None else row.cells[at].strip() for at in places] for row in table.rows]
    ranks = [_rank(own[0], table.name, row.line) for own, row in zip(cells, table.rows, strict=True)]
    best = 0 if 0 in ranks else 1  # Programs count from either.
    for example, rank, (_, *scope) in zip(examples_of(table), ranks, cells, strict=True):
        if rank in (None, best):
            yield _Prediction(example, *scope)


def _rank(cell: str, file: str, line: int) -> int | None:
    if not cell:
        return None
    with suppress(ValueError):
        if (number := float(cell.replace(",", "."))).is_integer() and number >= 0:
            return int(number)
    raise RetrieverError(f"{file}, line {line}: the rank must be a whole number.")


def _answers(predictions: Sequence[Example], tests: Sequence[Example]) -> list[str | None]:
    """Find each test row's answer by its text and, if the predictions have the same documents, by those."""
    by_document = {e.document.strip() for e in tests} <= {e.document.strip() for e in predictions}

    def key(example: Example) -> tuple[str, str]:
        return fold(split_context(without_guard(example.text))[0]), example.document.strip() if by_document else ""

    given, wanted = defaultdict(list), Counter(map(key, tests))
    for prediction in predictions:
        given[key(prediction)].append(prediction)
    queues = {}
    for text, count in wanted.items():
        own = given[text]
        if len({prediction.label for prediction in own}) > 1 and len(own) != count:
            raise RetrieverError(
                f"{own[0].file}, {on_lines([prediction.line for prediction in own])}: one text has different answers. "
                "Give a row for each test row, in order, or tell them apart in columns document, dataset and split."
            )
        # Where the answers to one text differ, the nth goes with its nth test row.
        queues[text] = cycle([prediction.label for prediction in own] or [None])
    return [next(queues[key(example)]) for example in tests]


def _judged(
    trained: Split, test: Split, answers: Sequence[str | None], labels: Labels, terms: set[str]
) -> Iterator[JudgedRow]:
    learned = {key for example in trained.train for key in label_keys(example, labels) if labels.resolve(key)}
    known = terms | {fold(part) for example in trained.train for part in parts_of(example.text)}
    for at, (example, answer) in enumerate(zip(test.test, answers, strict=True)):
        gold, parts = tuple(sorted(label_keys(example, labels))), parts_of(example.text)
        # Each part of a mention gets one answer, so listing more gains nothing.
        named = [*labels.split(answer or ""), *[""] * len(parts)]
        results = tuple(_result(part, label, labels) for part, label in zip(parts, named, strict=False))
        new_text = not known.issuperset(map(fold, parts))
        yield JudgedRow(example, gold, results, rank_of(results, gold), learned.issuperset(gold), new_text, row=at)


def _result(text: str, label: str, labels: Labels) -> Result:
    if not (target := label and labels.resolve(label)):
        return Result(text=text)
    only = Candidate(concept_id=target.concept_id, concept_name=label, score=0.0, matched_text="", matched_source="")
    return Result(text=text, concept_id=only.concept_id, decision="review", candidates=(only,))
