import json
import sqlite3
from contextlib import closing
from pathlib import Path

import openpyxl


def test_examples_keep_their_raw_text_label_and_document(run, terms, bert):
    Path("a.csv").write_text("Words,Coded as,document\nWeak  KNEES,A7,007\nodd,Astenia,008\nspots,rash,009\n")
    Path("b.jsonl").write_text('{"words": "weak knees", "coded_as": "007"}\n')
    columns = ("--text-column", "words", "--label-column", "coded as")
    built = run(
        "build-index", terms, "-o", "i", "--model", bert, "--examples", "a.csv", "--examples", "b.jsonl", *columns
    )
    assert "a.csv, line 3: 'Astenia' is not in the ontology; near matches: 'Asthenia' (007)" in built.stderr
    assert (built.stdout, built.stderr.splitlines()[-1]) == ("", "Wrote i: 7 concepts, 10 synonyms, 3 examples.")
    with closing(sqlite3.connect(next(Path("i").rglob("*.sqlite")))) as catalog:
        first = catalog.execute("SELECT text, label, document, concept_id FROM examples").fetchone()
    assert first == ("Weak  KNEES", "A7", "007", "007")

    info = json.loads(run("info", "--index", "i", "--json").stdout)
    assert info["entries"] == {"name": 7, "synonym": 10, "example": 2, "lexicon": 0}
    assert [(file["file"], file["rows"]) for file in info["examples"]] == [("a.csv", 3), ("b.jsonl", 1)]
    assert (info["encoder"]["backend"], info["search"]) == ("onnx", {"kind": "exact"})
    assert "their text is in the index" in run("info", "i").stdout


def test_an_existing_index_is_refused_before_any_work(run, index):
    assert "--overwrite" in run("build-index", "missing.obo", "-o", index, status=2).stderr


def test_a_failed_build_leaves_nothing(run):
    assert "missing.obo does not exist" in run("build-index", "missing.obo", "-o", "i", status=2).stderr
    assert not Path("i").exists()


def test_an_ontology_on_standard_input_with_an_index_as_the_model(run, index):
    run("build-index", "-", "-o", "i", "--model", index, "--search", "ann", stdin="[Term]\nid: A\nname: rash\n")
    assert "ann over 1 entries" in run("info", "i").stdout


def test_each_file_can_have_its_own_sheet_or_be_plain_lines(run, index):
    book = openpyxl.Workbook()
    for title, rows in {
        "terms": [["name"], ["Rash"]],
        "a": [["text", "concept"], ["spots", "Rash"]],
        "b": [["text", "concept"]],
    }.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save("all.xlsx")
    assert (
        "1 example"
        in run("build-index", "all.xlsx#terms", "--examples", "all.xlsx#a", "-o", "i", "--model", index).stderr
    )
    assert "would overwrite" in run("normalize", "--index", "i", "-i", "all.xlsx#a", "-o", "all.xlsx", status=2).stderr
    Path("names.txt").write_text("Pain,head\nPain,back\n")
    Path("coded.csv").write_text('text,concept\nsore,"Pain,back"\n')
    options = ("--examples", "coded.csv", "--delimiter", "none", "--model", index)
    assert "2 concepts, 0 synonyms, 1 example" in run("build-index", "names.txt", "-o", "j", *options).stderr
