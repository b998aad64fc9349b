"""Train a model from Python."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from retriever.api.arguments import Lexicons, OntologyLike, as_lexicons, as_ontologies, as_ontology
from retriever.contrastive.own_sampler import Sampler
from retriever.contrastive.presets import make_recipe
from retriever.contrastive.recipe import Recipe
from retriever.datasets.given import Examples, TableLike, given_examples
from retriever.encoders.stored import METRICS, VERSION
from retriever.engine.snapshot import SavedIndex
from retriever.engine.summary import contents_line
from retriever.errors import RetrieverError
from retriever.io.tables.aligned import aligned_lines
from retriever.normalizer import Normalizer
from retriever.training.job import Job, find_start
from retriever.training.settings import DEFAULT_FOLDS, RunOptions

if TYPE_CHECKING:
    import pandas

_STAGE_COLUMNS = ("stage", "steps", "ending", "kept", "held_out", "accuracy_before", "accuracy_after")


class Trained(Normalizer):
    """What `train` returns: a `Normalizer` for the new index, which also tells how the training went."""

    def to_frame(self) -> "pandas.DataFrame":
        """The learning curve: a row for each record of the loss (`kind` "train") and of the held-out scores."""
        import pandas

        lines = (self._engine.bundle.stored.weights.open(VERSION) / "training" / METRICS).read_bytes().splitlines()
        return pandas.json_normalize(list(map(json.loads, lines)), sep="_")

    def __repr__(self) -> str:
        return f"{self._title()}\n{''.join(aligned_lines(_STAGE_COLUMNS, self._stages()))}".rstrip()

    def _repr_html_(self) -> str:
        import pandas

        table = pandas.DataFrame(self._stages(), columns=_STAGE_COLUMNS).to_html(index=False)
        return f"<p>{escape(self._title())}</p>{table}"

    def _title(self) -> str:
        bundle = self._engine.bundle
        return f"Trained from {bundle.stored.weights.settings['name']}: {contents_line(bundle.about)}."

    def _stages(self) -> list[list[Any]]:
        def row(stage: Mapping[str, Any]) -> list[Any]:
            scores = [stage[key]["overall"] for key in ("start", "best") if stage[key]]
            held_out = [scores[0]["n"], *(f"{s['accuracy']:.1%}" for s in scores)] if scores else [0, "-", "-"]
            return [stage["stage"], stage["steps"], stage["ending"], "yes" if stage["kept"] else "no", *held_out]

        return list(map(row, self._engine.bundle.stored.stages))


def train(
    ontology: OntologyLike,
    examples: "Examples | None" = None,
    *,
    output: str | Path,
    strategy: str | None = None,
    preset: str | Recipe = "default",
    sampler: str | Sampler | None = None,
    miner: str | Callable[..., Any] | None = None,
    loss: str | Callable[..., Any] | None = None,
    samples: "TableLike | None" = None,
    context: str | Iterable[str] = (),
    pretrain_on: OntologyLike | Iterable[OntologyLike] = (),
    lexicon: Lexicons = None,
    folds: int = DEFAULT_FOLDS,
    max_minutes: float | None = None,
    resume: bool = False,
    search: str = "auto",
    device: str = "auto",
    overwrite: bool = False,
    **settings: Any,
) -> Trained:
    """Train a model on an ontology's terms and on coded examples, and build an index with it.

    Args:
        ontology: The concepts that can be answers: an `Ontology`, its file, or "hpo".
        examples: Coded texts, as tuples, a DataFrame or a path.
        output: The index folder to write.
        strategy: "op" to pretrain on the terms, "ft" to fine-tune on the examples, or "op+ft". By default, whatever
            the inputs allow.
        preset: The recipe to start from, such as "sapbert".
        sampler: The name of one of ours, or your own `Sampler`.
        miner: The name of one of ours, or anything that is called as a pytorch-metric-learning miner is.
        loss: The name of one of ours, or anything that is called as a pytorch-metric-learning loss is.
        samples: A table as `retriever sample` writes it, in place of a sampler.
        context: The examples' columns that help to choose a text's concept.
        pretrain_on: Further ontologies to pretrain on.
        lexicon: Files of your own phrases, shorthand or words. "none" leaves out the built-in medical lexicon.
        folds: Calibrate by fine-tuning this many more times. 0 is quicker, and uses only the validation documents.
        max_minutes: Stop training then, and keep the best weights so far.
        resume: Go on from the last checkpoint of the same call.
        search: "exact", "ann" or "auto", as in `Normalizer.build`.
        device: "auto", "cpu", "cuda", "cuda:N" or "mps".
        overwrite: Whether an index in `output` may be replaced.
        **settings: Any other setting of the recipe, such as `model`, `epochs` or `learning_rate`.

    Returns:
        A normalizer for the new index.

    >>> import retriever
    >>> trained = retriever.train("terms.csv", "train.csv", output="trained.idx", strategy="ft", epochs=1, folds=0)
    >>> trained.normalize("hair loss")[0].concept_name
    'Alopecia'
    """
    if not isinstance(output, str | os.PathLike):
        raise RetrieverError("Training needs an output folder, in which it keeps its checkpoints and then the index.")
    options = RunOptions(device, search, max_minutes, resume, overwrite, folds)
    recipe = make_recipe(preset, {"sampler": sampler, "miner": miner, "loss": loss, "samples": samples, **settings})
    given, main, further = given_examples(examples, context), as_ontology(ontology), as_ontologies(pretrain_on)
    job = Job(main, given, further, find_start(recipe), recipe, strategy, as_lexicons(lexicon))

    from retriever.training import run

    run.train(job, Path(output), options)
    if os.environ.get("RANK", "0") != "0":
        # Under torchrun only the first process writes the index, perhaps on another machine. It is opened if used.
        return Trained(SavedIndex(Path(output).absolute(), device))
    return Trained.load(output, device=device)
