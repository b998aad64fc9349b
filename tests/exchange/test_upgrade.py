import csv
import io
import json
from pathlib import Path

import pytest
from releases import meddra, write_files

OLD = {
    "1001": ("Headache", 1, {"2001": "Head pain", "2002": "Sore head", "2003": "Heavy head", "2004": "Head ake"}),
    "1002": ("Rash", 2, {}),
    "1003": ("Fever", 1, {}),
    "1004": ("Spots", 2, {}),
    "1005": ("Tumour", 1, {}),
}
NEW = {
    "1001": ("Headache", 1, {"2001": "Head pain", "2002": "!Sore head", "2004": "Head ache", "2005": "Pounding head"}),
    "1002": ("Rash", 2, {"1004": "Spots"}),
    "1003": ("Fever", 3, {}),
    "1005": ("Neoplasm", 1, {}),
    "1006": ("Head discomfort", 1, {"2003": "Heavy head"}),
}
# The text and its LLT, and then the status, the reasons and the new PT.
CASES = [
    ("my head hurts", "2001", "unchanged", "", "1001"),
    ("ouch", "2002", "review", "not_current", ""),
    ("heavy", "2003", "moved", "other_pt", "1006"),
    ("ake", "2004", "renamed", "new_llt_name", "1001"),
    ("POUNDING head", "2001", "review", "exact_term", ""),
    ("hot", "1003", "moved", "other_primary_soc", "1003"),
    ("spots", "1004", "moved", "other_pt", "1002"),
    ("lump", "1005", "renamed", "new_name|new_llt_name", "1005"),
    ("odd", "", "uncoded", "", ""),
    ("both", "2001|2003", "moved", "other_pt", "1001|1006"),
]


def upgraded(run, *arguments):
    result = run("upgrade", *arguments, "-o", "-")
    return list(csv.DictReader(io.StringIO(result.stdout), delimiter="\t"))


@pytest.fixture
def new(run, index):
    write_files("old", meddra("9.0", OLD))
    run("build-index", write_files("new", meddra("9.1", NEW)), "--model", index, "-o", "new.idx")
    return ("--index", "new.idx")


@pytest.mark.parametrize("known_from", ["the old release", "the file"])
def test_each_kind_of_change_in_meddra(run, new, known_from):
    Path("coded.csv").write_text("\n".join(["AETERM,AELLTCD", *(f"{text},{llt}" for text, llt, *_ in CASES)]))
    if known_from == "the file":
        run("upgrade", "coded.csv", "old", "--old", "old", "-o", "full.csv")
    file, options = ("full.csv", ()) if known_from == "the file" else ("coded.csv", ("--old", "old"))
    before, prefix = Path(file).read_bytes(), "retriever_" * (known_from == "the file")
    rows = upgraded(run, file, *new, *options)
    found = [tuple(row[prefix + name] for name in ("upgrade_status", "upgrade_reasons", "concept_id")) for row in rows]
    assert found == [case[2:] for case in CASES]
    assert (rows[4][f"{prefix}decision"], rows[4][f"{prefix}candidates"][:5]) == ("review", "1001|")
    assert (rows[5][f"{prefix}soc_name"], rows[5][f"{prefix}meddra_version"]) == ("SOC 3", "9.1")
    summary = json.loads(run("upgrade", file, *new, *options, "--json", "-o", "next.csv").stdout)
    assert summary["moved"] == {"rows": 4, "reasons": {"other_pt": 3, "other_primary_soc": 1}}
    assert "would overwrite" in run("upgrade", file, *new, "-o", file, status=2).stderr
    assert Path(file).read_bytes() == before

    # What needs review does not go downstream.
    exported = csv.DictReader(io.StringIO(run("export", "next.csv", *new, "--format", "sdtm").stdout))
    assert [row["AEPTCD"] for row in exported] == [pt for *_, pts in CASES for pt in pts.split("|")]


def test_a_file_coded_to_pts_by_code_or_by_name(run, new):
    Path("codes.csv").write_text("text,concept\npounding head,1001\nx,1004\nrash,1001\nx,7777\n")
    assert "Give --old" in run("upgrade", "codes.csv", *new).stderr
    assert [row["upgrade_reasons"] for row in upgraded(run, "codes.csv", *new)] == [
        "",
        "other_pt",
        "exact_term",
        "not_found",
    ]
    # The old release had "rash" too, so the coder passed it over on purpose.
    assert upgraded(run, "codes.csv", *new, "--old", "old")[2]["upgrade_status"] == "unchanged"
    Path("names.csv").write_text(
        "AETERM,AEDECOD,AEBODSYS\nx,HEADACHE,soc 1\nx,Spots,SOC 2\nx,Fever,SOC 1\nx,Tumour,SOC 1\n"
    )
    assert [row["upgrade_reasons"] for row in upgraded(run, "names.csv", *new)] == [
        "",
        "other_pt",
        "other_primary_soc",
        "not_found",
    ]
    assert upgraded(run, "names.csv", *new, "--old", "old")[3]["upgrade_status"] == "renamed"


def test_an_obo_release_replaces_merges_and_suggests(run, index):
    terms = [
        "1\nname: pain\nalt_id: T:2",
        "3\nis_obsolete: true\nreplaced_by: T:1",
        "4\nis_obsolete: true\nconsider: T:5",
        "5\nname: qqq",
    ]
    Path("new.obo").write_text("".join(f"[Term]\nid: T:{term}\n\n" for term in terms))
    lines = [
        "a,T:1,ache,auto",
        "b,T:2,sore,accepted",
        "c,T:3,hurt,accepted",
        "pains,T:4,x,accepted",
        "qqq,T:1,pain,uncodable",
    ]
    Path("coded.csv").write_text("\n".join(["text,concept_id,concept_name,decision", *lines]))
    rows = upgraded(run, "coded.csv", "new.obo", "--model", index)
    assert [
        (row["upgrade_status"], row["retriever_concept_id"], row["retriever_decision"], row["candidates"])
        for row in rows
    ] == [
        ("renamed", "T:1", "auto", ""),
        ("replaced", "T:1", "accepted", ""),
        ("replaced", "T:1", "accepted", ""),
        ("review", "", "review", "T:5|T:1"),
        ("review", "", "review", "T:5|T:1"),
    ]


def test_an_id_written_in_another_way_is_no_change(run, new, index):
    Path("coded.csv").write_text("text,concept_id,llt_code\nouch,MedDRA:1001,2001.0\nred,1002.0,\n")
    assert [row["upgrade_status"] for row in upgraded(run, "coded.csv", *new)] == ["unchanged"] * 2
    Path("own.obo").write_text(
        "[Term]\nid: http://x.test/C1\nname: Rash\nalt_id: C1\nalt_id: C2\n"
        "[Term]\nid: http://x.test/C3\nname: Old\nis_obsolete: true\n"
    )
    Path("coded.csv").write_text("text,concept_id\na,C1\nb,C2\nc,C3\n")
    rows = upgraded(run, "coded.csv", "own.obo", "--model", index)
    assert [row["upgrade_reasons"] for row in rows] == ["", "merged", "obsolete"]
