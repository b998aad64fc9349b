"""`retriever cross-eval`"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from retriever.commands import ontology_options, options, recipe_options
from retriever.contrastive.presets import recipes_for
from retriever.contrastive.recipe import HEADS
from retriever.datasets.table import Layout
from retriever.eval.comparison_output import FORMAT_SUFFIXES, plan_comparison
from retriever.eval.corpora import name_datasets, read_datasets
from retriever.eval.experiment import Experiment
from retriever.eval.grid import Grid
from retriever.eval.systems import STRATEGIES, make_systems
from retriever.index.linking import LexiconChoice
from retriever.io.tables import Output, write_table
from retriever.ontology.readers.options import ReaderOptions
from retriever.training.settings import RunOptions

_CELL_COLUMNS = ("system", "model", "recipe", "strategy", "train", "split", "tests", "state", "folder")


@click.command("cross-eval")
@click.argument("ontology")
@click.option(
    "--dataset",
    "datasets",
    multiple=True,
    required=True,
    metavar="NAME=PATH",
    help="A folder with train.csv and test.csv or with run_* folders of them, or one file to split three ways.",
)
@click.option("--split", "only", multiple=True, metavar="NAME", help="Use only these splits, such as run_0.")
@click.option("--model", "models", multiple=True, metavar="NAME_OR_DIR", help="[default: each recipe's own]")
@options.pooling
@click.option(
    "--recipe",
    "recipes",
    multiple=True,
    metavar="RECIPE",
    help="A preset, settings, or both: sapbert,epochs=2  [default: default]",
)
@click.option("--head", "heads", multiple=True, type=click.Choice(HEADS), help="A head, with its default settings.")
@click.option(
    "--strategy",
    "strategies",
    multiple=True,
    type=click.Choice(STRATEGIES),
    default=STRATEGIES,
    help="[default: all]",
)
@click.option(
    "--predictions",
    multiple=True,
    metavar="NAME=FILE",
    help="Score another system's answers too: a table with the columns text and prediction.",
)
@recipe_options.pretrain_on
@options.lexicon
@recipe_options.folds
@click.option(
    "--test-sample",
    type=click.IntRange(min=1),
    metavar="N",
    help="Let generators answer all OUT rows and N of the IN rows, which are weighted back.",
)
@click.option(
    "--baseline",
    type=click.IntRange(min=1),
    default=1,
    show_default=True,
    metavar="N",
    help="The number of the system that the others are compared with.",
)
@click.option(
    "--work",
    type=options.FOLDER,
    default="cross-eval",
    show_default=True,
    metavar="DIR",
    help="Where finished cells are kept.",
)
@click.option("--dry-run", is_flag=True, help="List the cells, and train nothing.")
@options.table_output
@click.option("--format", "format_", type=click.Choice(list(FORMAT_SUFFIXES)), help="[default: table]")
@options.as_json
@options.report
@recipe_options.device
@options.layout("text", "label", "document")
@ontology_options.reader_options
def command(
    ontology: str,
    datasets: tuple[str, ...],
    only: tuple[str, ...],
    models: tuple[str, ...],
    pooling: str | None,
    recipes: tuple[str, ...],
    heads: tuple[str, ...],
    strategies: tuple[str, ...],
    predictions: tuple[str, ...],
    pretrain_on: tuple[str, ...],
    lexicon: LexiconChoice,
    folds: int,
    test_sample: int | None,
    baseline: int,
    work: Path,
    dry_run: bool,
    output: str | None,
    format_: str | None,
    as_json: bool,
    report: str | None,
    device: str,
    layout: Layout,
    reader_options: ReaderOptions,
) -> None:
    """Train on each dataset and test on every dataset.

    --dataset, --split, --model, --recipe, --head, --strategy and --predictions may be repeated. Running the command
    again resumes it.
    """
    named = recipes_for(recipes, heads)
    splits = read_datasets(name_datasets(datasets), layout, only)
    files = [rows[0].file for split in splits for rows in (split.train, split.test)]
    outside = _by_system(predictions)
    files += [file for own in outside.values() for file in own]
    path, form = plan_comparison(
        output, "json" if as_json else format_, [ontology, *pretrain_on, *lexicon.files, *files]
    )
    page = options.plan_report(report, files, path)
    main, further = ontology_options.read_ontologies(ontology, pretrain_on, reader_options)
    systems = make_systems(models, pooling, named, strategies)
    grid = Grid(main, further, splits, systems, lexicon, work, RunOptions(device, folds=folds), test_sample)
    experiment = Experiment(grid, outside, baseline, layout)
    if dry_run:
        write_table(Output(None, "table"), _CELL_COLUMNS, _cell_rows(experiment))
        return
    comparison = experiment.run()
    comparison.write(path, form)
    if page:
        comparison.write_report(page)


def _by_system(predictions: Sequence[str]) -> dict[str, list[str]]:
    """Gather the files of each NAME=FILE. Without a name, a system is called after its file."""
    files = defaultdict(list)
    for argument in predictions:
        name, equals, file = argument.partition("=")
        files[name if equals else Path(argument).stem].append(file if equals else argument)
    return files


def _cell_rows(experiment: Experiment) -> Iterator[list[str]]:
    for cell in experiment.cells:
        tests = ", ".join(dict.fromkeys(test.dataset for test in cell.results))
        yield [*cell.names, tests, "to do" if cell.missing else "done", str(cell.folder)]
    for system, judged in experiment.outside.items():
        for split, test in judged:
            names = [str(system.number), system.model, system.recipe, system.strategy, split.dataset, split.name]
            yield [*names, test.dataset, "done", ""]
