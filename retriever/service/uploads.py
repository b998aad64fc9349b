"""Files under review. Each is kept as it came, with the index's proposals, so that work survives a restart."""

import json
import logging
import re
import secrets
import shutil
import threading
from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from retriever.datasets.corpus import read_corpus
from retriever.datasets.decisions import Key
from retriever.datasets.table import Layout
from retriever.engine.result import Result
from retriever.errors import RetrieverError
from retriever.io.archives import Member
from retriever.io.files import replacing, write_error
from retriever.io.tables import Column, Row, Table, TableOptions
from retriever.language.folding import fold
from retriever.service.concepts import result_json
from retriever.service.limits import LONGEST_TEXT
from retriever.service.notes import caught
from retriever.service.session import Asking, Desk

logger = logging.getLogger(__name__)

_ABOUT, _DATA, _PROPOSALS = "about.json", "upload", "proposals.json"
_TEXTS_AT_ONCE = 128
_COUNTS = ("frequency", "freq", "source_frequency", "occurrences", "n")
_COUNT = re.compile(r"(\d{1,3}(?:[,. '\u00a0\u202f]\d{3})+|\d{1,15})(?:[.,]0{1,2})?")


@dataclass(frozen=True)
class About:
    """A file's name and how to read it. What is None is detected."""

    name: str
    text_column: str | None = None
    code_column: str | None = None
    count_column: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    uploaded: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))


@dataclass(frozen=True, slots=True)
class Item:
    """What is decided as one: a distinct text, or a source code with its text."""

    key: Key
    text: str
    count: int


class Upload:
    def __init__(self, folder: Path, about: About, data: bytes) -> None:
        self.folder, self.about = folder, about
        self.notes: list[str] = []
        with caught(self.notes):
            self.table = _read(about, data)
        counts: Counter[Key] = Counter()
        texts: dict[Key, str] = {}
        for row in self.table.rows:
            if len(text := self.table.cell(row, "text")) > LONGEST_TEXT:
                raise RetrieverError(
                    f"{about.name}, line {row.line}: a text may have up to {LONGEST_TEXT:,} characters."
                )
            if any(key := self.key(row)):
                texts.setdefault(key, text)
                counts[key] += self._count(row)
        if not texts:
            raise RetrieverError(f"{about.name} has no texts.")
        self.items = [Item(key, texts[key], count) for key, count in counts.most_common()]
        self.proposals: list[Result] = []  # Those of the first items, while the rest are being made.
        self.done, self.error, self.stopped = 0, "", False

    def key(self, row: Row) -> Key:
        return self.table.cell(row, "code").strip(), fold(self.table.cell(row, "text"))

    def _count(self, row: Row) -> int:
        if not (cell := self.table.cell(row, "count").strip()):
            return 1
        if not (number := _COUNT.fullmatch(cell)):
            column = self.table.header[self.table.positions["count"]]
            raise RetrieverError(f"{self.about.name}, line {row.line}: {column!r} must hold a whole number of rows.")
        return int(re.sub(r"\D", "", number[1]))


class Uploads:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._lock = desk, threading.Lock()
        self.folder = desk.log.path.with_name(f"{desk.log.path.name}.files")
        self._opened: dict[str, Upload] = {}
        # Proposals from another index, or for another precision, are made again.
        self._basis = json.dumps([desk.engine.bundle.fingerprint, desk.precision])

    def listing(self) -> dict[str, About]:
        found = {path.parent.name: About(**json.loads(path.read_bytes())) for path in self.folder.glob(f"*/{_ABOUT}")}
        return dict(sorted(found.items(), key=lambda pair: pair[1].uploaded, reverse=True))

    def add(self, about: About, data: bytes) -> str:
        upload = Upload(self.folder / secrets.token_hex(8), about, data)
        try:
            self.folder.mkdir(mode=0o700, exist_ok=True)
            upload.folder.mkdir()
        except OSError as error:
            raise write_error(self.folder, error) from error
        for name, content in ((_DATA, data), (_ABOUT, json.dumps(asdict(about)).encode())):
            with replacing(upload.folder / name) as stream:
                stream.write(content)
        with self._lock:
            self._opened[upload.folder.name] = upload
        self.propose(upload)
        return upload.folder.name

    def get(self, file_id: str) -> Upload | None:
        with self._lock:
            if file_id not in self._opened and (about := self.listing().get(file_id)):
                folder = self.folder / file_id
                upload = self._opened[file_id] = Upload(folder, about, (folder / _DATA).read_bytes())
                saved = json.loads((folder / _PROPOSALS).read_bytes()) if (folder / _PROPOSALS).exists() else {}
                if saved.get("basis") == self._basis and len(saved["results"]) == len(upload.items):
                    upload.proposals, upload.done = list(map(_result, saved["results"])), len(upload.items)
                else:
                    self.propose(upload)
            return self._opened.get(file_id)

    def remove(self, upload: Upload) -> None:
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
                results = self._desk.ask(texts, Asking(decided=False)).result()
                if upload.stopped:
                    return
                upload.proposals[start : start + len(texts)] = [replace(r, candidates=()) for r in results]
                upload.done = start
            with replacing(upload.folder / _PROPOSALS) as stream:
                stream.write(
                    json.dumps({"basis": self._basis, "results": list(map(result_json, upload.proposals))}).encode()
                )
        except RetrieverError as error:
            upload.error = str(error)
        upload.done = len(upload.items)


def _read(about: About, data: bytes) -> Table:
    columns = [
        replace(Layout(text_column=about.text_column).text, option="the field Text column"),
        Column("source_code", (), about.code_column, "the field Code column", required=False),
        Column("count", _COUNTS, about.count_column, "the field Count column", required=False),
    ]
    table = read_corpus(Member.of_bytes(about.name, data), columns, TableOptions(about.sheet, about.encoding))
    positions = {role.removeprefix("source_"): at for role, at in table.positions.items()}
    cells = (table.cell(row, "count").strip() for row in table.rows)
    if "count" in positions and not about.count_column and not any(map(_COUNT.fullmatch, cells)):
        logger.info("The column %r holds no numbers, so each row counts once.", table.header[positions.pop("count")])
    return replace(table, positions=positions)


def _result(saved: dict[str, Any]) -> Result:
    return replace(Result(**saved), flags=tuple(saved["flags"]), candidates=(), parts=())
