"""Find the result columns in a file that has been through `normalize`, perhaps more than once, and through review."""

from collections.abc import Sequence
from dataclasses import replace

from retriever.errors import RetrieverError
from retriever.io.tables import Table
from retriever.io.tables.headers import header_key
from retriever.io.tables.layout import report

DECISIONS = ("accepted", "uncodable", "query", "auto", "review", "no_match")


def bare_name(header: str) -> str:
    """Give a header's key without the "retriever" prefixes that set a result column apart from an earlier one."""
    key = header_key(header)
    while key.startswith("retriever"):
        key = key.removeprefix("retriever")
    return key


def latest_column(header: Sequence[str], names: Sequence[str]) -> int | None:
    """Find the position of the first of `names` that the header has. Of several copies, the newest counts."""
    for name in names:
        if places := [at for at, cell in enumerate(header) if bare_name(cell) == header_key(name)]:
            return max(places, key=lambda at: (len(header_key(header[at])), at))
    return None


def accepted_only(table: Table) -> Table:
    """Keep only the accepted rows of a table whose labels are answers of `normalize`. Other tables stay whole."""
    label, decision = table.positions["concept"], latest_column(table.header, ["decision"])
    if decision is None or label not in (latest_column(table.header, [name]) for name in ("concept_id", "llt_code")):
        return table
    by_line = {row.line: row.cells[decision].strip().lower() for row in table.rows}
    if not set(by_line.values()) & set(DECISIONS):
        return table
    if "accepted" not in by_line.values():
        raise RetrieverError(
            f"{table.name} holds unreviewed answers. Set the decision of the right ones to 'accepted', or delete that "
            "column if all are."
        )
    report(table.name, "left out %s not accepted", [line for line, own in by_line.items() if own != "accepted"])
    return replace(table, rows=[row for row in table.rows if by_line[row.line] == "accepted"])
