"""The columns of a file that has been through `normalize`, perhaps more than once, and through review."""

from collections.abc import Sequence
from dataclasses import replace

from retriever.errors import RetrieverError
from retriever.io.tables import Table
from retriever.io.tables.headers import header_key
from retriever.io.tables.layout import report

DECISIONS = ("accepted", "uncodable", "auto", "review", "no_match")


def bare_name(header: str) -> str:
    """Without the prefixes that set a result's column apart from an earlier one."""
    key = header_key(header)
    while key.startswith("retriever"):
        key = key.removeprefix("retriever")
    return key


def latest_column(header: Sequence[str], names: Sequence[str]) -> int | None:
    """Of the first of `names` that is there, the column that was added last."""
    for name in names:
        if places := [at for at, cell in enumerate(header) if bare_name(cell) == header_key(name)]:
            return max(places, key=lambda at: (len(header_key(header[at])), at))
    return None


def accepted_only(table: Table) -> Table:
    """If the labels are our own answers, a row is an example only once someone has accepted it."""
    label, decision = table.positions["concept"], latest_column(table.header, ["decision"])
    if decision is None or label not in (latest_column(table.header, [name]) for name in ("concept_id", "llt_code")):
        return table
    said = {row.line: row.cells[decision].strip().lower() for row in table.rows}
    if not set(said.values()) & set(DECISIONS):
        return table
    if "accepted" not in said.values():
        raise RetrieverError(
            f"{table.name} holds unreviewed answers. Set the decision of the right ones to 'accepted', or delete that "
            "column if all are."
        )
    report(table.name, "left out %s not accepted", [line for line, own in said.items() if own != "accepted"])
    return replace(table, rows=[row for row in table.rows if said[row.line] == "accepted"])
