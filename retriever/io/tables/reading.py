"""The one reader: pick the format, and hand the file to the module for it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from retriever.errors import RetrieverError
from retriever.io.archives import ZIP, Member
from retriever.io.tables.decoding import PARQUET, lines_of, text_of
from retriever.io.tables.delimited import read_delimited
from retriever.io.tables.jsonl import is_jsonl, read_jsonl
from retriever.io.tables.model import Column, Stream, Table, TableOptions
from retriever.io.tables.passes import Passes
from retriever.io.tables.source import Source, member_of, split_sheet, unpacked
from retriever.io.tables.transport import is_transport, read_transport

_DETECT = TableOptions()
_SIGNATURE_BYTES = 32


def read_table(source: str | Path | Source, columns: Sequence[Column], options: TableOptions = _DETECT) -> Table:
    """Read the table in a file, or on standard input if `source` is "-".

    `columns` are what finds the delimiter, the sheet and the header row. Options that do not apply to the file's
    format are ignored, so one set can serve all the files of a command.
    """
    if isinstance(source, Source):
        member = replace(Member.of_bytes(f"table{source.suffix}", source.data), name=source.name)
    else:
        member = unpacked(member_of(source))
    return open_table(member, columns, options).whole()


def open_table(member: Member, columns: Sequence[Column], options: TableOptions) -> Stream:
    """As `read_table`, but the rows are read when they are needed, and a fault in one is raised then."""
    start = member.read(_SIGNATURE_BYTES)
    if start.startswith(ZIP):
        from retriever.io.tables.workbook import read_workbook

        return read_workbook(member, columns, split_sheet(member.name)[1] or options.sheet, options.header)
    if start.startswith(PARQUET):
        from retriever.io.tables.parquet import read_parquet

        return read_parquet(member, columns)
    if is_transport(start):
        return Stream.of(read_transport(member.name, member.read(), columns, options.encoding))
    return open_text(Passes(member.name, lambda _: member.blocks()), member.path.suffix.lower(), columns, options)


def open_text(blocks: Passes[bytes], suffix: str, columns: Sequence[Column], options: TableOptions) -> Stream:
    lines = lines_of(text_of(blocks, options.encoding))
    if not (start := "\n".join(islice(filter(str.strip, lines.survey()), 4))):
        raise RetrieverError(f"{lines.name} is empty. Check that it was saved or exported in full.")
    # Plain lines cannot fill two columns, so that option is meant for another of the command's files.
    if options.delimiter == "none" and sum(column.required for column in columns) > 1:
        options = replace(options, delimiter=None)
    if options.delimiter is None:
        if is_jsonl(suffix, start):
            return read_jsonl(lines, columns)
        # Left to itself, each line of these would be taken for a text.
        markup = re.match(r"\s*(<\?xml|<!doctype|<html|<table|\{\\rtf)", start, re.IGNORECASE)
        if markup or suffix == ".json":
            kind = "XML, HTML or RTF" if markup else "a JSON document"
            raise RetrieverError(f"{lines.name} is {kind}, not a table. Save it as CSV, .xlsx or JSON Lines.")
    return read_delimited(lines, suffix, columns, options)
