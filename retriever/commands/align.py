"""`retriever align`"""

import click

from retriever.align import require_extra
from retriever.align.settings import DIRECTIONS, METHODS, Settings
from retriever.commands import options
from retriever.io.tables import plan_output


@click.command("align")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--method", type=click.Choice(METHODS), default=METHODS[0], show_default=True, help="How sections are compared."
)
@click.option(
    "--direction",
    type=click.Choice(DIRECTIONS),
    default=DIRECTIONS[0],
    show_default=True,
    help="Sources are the technical sections, and targets the plain-language ones.",
)
@options.table_output
@options.table_format
@click.option("--gold", metavar="FILE", help="A table of right pairs to score against.")
@click.option("--report", metavar="FILE.html", help="Also write a page with the pairs side by side.")
@options.model
@options.device
@options.encoding
def command(
    files: tuple[str, ...],
    method: str,
    direction: str,
    output: str | None,
    format_: str | None,
    gold: str | None,
    report: str | None,
    model: str,
    device: str,
    encoding: str | None,
) -> None:
    """Trace a guide's sections to those of its drug label.

    FILE is openFDA JSON or SPL XML, zipped or not, or a folder of them. Text and Markdown files go in twos: the
    technical document, then its plain-language version. In JSON Lines and Parquet, a pair has both texts.
    """
    require_extra("Aligning")
    from retriever.align.gold import Gold
    from retriever.align.job import Job
    from retriever.align.page import Page

    settings = Settings(method, direction, model, device)
    job = Job(files, encoding, settings)
    inputs = [*files, *job.names, *filter(None, [gold])]
    destination = plan_output(output, format_, inputs)
    page_path = options.plan_report(report, inputs, destination.path)
    score = Gold(gold, encoding, for_targets=settings.for_targets) if gold else None
    page = Page(settings) if page_path else None
    job.run(destination, [collector for collector in (score, page) if collector])
    if page and page_path:
        page.write(page_path)
    if score:
        click.echo(score.summary(), err=destination.path is None)
