import csv
import json
from pathlib import Path

import pytest

NOTE = "Café 😀\r\nNo fever. Chest\r\npain? A <b>rash</b> and fever."
GOLD = """\
1|t|Fever and a rash.
1|a|Severe chest pain.
1\t0\t5\tFever\tDisease\tfever
1\t18\t35\tSevere chest pain\tDisease\tchest

2|t|The shakes and a rash.
2|a|Then a cough.
2\t4\t10\tshakes\tDisease\ttremor
2\t30\t35\tcough\tDisease\tcough
"""


@pytest.fixture
def annotate(run, findings_index):
    Path("notes").mkdir()
    Path("notes/a.txt").write_bytes(NOTE.encode())
    Path("notes/b.txt").write_text("Quite well.")
    Path("gold.pubtator").write_text(GOLD)
    return lambda *arguments, **given: run("annotate", "--index", findings_index, *arguments, **given)


def rows(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_folder_gives_a_row_for_each_mention_and_counts_documents_with_none(annotate):
    result = annotate("notes", "-o", "found.csv")
    with Path("found.csv").open(encoding="utf-8-sig", newline="") as stream:
        found = list(csv.DictReader(stream))
    assert list(found[0])[:6] == ["document", "start", "end", "mention", "status", "concept_id"]
    assert [NOTE[int(row["start"]) : int(row["end"])] for row in found] == ["fever", "pain", "rash", "fever"]
    assert "4 mentions in 2 documents, 1 of them with none" in result.stderr


def test_a_table_has_a_document_in_each_row(annotate):
    Path("cases.csv").write_text('case_id,narrative\n007,"Fever,\nand no cough."\n008,\n009,Rash\n')
    found = rows(annotate("--input", "cases.csv", "--format", "jsonl"))
    assert [(row["document"], row["concept_id"], row["status"]) for row in found] == [
        *(("007", "fever", "present"), ("007", "cough", "absent"), ("009", "rash", "present"))
    ]


def test_per_document_gives_a_concept_one_row_with_the_status_that_matters(annotate):
    [row] = rows(annotate("--per-document", "--format", "jsonl", stdin="No fever at first. Then fever."))
    assert (row["start"], row["status"], row["mentions"], row["statuses"]) == (24, "present", 2, ["present", "absent"])


def test_the_page_marks_mentions_and_keeps_text_as_text(annotate, findings):
    annotate("notes", "-o", "page.html")
    for page in (Path("page.html").read_text(encoding="utf-8"), findings.annotate(NOTE)._repr_html_()):
        assert 'data-label="Fever · absent"' in page
        assert "&lt;b&gt;<mark" in page
        assert "<b>" not in page


@pytest.mark.parametrize("output", [("-o", "out.pubtator"), ("-o", "out", "--format", "brat")])
def test_pubtator_and_brat_output_read_back_as_the_same_mentions(annotate, run, findings_index, output):
    Path("notes/a.txt").write_bytes("Café 😀\r\nNo fever. A long, narrow face.".encode())
    annotate("notes", *output)
    result = run("evaluate", "--annotate", "--index", findings_index, output[1], "--json")
    scores = json.loads(result.stdout)
    assert (scores["documents"], scores["exact"]["gold"], scores["exact"]["f1"], result.stderr) == (2, 3, 1.0, "")


def test_evaluate_scores_mentions_and_documents(annotate, run, findings_index):
    scores = json.loads(run("evaluate", "--annotate", "--index", findings_index, "gold.pubtator", "--json").stdout)
    shares = {name: (scores[name]["precision"], scores[name]["recall"]) for name in ("overlap", "exact", "document")}
    assert shares == {"overlap": (3 / 5, 3 / 4), "exact": (2 / 5, 2 / 4), "document": (3 / 5, 3 / 4)}


def test_annotated_documents_teach_what_is_a_mention_and_what_is_none(annotate):
    def found(*options):
        return [
            row["concept_id"] for row in rows(annotate("--format", "jsonl", *options, stdin="Rash, shakes, asthma."))
        ]

    assert found() == ["rash", "asthma"]
    assert found("--train", "gold.pubtator") == ["tremor", "asthma"]
    assert found() == ["rash", "asthma"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.txt"], "missing.txt"),
        (["cases.csv"], "put --input before it"),
        (["notes", "-o", "notes/a.txt"], "a.txt"),
        (["notes", "--format", "brat", "-o", "notes"], "Name a new folder"),
        (["notes", "--per-document", "-o", "page.html"], "--per-document writes a table"),
        (["notes/b.txt", "--subtree", "nowhere"], "nowhere"),
        (["notes", "--train", "notes/b.txt"], "neither a PubTator file nor a brat corpus"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_lost(annotate, arguments, message):
    Path("cases.csv").write_text("text\nfever\n")
    assert message in annotate(*arguments, status=2).stderr
    assert Path("notes/a.txt").read_bytes() == NOTE.encode()
