"""Pairs as the rows of a table."""

from collections.abc import Iterator

from retriever.align.document import Section
from retriever.align.pairs import Alignment
from retriever.io.tables import Cell

_FLAT = ("document", "name", "target_heading", "source_heading", "score", "target_key")
_NONE = Section("", "", "")
_WHOLE = (*_FLAT, "target_text", "source_text")
_ON_SCREEN = {"name": 20, "target_heading": 56, "source_heading": 36}


def header(format: str) -> tuple[str, ...]:
    """A label's section is often too long for a spreadsheet's cell, so only JSON Lines and Parquet have the texts."""
    return {"table": (*_ON_SCREEN, "score"), "jsonl": _WHOLE, "parquet": _WHOLE}.get(format, _FLAT)


def kinds(format: str) -> list[type]:
    return [float if column == "score" else str for column in header(format)]


def rows(alignment: Alignment, format: str, *, for_targets: bool) -> Iterator[list[Cell]]:
    for pair in alignment.pairs:
        partner = pair.best.section if pair.best else _NONE
        target, source = (pair.query, partner) if for_targets else (partner, pair.query)
        texts = {
            "document": alignment.document.id,
            "name": alignment.document.name,
            "target_heading": target.title,
            "source_heading": source.title,
            "target_key": target.key,
            "target_text": target.text,
            "source_text": source.text,
        }
        if format == "table":
            texts = {column: _shortened(texts[column], width) for column, width in _ON_SCREEN.items()}
        cells: dict[str, Cell] = {**texts, "score": round(pair.best.score, 4) if pair.best else None}
        yield [cells[column] for column in header(format)]


def _shortened(text: str, width: int) -> str:
    """Not at a space, which a file's name may lack."""
    return text if len(text) <= width else f"{text[: width - 1].rstrip()}…"
