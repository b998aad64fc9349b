"""An index's concepts, entries and examples, in SQLite, so that a query reads only the rows that it needs."""

import json
import re
import sqlite3
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from retriever.datasets.coding import Coded
from retriever.datasets.example import Example
from retriever.index.entries import Entry
from retriever.language.folding import fold
from retriever.language.notation import key_of
from retriever.ontology.concept import Concept, Obsolete, Origin, Synonym
from retriever.ontology.ontology import Ontology

_FILE = "catalog.sqlite"
_CONCEPTS_KEPT = 10_000
_SPELLINGS = "CREATE TABLE IF NOT EXISTS spellings (key TEXT, folded TEXT, PRIMARY KEY (key, folded)) WITHOUT ROWID;"
_SCHEMA = f"""
CREATE TABLE concepts (id TEXT PRIMARY KEY, name TEXT, is_group INTEGER, body TEXT) WITHOUT ROWID;
CREATE TABLE obsolete (id TEXT PRIMARY KEY, name TEXT, body TEXT) WITHOUT ROWID;
CREATE TABLE entries (
    row INTEGER PRIMARY KEY, concept_id TEXT, source TEXT, text TEXT, folded TEXT, scope TEXT, code TEXT, votes INTEGER
);
CREATE TABLE examples (
    concept_id TEXT, code TEXT, part TEXT, text TEXT, label TEXT, document TEXT, file TEXT, line INTEGER
);
{_SPELLINGS}
CREATE TABLE codes (code TEXT, concept_id TEXT, name TEXT, PRIMARY KEY (code, concept_id)) WITHOUT ROWID;
"""
_INDEXES = """
CREATE INDEX entries_by_text ON entries (folded);
CREATE INDEX entries_with_code ON entries (concept_id) WHERE code != '';
CREATE INDEX examples_by_concept ON examples (concept_id);
"""
# An id such as "7" is more often a plain number than a code, and one such as "cold" a plain word.
_CODE = re.compile(r"(?=.*\d)\S{3,}|[A-Z]{1,2}")
_IS_TERM = "source IN ('name', 'synonym')"
_ENTRY = "SELECT row, concept_id, source, text, folded, scope, code, votes FROM entries"


class Catalog:
    """The text of an index. Threads may share a catalog."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._lock = threading.Lock()
        self._concepts: dict[str, Concept] = {}
        # A connection refers to itself, so its file would stay open until the next garbage collection.
        weakref.finalize(self, connection.close).atexit = False

    @classmethod
    def create(
        cls, ontology: Ontology | None, entries: Sequence[Entry], examples: Sequence[Coded], file: Path | None = None
    ) -> "Catalog":
        """Make a catalog: in memory, unless it is given a `file` to work in."""
        if file:
            file.unlink(missing_ok=True)
        with _writing():
            connection = sqlite3.connect(file or ":memory:", check_same_thread=False)
            connection.executescript(f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; {_SCHEMA}")
            with connection:
                if ontology:
                    _insert_ontology(connection, ontology)
                _insert_entries(connection, entries, examples, 0)
            connection.executescript(_INDEXES)
        return cls(connection)

    @classmethod
    def open(cls, folder: Path) -> "Catalog":
        # "immutable" needs no locks or journal, so it works on read-only and network drives. The empty authority
        # is the only one that SQLite accepts, and a UNC path's host must follow it as part of the path.
        address = (folder / _FILE).as_uri().removeprefix("file:")
        address = address if address.startswith("///") else f"//{address}"
        return cls(sqlite3.connect(f"file:{address}?immutable=1", uri=True, check_same_thread=False))

    def changed(
        self, gone: Iterable[tuple[str, str]], entries: Sequence[Entry], examples: Sequence[Coded], first_row: int
    ) -> "Catalog":
        """A copy in memory with further entries and examples, and without those of some concept ids and texts."""
        copy = sqlite3.connect(":memory:", check_same_thread=False)
        with self._lock:
            self._connection.backup(copy)
        copy.executescript(_SPELLINGS)  # The first release had none.
        copy.create_function("fold", 1, fold)
        with copy:
            copy.executemany("DELETE FROM entries WHERE concept_id = ? AND folded = ?", gone := list(gone))
            copy.executemany("DELETE FROM examples WHERE concept_id = ? AND fold(part) = ?", gone)
            _insert_entries(copy, entries, examples, first_row)
        return Catalog(copy)

    def save(self, folder: Path) -> None:
        with _writing(), self._lock, closing(sqlite3.connect(folder / _FILE)) as copy:
            self._connection.backup(copy)

    def concept(self, concept_id: str) -> Concept:
        if (concept := self._concepts.get(concept_id)) is None:
            if len(self._concepts) >= _CONCEPTS_KEPT:
                self._concepts.clear()
            (row,) = self._query("SELECT id, name, body FROM concepts WHERE id = ?", concept_id)
            concept = self._concepts[concept_id] = _concept(*row)
        return concept

    def entries(self, rows: Iterable[int]) -> dict[int, Entry]:
        return self._entries("row IN (SELECT value FROM json_each(?))", json.dumps(list(rows)))

    def texts(self, rows: Sequence[int]) -> dict[int, str]:
        statement = "SELECT row, folded FROM entries WHERE row IN (SELECT value FROM json_each(?))"
        return dict(self._query(f"{statement} ORDER BY row", json.dumps(rows)))

    def rows_of(self, folded: Sequence[str]) -> dict[str, int]:
        statement = "SELECT folded, min(row) FROM entries WHERE folded IN (SELECT value FROM json_each(?))"
        return dict(self._query(f"{statement} GROUP BY folded", json.dumps(list(folded))))

    def entries_with_texts(self, folded: Iterable[str]) -> dict[int, Entry]:
        return self._entries("folded IN (SELECT value FROM json_each(?))", json.dumps(list(folded)))

    def spellings_of(self, keys: Iterable[str]) -> list[tuple[str, str]]:
        """These keys, each with any entry's folded text that has the key and differs from it."""
        statement = "SELECT key, folded FROM spellings WHERE key IN (SELECT value FROM json_each(?))"
        return self._query(statement, json.dumps(list(keys)))

    def terms_containing(self, words: Sequence[str], most: int) -> list[Entry]:
        """The names and synonyms that contain each of these folded words, the shortest first."""
        condition = "NOT EXISTS (SELECT 1 FROM json_each(?) WHERE NOT instr(folded, value))"
        # The longest word alone rules out most rows, and much faster.
        condition = f"instr(folded, ?) AND {_IS_TERM} AND {condition}"
        statement = f"{_ENTRY} WHERE {condition} ORDER BY length(folded), row LIMIT ?"
        rows = self._query(statement, max(words, key=len), json.dumps(words), most) if words else []
        return [Entry(*fields) for _, *fields in rows]

    def term_owners(self, folded: Iterable[str]) -> dict[str, str]:
        """For each text that is a name or a synonym, the first of its concepts."""
        condition = f"{_IS_TERM} AND folded IN (SELECT value FROM json_each(?))"
        statement = f"SELECT folded, min(concept_id) FROM entries WHERE {condition} GROUP BY folded"
        return dict(self._query(statement, json.dumps(list(folded))))

    def named_by_codes(self, folded: Iterable[str]) -> dict[str, str]:
        """For each text that is the id or code of one term, that term's name."""
        statement = "SELECT code, name FROM codes WHERE code IN (SELECT value FROM json_each(?)) GROUP BY code"
        return dict(self._query(f"{statement} HAVING count(*) = 1", json.dumps(list(folded))))

    def current_terms(self, concept_id: str) -> dict[int, Entry]:
        """The entries of a concept that are current lower-level terms."""
        return self._entries(f"concept_id = ? AND code != '' AND {_IS_TERM}", concept_id)

    def examples(self, concept_ids: Iterable[str] | None = None) -> list[Coded]:
        """The examples of these concepts, or all."""
        if concept_ids is None:
            rows = self._query("SELECT * FROM examples")
        else:
            condition = "concept_id IN (SELECT value FROM json_each(?))"
            rows = self._query(f"SELECT * FROM examples WHERE {condition}", json.dumps(list(concept_ids)))
        return [Coded(part, concept_id, code, Example(*given)) for concept_id, code, part, *given in rows]

    def ontology(self, origin: Origin) -> Ontology:
        concepts, groups = (
            [_concept(*row) for row in self._query("SELECT id, name, body FROM concepts WHERE is_group = ?", is_group)]
            for is_group in (0, 1)
        )
        obsolete = (
            Obsolete(term_id, name, **{key: tuple(ids) for key, ids in json.loads(body).items()})
            for term_id, name, body in self._query("SELECT id, name, body FROM obsolete")
        )
        return Ontology(concepts, groups=groups, obsolete=obsolete, origin=origin)

    def _entries(self, condition: str, value: str) -> dict[int, Entry]:
        return {row: Entry(*fields) for row, *fields in self._query(f"{_ENTRY} WHERE {condition}", value)}

    def _query(self, statement: str, *values: object) -> list[Any]:
        with self._lock:
            return self._connection.execute(statement, values).fetchall()


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise OSError(str(error)) from error


def _insert_entries(
    connection: sqlite3.Connection, entries: Sequence[Entry], examples: Sequence[Coded], first_row: int
) -> None:
    rows = (
        (row, e.concept_id, e.source, e.text, e.folded, e.scope, e.code, e.votes)
        for row, e in enumerate(entries, first_row)
    )
    connection.executemany("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
    keys = ((key, entry.folded) for entry in entries if (key := key_of(entry.folded)) != entry.folded)
    connection.executemany("INSERT OR IGNORE INTO spellings VALUES (?, ?)", keys)
    given = (
        (c.concept_id, c.code, c.text, e.text, e.label, e.document, Path(e.file).name, e.line)
        for c in examples
        for e in [c.example]
    )
    connection.executemany("INSERT INTO examples VALUES (?, ?, ?, ?, ?, ?, ?, ?)", given)


def _insert_ontology(connection: sqlite3.Connection, ontology: Ontology) -> None:
    for is_group, terms in enumerate((list(ontology), list(ontology.groups.values()))):
        rows = ((term.id, term.name, is_group, _body(term)) for term in terms)
        connection.executemany("INSERT INTO concepts VALUES (?, ?, ?, ?)", rows)
    obsolete = (
        (term.id, term.name, json.dumps({key: getattr(term, key) for key in ("replaced_by", "consider", "alt_ids")}))
        for term in ontology.obsolete.values()
    )
    connection.executemany("INSERT INTO obsolete VALUES (?, ?, ?)", obsolete)
    codes = (
        (fold(code), concept.id, name)
        for concept in ontology
        for code, name in (
            *((code, concept.name) for code in (concept.id, *concept.alt_ids, concept.details.get("concept_code", ""))),
            *((synonym.code, synonym.text) for synonym in concept.synonyms),
        )
        if _CODE.fullmatch(code)
    )
    connection.executemany("INSERT OR IGNORE INTO codes VALUES (?, ?, ?)", codes)


def _body(concept: Concept) -> str:
    body = {
        "synonyms": [
            (s.text, s.scope, s.code, s.current, *((s.maps_to, s.maps_to_value) if s.maps_to else ()))
            for s in concept.synonyms
        ],
        "parents": concept.parents,
        "alt_ids": concept.alt_ids,
        "definition": concept.definition,
        "details": dict(concept.details),
    }
    return json.dumps({key: value for key, value in body.items() if value}, ensure_ascii=False)


def _concept(concept_id: str, name: str, stored: str) -> Concept:
    body = json.loads(stored)
    return Concept(
        concept_id,
        name,
        synonyms=tuple(Synonym(*fields[:4], *map(tuple, fields[4:])) for fields in body.get("synonyms", ())),
        parents=tuple(body.get("parents", ())),
        alt_ids=tuple(body.get("alt_ids", ())),
        definition=body.get("definition", ""),
        details=body.get("details", {}),
    )
