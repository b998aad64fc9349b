"""`retriever serve`"""

from importlib.util import find_spec
from pathlib import Path

import click

from retriever.commands import options
from retriever.engine.options import QueryOptions
from retriever.errors import RetrieverError


@click.command("serve")
@options.index
@click.option(
    "--decisions",
    type=click.Path(path_type=Path),
    default="decisions.sqlite",
    show_default=True,
    metavar="FILE",
    help="The decision log. Uploads are kept in a folder beside it.",
)
@click.option("--host", default="127.0.0.1", show_default=True, help="Any address but loopback needs a token.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes a free one.")
@click.option("--token", envvar="RETRIEVER_TOKEN", show_envvar=True, help="The bearer token that requests must carry.")
@options.precision
@options.fast
@options.device
def command(
    index: Path | None,
    decisions: Path,
    host: str,
    port: int,
    token: str | None,
    precision: float,
    fast: bool,
    device: str,
) -> None:
    """Serve the HTTP API and the review page."""
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise RetrieverError("Serving needs the extra 'serve': pip install 'term-retriever[serve]'")
    from retriever.service.server import listen, serve
    from retriever.service.session import SavedIndex

    if index and decisions.resolve().is_relative_to(index.resolve()):
        raise RetrieverError("An index can be rebuilt and decisions cannot, so keep --decisions outside its folder.")
    with listen(host, port, token) as socket:
        saved = SavedIndex(index, device) if index else None
        engine = options.open_index(index, device, fast=fast)
        serve(engine, saved, decisions, socket, token, QueryOptions(precision=precision, fast=fast))
