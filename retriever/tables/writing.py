"""The one writer: render rows in the planned format, and deliver the bytes."""

import codecs
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from retriever.files import replacing, write_error
from retriever.tables.cells import encode
from retriever.tables.lines import delimited_lines, json_lines
from retriever.tables.model import Cell
from retriever.tables.output import Output, check_writable, is_stream


def write_table(
    output: Output, header: Sequence[str], rows: Iterable[Sequence[Cell]], preamble: Sequence[str] = ()
) -> None:
    """Write rows, each as wide as `header`, below any lines of `preamble`. A file appears whole or not at all."""
    path = output.path
    room = shutil.get_terminal_size().columns if path is None and sys.stdout.isatty() else None
    chunks: Iterable[bytes] = chain(
        (encode(f"{line}\n") for line in preamble), _render(output.format, header, rows, room)
    )
    if path is None:
        _write_standard_output(chunks)
        return
    try:
        if is_stream(path):
            with path.open("wb") as stream:
                _pour(chunks, stream, path)
            return
        if output.format == "csv" and path.suffix.lower() != ".gz":
            chunks = _marked_for_excel(chunks)
        # The file may have been opened in a spreadsheet since the output was planned.
        check_writable(path)
        # Replacing a link would cut it, and leave the file behind it as it was.
        with replacing(Path(os.path.realpath(path)) if path.is_symlink() else path) as draft:
            _pour(chunks, draft, path)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise write_error(path, error) from error


def _render(format: str, header: Sequence[str], rows: Iterable[Sequence[Cell]], room: int | None) -> Iterator[bytes]:
    if format == "xlsx":
        from retriever.tables.spreadsheet import workbook_bytes

        yield workbook_bytes(header, rows)
    elif format == "table":
        from retriever.tables.aligned import aligned_lines

        yield from map(encode, aligned_lines(header, rows, room))
    elif format == "jsonl":
        yield from map(encode, json_lines(header, rows))
    else:
        yield from map(encode, delimited_lines(header, rows, {"csv": ",", "tsv": "\t"}[format]))


def _marked_for_excel(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Excel reads an unmarked CSV file in a legacy code page. The mark trips other programs, so ASCII goes without."""
    data = b"".join(chunks)
    if not data.isascii():
        yield codecs.BOM_UTF8
    yield data


def _pour(chunks: Iterable[bytes], stream: BinaryIO, path: Path) -> None:
    if path.suffix.lower() != ".gz":
        stream.writelines(chunks)
        return
    import gzip

    # No name and no time, so that equal tables give equal files.
    with gzip.GzipFile(filename="", mode="wb", fileobj=stream, mtime=0, compresslevel=6) as compressed:
        compressed.writelines(chunks)


def _write_standard_output(chunks: Iterable[bytes]) -> None:
    # Bytes bypass the console's code page. A notebook's standard output takes only text.
    binary = getattr(sys.stdout, "buffer", None)
    try:
        sys.stdout.flush()
        for chunk in chunks:
            if binary is None:
                sys.stdout.write(chunk.decode())
            else:
                binary.write(chunk)
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise write_error(Path("standard output"), error) from error
