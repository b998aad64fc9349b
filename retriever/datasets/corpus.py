"""Detect a corpus's format, and open the corpus as a table with a row for each mention."""

from collections.abc import Sequence
from pathlib import Path

from retriever.datasets import brat, pubtator
from retriever.datasets.decisions import SQLITE, log_as_table
from retriever.errors import RetrieverError
from retriever.io.archives import Member, members_of_folder, members_of_zip
from retriever.io.streams import head_of
from retriever.io.tables import Column, Row, Stream, Table, TableOptions, open_table, read_text
from retriever.io.tables.headers import locate
from retriever.io.tables.source import member_of, unpacked


def read_corpus(source: str | Path | Member, columns: Sequence[Column], options: TableOptions) -> Table:
    """Read a whole table, brat or PubTator corpus, or decision log, and locate `columns` in it."""
    return open_corpus(source, columns, options).whole()


def open_corpus(source: str | Path | Member, columns: Sequence[Column], options: TableOptions) -> Stream:
    """Open what `read_corpus` reads. A table's rows are read as they are needed, and other formats at once."""

    def table(name: str, header: tuple[str, ...], rows: list[Row]) -> Stream:
        return Stream.of(Table(name, header, rows, locate(name, header, columns)))

    path = None if isinstance(source, Member) else Path(source)
    if path and path.is_dir():
        if not _has_brat(members := members_of_folder(path)):
            raise RetrieverError(f"{path} is a folder with no .ann files of brat. Name a file in it.")
        rows = brat.brat_rows(str(path), members, members_of_folder(path.resolve().parent / "text"), options.encoding)
        return table(str(path), brat.HEADER, rows)
    member = source if isinstance(source, Member) else member_of(source)
    if member.read(len(SQLITE)) == SQLITE:
        if not (path and path.is_file()):
            raise RetrieverError(f"{member.name} is a database. A decision log can only be read where it lies.")
        return Stream.of(log_as_table(path, columns))
    if _has_brat(members := members_of_zip(member) or [member]):
        own = [path.with_suffix(".txt"), path.resolve().parent.parent / "text" / f"{path.stem}.txt"] if path else []
        beside = [Member.of_file(text) for text in own if members == [member] and text.is_file()]
        return table(member.name, brat.HEADER, brat.brat_rows(member.name, members, beside, options.encoding))
    member = unpacked(member)
    if options.delimiter is None and pubtator.is_pubtator(head_of(member)):
        return table(member.name, pubtator.HEADER, pubtator.pubtator_rows(read_text(member, options.encoding)))
    return open_table(member, columns, options)


def _has_brat(members: Sequence[Member]) -> bool:
    return any(member.key.endswith(".ann") for member in members)
