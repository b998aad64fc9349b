"""Read a table: tell the file's format from its content, and call the reader for that format."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from retriever.errors import RetrieverError
from retriever.io.archives import ZIP, Member, is_open_document
from retriever.io.rereadable import Rereadable
from retriever.io.spool import seekable
from retriever.io.streams import OLD_OFFICE, PARQUET, blocks_of, lines_of, text_of
from retriever.io.tables.delimited import read_delimited
from retriever.io.tables.jsonl_reader import is_jsonl, read_jsonl
from retriever.io.tables.model import Column, Stream, Table, TableOptions
from retriever.io.tables.source import Source, member_of, split_sheet, unpacked
from retriever.io.tables.statistics_reader import STATISTICS, read_statistics
from retriever.io.tables.xpt_reader import XPT, read_xpt

BINARY = (ZIP, OLD_OFFICE, PARQUET, *XPT, *STATISTICS)  # How the formats start that can only be read whole.
_DETECT = TableOptions()
_SIGNATURE_BYTES = 32
# Web applications offer HTML, a part of a page or a page as MIME, under the name .xls.
_MARKUP = re.compile(r"(?i)\s*(<\?xml|<!doctype|<html|<table|<(head|body|meta|style|div)[\s>]|mime-version:|\{\\rtf)")


def read_table(source: str | Path | Source, columns: Sequence[Column], options: TableOptions = _DETECT) -> Table:
    """Read the table in a file, or on standard input if `source` is "-".

    The delimiter, the sheet and the header row are found by looking for `columns`. Options that do not apply to the
    file's format are ignored, so one set can serve all the files of a command. Every cell of the result is text.

    >>> table = read_table(Source("a.csv", ".csv", b"Case;Verbatim\\n007;rash\\n", ""), [Column("text", ("verbatim",))])
    >>> table.header, table.cell(table.rows[0], "text")
    (('Case', 'Verbatim'), 'rash')
    """
    if isinstance(source, Source):
        member = replace(Member.of_bytes(f"table{source.suffix}", source.data), name=source.name)
    else:
        member = unpacked(member_of(source))
    return open_table(member, columns, options).whole()


def open_table(member: Member, columns: Sequence[Column], options: TableOptions) -> Stream:
    """Open a table as `read_table` does, but read each row, and raise any fault in it, only when it is needed."""
    start = member.read(_SIGNATURE_BYTES)
    if start.startswith((ZIP, OLD_OFFICE)):
        options = replace(options, sheet=split_sheet(member.name)[1] or options.sheet)
        return _workbook_reader(member, start)(member, columns, options)
    if start.startswith(PARQUET):
        from retriever.io.tables.parquet_reader import read_parquet

        return read_parquet(member, columns)
    if start.startswith(XPT):
        return Stream.of(read_xpt(member, columns, options.encoding))
    if start.startswith(tuple(STATISTICS)):
        return Stream.of(read_statistics(member, columns, options.encoding))
    return open_text(blocks_of(member), member.path.suffix.lower(), columns, options)


def _workbook_reader(member: Member, start: bytes) -> Callable[[Member, Sequence[Column], TableOptions], Stream]:
    """Import the reader for this workbook's format, and no other, as each library is slow to load."""
    if start.startswith(OLD_OFFICE):
        from retriever.io.tables.xls_reader import read_xls

        return read_xls
    with seekable(member) as stream:
        if is_open_document(member.name, stream):
            from retriever.io.tables.ods_reader import read_ods

            return read_ods
    from retriever.io.tables.xlsx_reader import read_xlsx

    return read_xlsx


def open_text(blocks: Rereadable[bytes], suffix: str, columns: Sequence[Column], options: TableOptions) -> Stream:
    """Open a text file as JSON Lines, delimited text or plain lines."""
    lines = lines_of(text_of(blocks, options.encoding))
    if not (start := "\n".join(islice(filter(str.strip, lines.preview()), 4))):
        raise RetrieverError(f"{lines.name} is empty. Check that it was saved or exported in full.")
    # Plain lines cannot fill two columns, so that option is meant for another of the command's files.
    if options.delimiter == "none" and sum(column.required for column in columns) > 1:
        options = replace(options, delimiter=None)
    if options.delimiter is None:
        if is_jsonl(suffix, start):
            return read_jsonl(lines, columns)
        # Left to itself, each line of these would be taken for a text.
        markup = _MARKUP.match(start)
        if markup or suffix == ".json":
            kind = "XML, HTML or RTF" if markup else "a JSON document"
            raise RetrieverError(f"{lines.name} is {kind}, not a table. Save it as CSV, .xlsx or JSON Lines.")
    return read_delimited(lines, suffix, columns, options)
