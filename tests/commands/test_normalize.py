import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest

from retriever.encoders.resolve import find_encoder
from retriever.engine import builtin
from retriever.io.tables.aligned import aligned_lines

OURS = ["concept_id", "concept_name", "score", "confidence", "decision", "matched_text", "matched_source", "flags"]


def tsv(result):
    return list(csv.DictReader(io.StringIO(result.stdout), delimiter="\t"))


def test_arguments(run, index):
    assert run("normalize", "--index", index, "--ranker", "cosine", "Weakness", "").stdout.splitlines() == [
        "\t".join(["text", *OURS]),
        "Weakness\t007\tAsthenia\t1.0\t\treview\tweakness\tsynonym\t",
        "\t\t\t\t\tno_match\t\t\tempty_text",
    ]


def test_a_files_rows_and_columns_are_kept(run, index):
    Path("in.csv").write_text("Case;Verbatim;Score\n007;rash;NA\n008;;1\n007;rash;=1+1\n", encoding="utf-16")
    assert (
        "3 texts (2 auto, 0 review, 1 no_match)"
        in run("normalize", "--index", index, "-i", "in.csv", "-o", "out.xlsx").stderr
    )
    header, *rows = openpyxl.load_workbook("out.xlsx").active.iter_rows()
    assert [cell.value for cell in header[:6]] == ["Case", "Verbatim", "Score", *OURS[:2], "retriever_score"]
    assert [(row[0].value, row[2].value, row[3].value) for row in rows] == [
        ("007", "NA", "012"),
        ("008", "1", None),
        ("007", "=1+1", "012"),
    ]
    assert rows[2][2].data_type == "s"


@pytest.mark.parametrize("source", [(), ("--input", "-")])
def test_standard_input(run, index, source):
    rows = tsv(run("normalize", "--index", index, *source, stdin="rash\n\nhair, loss\n"))
    assert [(row["text"], row["concept_id"]) for row in rows] == [
        ("rash", "012"),
        ("", ""),
        ("hair, loss", "None"),
    ]


def test_top_k_repeats_flat_rows_and_nests_in_json_lines(run, index):
    arguments = ("normalize", "--index", index, "--top-k", 2, "cold", "")
    rows = tsv(run(*arguments))
    assert [(r["concept_id"], r["rank"], r["decision"], r["flags"]) for r in rows] == [
        ("010", "1", "review", "shared_name"),
        ("011", "2", "", ""),
        ("", "", "no_match", "empty_text"),
    ]
    cold, empty = map(json.loads, run(*arguments, "--format", "jsonl").stdout.splitlines())
    assert [candidate["concept_id"] for candidate in cold["candidates"]] == ["010", "011"]
    assert (cold["confidence"], cold["flags"], empty["candidates"]) == (0.5, ["shared_name"], [])


def test_the_input_is_not_overwritten_and_a_locked_output_is_named(run, index):
    Path("in.csv").write_text("text\nrash\n")
    run("normalize", "--index", index, "-i", "in.csv", "-o", "./in.csv", status=2)
    assert Path("in.csv").read_text() == "text\nrash\n"
    Path("out.xlsx").write_text("open in Excel")
    Path("~$out.xlsx").touch()
    assert "open in" in run("normalize", "--index", index, "rash", "-o", "out.xlsx", status=2).stderr


def test_a_file_name_given_as_text_gets_a_hint(run, index):
    Path("in.csv").touch()
    assert "--input" in run("normalize", "--index", index, "in.csv").stderr
    assert "not both" in run("normalize", "--index", index, "rash", "-i", "in.csv", status=2).stderr


def test_a_closed_pipe_ends_quietly(index):
    command = [sys.executable, "-m", "retriever", "normalize", "--index", index]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.close()
        child.stdin.write(b"rash\n" * 5000)
        child.stdin.close()
        assert child.stderr.read() == b""


def test_the_built_in_index_is_built_once_and_again_if_damaged(run, tmp_path, bert, index, monkeypatch):
    hpo = tmp_path / "hp.obo"
    hpo.write_text("[Term]\nid: HP:1\nname: Alopecia\n")
    monkeypatch.setattr(builtin, "hpo_path", lambda: hpo)
    monkeypatch.setattr("retriever.ontology.readers.detection.hpo_path", lambda: hpo)
    monkeypatch.setattr("retriever.engine.building.find_quickest_encoder", lambda *_: find_encoder(index))
    first, second = run("normalize", "hair"), run("normalize", "hair")
    assert ("Building" in first.stderr, second.stderr, tsv(second)[0]["concept_id"]) == (True, "", "HP:1")
    assert "Building" not in run("normalize", "hair", "--device", "abacus", status=2).stderr
    next(builtin.builtin_folder().rglob("vectors.npy")).unlink()
    assert run("normalize", "hair").stdout == first.stdout


def test_the_index_is_not_overwritten(run, index):
    arguments = ("rash", "--format", "jsonl", "-o", index / "manifest.json")
    assert "would overwrite" in run("normalize", "--index", index, *arguments, status=2).stderr


def test_a_narrow_terminal_gets_panels():
    lines = aligned_lines(["text", "first", "second"], [["a", "b", "c"]], room=12)
    assert "".join(lines) == "text  first\n----  -----\na     b\n\ntext  second\n----  ------\na     c\n"
