"""Read the pairs of sections that `retriever align` writes."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, fields

from retriever.align.document import OPENING
from retriever.errors import RetrieverError
from retriever.io.archives import Member
from retriever.io.tables import Column, Table, TableOptions, open_table
from retriever.io.tables.source import member_of, unpacked
from retriever.language.folding import fold
from retriever.runtime.messages import counted, on_lines

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Pair:
    """A section of a guide and its source. A section that is still to be drafted needs no `target_text`."""

    document: str
    target_heading: str
    source_heading: str
    source_text: str
    target_text: str = ""
    target_key: str = ""


def read_pairs(files: Iterable[str], encoding: str | None = None) -> list[Pair]:
    return [pair for file in files for pair in pairs_in(member_of(file), encoding, targets=True)]


def pairs_in(file: Member, encoding: str | None, *, targets: bool) -> list[Pair]:
    """Read the rows that have a source and, if `targets` is true, a target. Other rows are reported."""
    texts = ("source_text", "target_text") if targets else ("source_text",)
    columns = [Column(field.name, required=field.name == "document") for field in fields(Pair)]
    table = open_table(unpacked(file), columns, TableOptions(encoding=encoding))
    if missing := [name for name in texts if name not in table.positions]:
        raise RetrieverError(
            f"{table.name} has no column {missing[0]!r}. Pairs need document and {' and '.join(texts)}, "
            "which `retriever align` writes to a .jsonl or .parquet file."
        )
    return _usable(table.whole(), texts)


def _usable(table: Table, texts: tuple[str, ...]) -> list[Pair]:
    rows = [(row.line, Pair(*(table.cell(row, field.name).strip() for field in fields(Pair)))) for row in table.rows]
    headed = {pair.document for _, pair in rows if pair.target_heading}
    pairs, empty, titles = [], [], 0
    for line, pair in rows:
        if pair.target_key == OPENING and pair.document in headed:
            titles += 1
        elif not all(fold(getattr(pair, name)) for name in texts):
            empty.append(line)
        elif not pair.document:
            raise RetrieverError(f"{table.name}, line {line}: the document is empty. Give each pair its document's id.")
        else:
            pairs.append(pair)
    if not pairs:
        raise RetrieverError(f"{table.name} has no rows with {' and '.join(texts)}. `retriever align` makes them.")
    if titles:
        logger.info("%s: left out %s above a guide's first heading.", table.name, counted(titles, "title block"))
    if empty:
        lacking = " or no ".join(texts)
        logger.warning(
            "%s: left out %s with no %s (%s).", table.name, counted(len(empty), "row"), lacking, on_lines(empty)
        )
    return pairs


def by_document(pairs: Iterable[Pair]) -> dict[str, list[Pair]]:
    documents: dict[str, list[Pair]] = {}
    for pair in pairs:
        documents.setdefault(pair.document, []).append(pair)
    return documents


def guides_of(pairs: Iterable[Pair]) -> dict[str, str]:
    """Each document's guide, put together from its sections."""
    return {id: " ".join(dict.fromkeys(pair.target_text for pair in own)) for id, own in by_document(pairs).items()}
