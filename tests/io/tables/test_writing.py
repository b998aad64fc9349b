import gzip
import io
import json
import sys

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retriever.errors import RetrieverError
from retriever.io.tables import Column, Output, merge_headers, plan_output, read_table, write_table, xlsx_writer


@pytest.fixture
def written(tmp_path):
    def written(name, header, rows, format=None):
        write_table(plan_output(tmp_path / name, format), header, rows)
        return (tmp_path / name).read_bytes()

    return written


def test_csv_guards_formulas_but_not_numbers(written, caplog):
    data = written("a.csv", ["=h", "b"], [["=1+1", "-5"], ["@x", -0.5], ["- rash", None], ["\rx", ["a", "b"]]])
    assert data == b"'=h,b\n'=1+1,-5\n'@x,-0.5\n'- rash,\n\"'\rx\",a|b\n"
    assert "5 cells" in caplog.text
    assert "rash" not in caplog.text


def test_only_a_csv_file_beyond_ascii_is_marked(written):
    assert written("a.csv", ["a"], [["é"]]) == "a\né\n".encode("utf-8-sig")
    assert written("a.tsv", ["a"], [["é"]]) == "a\né\n".encode()
    assert gzip.decompress(written("a.csv.gz", ["a"], [["é"]])) == "a\né\n".encode()


def test_standard_output_is_unmarked_utf8_whatever_the_code_page(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(buffer := io.BytesIO(), encoding="cp1252"))
    write_table(Output(None, "csv"), ["a"], [["頭痛"]])
    assert buffer.getvalue() == "a\n頭痛\n".encode()


def test_a_broken_pipe_is_left_to_the_caller(monkeypatch):
    class Gone(io.StringIO):
        def write(self, text):
            raise BrokenPipeError

    monkeypatch.setattr(sys, "stdout", Gone())
    with pytest.raises(BrokenPipeError):
        write_table(Output(None, "tsv"), ["a"], [])


def test_jsonl_loses_no_cell(written):
    data = written("a.jsonl", ["", "a", "a", "a_2"], [["=1\u2028", float("nan"), [{"k": 0.5}], 7]])
    (line,) = data.decode().splitlines()
    assert json.loads(line) == {"column_1": "=1\u2028", "a": None, "a_3": [{"k": 0.5}], "a_2": 7}


def test_xlsx_text_stays_text(written):
    texts = ["=1+1", "{=1+1}", "007", "https://example.org", "#N/A", "<r>a & b</r>"]
    data = written("a.xlsx", ["=h"], [[cell] for cell in [*texts, 10**18 + 1, 0.5]])
    cells = [cell for (cell,) in openpyxl.load_workbook(io.BytesIO(data)).active]
    assert [cell.value for cell in cells] == ["=h", *texts, "1000000000000000001", 0.5]
    assert [cell.data_type for cell in cells] == ["s"] * 8 + ["n"]
    assert not any(cell.hyperlink for cell in cells)


def test_xlsx_refuses_what_it_would_cut_and_keeps_the_old_file(written, tmp_path, monkeypatch):
    before = written("a.xlsx", ["a"], [])
    with pytest.raises(RetrieverError, match="row 2, column 1"):
        written("a.xlsx", ["a"], [["x" * 32_768]])
    monkeypatch.setattr(xlsx_writer, "MOST_ROWS", 2)
    with pytest.raises(RetrieverError, match="at most 2 rows"):
        written("a.xlsx", ["a"], [[1], [2]])
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_the_table_is_aligned_and_inert(written):
    data = written("a.txt", ["text", "score"], [["頭痛", 0.5], ["\x1b[2J\n", 12], ["e\u0301", None]], "table")
    assert data.decode().splitlines() == [
        "text       score",
        "---------  -----",
        "頭痛       0.500",
        "\\x1b[2J\\n     12",
        "e\u0301",
    ]


def test_merged_headers_never_clash():
    merged = merge_headers(["Score", "retriever_score", ""], ["score", "flags"])
    assert merged == ["Score", "retriever_score", "", "retriever_retriever_score", "flags"]


# A tab and a line break in one cell can make a TSV file that is also a valid unquoted one, so no cell has both.
CELLS = st.one_of(st.text(f"ab07 ,;|\"'{{é頭\x0b\x1b\x85\u2028{gap}", max_size=8) for gap in "\t\n").filter(
    lambda cell: not cell.startswith("\t")
)


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.jsonl", "a.xlsx", "a.csv.gz"])
@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(rows=st.lists(st.tuples(st.just("007"), CELLS, CELLS), min_size=1, max_size=5))
def test_what_is_written_reads_back(tmp_path_factory, name, rows):
    path = tmp_path_factory.getbasetemp() / name
    write_table(plan_output(path, None), ["id", "text", "note"], rows)
    table = read_table(path, [Column("text")])
    assert table.header == ("id", "text", "note")
    assert [row.cells for row in table.rows] == rows
