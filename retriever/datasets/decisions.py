"""The decision log: an append-only SQLite file of what reviewers decided. docs/review.md has the format."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from retriever.errors import RetrieverError
from retriever.io.tables import Row
from retriever.language.folding import fold

SQLITE = b"SQLite format 3\0"
FORMAT_VERSION = 1
_APPLICATION = int.from_bytes(b"RTVD")
_SCHEMA = (
    """CREATE TABLE decisions (
        id INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, reviewer TEXT NOT NULL, text TEXT NOT NULL,
        source_code TEXT NOT NULL, decision TEXT NOT NULL, concepts TEXT NOT NULL, ontology TEXT NOT NULL,
        release TEXT NOT NULL, proposed TEXT NOT NULL, file TEXT NOT NULL, undoes INTEGER, restores INTEGER
    )""",
    *(
        f"CREATE TRIGGER no_{verb} BEFORE {verb} ON decisions BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END"
        for verb in ("update", "delete")
    ),
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_JSON = ("concepts", "proposed")
_TERMINOLOGY_COLUMNS = ("llt_code", "llt_name", "soc_code", "soc_name", "maps_to", "maps_to_value")

Key = tuple[str, str]  # A source code, which may be empty, and a folded text.


@dataclass(frozen=True, kw_only=True)
class Decision:
    """An entry of the log. From it on, its text is "accepted", "uncodable", or open again for "review"."""

    id: int = 0
    time: str = ""
    reviewer: str
    text: str
    source_code: str = ""
    decision: str
    concepts: Sequence[Mapping[str, str]] = ()  # Each concept's result columns, as they were at the time.
    ontology: str = ""
    release: str = ""
    proposed: Mapping[str, Any] = field(default_factory=dict)
    file: str = ""
    undoes: int | None = None
    restores: int | None = None  # After an undo, the decision that holds again.

    @property
    def key(self) -> Key:
        """What the decision is about: the source code and the folded text."""
        return self.source_code, fold(self.text)

    @property
    def origin(self) -> int:
        """The id under which the decision was first made. It differs from `id` if an undo restored the decision."""
        return self.restores or self.id


_SELECT_AFTER = f"SELECT {', '.join(f.name for f in fields(Decision))} FROM decisions WHERE id > ? ORDER BY id"


class DecisionConflict(RetrieverError):
    """Someone else has decided on a text since the reviewer saw it. `latest` is that newer entry."""

    def __init__(self, latest: Decision | None) -> None:
        who = f"{latest.reviewer} changed this text at {latest.time}" if latest else "This text has no such decision"
        super().__init__(f"{who}. Look at it again before you decide.")
        self.latest = latest


class LogFailure(RetrieverError):
    """The log's file cannot be read or written."""


class DecisionLog:
    """An open log, with all entries in `history` and each text's latest entry in `current`.

    Threads may share the object, and processes may share the file. A decision is on the disk when `append` returns.
    """

    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path, self._lock = path, threading.RLock()
        self.history: list[Decision] = []
        self._by_id: dict[int, Decision] = {}
        self.current: dict[Key, Decision] = {}
        with self._translate_errors():
            if not create and not path.is_file():
                raise RetrieverError(f"{path} does not exist. Check the name and the folder.")
            # The rollback journal, unlike WAL, keeps every decision in the one file that users will copy.
            self._connection = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
            self._connection.row_factory = sqlite3.Row
            self._connection.execute("PRAGMA synchronous = EXTRA")
            if create:
                with self._transaction():
                    if not self._connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                        for statement in _SCHEMA:
                            self._connection.execute(statement)
            kind, version = (
                self._connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
            )
        if kind != _APPLICATION:
            raise RetrieverError(f"{path} is a database, but not a decision log.")
        if version > FORMAT_VERSION:
            raise RetrieverError(
                f"The decision log {path} has format version {version}, and this retriever reads up to version "
                f"{FORMAT_VERSION}. Upgrade retriever to open it."
            )
        self.refresh()

    def close(self) -> None:
        self._connection.close()

    def refresh(self) -> None:
        """Read the entries that any process has appended since the last call."""
        with self._lock, self._translate_errors():
            last = self.history[-1].id if self.history else 0
            for row in self._connection.execute(_SELECT_AFTER, (last,)):
                decision = Decision(**dict(row) | {name: json.loads(row[name]) for name in _JSON})
                self._by_id[decision.id] = self.current[decision.key] = decision
                self.history.append(decision)

    def append(self, decision: Decision, seen: int) -> Decision:
        """Store a decision, and return it with its id and time.

        `seen` is the id of the text's latest entry as the reviewer saw it, or 0 if there was none. A newer entry raises
        `DecisionConflict`.
        """
        with self._lock:
            with self._translate_errors(), self._transaction():
                self.refresh()
                latest = self.current.get(decision.key)
                if seen != (latest.id if latest else 0):
                    raise DecisionConflict(latest)
                values = vars(decision) | {"id": None, "time": datetime.now(UTC).isoformat(timespec="seconds")}
                values |= {name: json.dumps(values[name], ensure_ascii=False) for name in _JSON}
                statement = f"INSERT INTO decisions ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
                added = self._connection.execute(statement, tuple(values.values())).lastrowid
            self.refresh()
            return self._by_id[added or 0]

    def undo(self, decision_id: int, reviewer: str) -> Decision:
        """Append an entry that restores what held before a decision, unless the text was decided again since."""
        with self._lock:
            self.refresh()
            if (made := self._by_id.get(decision_id)) is None or made.undoes:
                raise RetrieverError(f"The log has no decision {decision_id} to undo.")
            if (latest := self.current[made.key]).origin != made.id:
                raise DecisionConflict(latest)
            earlier = next((e for e in reversed(self.history) if e.id < made.id and e.key == made.key), None)
            state = earlier or replace(made, decision="review", concepts=())
            restored = replace(state, reviewer=reviewer, undoes=made.id, restores=earlier.origin if earlier else None)
            return self.append(restored, latest.id)

    def as_made(self, entry: Decision) -> Decision:
        """Find the decision that an undo restored, with its own reviewer and time. Any other entry gives itself."""
        return self._by_id[entry.origin]

    def standing(self) -> list[Decision]:
        """List the decisions that hold now, the oldest first."""
        return sorted((self.as_made(e) for e in self.current.values() if e.decision != "review"), key=lambda e: e.id)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._connection.execute("BEGIN IMMEDIATE")
        with self._connection:
            yield

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise LogFailure(f"Cannot use the decision log {self.path}: {error}.") from error


def joined(concepts: Iterable[Mapping[str, str]], column: str) -> str:
    """Join one column of several concepts with "|". OMOP's target columns are merged without repeats."""
    cells = [concept.get(column, "") for concept in concepts]
    if column.startswith("maps_to"):
        return "|".join(dict.fromkeys(piece for cell in cells for piece in cell.split("|") if piece))
    return "|".join(cells) if any(cells) else ""


def join_concepts(concepts: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """Join every column of several concepts, as `joined` does for one."""
    return {column: joined(concepts, column) for concept in concepts for column in concept}


def as_example(decision: Decision) -> tuple[str, str, str]:
    """Give a decision's text, label and document.

    A name with several OMOP targets has no label, so that nothing trains on it.
    """
    compound = joined(decision.concepts, "maps_to")
    label = "" if compound else "|".join(c.get("llt_code") or c["concept_id"] for c in decision.concepts)
    return decision.text, label, f"decision {decision.origin}"


def decision_table(path: Path, *, history: bool = False) -> tuple[tuple[str, ...], list[Row]]:
    """Give a log as a header and rows, which serve as examples or as a coded file.

    The rows are the decisions that hold or, with `history`, all entries. An entry's id stands in for its line number.
    """
    with closing(DecisionLog(path)) as log:
        entries = log.history if history else log.standing()
    columns = ["concept_id", "concept_name"]
    columns += [name for name in _TERMINOLOGY_COLUMNS if any(joined(entry.concepts, name) for entry in entries)]
    header = ("id", "time", "reviewer", "document", "source_code", "text", "concept", *columns, "decision")
    header += ("ontology", "release", "proposed_id", "proposed_confidence", "file", *(["undoes"] * history))
    return header, [Row(entry.id, _cells(entry, columns)[: len(header)]) for entry in entries]


def _cells(entry: Decision, columns: Sequence[str]) -> tuple[str, ...]:
    text, label, document = as_example(entry)
    proposed = (entry.proposed.get("concept_id"), entry.proposed.get("confidence"))
    cells = (entry.id, entry.time, entry.reviewer, document, entry.source_code, text, label)
    coding = (joined(entry.concepts, column) for column in columns)
    rest = (entry.decision, entry.ontology, entry.release, *proposed, entry.file, entry.undoes)
    return tuple("" if cell is None else str(cell) for cell in (*cells, *coding, *rest))
