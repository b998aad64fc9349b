"""Write a table: render its rows in the planned format, and send the bytes to a file or standard output."""

import codecs
import csv
import errno
import io
import logging
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from retriever.io.archives import BLOCK
from retriever.io.files import replacing, write_error
from retriever.io.tables.cells import as_json, distinct_keys, encode, flatten, looks_like_formula
from retriever.io.tables.model import Batch, Cell
from retriever.io.tables.output import Output, check_writable, is_stream, link_target

logger = logging.getLogger(__name__)


def write_table(
    output: Output, header: Sequence[str], rows: Iterable[Sequence[Cell]], preamble: Sequence[str] = ()
) -> None:
    """Write rows, each as wide as `header`, below any lines of `preamble`. A file appears whole or not at all."""
    lines = (encode(f"{line}\n") for line in preamble)
    write_output(output, chain(lines, _render(output, header, [Batch(rows)], None)))


def write_batches(output: Output, header: Sequence[str], batches: Iterable[Batch], kinds: Sequence[type]) -> None:
    """Write a table, holding one batch at a time. `kinds` types Parquet's columns: str, float, int or list."""
    write_output(output, _render(output, header, batches, kinds))


def write_output(output: Output, chunks: Iterable[bytes]) -> None:
    path = output.path
    if path is None:
        _write_standard_output(chunks)
        return
    try:
        if is_stream(path):
            with path.open("wb") as stream:
                _write_chunks(chunks, stream, path)
            return
        # The file may have been opened in a spreadsheet since the output was planned, or while it was written.
        check_writable(path)
        with replacing(link_target(path), output.scratch) as draft:
            marking = output.format == "csv" and path.suffix.lower() != ".gz"
            _write_chunks(_marked_for_excel(chunks, draft) if marking else chunks, draft, path)
            check_writable(path)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise write_error(path, error) from error


def _render(
    output: Output, header: Sequence[str], batches: Iterable[Batch], kinds: Sequence[type] | None
) -> Iterator[bytes]:
    if output.format == "xlsx":
        from retriever.io.tables.xlsx_writer import workbook_blocks

        yield from workbook_blocks(header, (row for batch in batches for row in batch.rows), output.scratch)
    elif output.format == "parquet":
        from retriever.io.tables.parquet_writer import parquet_blocks

        yield from parquet_blocks(header, batches, kinds)
    elif output.format == "table":
        from retriever.io.tables.aligned import aligned_lines

        room = shutil.get_terminal_size().columns if output.path is None and sys.stdout.isatty() else None
        for number, batch in enumerate(batches):
            yield encode("\n" * bool(number) + "".join(aligned_lines(header, batch.rows, room)))
    elif output.format == "jsonl":
        yield from (encode("".join(_json_lines(header, batch.rows))) for batch in batches)
    else:
        yield from map(encode, _delimited_lines(header, batches, {"csv": ",", "tsv": "\t"}[output.format]))


def _delimited_lines(header: Sequence[str], batches: Iterable[Batch], delimiter: str) -> Iterator[str]:
    """Yield the header's line of CSV or TSV, and then each batch's lines as one text."""
    buffer = io.StringIO()
    # The csv module quotes a cell for the characters of its line ending, so it gets both and the CR is cut off after.
    writer = csv.writer(buffer, delimiter=delimiter, lineterminator="\r\n")
    guarded = 0
    for batch in chain([Batch([header])], batches):
        lines = []
        for row in batch.rows:
            cells = [flatten(cell) for cell in row]
            for position, cell in enumerate(cells):
                if isinstance(cell, str) and looks_like_formula(cell):
                    cells[position] = f"'{cell}"
                    guarded += 1
            buffer.seek(0)
            buffer.truncate()
            writer.writerow(cells)
            lines.append(buffer.getvalue().removesuffix("\r\n") + "\n")
        yield "".join(lines)
    if guarded:
        logger.warning(
            "Put an apostrophe before %s that a spreadsheet would run as a formula. "
            "The jsonl, xlsx and parquet formats keep cells exactly.",
            "1 cell" if guarded == 1 else f"{guarded} cells",
        )


def _json_lines(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Iterator[str]:
    keys = distinct_keys(header)
    for row in rows:
        line = as_json(dict(zip(keys, row, strict=True)))
        # JSON allows these as they are, but many readers end a line at them.
        yield re.sub("[\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", line) + "\n"


def _marked_for_excel(chunks: Iterable[bytes], draft: BinaryIO) -> Iterator[bytes]:
    """Pass the chunks on, and put a byte-order mark at the start of `draft` once one of them is not ASCII.

    Excel reads an unmarked CSV file in a legacy code page. The mark trips other programs, so ASCII goes without.
    """
    marked = False
    for chunk in chunks:
        if not marked and not chunk.isascii():
            _prepend(draft, codecs.BOM_UTF8)
            marked = True
        yield chunk


def _prepend(file: BinaryIO, carried: bytes) -> None:
    """Insert bytes at the start of a file, moving its content along a block at a time."""
    file.seek(0)
    while block := file.read(BLOCK):
        file.seek(-len(block), os.SEEK_CUR)
        moved = carried + block
        file.write(moved[: len(block)])
        carried = moved[len(block) :]
    file.write(carried)


def _write_chunks(chunks: Iterable[bytes], stream: BinaryIO, path: Path) -> None:
    if path.suffix.lower() != ".gz":
        for chunk in chunks:
            stream.write(chunk)
            stream.flush()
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
                _write_all(binary, chunk)
            sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        if error.errno == errno.EINVAL and sys.platform == "win32":  # How Windows reports a closed pipe.
            raise BrokenPipeError(errno.EPIPE, error.strerror) from error
        raise write_error(Path("standard output"), error) from error


def _write_all(stream: BinaryIO, data: bytes) -> None:
    # With PYTHONUNBUFFERED, which containers often set, a write may take only a part.
    rest = memoryview(data)
    while rest:
        rest = rest[stream.write(rest) :]
