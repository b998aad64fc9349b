"""Compare systems across datasets from Python."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from retriever.api.arguments import Lexicons, OntologyLike, as_lexicons, as_ontologies, as_ontology
from retriever.contrastive.presets import make_recipe, parse_recipe
from retriever.contrastive.recipe import Recipe
from retriever.datasets.given import TableLike, layout_with, names_of, source_of
from retriever.errors import RetrieverError
from retriever.eval.comparison_output import Comparison
from retriever.eval.corpora import Dataset, read_datasets
from retriever.eval.experiment import Experiment
from retriever.eval.grid import Grid
from retriever.eval.systems import STRATEGIES, make_systems
from retriever.normalizer import as_path
from retriever.training.settings import DEFAULT_FOLDS, RunOptions


def cross_evaluate(
    ontology: OntologyLike,
    datasets: Mapping[str, Dataset],
    *,
    recipes: str | Iterable[str] | Mapping[str, str | Mapping[str, Any]] = "default",
    strategies: str | Iterable[str] = STRATEGIES,
    models: str | Path | Iterable[str | Path] = (),
    predictions: "Mapping[str, TableLike] | None" = None,
    splits: str | Iterable[str] = (),
    context: str | Iterable[str] = (),
    pretrain_on: OntologyLike | Iterable[OntologyLike] = (),
    lexicon: Lexicons = None,
    folds: int = DEFAULT_FOLDS,
    test_sample: int | None = None,
    baseline: int = 1,
    work: str | Path = "cross-eval",
    device: str = "auto",
) -> Comparison:
    """Train each system on each dataset, and test it on every dataset. Calling it again resumes it.

    Args:
        ontology: The concepts that can be answers: an `Ontology`, its file, or "hpo".
        datasets: By name, each a folder of splits, a tuple (train, test), or examples to split three ways.
        recipes: Presets or typed recipes, such as "sapbert,epochs=2". Or, by name, the recipe's arguments of `train`,
            as in {"mine": {"loss": MyLoss(), "epochs": 2}}.
        strategies: Any of "untrained", "op", "ft" and "op+ft".
        models: Run each recipe with each of these models, rather than with its own.
        predictions: By the name of another system, a table of its answers, to be scored beside ours.
        splits: Use only these splits, such as "run_0".
        context: The datasets' columns that help to choose a text's concept.
        pretrain_on: As in `train`, like `lexicon`, `folds` and `device`.
        test_sample: Let generators answer all OUT rows and this many of the IN rows.
        baseline: The number of the system that the others are compared with.
        work: The folder in which finished cells are kept.

    Returns:
        Each system's scores, with its difference from the baseline.

    >>> import retriever
    >>> datasets = {"ours": ("train.csv", "test.csv")}
    >>> comparison = retriever.cross_evaluate("terms.csv", datasets, strategies="untrained")
    >>> comparison.to_frame()["ranking"].tolist()
    ['names', 'full']
    """
    if not isinstance(datasets, Mapping) or not datasets:
        raise RetrieverError('Give the datasets by name, as in {"ours": ("train.csv", "test.csv")}.')
    if not isinstance(predictions, Mapping | None):
        raise RetrieverError('Give the predictions by their system\'s name, as in {"theirs": "answers.csv"}.')
    options = RunOptions(device, folds=folds)
    named = recipes if isinstance(recipes, Mapping) else {text: text for text in names_of(recipes)}
    made = {name: _recipe(name, given) for name, given in named.items()}
    read = read_datasets(datasets, layout_with(context), names_of(splits))
    main, further = as_ontology(ontology), as_ontologies(pretrain_on)
    systems = make_systems(names_of(models), None, made, names_of(strategies))
    grid = Grid(main, further, read, systems, as_lexicons(lexicon), as_path(work, "work"), options, test_sample)
    outside = {name: [source_of(table, "Predictions")] for name, table in (predictions or {}).items()}
    return Experiment(grid, outside, baseline).run()


def _recipe(name: str, given: str | Mapping[str, Any]) -> Recipe:
    if isinstance(given, str):
        return parse_recipe(given.split(","))
    if not isinstance(given, Mapping):
        raise RetrieverError(f'The recipe {name!r} must be a text, or settings such as {{"loss": MyLoss()}}.')
    settings = dict(given)
    return make_recipe(settings.pop("preset", "default"), settings)
