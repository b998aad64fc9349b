"""Read and write users' tables, in every format. See docs/tables.md."""

from retriever.io.tables.headers import merge_headers
from retriever.io.tables.model import Batch, Cell, Column, Row, Stream, Table, TableOptions
from retriever.io.tables.output import FORMATS, Output, plan_output
from retriever.io.tables.reading import open_table, read_table
from retriever.io.tables.source import Text, load_source, read_text
from retriever.io.tables.writing import write_batches, write_table

__all__ = [
    "FORMATS",
    "Batch",
    "Cell",
    "Column",
    "Output",
    "Row",
    "Stream",
    "Table",
    "TableOptions",
    "Text",
    "load_source",
    "merge_headers",
    "open_table",
    "plan_output",
    "read_table",
    "read_text",
    "write_batches",
    "write_table",
]
