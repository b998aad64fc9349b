"""The untrained system on each corpus, with the built-in lexicon and with `--lexicon none`, as a Markdown table.

Every result is kept in --work, so repeating the command resumes it.
"""

import json
import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random
from statistics import fmean

from corpora import tasks
from harness import parser

from retriever import Normalizer, Ontology
from retriever.datasets.example import Example
from retriever.datasets.table import Layout, read_examples
from retriever.engine.options import QueryOptions
from retriever.eval.evaluation import judge
from retriever.eval.scores import full_scores
from retriever.language.folding import fold
from retriever.language.lexicon.lexicon import builtin_lexicon
from retriever.ontology.readers.hpo import hpo_path

_LAY = "HPO's lay synonyms"
_LAY_FOR_SETTINGS = 1200  # These many were used to choose settings, so they are not scored.
_COLUMNS = ("Overall", "OUT", "No phrase", "Share `auto`", "Its precision", "Calibration error")

Run = tuple[str, Path | str, tuple[Path, ...], Path | str]  # A row's name, the ontology, the examples and the test.


def runs(data: Path, work: Path) -> Iterator[Run]:
    """The runs of one name are averaged."""
    splits = {corpus: tasks(corpus, data, work) for corpus in ("CADEC", "SMM4H")}
    for which, count in (("`run_0`", 1), ("three splits", 3)):
        for source in (None, *splits):
            for corpus, own in splits.items():
                name = (
                    f"{corpus}, no examples" if not source else corpus if source == corpus else f"{source} to {corpus}"
                )
                for at, task in enumerate(own[:count]):
                    yield (
                        f"{name}, {which}",
                        task.ontology,
                        tuple(splits[source][at].examples if source else ()),
                        task.test,
                    )
        if count == 1:
            yield _LAY, _LAY, (), _LAY
            yield from _of_corpus("GSC+", data, work)
            yield from _of_corpus("NCBI-disease", data, work)
    yield from _of_corpus("AskAPatient", data, work)


def _of_corpus(corpus: str, data: Path, work: Path) -> Iterator[Run]:
    return ((corpus, task.ontology, tuple(task.examples), task.test) for task in tasks(corpus, data, work))


@cache
def lay_hpo() -> tuple[Ontology, list[Example]]:
    """HPO without its exact layperson synonyms, and those synonyms as a test set."""
    stanzas = re.findall(r"^id: (\S+)$(.*?)^$", hpo_path().read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    lay = {id_: set(re.findall(r'synonym: "(.*)" EXACT layperson', stanza)) for id_, stanza in stanzas}
    kept = [replace(c, synonyms=tuple(s for s in c.synonyms if s.text not in lay[c.id])) for c in Ontology.load("hpo")]
    terms = {fold(text) for concept in kept for text in (concept.name, *(s.text for s in concept.synonyms))}
    rows = sorted((text, concept.id) for concept in kept for text in lay[concept.id] if fold(text) not in terms)
    Random(0).shuffle(rows)
    return Ontology(kept), [Example(*row, line=line) for line, row in enumerate(rows[_LAY_FOR_SETTINGS:])]


class Builder:
    """Keeps the last index with and without the lexicon. Each lends its vectors to the next of the same ontology."""

    def __init__(self, work: Path) -> None:
        self._work, self._built = work, {}

    def index(self, ontology: Path | str, examples: tuple[Path, ...], lexicon: str | None) -> Normalizer:
        if self._built.get(lexicon, [None])[0] != (ontology, examples):
            concepts = lay_hpo()[0] if ontology == _LAY else Ontology.load(ontology)
            folder, coded = self._work / f"{lexicon or 'built-in'}.idx", read_examples(examples, Layout())
            normalizer = Normalizer.build(concepts, coded, lexicon=lexicon, output=folder, overwrite=True)
            self._built[lexicon] = (ontology, examples), normalizer
        return self._built[lexicon][1]


@cache
def phrases() -> set[str]:
    lexicon = builtin_lexicon()
    texts = (text for row in lexicon.phrases for text in (*row.terms, *row.phrases))
    return {*map(fold, texts), *(fold(row.text) for row in lexicon.shorthand)}


def measure(normalizer: Normalizer, test: Path | str) -> list[float | None]:
    """The figures of _COLUMNS."""
    rows = lay_hpo()[1] if test == _LAY else read_examples([test], Layout())
    judged = judge(normalizer._engine, rows, QueryOptions())
    scores = full_scores(judged, QueryOptions().precision)
    others = [row.rank == 1 for row in judged if row.gold and fold(row.example.text) not in phrases()]
    accuracies = scores["overall"]["accuracy"], scores["out"]["accuracy"], fmean(others)
    return [*accuracies, scores["auto"]["coverage"], scores["auto"]["precision"], scores["calibration"]["error"]]


def cell(results: list[dict], column: int) -> str:
    means = []
    for lexicon in ("built-in", "none"):
        values = [result[lexicon][column] for result in results if result[lexicon][column] is not None]
        means.append("-" if not values else f"{fmean(values):.3f}" if column == 5 else f"{100 * fmean(values):.1f}")
    return f"{means[0]} ({means[1]})"


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--work", type=Path, default=Path("cross-eval"), help="where results are kept")
    arguments = options.parse_args()
    logging.disable(logging.WARNING)
    work = arguments.work.absolute() / f"lexicon-{builtin_lexicon().digest}"
    work.mkdir(parents=True, exist_ok=True)
    file, builder, rows = work / "results.json", Builder(work), {}
    kept = json.loads(file.read_text()) if file.exists() else {}
    every = list(runs(arguments.data, work))
    # Runs that share an index go together, and `run_0` first.
    first = {run[1:3]: at for at, run in reversed(list(enumerate(every)))}
    for _, ontology, examples, test in sorted(every, key=lambda run: first[run[1:3]]):
        if (key := repr((ontology, examples, test))) not in kept:
            kept[key] = {x or "built-in": measure(builder.index(ontology, examples, x), test) for x in (None, "none")}
            file.write_text(json.dumps(kept))
    for name, *run in every:
        rows.setdefault(name, []).append(kept[repr(tuple(run))])
    print("| Test set |", " | ".join(_COLUMNS), "|\n|" + "---|" * (1 + len(_COLUMNS)))
    for name, results in rows.items():
        print("|", " | ".join([name, *(cell(results, column) for column in range(len(_COLUMNS)))]), "|")


if __name__ == "__main__":
    main()
