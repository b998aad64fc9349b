"""The one writer: render rows in the planned format, and deliver the bytes."""

import codecs
import errno
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from retriever.io.archives import BLOCK
from retriever.io.files import replacing, write_error
from retriever.io.tables.cells import encode
from retriever.io.tables.lines import delimited_lines, json_lines
from retriever.io.tables.model import Batch, Cell
from retriever.io.tables.output import Output, behind_links, check_writable, is_stream


def write_table(
    output: Output, header: Sequence[str], rows: Iterable[Sequence[Cell]], preamble: Sequence[str] = ()
) -> None:
    """Write rows, each as wide as `header`, below any lines of `preamble`. A file appears whole or not at all."""
    lines = (encode(f"{line}\n") for line in preamble)
    _deliver(output, chain(lines, _render(output, header, [Batch(rows)], None)))


def write_batches(output: Output, header: Sequence[str], batches: Iterable[Batch], kinds: Sequence[type]) -> None:
    """As `write_table`, holding one batch at a time. `kinds` types Parquet's columns: str, float, int or list."""
    _deliver(output, _render(output, header, batches, kinds))


def _deliver(output: Output, chunks: Iterable[bytes]) -> None:
    path = output.path
    if path is None:
        _write_standard_output(chunks)
        return
    try:
        if is_stream(path):
            with path.open("wb") as stream:
                _pour(chunks, stream, path)
            return
        # The file may have been opened in a spreadsheet since the output was planned, or while it was written.
        check_writable(path)
        with replacing(behind_links(path), output.scratch) as draft:
            marking = output.format == "csv" and path.suffix.lower() != ".gz"
            _pour(_marked_for_excel(chunks, draft) if marking else chunks, draft, path)
            check_writable(path)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise write_error(path, error) from error


def _render(
    output: Output, header: Sequence[str], batches: Iterable[Batch], kinds: Sequence[type] | None
) -> Iterator[bytes]:
    if output.format == "xlsx":
        from retriever.io.tables.spreadsheet import workbook_blocks

        yield from workbook_blocks(header, (row for batch in batches for row in batch.rows), output.scratch)
    elif output.format == "parquet":
        from retriever.io.tables.columnar import parquet_blocks

        yield from parquet_blocks(header, batches, kinds)
    elif output.format == "table":
        from retriever.io.tables.aligned import aligned_lines

        room = shutil.get_terminal_size().columns if output.path is None and sys.stdout.isatty() else None
        for number, batch in enumerate(batches):
            yield encode("\n" * bool(number) + "".join(aligned_lines(header, batch.rows, room)))
    elif output.format == "jsonl":
        yield from (encode("".join(json_lines(header, batch.rows))) for batch in batches)
    else:
        yield from map(encode, delimited_lines(header, batches, {"csv": ",", "tsv": "\t"}[output.format]))


def _marked_for_excel(chunks: Iterable[bytes], draft: BinaryIO) -> Iterator[bytes]:
    """Excel reads an unmarked CSV file in a legacy code page. The mark trips other programs, so ASCII goes without."""
    marked = False
    for chunk in chunks:
        if not marked and not chunk.isascii():
            _prepend(draft, codecs.BOM_UTF8)
            marked = True
        yield chunk


def _prepend(file: BinaryIO, carried: bytes) -> None:
    """Move what the file holds along, a block at a time."""
    file.seek(0)
    while block := file.read(BLOCK):
        file.seek(-len(block), os.SEEK_CUR)
        moved = carried + block
        file.write(moved[: len(block)])
        carried = moved[len(block) :]
    file.write(carried)


def _pour(chunks: Iterable[bytes], stream: BinaryIO, path: Path) -> None:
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
