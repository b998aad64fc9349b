"""The one reader: pick the format, and hand the file to the module for it."""

import re
from collections.abc import Sequence
from pathlib import Path

from retriever.errors import RetrieverError
from retriever.tables.delimited import read_delimited
from retriever.tables.jsonl import is_jsonl, read_jsonl
from retriever.tables.model import Column, Table, TableOptions
from retriever.tables.source import Source, decode, load_source
from retriever.tables.transport import is_transport, read_transport

_DETECT = TableOptions()


def read_table(source: str | Path | Source, columns: Sequence[Column], options: TableOptions = _DETECT) -> Table:
    """Read the table in a file, or on standard input if `source` is "-".

    `columns` are what finds the delimiter, the sheet and the header row. Options that do not apply to the file's
    format are ignored, so one set can serve all the files of a command.
    """
    loaded = load_source(source)
    if loaded.data.startswith(b"PK\x03\x04"):
        from retriever.tables.workbook import read_workbook

        return read_workbook(loaded, columns, loaded.sheet or options.sheet, options.header)
    if is_transport(loaded.data):
        return read_transport(loaded, columns, options.encoding)
    content = decode(loaded, options.encoding)
    if not content.strip():
        raise RetrieverError(f"{loaded.name} is empty. Check that it was saved or exported in full.")
    # Plain lines cannot fill two columns, so that option is meant for another of the command's files.
    several = sum(column.required for column in columns) > 1
    delimiter = None if several and options.delimiter == "none" else options.delimiter
    if delimiter is None:
        if is_jsonl(loaded, content):
            return read_jsonl(loaded, content, columns)
        # Left to itself, each line of these would be taken for a text.
        markup = re.match(r"\s*(<\?xml|<!doctype|<html|<table|\{\\rtf)", content, re.IGNORECASE)
        if markup or loaded.suffix == ".json":
            kind = "XML, HTML or RTF" if markup else "a JSON document"
            raise RetrieverError(f"{loaded.name} is {kind}, not a table. Save it as CSV, .xlsx or JSON Lines.")
    return read_delimited(loaded, content, columns, delimiter, options.header)
