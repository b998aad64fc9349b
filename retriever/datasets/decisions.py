"""The decision log: an append-only SQLite file of what reviewers decided. docs/review.md has the format."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from retriever.errors import RetrieverError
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

Key = tuple[str, str]  # A source code, which may be empty, and a folded text.


@dataclass(frozen=True, kw_only=True)
class Decision:
    """What holds for one text from now on: "accepted", "uncodable", or "review" if it is open again."""

    id: int = 0
    time: str = ""
    reviewer: str
    text: str
    source_code: str = ""
    decision: str
    concepts: Sequence[Mapping[str, str]] = ()  # Each with its id, its name and its result columns at the time.
    ontology: str = ""
    release: str = ""
    proposed: Mapping[str, Any] = field(default_factory=dict)
    file: str = ""
    undoes: int | None = None
    restores: int | None = None  # After an undo, the decision that holds again.

    @property
    def key(self) -> Key:
        return self.source_code, fold(self.text)

    @property
    def origin(self) -> int:
        """The id under which it was first made."""
        return self.restores or self.id


class Conflict(RetrieverError):
    """Someone has decided on this text since the reviewer saw it."""

    def __init__(self, latest: Decision | None) -> None:
        who = f"{latest.reviewer} changed this text at {latest.time}" if latest else "This text has no such decision"
        super().__init__(f"{who}. Look at it again before you decide.")
        self.latest = latest


class DecisionLog:
    """Threads may share one, and processes the file. A decision is on the disk when its call returns."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path, self._lock = path, threading.RLock()
        self.history: list[Decision] = []
        self._by_id: dict[int, Decision] = {}
        self.current: dict[Key, Decision] = {}
        with self._explained():
            if not create and not path.is_file():
                raise RetrieverError(f"{path} does not exist. Check the name and the folder.")
            # The rollback journal, unlike WAL, keeps every decision in the one file that users will copy.
            self._connection = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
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
        """Read what was appended since, by any process."""
        names = [column.name for column in fields(Decision)]
        with self._lock, self._explained():
            last = self.history[-1].id if self.history else 0
            for row in self._connection.execute(
                f"SELECT {', '.join(names)} FROM decisions WHERE id > ? ORDER BY id", (last,)
            ):
                decision = Decision(
                    **{name: json.loads(v) if name in _JSON else v for name, v in zip(names, row, strict=True)}
                )
                self._by_id[decision.id] = self.current[decision.key] = decision
                self.history.append(decision)

    def append(self, decision: Decision, seen: int) -> Decision:
        """`seen` is the id of the text's latest entry as the reviewer saw it, or 0 if it had none."""
        with self._lock:
            with self._explained(), self._transaction():
                self.refresh()
                latest = self.current.get(decision.key)
                if seen != (latest.id if latest else 0):
                    raise Conflict(latest)
                values = vars(decision) | {"id": None, "time": datetime.now(UTC).isoformat(timespec="seconds")}
                values |= {name: json.dumps(values[name], ensure_ascii=False) for name in _JSON}
                statement = f"INSERT INTO decisions ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
                added = self._connection.execute(statement, tuple(values.values())).lastrowid
            self.refresh()
            return self._by_id[added or 0]

    def undo(self, decision_id: int, reviewer: str) -> Decision:
        """Let what held before that decision hold again, if nothing else has come since."""
        with self._lock:
            self.refresh()
            if (made := self._by_id.get(decision_id)) is None or made.undoes:
                raise RetrieverError(f"The log has no decision {decision_id} to undo.")
            if (latest := self.current[made.key]).origin != made.id:
                raise Conflict(latest)
            earlier = next((e for e in reversed(self.history) if e.id < made.id and e.key == made.key), None)
            state = earlier or replace(made, decision="review", concepts=())
            restored = replace(state, reviewer=reviewer, undoes=made.id, restores=earlier.origin if earlier else None)
            return self.append(restored, latest.id)

    def as_made(self, entry: Decision) -> Decision:
        """The decision that an undo restored, with its own reviewer and time. Any other entry is itself."""
        return self._by_id[entry.origin]

    def standing(self) -> list[Decision]:
        return sorted((self.as_made(e) for e in self.current.values() if e.decision != "review"), key=lambda e: e.id)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._connection.execute("BEGIN IMMEDIATE")
        with self._connection:
            yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise LogFailure(f"Cannot use the decision log {self.path}: {error}.") from error


class LogFailure(RetrieverError):
    """The file cannot be read or written."""


def joined(concepts: Iterable[Mapping[str, str]], column: str) -> str:
    """One cell for several concepts: a piece for each or, of OMOP's targets, all that any of them has."""
    cells = [concept.get(column, "") for concept in concepts]
    if column.startswith("maps_to"):
        return "|".join(dict.fromkeys(piece for cell in cells for piece in cell.split("|") if piece))
    return "|".join(cells) if any(cells) else ""
