"""`retriever build-index`"""

import logging
from dataclasses import replace
from pathlib import Path

import click

from retriever.commands import ontology_options, options
from retriever.datasets.table import Layout, read_examples
from retriever.encoders.stored import DTYPES
from retriever.engine.building import BuildOptions, Inputs, build_in
from retriever.engine.summary import contents_line
from retriever.exchange.approved import ApprovedList, approved_terms
from retriever.index.linking import LexiconChoice
from retriever.io.store import check_target, read_manifest
from retriever.ontology.ontology import read_ontology
from retriever.ontology.readers.options import ReaderOptions

logger = logging.getLogger(__name__)


@click.command("build-index")
@click.argument("ontology")
@options.output
@options.examples
@options.approved
@options.lexicon
@options.model
@options.pooling
@click.option(
    "--dtype",
    type=click.Choice(DTYPES),
    help="int8 encodes about twice as fast on a CPU.  [default: int8 if the CPU has VNNI, or as in a --model index]",
)
@options.search
@options.device
@options.overwrite
@options.layout("text", "label", "document")
@ontology_options.reader_options
def command(
    ontology: str,
    output: Path,
    example_files: tuple[str, ...],
    approved_files: tuple[str, ...],
    lexicon: LexiconChoice,
    model: str,
    pooling: str | None,
    dtype: str | None,
    search: str,
    device: str,
    overwrite: bool,
    layout: Layout,
    reader_options: ReaderOptions,
) -> None:
    """Index an ontology and any coded examples.

    ONTOLOGY is "hpo", a table, an OBO, OBO Graphs, OWL or SKOS file, or a MedDRA, UMLS or OMOP release, zipped or not.
    A build that was stopped goes on from where it was when you run it again.
    """
    check_target(output, overwrite=overwrite)
    examples = read_examples(example_files, layout)
    lists = [ApprovedList.read(file, layout, beside_examples=bool(examples)) for file in approved_files]
    concepts = read_ontology(ontology, reader_options)
    approved = approved_terms(lists, concepts)
    inputs = Inputs.of(concepts, examples, BuildOptions(model, pooling, dtype, search, device, lexicon))
    build_in(output, replace(inputs, approved=approved), overwrite=overwrite)
    logger.info("Wrote %s: %s.", output, contents_line(read_manifest(output).about))
