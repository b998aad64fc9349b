"""The values that the table readers take and return."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeAlias

from retriever.io.rereadable import Rereadable

if TYPE_CHECKING:
    import pyarrow as pa

Cell: TypeAlias = str | int | float | Sequence["Cell"] | Mapping[str, "Cell"] | None


@dataclass(frozen=True)
class TableOptions:
    """Overrides for what is otherwise detected. `delimiter` is a character, "tab", or "none" for plain lines."""

    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header: bool | None = None  # Whether a table whose columns are chosen by number has one.


@dataclass(frozen=True)
class Column:
    """A column to look for: the header the user has `chosen`, else `role`, else the only one of `aliases` present.

    `option` is the flag that sets `chosen`, for messages to name. `fallbacks` count only if no alias is present.
    """

    role: str
    aliases: tuple[str, ...] = ()
    chosen: str | None = None
    option: str | None = None
    required: bool = True
    fallbacks: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Row:
    """A row's cells, and the line of the file (or row of the sheet) where it starts, counted from 1."""

    line: int
    cells: tuple[str, ...]

    def resized(self, width: int) -> "Row":
        """Return the row cut, or padded with empty cells, to `width` cells."""
        return Row(self.line, (self.cells + ("",) * width)[:width])


@dataclass(frozen=True)
class Table:
    """A table in memory. Every row is as wide as `header`, and `positions` maps each role found to its column."""

    name: str
    header: tuple[str, ...]
    rows: list[Row]
    positions: Mapping[str, int]

    def cell(self, row: Row, role: str) -> str:
        """Return the row's cell for `role`, or "" if the table has no such column."""
        position = self.positions.get(role)
        return "" if position is None else row.cells[position]


class TypedRows(Protocol):
    """The rows of a file whose columns have types, as a Parquet file's do."""

    def take(self, repeats: Sequence[int]) -> "pa.Table":
        """Return the next rows in their own types, each as many times as `repeats` says."""

    def bounded(self, rows: Iterable[Row]) -> Iterable[Row]:
        """Pass `rows` on, and raise if they take far more memory than the file's size explains."""


@dataclass(frozen=True)
class Stream:
    """A `Table` whose rows are read as they are needed. `originals` has a Parquet file's columns in their own types."""

    header: tuple[str, ...]
    rows: Rereadable[Row]
    positions: Mapping[str, int]
    originals: TypedRows | None = None

    @classmethod
    def of(cls, table: Table) -> "Stream":
        return cls(table.header, Rereadable.of(table.name, table.rows), table.positions)

    @property
    def name(self) -> str:
        return self.rows.name

    def whole(self) -> Table:
        """Read all the rows into memory."""
        rows = self.originals.bounded(self.rows) if self.originals else self.rows
        return Table(self.name, self.header, list(rows), self.positions)


@dataclass(frozen=True)
class Batch:
    """Rows that are written together. In Parquet output, the columns of `originals` replace their first cells."""

    rows: Iterable[Sequence[Cell]]
    originals: "pa.Table | None" = None
