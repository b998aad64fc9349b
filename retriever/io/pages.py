"""Make HTML pages from the Jinja templates in retriever/templates/. Every value is escaped unless marked as safe."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from retriever.io.files import replacing
from retriever.runtime.messages import counted

if TYPE_CHECKING:
    from jinja2 import Template


@cache
def load_template(name: str) -> "Template":
    from jinja2 import Environment, PackageLoader, StrictUndefined  # Most runs make no page.

    environment = Environment(
        loader=PackageLoader("retriever"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"counted": counted, "format": format}  # Python's `format`: {{ share|format(".0%") }}
    return environment.get_template(name)


def write_page(template: str, path: Path, **values: Any) -> None:
    """Fill a template with `values`. The file appears only once it is whole."""
    with replacing(path) as stream:
        stream.writelines(piece.encode(errors="replace") for piece in load_template(template).generate(values))
