"""Files under review. Each is kept as it came, with the index's proposals, so that work survives a restart."""

import json
import logging
import secrets
import shutil
import threading
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from random import Random

from pydantic import BaseModel

from retriever.datasets.decision_log import Key
from retriever.datasets.mappings import is_mapping_table
from retriever.engine.result import Result
from retriever.errors import RetrieverError
from retriever.eval.audit_table import AuditColumns, AuditNote
from retriever.io.files import replacing, write_error
from retriever.io.tables import Row
from retriever.runtime.messages import counted, on_lines
from retriever.service.messages import collect_messages, in_page_terms
from retriever.service.schemas import LONGEST_NAME, LONGEST_TEXT
from retriever.service.session import ReviewSession, Text
from retriever.service.suspects import as_suspect
from retriever.service.upload_tables import UploadInfo, context_name, count_of, read_upload

_INFO, _DATA, _PROPOSALS = "about.json", "upload", "proposals.json"
_TEXTS_AT_ONCE = 128
# This many of a file's rows are compared with the texts that the index was calibrated on.
_ROWS_COMPARED = 500


@dataclass(frozen=True, slots=True)
class ReviewItem:
    """What one decision covers: a distinct text with its source code and its context."""

    key: Key
    text: str
    context: Mapping[str, str]
    line: int  # Where it first occurs.
    count: int  # How many records it stands for.
    audit: Sequence[AuditNote] = ()  # In a table that an audit wrote, what it said of the text's rows.

    @property
    def question(self) -> Text:
        """What the index is asked about."""
        return Text(self.text, self.context)


class _SavedProposals(BaseModel):
    """The contents of proposals.json. `basis` identifies the index and the options that gave the results."""

    basis: str
    results: list[Result]
    doubts: list[str] = []


class Upload:
    """An uploaded table, with its items (the commonest or the most suspect first) and the index's proposals."""

    def __init__(self, folder: Path, info: UploadInfo, data: bytes) -> None:
        self.folder, self.info = folder, info
        self.notes: list[str] = []
        with collect_messages(self.notes):
            self.table = read_upload(info, data)
        self._context_columns = {context_name(self.table.header, at): at for at in info.context}
        counts: Counter[Key] = Counter()
        first: dict[Key, Row] = {}
        repeats_sources = is_mapping_table(self.table.header)  # It has a row for each target of a source.
        audit, notes = AuditColumns.of(self.table.header), defaultdict[Key, list[AuditNote]](list)
        for row in self.table.rows:
            if (key := self.key(row)).code or key.text:
                self._check_lengths(row)
                if first.setdefault(key, row) is row or not repeats_sources:
                    counts[key] += count_of(self.table, row)
                notes[key] += [audit.note(row)] if audit else []
        if not first:
            raise RetrieverError(f"{info.name} has no texts.")
        self.items = [
            ReviewItem(key, self.table.cell(row := first[key], "text"), self.context(row), row.line, count, notes[key])
            for key, count in (counts.items() if audit else counts.most_common())
        ]
        self.code_warnings = _code_warnings(first) if "code" in self.table.positions and not audit else []
        self.proposals: list[Result] = []  # In the order of `items`. It grows as the items are coded.
        self.doubts: list[str] = []  # Why the precision of auto may not hold for this file.
        self.done, self.error = 0, ""
        self.round = 0  # It is raised when coding starts again, or should stop.
        self.samples = 0  # How many were drawn since it was opened.

    def key(self, row: Row) -> Key:
        """Give the key of the item that a row belongs to."""
        return Key.of(self.table.cell(row, "code"), self.table.cell(row, "text"), self.context(row))

    def context(self, row: Row) -> dict[str, str]:
        """Give a row's context: the cells of its context columns that are not empty, by header."""
        return {name: cell for name, at in self._context_columns.items() if (cell := row.cells[at].strip())}

    def check_coded(self) -> None:
        """Refuse to go on while the file is being coded."""
        if self.done < len(self.items) or len(self.proposals) < len(self.items):
            raise RetrieverError(self.error or "The file is still being coded. Try again when that is done.")

    def _check_lengths(self, row: Row) -> None:
        for what, cells, most in (
            ("text", [self.table.cell(row, "text")], LONGEST_TEXT),
            ("code or context", [self.table.cell(row, "code"), *self.context(row).values()], LONGEST_NAME),
        ):
            if max(map(len, cells)) > most:
                raise RetrieverError(f"{self.info.name}, line {row.line}: a {what} may have up to {most:,} characters.")


def _code_warnings(first: Mapping[Key, Row]) -> list[str]:
    """Warn of texts with no source code, and of codes with several texts, since exports go by the codes."""
    uses = Counter(key.code for key in first)
    blank = [row.line for key, row in first.items() if not key.code]
    shared = [row.line for key, row in first.items() if key.code and uses[key.code] > 1]
    return [
        f"{what} {counted(len(lines), 'text')} ({on_lines(lines)})."
        for what, lines in (("There is no source code for", blank), ("A source code is repeated among", shared))
        if lines
    ]


class UploadStore:
    """The uploads of one decision log, each in a folder of its own beside the log."""

    def __init__(self, session: ReviewSession) -> None:
        self._session, self._lock = session, threading.Lock()
        self.folder = session.log.path.with_name(f"{session.log.path.name}.files")
        self._opened: dict[str, Upload] = {}

    def listing(self) -> dict[str, UploadInfo]:
        """Describe the stored uploads by id, the newest first."""
        paths = self.folder.glob(f"*/{_INFO}")
        found = {path.parent.name: UploadInfo(**json.loads(path.read_bytes())) for path in paths}
        return dict(sorted(found.items(), key=lambda pair: pair[1].uploaded, reverse=True))

    def add(self, info: UploadInfo, data: bytes) -> Upload:
        """Check and store a file, and start to code it."""
        self._session.log.refresh()
        info = replace(info, last_decision=self._session.log.last_id)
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
        return upload

    def get(self, file_id: str) -> Upload | None:
        """Open an upload, or give None if there is no such id. Proposals that are out of date are made again."""
        with self._lock:
            if file_id not in self._opened and (info := self.listing().get(file_id)):
                folder = self.folder / file_id
                upload = self._opened[file_id] = Upload(folder, info, (folder / _DATA).read_bytes())
                path = folder / _PROPOSALS
                saved = _SavedProposals.model_validate_json(path.read_bytes()) if path.exists() else None
                if saved and saved.basis == self._session.basis and len(saved.results) == len(upload.items):
                    upload.proposals, upload.doubts, upload.done = saved.results, saved.doubts, len(upload.items)
                else:
                    self.propose(upload)
            return self._opened.get(file_id)

    def remove(self, upload: Upload) -> None:
        """Stop coding an upload, and delete its folder."""
        with self._lock:
            upload.round += 1
            self._opened.pop(upload.folder.name, None)
            shutil.rmtree(upload.folder, ignore_errors=True)

    def propose(self, upload: Upload) -> None:
        """Code every item in the background, the commonest first."""
        upload.done, upload.error = 0, ""
        upload.round += 1
        threading.Thread(target=self._propose, args=(upload, upload.round), daemon=True).start()

    def propose_all(self) -> None:
        """Code every upload again: the open ones now, and the others when they are opened."""
        with self._lock:
            for path in self.folder.glob(f"*/{_PROPOSALS}"):
                path.unlink()
            for upload in self._opened.values():
                self.propose(upload)

    def _propose(self, upload: Upload, own_round: int) -> None:
        try:
            for start in range(0, len(upload.items), _TEXTS_AT_ONCE):
                items = upload.items[start : start + _TEXTS_AT_ONCE]
                answered = zip(self._session.propose([item.question for item in items]), items, strict=True)
                results = [as_suspect(self._session.ontology, result, item.audit) for result, item in answered]
                if upload.round != own_round:
                    return
                upload.proposals[start : start + len(results)] = [replace(r, candidates=()) for r in results]
                upload.done = start
            upload.doubts = [] if upload.items[0].audit else self._doubts(upload)
            saved = _SavedProposals(basis=self._session.basis, results=upload.proposals, doubts=upload.doubts)
            with self._lock:
                if upload.round == own_round:
                    with replacing(upload.folder / _PROPOSALS) as stream:
                        stream.write(saved.model_dump_json().encode())
        except RetrieverError as error:
            upload.error = in_page_terms(str(error))
        finally:
            if upload.round == own_round:
                upload.done = len(upload.items)

    def _doubts(self, upload: Upload) -> list[str]:
        """Collect the engine's warnings about a file. They are about a whole batch, so random rows make up one."""
        doubts, counts = list[str](), [max(item.count, 1) for item in upload.items]
        drawn = Random(0).sample(upload.items, min(_ROWS_COMPARED, sum(counts)), counts=counts)
        with collect_messages(doubts, logging.WARNING):
            self._session.propose_in_this_thread([item.question for item in drawn])
        return doubts
