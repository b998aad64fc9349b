"""Read documents, one at a time, from text files, folders, archives, PubTator files and tables."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from retriever.datasets.annotated import Document, text_as_given
from retriever.datasets.pubtator import is_pubtator, pubtator_documents
from retriever.datasets.table import Layout
from retriever.errors import RetrieverError
from retriever.io.archives import Member, members_of_folder, members_of_zip
from retriever.io.streams import head_of
from retriever.io.tables import Column, open_table, read_text
from retriever.io.tables.source import member_of
from retriever.runtime.messages import counted, listed

logger = logging.getLogger(__name__)

_TEXT_SUFFIXES = ("", ".txt", ".text", ".md", ".pubtator")
_TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet", ".jsonl", ".ndjson"),
    *(".xpt", ".sas7bdat", ".sav", ".dta"),
)
_TEXT = ("narrative", "note", "note_text", "abstract", "body", "content", "report", "texts")
_NAME = ("document_id", "doc", "doc_id", "note_id", "pmid", "case_id", "report_id")


def files_of(sources: Iterable[str]) -> list[Member]:
    """The files that are named, and the text files in the folders and zip archives that are. "-" is standard input."""
    files = []
    for source in sources:
        if source != "-" and Path(source).is_dir():
            files += _text_files(source, members_of_folder(Path(source)))
        elif (member := member_of(source)).path.suffix.lower() in _TABLE_SUFFIXES:
            raise RetrieverError(f"{source} is a table. To read a document from each row, put --input before it.")
        else:
            packed = members_of_zip(member)
            files += [member] if packed is None else _text_files(source, packed)
    return files


def documents_in_files(files: Iterable[Member], encoding: str | None) -> Iterator[Document]:
    """A document for each file, named as the file is, or for each article of a PubTator file."""
    for file in files:
        if is_pubtator(head_of(file)):
            yield from pubtator_documents(read_text(file, encoding))
        else:
            yield Document(file.name, text_as_given(file, encoding))


def documents_in_table(source: str, layout: Layout) -> Iterator[Document]:
    """A document for each row. Without a column of names, the rows are numbered from 1."""
    text = Column("text", _TEXT, layout.text_column, "--text-column")
    name = Column("document", _NAME, layout.document_column, "--document-column", required=False, fallbacks=("id",))
    table = open_table(member_of(source), [text, name], layout.options)
    at_text, at_name = table.positions["text"], table.positions.get("document")
    return (
        Document(str(number) if at_name is None else row.cells[at_name] or f"row {number}", row.cells[at_text])
        for number, row in enumerate(table.rows, 1)
    )


def _text_files(source: str, members: list[Member]) -> list[Member]:
    texts = [member for member in members if member.path.suffix.lower() in _TEXT_SUFFIXES]
    if not texts:
        raise RetrieverError(f"{source} holds no text file. Save each document as .txt, or give a table with --input.")
    if others := [
        member.path.name for member in members if member.path.suffix.lower() not in (*_TEXT_SUFFIXES, ".ann")
    ]:
        logger.warning(
            "%s: passed over %s, not being plain text: %s.", source, counted(len(others), "file"), listed(others)
        )
    return texts
