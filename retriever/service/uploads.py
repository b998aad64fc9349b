"""Files under review. Each is kept as it came, with the index's proposals, so that work survives a restart."""

import json
import logging
import re
import secrets
import shutil
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel

from retriever.datasets.corpus import read_corpus
from retriever.datasets.decisions import Key
from retriever.datasets.table import Layout
from retriever.engine.result import Result
from retriever.errors import RetrieverError
from retriever.io.archives import Member
from retriever.io.files import replacing, write_error
from retriever.io.tables import Column, Row, Table, TableOptions
from retriever.language.folding import fold
from retriever.service.schemas import LONGEST_TEXT
from retriever.service.session import ReviewSession

logger = logging.getLogger(__name__)

_INFO, _DATA, _PROPOSALS = "about.json", "upload", "proposals.json"
_TEXTS_AT_ONCE = 128
_COUNTS = ("frequency", "freq", "source_frequency", "occurrences", "n")
_COUNT = re.compile(r"(\d{1,3}(?:[,. '\u00a0\u202f]\d{3})+|\d{1,15})(?:[.,]0{1,2})?")


@dataclass(frozen=True)
class UploadInfo:
    """A file's name and how to read it, as stored in about.json. An option that is None is detected."""

    name: str
    text_column: str | None = None
    code_column: str | None = None
    count_column: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    uploaded: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))


@dataclass(frozen=True, slots=True)
class ReviewItem:
    """What one decision covers: a distinct text, or a source code with its text. `count` is its frequency."""

    key: Key
    text: str
    count: int


class _SavedProposals(BaseModel):
    """The contents of proposals.json. `basis` identifies the index and the precision that gave the results."""

    basis: str
    results: list[Result]


class Upload:
    """An uploaded table, with its items (the commonest first) and the index's proposals for them."""

    def __init__(self, folder: Path, info: UploadInfo, data: bytes) -> None:
        self.folder, self.info = folder, info
        self.notes: list[str] = []
        with collect_messages(self.notes):
            self.table = _read_table(info, data)
        counts: Counter[Key] = Counter()
        texts: dict[Key, str] = {}
        for row in self.table.rows:
            if len(text := self.table.cell(row, "text")) > LONGEST_TEXT:
                raise RetrieverError(
                    f"{info.name}, line {row.line}: a text may have up to {LONGEST_TEXT:,} characters."
                )
            if any(key := self.key(row)):
                texts.setdefault(key, text)
                counts[key] += self._count(row)
        if not texts:
            raise RetrieverError(f"{info.name} has no texts.")
        self.items = [ReviewItem(key, texts[key], count) for key, count in counts.most_common()]
        self.proposals: list[Result] = []  # In the order of `items`. It grows as the items are coded.
        self.done, self.error, self.stopped = 0, "", False

    def key(self, row: Row) -> Key:
        """Give the key of the item that a row belongs to."""
        return self.table.cell(row, "code").strip(), fold(self.table.cell(row, "text"))

    def _count(self, row: Row) -> int:
        if not (cell := self.table.cell(row, "count").strip()):
            return 1
        if not (number := _COUNT.fullmatch(cell)):
            column = self.table.header[self.table.positions["count"]]
            raise RetrieverError(f"{self.info.name}, line {row.line}: {column!r} must hold a whole number of rows.")
        return int(re.sub(r"\D", "", number[1]))


class UploadStore:
    """The uploads of one decision log, each in a folder of its own beside the log."""

    def __init__(self, session: ReviewSession) -> None:
        self._session, self._lock = session, threading.Lock()
        self.folder = session.log.path.with_name(f"{session.log.path.name}.files")
        self._opened: dict[str, Upload] = {}
        # Proposals from another index, or for another precision, are made again.
        self._basis = json.dumps([session.engine.bundle.fingerprint, session.precision])

    def listing(self) -> dict[str, UploadInfo]:
        """Describe the stored uploads by id, the newest first."""
        paths = self.folder.glob(f"*/{_INFO}")
        found = {path.parent.name: UploadInfo(**json.loads(path.read_bytes())) for path in paths}
        return dict(sorted(found.items(), key=lambda pair: pair[1].uploaded, reverse=True))

    def add(self, info: UploadInfo, data: bytes) -> str:
        """Check and store a file, start to code it, and return its id."""
        upload = Upload(self.folder / secrets.token_hex(8), info, data)
        try:
            self.folder.mkdir(mode=0o700, exist_ok=True)
            upload.folder.mkdir()
        except OSError as error:
            raise write_error(self.folder, error) from error
        for name, content in ((_DATA, data), (_INFO, json.dumps(asdict(info)).encode())):
            with replacing(upload.folder / name) as stream:
                stream.write(content)
        with self._lock:
            self._opened[upload.folder.name] = upload
        self.propose(upload)
        return upload.folder.name

    def get(self, file_id: str) -> Upload | None:
        """Open an upload, or give None if there is no such id. Proposals that are out of date are made again."""
        with self._lock:
            if file_id not in self._opened and (info := self.listing().get(file_id)):
                folder = self.folder / file_id
                upload = self._opened[file_id] = Upload(folder, info, (folder / _DATA).read_bytes())
                path = folder / _PROPOSALS
                saved = _SavedProposals.model_validate_json(path.read_bytes()) if path.exists() else None
                if saved and saved.basis == self._basis and len(saved.results) == len(upload.items):
                    upload.proposals, upload.done = saved.results, len(upload.items)
                else:
                    self.propose(upload)
            return self._opened.get(file_id)

    def remove(self, upload: Upload) -> None:
        """Stop coding an upload, and delete its folder."""
        with self._lock:
            upload.stopped = True
            self._opened.pop(upload.folder.name, None)
            shutil.rmtree(upload.folder, ignore_errors=True)

    def propose(self, upload: Upload) -> None:
        """Code every item in the background, the commonest first."""
        upload.done, upload.error = 0, ""
        threading.Thread(target=self._propose, args=(upload,), daemon=True).start()

    def _propose(self, upload: Upload) -> None:
        try:
            for start in range(0, len(upload.items), _TEXTS_AT_ONCE):
                texts = [item.text for item in upload.items[start : start + _TEXTS_AT_ONCE]]
                results = self._session.propose(texts)
                if upload.stopped:
                    return
                upload.proposals[start : start + len(texts)] = [replace(r, candidates=()) for r in results]
                upload.done = start
            with replacing(upload.folder / _PROPOSALS) as stream:
                stream.write(_SavedProposals(basis=self._basis, results=upload.proposals).model_dump_json().encode())
        except RetrieverError as error:
            upload.error = str(error)
        upload.done = len(upload.items)


def _read_table(info: UploadInfo, data: bytes) -> Table:
    """Read an upload, and find its columns of texts, source codes and counts."""
    columns = [
        replace(Layout(text_column=info.text_column).text, option="the field Text column"),
        Column("source_code", (), info.code_column, "the field Code column", required=False),
        Column("count", _COUNTS, info.count_column, "the field Count column", required=False),
    ]
    table = read_corpus(Member.of_bytes(info.name, data), columns, TableOptions(info.sheet, info.encoding))
    positions = {role.removeprefix("source_"): at for role, at in table.positions.items()}
    cells = (table.cell(row, "count").strip() for row in table.rows)
    if "count" in positions and not info.count_column and not any(map(_COUNT.fullmatch, cells)):
        logger.info("The column %r holds no numbers, so each row counts once.", table.header[positions.pop("count")])
    return replace(table, positions=positions)


@contextmanager
def collect_messages(notes: list[str]) -> Iterator[None]:
    """Add the messages that this thread logs to `notes`, to show them to the person who asked for the work."""
    thread = threading.get_ident()

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread and record.getMessage() not in notes:
                notes.append(record.getMessage())

    package_logger, collector = logging.getLogger("retriever"), Collector(logging.INFO)
    package_logger.addHandler(collector)
    try:
        yield
    finally:
        package_logger.removeHandler(collector)
