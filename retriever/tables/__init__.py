"""The one way that users' tables are read and written. See docs/tables.md."""

from retriever.tables.headers import merge_headers
from retriever.tables.model import Cell, Column, Row, Table, TableOptions
from retriever.tables.output import FORMATS, Output, plan_output
from retriever.tables.reading import read_table
from retriever.tables.source import Text, load_source, read_text
from retriever.tables.writing import write_table

__all__ = [
    "FORMATS",
    "Cell",
    "Column",
    "Output",
    "Row",
    "Table",
    "TableOptions",
    "Text",
    "load_source",
    "merge_headers",
    "plan_output",
    "read_table",
    "read_text",
    "write_table",
]
