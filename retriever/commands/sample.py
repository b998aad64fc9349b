"""`retriever sample`"""

from itertools import islice

import click

from retriever.commands import ontology_options, options, recipe_options
from retriever.contrastive.epoch import draw_epoch
from retriever.contrastive.recipe import Recipe
from retriever.contrastive.sample_table import COLUMNS, sample_rows
from retriever.datasets.coding import code_examples
from retriever.datasets.table import Layout, read_examples
from retriever.errors import RetrieverError
from retriever.index.linking import LexiconChoice, link_lexicon
from retriever.io.tables import plan_output, write_table
from retriever.ontology.labels import Labels
from retriever.ontology.ontology import read_ontology
from retriever.ontology.readers.options import ReaderOptions
from retriever.training.holdout import corpus_of
from retriever.training.job import find_start


@click.command("sample")
@click.argument("ontology")
@options.examples
@options.lexicon
@click.option("--strategy", type=click.Choice(["op", "ft"]), help="[default: ft with examples, else op]")
@recipe_options.recipe("model", "pooling", "sampler", "negatives", "seed")
@options.device
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Write only the first N rows.")
@options.table_output
@options.table_format
@options.layout("text", "label", "document")
@ontology_options.reader_options
def command(
    ontology: str,
    example_files: tuple[str, ...],
    lexicon: LexiconChoice,
    strategy: str | None,
    recipe: Recipe,
    device: str,
    limit: int | None,
    output: str | None,
    format_: str | None,
    layout: Layout,
    reader_options: ReaderOptions,
) -> None:
    """Write one epoch of training samples as a table, which train --samples reads.

    Nothing is held out. The model is used only to mine negatives.
    """
    destination = plan_output(output, format_, [ontology, *example_files, *lexicon.files])
    if recipe.head != "contrastive":
        raise RetrieverError(f"The {recipe.head} head draws no samples: it learns each term and example as it is.")
    stage = strategy or ("ft" if example_files else "op")
    if stage == "ft" and not example_files:
        raise RetrieverError("Samples for fine-tuning need --examples.")
    concepts = read_ontology(ontology, reader_options)
    coded = code_examples(read_examples(example_files, layout), Labels(concepts))
    if stage == "op" and (linked := link_lexicon(concepts, lexicon.allowing_builtin(recipe.builtin_lexicon))):
        concepts = linked.as_synonyms_of(concepts)
    corpus = corpus_of(concepts, coded)
    if recipe.samples:
        recipe.samples.check(corpus, stage)
    encoder = find_start(recipe).open(device) if recipe.negatives == "mined" else None
    samples = draw_epoch([corpus], stage, 0, recipe, encoder)
    if not samples:
        lack = "synonyms" if stage == "op" else "examples that it can pair"
        raise RetrieverError(f"The {recipe.sampler} sampler draws nothing: there are no {lack}.")
    write_table(destination, COLUMNS, islice(sample_rows(samples), limit))
