import gzip
import tracemalloc
from pathlib import Path

import pytest

from retriever import Result, RetrieverError
from retriever.batch import chunks
from retriever.engine.engine import Engine
from retriever.io import archives
from retriever.io.archives import Member
from retriever.io.tables import Column, TableOptions, open_table
from retriever.runtime import limits


def peak_of(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("header", "line", "output"),
    [("id\ttext\n", '{}\t"{}"\n', "out.csv"), ("", '{{"id": {}, "text": "{}"}}\n', "out.xlsx")],
)
def test_a_run_holds_only_a_part_of_its_input(run, index, monkeypatch, header, line, output):
    monkeypatch.setattr(chunks, "CHUNK_ROWS", 10)
    monkeypatch.setattr(limits, "MAX_ROW_CHARACTERS", 100_000)  # So much is held to tell the layout by.
    monkeypatch.setattr(Engine, "normalize", lambda self, texts, *_: [Result(text=text) for text in texts])

    def peak(rows):
        Path("in").write_text(header + "".join(line.format(n, f"é{n}" + "a" * 20_000) for n in range(rows)), "utf-8")
        return peak_of(lambda: run("normalize", "--index", index, "-i", "in", "-o", output))

    peak(1)  # Imports.
    assert peak(140) - peak(40) < 0.2 * 100 * 20_000


@pytest.mark.parametrize(
    ("start", "filling", "message"),
    [
        (b"id,text\n1,", b"a", "line 2: the row has over 10,000 characters"),
        (b'{"text": "', b"a", "line 1: the row has over 10,000 characters"),
        (b'id,text\n1,a\n2,"stray\n', b"3,cough\n", "line 3: .* not closed within 10,000 characters"),
        (b"text\n", b"a" * 9000 + b"\n", "expands to over"),
    ],
    ids=range(4),
)
def test_what_is_too_large_is_refused_before_it_is_in_memory(monkeypatch, start, filling, message):
    monkeypatch.setattr(limits, "MAX_ROW_CHARACTERS", 10_000)
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED", 10**6)
    member = Member.of_bytes("in.gz", gzip.compress(start + filling * (20_000_000 // len(filling)), 5))

    def read():
        with pytest.raises(RetrieverError, match=message):
            sum(1 for _ in open_table(member, [Column("text")], TableOptions()).rows)

    assert peak_of(read) < 4_000_000


def test_a_stray_quote_in_a_long_unquoted_file_is_still_text(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROW_CHARACTERS", 100)
    member = Member.of_bytes("in.tsv", b'id\ttext\n1\t"zaps\n' + b"2\trash\n" * 50)
    rows = open_table(member, [Column("text")], TableOptions()).whole().rows
    assert [row.cells[1] for row in rows] == ['"zaps', *["rash"] * 50]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\r\n", "\r", "\r\r\n"])
def test_where_blocks_end_makes_no_difference(monkeypatch, caplog, encoding, ending):
    data = 'id,text\n1,rash\n\n2,"café\n– x"\n\x1a'.replace("\n", ending).encode(encoding)
    for size in range(4, 12):
        monkeypatch.setattr(archives, "BLOCK", size)
        caplog.clear()
        table = open_table(Member.of_bytes("in.csv", data), [Column("text")], TableOptions())
        for _ in range(2):
            assert [(row.line, row.cells[1]) for row in table.rows] == [(2, "rash"), (4, "café\n– x")]
        assert len(caplog.records) == 1 + (encoding != "utf-8")
