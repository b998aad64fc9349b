"""`retriever cross-eval`"""

import logging
from pathlib import Path

import click

from retriever.commands import ontology_options, options, recipe_options
from retriever.contrastive.presets import recipes_for
from retriever.contrastive.recipe import HEADS
from retriever.datasets.table import Layout
from retriever.eval.comparison import compare
from retriever.eval.comparison_output import FORMAT_SUFFIXES, plan_comparison, write_comparison
from retriever.eval.corpora import read_datasets, warn_of_leaks
from retriever.eval.grid import Cell, Grid
from retriever.eval.report.from_grid import report_of_grid
from retriever.eval.report.page import write_report
from retriever.eval.systems import make_systems
from retriever.index.linking import LexiconChoice
from retriever.io.tables import Output, write_table
from retriever.ontology.readers.options import ReaderOptions
from retriever.training.job import STRATEGIES

logger = logging.getLogger(__name__)

_STRATEGIES = ("untrained", *STRATEGIES)
_CELL_COLUMNS = ("system", "model", "recipe", "strategy", "train", "split")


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
    type=click.Choice(_STRATEGIES),
    default=_STRATEGIES,
    help="[default: all]",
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

    --dataset, --split, --model, --recipe, --head and --strategy may be repeated. Running the command again resumes it.
    """
    named = recipes_for(recipes, heads)
    splits = read_datasets(datasets, layout, only)
    files = [rows[0].file for split in splits for rows in (split.train, split.test)]
    path, form = plan_comparison(
        output, "json" if as_json else format_, [ontology, *pretrain_on, *lexicon.files, *files]
    )
    page = options.plan_report(report, files, path)
    main, further = ontology_options.read_ontologies(ontology, pretrain_on, reader_options)
    systems = make_systems(models, pooling, named, strategies)
    if baseline > len(systems):
        raise click.UsageError(f"--baseline must be a system's number, from 1 to {len(systems)}. See --dry-run.")
    warn_of_leaks(splits)
    grid = Grid(main, further, splits, systems, lexicon, work, device, folds, test_sample)
    cells = grid.cells()
    if dry_run:
        rows = []
        for cell in cells:
            tests = ", ".join(dict.fromkeys(test.dataset for test in cell.results))
            rows.append([*_names(cell), tests, "to do" if cell.missing else "done", str(cell.folder)])
        write_table(Output(None, "table"), [*_CELL_COLUMNS, "tests", "state", "folder"], rows)
        return
    for number, cell in enumerate(cells, 1):
        if cell.missing:
            logger.info("Cell %d of %d: system %s (%s, recipe %s, %s) on %s %s", number, len(cells), *_names(cell))
            grid.run(cell)
    write_comparison(compare(cells, baseline), baseline, path, form)
    if page:
        write_report(report_of_grid(main, cells), page)


def _names(cell: Cell) -> list[str]:
    """Give a cell's values for _CELL_COLUMNS."""
    system = cell.system
    return [str(system.number), system.model, system.recipe_name, system.strategy, cell.split.dataset, cell.split.name]
