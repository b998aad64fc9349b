"""The decision log: an append-only SQLite file of what reviewers decided. docs/review.md has the format."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from retriever.errors import RetrieverError
from retriever.io.tables.headers import header_key
from retriever.language.folding import fold

_APPLICATION = int.from_bytes(b"RTVD")
# The statements that lead to each version of the format from the one before. A new log goes through all of them.
_MIGRATIONS = (
    (
        """CREATE TABLE decisions (
            id INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, reviewer TEXT NOT NULL, text TEXT NOT NULL,
            source_code TEXT NOT NULL, decision TEXT NOT NULL, concepts TEXT NOT NULL, ontology TEXT NOT NULL,
            release TEXT NOT NULL, proposed TEXT NOT NULL, file TEXT NOT NULL, undoes INTEGER, restores INTEGER
        )""",
        *(
            f"CREATE TRIGGER no_{verb} BEFORE {verb} ON decisions "
            "BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END"
            for verb in ("update", "delete")
        ),
        f"PRAGMA application_id = {_APPLICATION}",
    ),
    (
        "ALTER TABLE decisions ADD COLUMN context TEXT NOT NULL DEFAULT '{}'",
        "ALTER TABLE decisions ADD COLUMN comment TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE decisions ADD COLUMN approved INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE decisions ADD COLUMN batch INTEGER",
    ),
)
FORMAT_VERSION = len(_MIGRATIONS)
_JSON = ("concepts", "proposed", "context")


class Key(NamedTuple):
    """What a decision is about: a source code, which may be empty, a folded text and its context.

    >>> Key.of("", "Glucose", {"Fluid": "urine", "unit": ""}) == Key.of("", "glucose ", {"fluid": "Urine"})
    True
    """

    code: str
    text: str
    context: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, code: str, text: str, context: Mapping[str, str]) -> "Key":
        pairs = ((header_key(name), fold(value)) for name, value in context.items())
        return cls(code.strip(), fold(text), tuple(sorted(pair for pair in pairs if pair[1])))


@dataclass(frozen=True, kw_only=True)
class Decision:
    """An entry of the log. From it on, its text is "accepted", "uncodable", a "query", or open for "review"."""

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
    context: Mapping[str, str] = field(default_factory=dict)  # Other columns that helped to choose the concept.
    comment: str = ""
    approved: bool = False  # Whether it is a rule for the team: an approved term.
    batch: int | None = None  # For decisions that were made in one step, the id of the first.

    @property
    def key(self) -> Key:
        """What the decision is about: the source code, the folded text and the context."""
        return Key.of(self.source_code, self.text, self.context)

    @property
    def origin(self) -> int:
        """The id under which the decision was first made. It differs from `id` if an undo restored the decision."""
        return self.restores or self.id


class DecisionConflict(RetrieverError):
    """Someone else has decided on a text since the reviewer saw it. `latest` is that newer entry."""

    def __init__(self, latest: Decision | None) -> None:
        who = f"{latest.reviewer} changed this text" if latest else "This text has no such decision"
        super().__init__(f"{who}. Look at it again before you decide.")
        self.latest = latest


class LogFailure(RetrieverError):
    """The log's file cannot be read or written."""


class DecisionLog:
    """An open log, with all entries in `history` and each text's latest entry in `current`.

    Threads may share the object, and processes may share the file. A decision is on the disk when `append` returns.
    With `create`, a missing log is made and an older one is migrated. Without it, the file is only read.
    """

    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path, self._lock = path, threading.RLock()
        self.history: list[Decision] = []
        self._by_id: dict[int, Decision] = {}
        self._previous: dict[int, Decision | None] = {}  # By an entry's id, the entry before it on the same text.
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
                    self._migrate()
            self._version()
        self.refresh()

    def close(self) -> None:
        self._connection.close()

    def refresh(self) -> None:
        """Read the entries that any process has appended since the last call."""
        with self._lock, self._translate_errors():
            for row in self._connection.execute("SELECT * FROM decisions WHERE id > ? ORDER BY id", (self.last_id,)):
                values = {name: json.loads(cell) if name in _JSON else cell for name, cell in dict(row).items()}
                values["approved"] = bool(values.get("approved"))
                decision = Decision(**values)
                self._previous[decision.id] = self.current.get(key := decision.key)
                self._by_id[decision.id] = self.current[key] = decision
                self.history.append(decision)

    @property
    def last_id(self) -> int:
        """The id of the newest entry that was read, or 0."""
        return self.history[-1].id if self.history else 0

    def seen(self, key: Key) -> int:
        """Give the id of a text's latest entry, or 0 if it has none."""
        return latest.id if (latest := self.current.get(key)) else 0

    def append(self, decision: Decision, seen: int) -> Decision:
        """Store a decision, and return it with its id and time.

        `seen` is the id of the text's latest entry as the reviewer saw it, or 0 if there was none. A newer entry raises
        `DecisionConflict`.
        """
        return self._append([(decision, seen)], as_batch=False)[0]

    def append_batch(self, decisions: Iterable[tuple[Decision, int]]) -> list[Decision]:
        """Store decisions on distinct texts, each with its `seen`. Either all are stored or none."""
        return self._append(list(decisions), as_batch=True)

    def undo(self, decision_id: int, reviewer: str) -> Decision:
        """Append an entry that restores what held before a decision, unless the text was decided again since."""
        with self._lock:
            self.refresh()
            if (made := self._by_id.get(decision_id)) is None or made.undoes:
                raise RetrieverError(f"The log has no decision {decision_id} to undo.")
            if (latest := self.current[made.key]).origin != made.id:
                raise DecisionConflict(latest)
            return self.append(self._undoing(made, reviewer), latest.id)

    def undo_batch(self, batch: int, reviewer: str) -> tuple[int, int]:
        """Undo a batch, but for the texts that were decided again since. Count those undone, and those kept."""
        with self._lock:
            self.refresh()
            if not (made := [entry for entry in self.history if entry.batch == batch]):
                raise RetrieverError(f"The log has no batch {batch} to undo.")
            holding = [entry for entry in made if self.current[entry.key].origin == entry.id]
            self._append([(self._undoing(entry, reviewer), self.seen(entry.key)) for entry in holding], as_batch=False)
            return len(holding), len(made) - len(holding)

    def as_made(self, entry: Decision) -> Decision:
        """Find the decision that an undo restored, with its own reviewer and time. Any other entry gives itself."""
        return self._by_id[entry.origin]

    def standing(self) -> list[Decision]:
        """List the decisions that hold now, the oldest first."""
        return sorted((self.as_made(e) for e in self.current.values() if e.decision != "review"), key=lambda e: e.id)

    def _append(self, decisions: Sequence[tuple[Decision, int]], *, as_batch: bool) -> list[Decision]:
        with self._lock:
            with self._translate_errors(), self._transaction():
                self.refresh()
                ids = range(self.last_id + 1, self.last_id + 1 + len(decisions))
                stamp = {
                    "time": datetime.now(UTC).isoformat(timespec="seconds"),
                    "batch": ids.start if as_batch else None,
                }
                for own_id, (decision, seen) in zip(ids, decisions, strict=True):
                    if seen != self.seen(decision.key):
                        raise DecisionConflict(self.current.get(decision.key))
                    values = vars(decision) | stamp | {"id": own_id}
                    values |= {name: json.dumps(values[name], ensure_ascii=False) for name in _JSON}
                    statement = f"INSERT INTO decisions ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
                    self._connection.execute(statement, tuple(values.values()))
            self.refresh()
            return [self._by_id[own_id] for own_id in ids]

    def _undoing(self, made: Decision, reviewer: str) -> Decision:
        """Make the entry that brings back what held before a decision."""
        earlier = self._previous[made.id]
        state = earlier or replace(made, decision="review", concepts=(), comment="", approved=False)
        return replace(state, reviewer=reviewer, undoes=made.id, restores=earlier.origin if earlier else None)

    def _migrate(self) -> None:
        is_new = not self._connection.execute("SELECT 1 FROM sqlite_master").fetchone()
        for version in range(0 if is_new else self._version(), FORMAT_VERSION):
            for statement in (*_MIGRATIONS[version], f"PRAGMA user_version = {version + 1}"):
                self._connection.execute(statement)

    def _version(self) -> int:
        """Give the file's format version. Another kind of database, and a newer log, are refused."""
        kind, version = (
            int(self._connection.execute(f"PRAGMA {name}").fetchone()[0]) for name in ("application_id", "user_version")
        )
        if kind != _APPLICATION:
            raise RetrieverError(f"{self.path} is a database, but not a decision log.")
        if version > FORMAT_VERSION:
            raise RetrieverError(
                f"The decision log {self.path} has format version {version}, and this retriever reads up to version "
                f"{FORMAT_VERSION}. Upgrade retriever to open it."
            )
        return version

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
