import gzip
import io
import os
import subprocess
import sys
import threading
import zlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from retriever import RetrieverError
from retriever.batch import inputs
from retriever.batch.chunks import Input
from retriever.batch.inputs import open_input
from retriever.io.tables import Column, Output, TableOptions
from retriever.runtime import limits

SCREEN = Output(None, "tsv")


@pytest.fixture
def pipe(monkeypatch):
    """The end to write to of a pipe on standard input."""
    monkeypatch.setattr(inputs, "HEAD_SECONDS", 0.01)
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", buffering=0) as stream:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield stream


def opened(output=SCREEN, chosen=None):
    return open_input("-", [Column("text", chosen=chosen, option="--text-column")], TableOptions(), output)


def rows_of(pipe, first, later):
    """`later` comes only once the layout has been settled."""
    pipe.write(first)
    table = opened()
    assert table.rows.live
    pipe.write(later)
    pipe.close()
    return [row.cells for row in table.rows]


@pytest.mark.parametrize("packed", [False, True])
def test_rows_come_out_while_the_pipe_is_open(pipe, packed):
    packer = zlib.compressobj(wbits=31)

    def send(data):
        pipe.write(packer.compress(data) + packer.flush(zlib.Z_SYNC_FLUSH) if packed else data)

    send(b'id,text\n1,rash\n2,"two\n')
    chunks = Input(opened()).chunks(100)
    assert [row.cells for row in next(chunks)] == [("1", "rash")]
    send(b'lines"\n3,cou')
    assert [row.cells for row in next(chunks)] == [("2", "two\nlines")]
    send(b"gh")
    pipe.write(packer.flush() if packed else b"")
    pipe.close()
    assert [row.cells for chunk in chunks for row in chunk] == [("3", "cough")]


@pytest.mark.parametrize(
    ("first", "later", "expected"),
    [
        (b"rash\n", b"caf\xe9\n", [("rash",), ("café",)]),
        (b"rash\ncaf\xc3", b"\xa9\n", [("rash",), ("café",)]),
        (b"id,text,\r\n1,a,\r", b"\n2,b,note\r\n", [("1", "a", ""), ("2", "b", "note")]),
        (b"id\ttext\n", b'1\t"brain zaps\n2\trash\n', [("1", '"brain zaps'), ("2", "rash")]),
        (b"id\ttext\n", b'1\ta 2" lump\n2\t"zaps"\n', [("1", 'a 2" lump'), ("2", '"zaps"')]),
        (b'id\ttext\n1\t"a\n', b'b"\n', [("1", "a\nb")]),
    ],
)
def test_what_comes_later_is_read_as_in_a_file(pipe, first, later, expected):
    assert rows_of(pipe, first, later) == expected


@pytest.mark.parametrize(
    ("first", "later", "message"),
    [
        (b'{"text": "a"}\n', b'{"text": "b", "id": 1}\n', "line 2: the key 'id' is new.*--output"),
        (b"case,words\n", b"1,rash\n2,cough\n", "'case', 'words'.*--text-column"),
        (b"Report\n", b"\nid,text\n1,rash\n2,cough\n", "laid out otherwise"),
    ],
)
def test_what_contradicts_the_first_lines_is_never_passed_over(pipe, first, later, message):
    with pytest.raises(RetrieverError, match=message):
        rows_of(pipe, first, later)


def finish_soon(pipe, data):
    threading.Timer(0.05, lambda: (pipe.write(data), pipe.close())).start()


def test_a_named_header_is_awaited(pipe):
    pipe.write(b"Report\n")
    finish_soon(pipe, b"id,words\n1,rash\n")
    assert [row.cells for row in opened(chosen="words").rows] == [("1", "rash")]


def test_for_an_output_file_a_pipe_is_read_to_its_end_first(pipe, tmp_path):
    pipe.write(b'{"text": "a"}\n')
    finish_soon(pipe, b'{"text": "b", "id": 1}\n')
    table = opened(Output(tmp_path / "out.csv", "csv"))
    assert (table.header, Input(table).count, list(tmp_path.iterdir())) == (("text", "id"), 2, [])


def test_parquet_comes_through_a_pipe(pipe):
    pq.write_table(pa.table({"text": ["rash"]}), buffer := io.BytesIO())
    data = gzip.compress(buffer.getvalue())
    pipe.write(data[:60])
    finish_soon(pipe, data[60:])
    assert [row.cells for row in opened().rows] == [("rash",)]


@pytest.mark.parametrize("output", [SCREEN, Output(Path("out.csv"), "csv")])
def test_an_endless_line_is_refused_without_waiting_for_its_end(pipe, monkeypatch, output):
    monkeypatch.setattr(limits, "MAX_ROW_CHARACTERS", 1000)
    monkeypatch.setattr(limits, "MAX_ROW_BYTES", 4000)
    pipe.write(b"a" * 4001)
    with pytest.raises(RetrieverError, match="line 1: the row has over 1,000 characters"):
        opened(output)


def test_a_slow_writer_gets_answers_and_a_reader_that_leaves_ends_the_run_quietly(index):
    command = [sys.executable, "-m", "retriever", "normalize", "--index", index]
    ends = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, bufsize=0, **ends) as child:
        child.stdin.write(b"rash\n")
        assert child.stdout.readline().startswith(b"text\t")
        assert child.stdout.readline().startswith(b"rash\t012\t")
        child.stdout.close()
        child.stdin.write(b"cold\n")
        assert (child.stderr.read(), child.wait()) == (b"", 141)
