"""`retriever upgrade`"""

import json
import logging
from pathlib import Path

import click

from retriever.commands import ontology_options, options
from retriever.datasets.table import Layout
from retriever.engine.building import BuildOptions, Inputs, build
from retriever.engine.engine import Engine
from retriever.exchange.approved import ApprovedList
from retriever.exchange.changes import Releases
from retriever.exchange.coded import coded_file, read_coded_file
from retriever.exchange.upgrade import upgrade
from retriever.io.store import is_index
from retriever.io.tables import plan_output, write_table
from retriever.ontology.ontology import read_ontology
from retriever.ontology.readers.options import ReaderOptions

logger = logging.getLogger(__name__)


@click.command("upgrade")
@click.argument("file")
@click.argument("release", required=False)
@click.option("--index", type=options.FOLDER, metavar="DIR", help="An index of the new release, in place of RELEASE.")
@click.option("--old", metavar="RELEASE", help="The release, or the index, that FILE was coded with.")
@click.option("-o", "--output", metavar="FILE", help="Where to write the rows. Without it there is only the summary.")
@click.option(
    "--top-k", type=click.IntRange(min=1), default=5, show_default=True, metavar="K", help="Candidates to offer."
)
@options.as_json
@options.model
@options.device
@options.layout("text", "label")
@ontology_options.reader_options
def command(
    file: str,
    release: str | None,
    index: Path | None,
    old: str | None,
    output: str | None,
    top_k: int,
    as_json: bool,
    model: str,
    device: str,
    layout: Layout,
    reader_options: ReaderOptions,
) -> None:
    """Move a coded file, or a list of approved terms, to a new release.

    Each row is marked unchanged, renamed, moved, replaced, or for review with fresh candidates. FILE stays as it is.
    If FILE is an index folder, its approved terms are the rows.
    """
    if (release is None) == (index is None):
        raise click.UsageError("Name the new release once: as RELEASE or with --index.")
    index = Path(release) if release and is_index(Path(release)) else index
    inputs: list[str | Path] = [file, *filter(None, (release, old)), *options.index_files(index)]
    destination = plan_output(output, None, inputs) if output else None
    if is_index(Path(file)):
        coded, old = coded_file(ApprovedList.read(file, layout).table), old or file
    else:
        coded = read_coded_file(file, layout)
    opened = Engine.load(index, device=device) if index else None
    new = opened.ontology if opened else read_ontology(release or "", reader_options)
    if old:
        before = Engine.load(Path(old)).ontology if is_index(Path(old)) else read_ontology(old, reader_options)
    elif not {"name", "llt_name"} & coded.table.positions.keys():
        logger.warning("%s has codes but no names, so renamed and moved terms cannot be told. Give --old.", file)
    releases = Releases(new, before if old else None)
    building = BuildOptions(model, device=device)
    upgraded = upgrade(coded, releases, lambda: opened or Engine(build(Inputs.of(new, [], building))), top_k)
    if destination:
        write_table(destination, upgraded.header, upgraded.rows)
    summary, to_stderr = upgraded.summary(), bool(destination and destination.path is None)
    if as_json:
        click.echo(json.dumps(summary, indent=2), err=to_stderr)
        return
    for status, own in summary.items():
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in own["reasons"].items())
        click.echo(f"{status:<10}{own['rows']:>9,}   {reasons}".rstrip(), err=to_stderr)
