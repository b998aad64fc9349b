import json
from html.parser import HTMLParser
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from leaflets import GUIDE, SOURCES, label

from retriever.align.settings import METHODS


@pytest.fixture
def align(run):
    """Aligns labels.json, unless it is given other files."""
    labels = [label(), label("Plainol", spl_medguide=None), label("Quilane")]
    Path("labels.json").write_text(json.dumps({"results": labels}))
    return lambda *options, files=("labels.json",), status=0: run(
        "align", *files, "--method", "tfidf", *options, status=status
    )


def pairs(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_in_both_directions(align, bert, method):
    options = ("--method", method, "--model", bert, "--format", "jsonl")
    result = align(*options)
    found = pairs(result)
    assert [pair["document"] for pair in found] == ["id-zorvex"] * 8 + ["id-quilane"] * 8
    assert "Aligned 16 sections of 2 documents" in result.stderr
    assert "Skipped 1 label with neither a medication guide nor a patient package insert: Plainol" in result.stderr
    back = pairs(align(*options, "--direction", "target-for-source"))
    assert sorted(pair["source_heading"] for pair in back) == sorted(SOURCES * 2)
    if method != "embedding":  # The model is random.
        assert [pair["source_heading"] for pair in found[1:7]] == SOURCES
        assert back[2]["target_heading"] == "How should I take ZORVEX?"


def test_a_pair_has_its_texts_and_does_not_depend_on_other_labels(align):
    Path("one.json").write_text(json.dumps(label()))
    alone = pairs(align("--format", "jsonl", files=["one.json"]))
    assert alone == pairs(align("--format", "jsonl"))[:8]
    assert 0 < alone[3].pop("score") < 1
    assert alone[3] == {
        "document": "id-zorvex",
        "name": "Zorvex",
        "target_heading": "Do not take ZORVEX if you:",
        "source_heading": "Contraindications",
        "target_key": "who should not take [drug]",
        "target_text": "have gout or glaucoma.",
        "source_text": "Patients who have gout or glaucoma.",
    }


def test_pairs_are_printed_as_they_are_made_but_a_file_appears_only_whole(align):
    Path("cut.json").write_text(json.dumps([label(), {"spl_medguide": [7]}]))
    assert len(pairs(align("--format", "jsonl", files=["cut.json"], status=2))) == 8
    align("-o", "pairs.jsonl", "--report", "page.html", files=["cut.json"], status=2)
    assert sorted(path.name for path in Path().iterdir()) == ["cut.json", "labels.json"]


def test_parquet_has_the_texts_and_the_same_types_when_it_is_empty(align):
    Path("none.json").write_text(json.dumps(label(spl_medguide=None)))
    align("-o", "pairs.parquet")
    align("-o", "none.parquet", files=["none.json"])
    assert pq.read_table("pairs.parquet").to_pylist() == pairs(align("--format", "jsonl"))
    assert pq.read_schema("none.parquet") == pq.read_schema("pairs.parquet")


def test_the_view_for_a_terminal_is_one_table_and_shortens_a_long_word(align):
    Path("long.json").write_text(json.dumps([label(), label("Z" * 30)]))
    lines = align("--format", "table", files=["long.json"]).stdout.splitlines()
    assert (len(lines), lines[-1].split()[0]) == (2 + 16, "Z" * 19 + "…")


def test_labels_saved_as_txt_are_not_taken_for_prose(align):
    Path("labels.txt").write_bytes(Path("labels.json").read_bytes())
    assert align(files=["labels.txt"] * 2).stdout == align(files=["labels.json"] * 2).stdout


def test_standard_input_serves_a_method_that_reads_twice(run):
    result = run("align", "-", "--method", "tfidf-median", "--format", "jsonl", stdin=json.dumps(label()))
    assert [pair["source_heading"] for pair in pairs(result)[1:7]] == SOURCES


def test_text_files_go_in_twos_and_a_section_with_no_match_keeps_its_row(align):
    Path("paper.md").write_text("# Methods\nWe weighed mice.\n# Results\nTumours shrank.")
    Path("lay.txt").write_text("A tumour shrank.\n\nMice got weighed.\n\nThanks!")
    result = align("--format", "jsonl", files=["paper.md", "lay.txt"] * 2)
    assert [pair["source_heading"] for pair in pairs(result)] == ["Results", "Methods", ""] * 2
    assert (pairs(result)[2]["target_heading"], pairs(result)[2]["score"]) == ("(paragraph 3)", None)
    assert "no match for 2 sections" in result.stderr


def test_a_text_after_a_label_is_its_guide(align):
    Path("one.json").write_text(json.dumps(label(spl_medguide=None)))
    Path("draft.txt").write_text(GUIDE, encoding="utf-8")
    found = pairs(align("--format", "jsonl", files=["one.json", "draft.txt"]))
    assert [pair["source_heading"] for pair in found[1:7]] == SOURCES
    assert "exactly one label" in align(files=["labels.json", "draft.txt"], status=2).stderr


def test_gold(align):
    Path("gold.csv").write_text(
        "document,target_heading,source_heading\n"
        "id-zorvex,What is ZORVEX?,Boxed warning\n"
        "Quilane,what is quilane,Boxed warning\n"
        "Quilane,what is quilane,INDICATIONS AND USAGE\n"
        ",how should i take [drug],Dosage and administration\n"
        "id-zorvex,How should I store ZORVEX tablets?,Mispelt\n"
        "id-other,What is OTHER?,Boxed warning\n"
    )
    result = align("--gold", "gold.csv", "-o", "pairs.csv")
    assert result.stdout == "Accuracy 75.0%: 3 of 4 sections with gold.\n"
    assert "lines 6, 7" in result.stderr
    assert "100.0%: 16 of 16" in align("--gold", "pairs.csv").stderr
    assert "60.0%: 3 of 5" in align("--gold", "gold.csv", "--direction", "target-for-source").stderr


def test_the_page_keeps_text_as_text_and_holds_a_long_source_once(align):
    tag = "<script>alert(1)</script>"
    long = f"Filler about nothing. {tag} " * 60 + "Common are nausea, rash and headache."
    odd = label(tag, adverse_reactions=long, spl_medguide=GUIDE.replace("Common ones", tag)) | {"set_id": tag}
    Path("labels.json").write_text(json.dumps(odd))
    align("--report", "page.html")
    page, tags, texts = Path("page.html").read_text(encoding="utf-8"), [], []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda name, _: tags.append(name), texts.append
    parser.feed(page)
    assert "script" not in tags
    assert "".join(texts).count(long) == 1
    assert page.count("class=pair>") == 8
    assert "<mark>glaucoma</mark>" in page


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        (["missing.json"], [], "missing.json does not exist"),
        (["a.txt"], [], "as text it has no partner"),
        (["a.txt", "empty.txt"], [], "empty.txt is empty"),
        (["a.pdf", "a.txt"], [], "Save it as plain text"),
        (["none.json"], [], "There is no label in none.json"),
        (["."], ["-o", "labels.json", "--format", "jsonl"], "would overwrite"),
        (["labels.json"], ["--gold", "gold.csv", "-o", "gold.csv"], "would overwrite"),
        (["labels.json"], ["--gold", "gold.csv", "-o", "out.csv"], "No row of gold.csv names"),
    ],
)
def test_mistakes(align, files, options, message):
    made = {"a.txt": "Text.", "empty.txt": " \n", "a.pdf": "%PDF-1.4", "none.json": '{"results": []}'}
    for name, content in (made | {"gold.csv": "target,source\na,b\n"}).items():
        Path(name).write_text(content)
    result = align(*options, files=files, status=2)
    assert message in result.stderr
    assert not result.stdout


def test_a_missing_extra_is_named(align, monkeypatch):
    monkeypatch.setattr("retriever.align.find_spec", lambda name: None)
    assert "term-retriever[align]" in align(status=2).stderr
