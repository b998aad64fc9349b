"""Open the input of a run: a file, standard input or a named pipe."""

import io
import os
import stat
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from retriever.batch.pipes import Pipe
from retriever.datasets import pubtator
from retriever.datasets.corpus import open_corpus
from retriever.datasets.decisions import SQLITE
from retriever.errors import RetrieverError
from retriever.io.archives import BLOCK, Member, read_error
from retriever.io.streams import head_of
from retriever.io.tables import Column, Output, Stream, TableOptions
from retriever.io.tables.layout import MOST_TITLE_ROWS
from retriever.io.tables.output import is_stream
from retriever.io.tables.reading import open_text
from retriever.io.tables.spool import view
from retriever.runtime import limits

_STANDARD_INPUT = "standard input"
_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)


def open_input(source: str, columns: Sequence[Column], options: TableOptions, output: Output) -> Stream:
    """If the `output` is a file, nobody waits for rows. Then a pipe is read to its end first, and is like any file."""
    if source != "-" and (not is_stream(Path(source)) or Path(source).is_dir()):
        return open_corpus(source, columns, options)
    if source == "-" and sys.stdin is None:
        raise RetrieverError("Standard input is closed. Name a file with --input.")
    if source == "-" and _is_file(file := sys.stdin.buffer):
        member = Member(_STANDARD_INPUT, PurePosixPath(_STANDARD_INPUT), partial(view, file, file.tell()))
        return open_corpus(member, columns, options)
    try:
        pipe = Pipe(_STANDARD_INPUT, sys.stdin.fileno()) if source == "-" else Pipe(source, os.open(source, _READING))
    except OSError as error:
        raise read_error(source, error) from error
    folder = output.file.parent if output.file else None
    while folder is None and not pipe.ended and _can_flow(pipe):
        try:
            return open_text(pipe.blocks(), pipe.suffix, columns, options)
        except RetrieverError:
            # The header may be yet to come, below a title.
            if pipe.head.count(b"\n") > 2 * MOST_TITLE_ROWS or len(pipe.head) > limits.MAX_ROW_BYTES:
                raise
        pipe.wait()
    return open_corpus(pipe.as_file(folder), columns, options)


def _is_file(stream: IO[bytes]) -> bool:
    # Windows says that a pipe is seekable.
    try:
        return stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    except io.UnsupportedOperation:
        return True  # It is in memory.


def _can_flow(pipe: Pipe) -> bool:
    start = Member.of_bytes("", pipe.head[:BLOCK])
    return pipe.is_text and not pipe.head.startswith(SQLITE) and not pubtator.is_pubtator(head_of(start))
