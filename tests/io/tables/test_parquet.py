import datetime
import io
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from retriever import Ontology, RetrieverError
from retriever.batch import chunks
from retriever.datasets.table import Layout, read_examples
from retriever.io import archives
from retriever.io.tables import parquet_reader, plan_output, write_table
from retriever.runtime import limits


def parquet_of(table, **options):
    pq.write_table(pa.table(table), buffer := io.BytesIO(), **options)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pa.array(["007", None]), "007"),
        (pa.array([2**60 + 1, None]), "1152921504606846977"),
        (pa.array([10016964.0, float("nan")]), "10016964"),
        (pa.array([0.1, None], pa.float32()), "0.1"),
        (pa.array([Decimal("0.00000010"), None]), "0.00000010"),
        (pa.array([True, None]), "true"),
        (pa.array([datetime.datetime(2024, 2, 1, 9, 30), None]), "2024-02-01T09:30:00"),
        (pa.array(["é".encode(), None]), "é"),
        (pa.array([b"\xff\x01", None]), "ff01"),
        (pa.array([["a", "b"], None]), "a|b"),
        (pa.array([{"on": datetime.date(2024, 2, 1)}, None]), '{"on": "2024-02-01"}'),
        (pa.array(["NA", None]).dictionary_encode(), "NA"),
    ],
)
def test_values_become_text(read, values, expected):
    table = read(parquet_of({"Reaction": ["rash", None], "value": values}), "-")
    assert [(row.line, row.cells) for row in table.rows] == [(1, ("rash", expected)), (2, ("", ""))]


def test_it_is_read_wherever_a_table_is(tmp_path):
    terms = {"id": ["007"], "name": ["Asthenia"], "synonyms": [["weakness", "no energy"]]}
    (tmp_path / "terms.parquet").write_bytes(parquet_of(terms))
    (tmp_path / "coded.parquet").write_bytes(parquet_of({"text": ["weak"], "concept": [10003549]}))
    assert [s.text for s in Ontology.load(tmp_path / "terms.parquet")["007"].synonyms] == ["weakness", "no energy"]
    assert read_examples([tmp_path / "coded.parquet"], Layout())[0].label == "10003549"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (parquet_of({"text": ["rash"]})[:-9], "cut short"),
        (parquet_of({"words": ["rash"]}), "'words'.*--text-column"),
        (parquet_of({"text": [["rash"]]}), "holds lists"),
        (parquet_of({"text": ["a", "a" * 2000]}), "line 2: the row has over 1,000"),
        (parquet_of({"text": ["rash"], "until": pa.array([2**31 - 1], pa.date32())}), "'until'.*years 1 to 9999"),
    ],
    ids=range(5),
)
def test_faults_name_the_cause(read, monkeypatch, data, message):
    monkeypatch.setattr(limits, "MAX_ROW_CHARACTERS", 1000)
    with pytest.raises(RetrieverError, match=f"input.parquet.*{message}"):
        read(data, "input.parquet")


@pytest.mark.parametrize("text_type", [pa.string(), pa.string_view()])
def test_the_inputs_columns_keep_their_types(run, index, monkeypatch, text_type):
    monkeypatch.setattr(chunks, "CHUNK_ROWS", 2)
    monkeypatch.setattr(parquet_reader, "_ROWS_AT_ONCE", 3)
    own = {
        "text": pa.array([None, "", "rash", "cold", "weakness"], text_type),
        "score": pa.array([1, None, 3, 4, 5], pa.int16()),
        "seen": pa.array([datetime.datetime(9999, 12, 31)] * 5, pa.timestamp("us")),
        "dose": [{"mg": Decimal("1.50")}] * 5,
        "site": pa.array(list("ababc")).dictionary_encode(),
    }
    given = pa.table(own, metadata={"org.apache.spark.sql.parquet.row.metadata": "only the columns above"})
    pq.write_table(given, "in.parquet", row_group_size=4, use_deprecated_int96_timestamps=True)
    run("normalize", "--index", index, "-i", "in.parquet", "-o", "out.parquet", "--top-k", 2)
    file = pq.ParquetFile("out.parquet", coerce_int96_timestamp_unit="us")
    written = file.read()
    assert written.schema.types[:5] == given.schema.types
    assert written.select(range(5)).to_pylist() == [given.to_pylist()[at] for at in (0, 1, 2, 2, 3, 3, 4, 4)]
    assert (file.schema.column(2).physical_type, written.schema.metadata or {}) == ("INT96", {})
    assert written["concept_id"].to_pylist()[:3] == [None, None, "012"]
    assert written["rank"].to_pylist() == [None, None, 1, 2, 1, 2, 1, 2]
    assert (written["retriever_score"].type, written["flags"][0].as_py()) == (pa.float64(), ["empty_text"])


def test_an_empty_input_gives_typed_columns_and_no_rows(run, index):
    Path("in.parquet").write_bytes(parquet_of({"id": pa.array([], pa.int8()), "text": pa.array([], pa.string())}))
    run("normalize", "--index", index, "-i", "in.parquet", "-o", "out.parquet")
    written = pq.read_table("out.parquet")
    assert (len(written), written["id"].type, written["confidence"].type) == (0, pa.int8(), pa.float64())


def test_other_tables_are_typed_by_their_cells_and_text_stays_text(tmp_path):
    rows = [["007", 1, 0.5, "=1"], ["NA", None, None, 2]]
    write_table(plan_output(tmp_path / "a.parquet", None), ["id", "n", "n", ""], rows)
    expected = {"id": ["007", "NA"], "n": [1, None], "n_2": [0.5, None], "column_4": ["=1", "2"]}
    assert pq.read_table(tmp_path / "a.parquet").to_pydict() == expected


def test_a_small_file_of_very_many_rows_is_not_read_whole(read, monkeypatch):
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED", 10**5)
    assert len(read(parquet_of({"text": [f"{n:0100}" for n in range(5000)]}), "-").rows) == 5000
    with pytest.raises(RetrieverError, match=r"over 200 times its size.*save it as CSV"):
        read(parquet_of({"text": ["x" * 100] * 5000}), "-")
