"""Settle where results will go, and refuse a bad place before the slow work begins."""

import os
import stat
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from retriever.errors import RetrieverError
from retriever.io.files import write_error
from retriever.io.tables.source import format_suffix, split_sheet

FORMATS = ("table", "csv", "tsv", "jsonl", "xlsx", "parquet")
_BINARY = ("xlsx", "parquet")

_SUFFIXES = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".txt": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".xlsx": "xlsx",
    ".parquet": "parquet",
}
_STANDARD_OUTPUT = ("-", "/dev/stdout", "/dev/fd/1")


@dataclass(frozen=True)
class Output:
    """A file, or standard output if `path` is None, and one of `FORMATS`. Drafts go in any `scratch` folder."""

    path: Path | None
    format: str
    scratch: Path | None = None

    @property
    def file(self) -> Path | None:
        """The regular file that will be replaced, or None for standard output, a device or a pipe."""
        return None if self.path is None or is_stream(self.path) else link_target(self.path)


def plan_output(path: str | Path | None, format: str | None, inputs: Iterable[str | Path] = ()) -> Output:
    """Choose the format, and check that `path` can be written and is none of `inputs` ("-" is standard input)."""
    if format is not None and format not in FORMATS:
        raise RetrieverError(f"Unknown format {format!r}. Choose one of {', '.join(FORMATS)}.")
    if path is None or str(path) in _STANDARD_OUTPUT:
        terminal = sys.stdout.isatty()
        if terminal and format in _BINARY:
            raise RetrieverError(f"A terminal cannot show {format}. Name a file with --output.")
        _refuse_inputs("standard output", _stream_status(sys.stdout), inputs)
        return Output(None, format or ("table" if terminal else "tsv"))

    target = Path(path)
    try:
        if target.is_dir() or str(path).endswith(("/", os.sep)):
            raise RetrieverError(f"Cannot write {path}: it is a folder. Name a file, such as {target / 'results.csv'}.")
        if is_stream(target):
            return Output(target, format or _SUFFIXES.get(format_suffix(target), "tsv"))
        _refuse_inputs(str(target), _status(target), inputs)
        check_writable(target)
    except OSError as error:
        raise write_error(target, error) from error
    return Output(target, _file_format(target, format))


def is_stream(path: Path) -> bool:
    """Say whether `path` is a device or a pipe, which is written to and never replaced."""
    status = _status(path)
    return str(path).lower() == os.devnull or (status is not None and not stat.S_ISREG(status.st_mode))


def link_target(path: Path) -> Path:
    """Return the file that `path` leads to. Replacing a link itself would leave the file behind it as it was."""
    return Path(os.path.realpath(path)) if path.is_symlink() else path


def check_writable(path: Path) -> None:
    """Raise if `path` is read-only or locked, or its folder cannot take a new file. Nothing is changed."""
    real = Path(os.path.realpath(path))
    if not real.parent.is_dir():
        raise RetrieverError(f"Cannot write {path}: the folder {real.parent} does not exist. Create it first.")
    if not os.access(real.parent, os.W_OK):
        raise RetrieverError(f"Cannot write {path}: the folder {real.parent} is read-only. Choose another place.")
    if not os.path.lexists(real):
        return
    if not real.stat().st_mode & 0o222:
        raise RetrieverError(f"Cannot write {path}: it is read-only. Make it writable or choose another name.")
    # Windows refuses this while Excel has the file open.
    real.open("r+b").close()
    # Elsewhere, Excel and LibreOffice only leave a marker beside the file.
    for marker in (real.with_name(f"~${real.name}"), real.with_name(f".~lock.{real.name}#")):
        if os.path.lexists(marker):
            raise RetrieverError(
                f"Cannot write {path}: it is open in Excel or LibreOffice. Close it or choose another name. "
                f"If it is not open, delete {marker}."
            )


def _file_format(path: Path, format: str | None) -> str:
    implied = _SUFFIXES.get(format_suffix(path))
    if format and implied and format != implied and (format in _BINARY or implied in _BINARY):
        raise RetrieverError(f"{path} would not open if written as {format}. Change the extension or drop --format.")
    if chosen := format or implied:
        return chosen
    raise RetrieverError(
        f"Cannot tell a format from {path}. End it in .csv, .tsv, .jsonl, .xlsx or .parquet, or give --format."
    )


def _refuse_inputs(name: str, written: os.stat_result | None, inputs: Iterable[str | Path]) -> None:
    """Raise if the output, whose status is `written`, is the same file as one of `inputs`."""
    if written is None or not stat.S_ISREG(written.st_mode):
        return
    for source in inputs:
        piped = str(source) == "-"
        read = _stream_status(sys.stdin) if piped else _status(split_sheet(source)[0])
        # Some network drives give every file the number 0, and there only the names can tell.
        if read is not None and os.path.samestat(read, written) and (read.st_ino or _same_name(name, source)):
            what = "the file on standard input" if piped else f"the input file {source}"
            raise RetrieverError(f"Writing to {name} would overwrite {what}. Choose another name for the output.")


def _same_name(first: str, second: str | Path) -> bool:
    return os.path.realpath(first).casefold() == os.path.realpath(split_sheet(second)[0]).casefold()


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None


def _stream_status(stream: TextIO | None) -> os.stat_result | None:
    try:
        return None if stream is None else os.fstat(stream.fileno())
    except (OSError, ValueError):
        return None
