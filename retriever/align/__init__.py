"""Align the sections of plain-language documents with their technical sources. See docs/align.md."""

from importlib.util import find_spec

from retriever.errors import RetrieverError

_MODULES = ("datasketch", "markdown_it", "rouge_score", "sklearn", "snowballstemmer")


def require_extra(work: str) -> None:
    """Refuse to start `work`, such as "Aligning", unless the packages of the extra `align` are installed."""
    if not all(map(find_spec, _MODULES)):
        raise RetrieverError(f"{work} needs the extra 'align': pip install 'term-retriever[align]'")
