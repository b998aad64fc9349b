"""A table together with its results."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from retriever.engine.columns import ResultColumns
from retriever.engine.result import Result
from retriever.io.tables import Cell, Row, Table, merge_headers
from retriever.io.tables.cells import flatten


def answered(table: Table, results: Sequence[Result], columns: ResultColumns) -> tuple[list[str], Iterator[list[Cell]]]:
    """The header and the rows to write."""
    pairs = zip(table.rows, results, strict=True)
    rows: Iterator[list[Cell]] = ([*row.cells, *added] for row, result in pairs for added in columns.rows(result))
    return merge_headers(table.header, columns.header), rows


def result_table(table: Table, results: Sequence[Result], columns: ResultColumns) -> Table:
    """As if it had been written and read again, but with the input's own line numbers."""
    rows = [
        Row(row.line, (*row.cells, *(str(flatten(cell)) for cell in added)))
        for row, result in zip(table.rows, results, strict=True)
        for added in columns.rows(result)
    ]
    return replace(table, header=tuple(merge_headers(table.header, columns.header)), rows=rows)
