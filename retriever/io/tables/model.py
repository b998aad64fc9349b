"""What a caller asks of a table, and what it gets."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from retriever.io.tables.passes import Passes

if TYPE_CHECKING:
    import pyarrow as pa

    from retriever.io.tables.parquet import Originals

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

    `option` is the flag that sets `chosen`, for messages to name.
    """

    role: str
    aliases: tuple[str, ...] = ()
    chosen: str | None = None
    option: str | None = None
    required: bool = True


@dataclass(frozen=True, slots=True)
class Row:
    """A row's cells, and the line of the file (or row of the sheet) where it starts, counted from 1."""

    line: int
    cells: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    """Rows as wide as `header`. `positions` maps each role found to its column."""

    name: str
    header: tuple[str, ...]
    rows: list[Row]
    positions: Mapping[str, int]

    def cell(self, row: Row, role: str) -> str:
        """The row's cell for `role`, or "" if the table has no such column."""
        position = self.positions.get(role)
        return "" if position is None else row.cells[position]


@dataclass(frozen=True)
class Stream:
    """A `Table` whose rows are read as they are needed. `originals` has a Parquet file's columns in their own types."""

    header: tuple[str, ...]
    rows: Passes[Row]
    positions: Mapping[str, int]
    originals: "Originals | None" = None

    @classmethod
    def of(cls, table: Table) -> "Stream":
        return cls(table.header, Passes.of(table.name, table.rows), table.positions)

    @property
    def name(self) -> str:
        return self.rows.name

    def whole(self) -> Table:
        rows = self.originals.bounded(self.rows) if self.originals else self.rows
        return Table(self.name, self.header, list(rows), self.positions)


@dataclass(frozen=True)
class Batch:
    """Rows that are written, and shown, together. For Parquet, `originals` takes the place of their first cells."""

    rows: Iterable[Sequence[Cell]]
    originals: "pa.Table | None" = None
