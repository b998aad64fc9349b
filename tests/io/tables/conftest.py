import io
import sys

import pytest

from retriever.io.tables import Column, TableOptions, read_table

COLUMNS = (
    Column("text", ("reaction", "verbatim"), option="--text-column"),
    Column("concept", ("term",), option="--label-column", required=False),
)


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Read `content` as a table from a file called `name`, or from standard input if that is "-"."""

    def read(content, name="input.csv", columns=COLUMNS, **options):
        data = content.encode() if isinstance(content, str) else content
        if name == "-":
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
            return read_table("-", columns, TableOptions(**options))
        (tmp_path / name).write_bytes(data)
        return read_table(tmp_path / name, columns, TableOptions(**options))

    return read


@pytest.fixture
def texts(read):
    def texts(*args, **options):
        table = read(*args, **options)
        return [table.cell(row, "text") for row in table.rows]

    return texts
