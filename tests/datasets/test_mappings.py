from pathlib import Path

import pytest
from releases import ATHENA, SAVINGS, write_files

from retriever import RetrieverError
from retriever.datasets.mappings import read_mappings
from retriever.datasets.table import Layout, read_examples

USAGI = """sourceCode,sourceName,ADD_INFO:ward,mappingStatus,statusSetBy,conceptId,conceptName,mappingType,comment
A,bad kidneys,5,APPROVED,kim,1,Kidney disease,MAPS_TO,checked twice
B,guess,5,UNCHECKED,,2,Diabetes,MAPS_TO,
C,doubt,5,FLAGGED,kim,2,Diabetes,MAPS_TO,
D,sugar kidneys,5,APPROVED,kim,1,Kidney disease,MAPS_TO,
D,sugar kidneys,5,APPROVED,kim,2,Diabetes,MAPS_TO,
D,sugar kidneys,5,APPROVED,kim,4,mmol,MAPS_TO_UNIT,
E,kin is ill,5,APPROVED,kim,3,Family history,MAPS_TO,
E,kin is ill,5,APPROVED,kim,6,Disease,MAPS_TO_VALUE,
F,misc,5,APPROVED,kim,0,Unmapped,MAPS_TO,
"""
_MANUAL = "semapv:ManualMappingCuration"
SSSOM = "".join(
    "\t".join(row) + "\n"
    for row in [
        ("subject_id", "subject_label", "predicate_id", "predicate_modifier", "object_id", "mapping_justification"),
        ("s:A%201", "bad kidneys", "skos:exactMatch", "", "omop:1", _MANUAL),
        ("s:A%201", "bad kidneys", "skos:broadMatch", "", "omop:6", _MANUAL),
        ("s:B", "guess", "skos:exactMatch", "", "omop:2", "semapv:LexicalMatching"),
        ("s:C", "denied", "skos:exactMatch", "Not", "omop:2", _MANUAL),
        ("s:D", "sugar", "skos:broadMatch", "", "omop:2", _MANUAL),
        ("s:E", "illness", "skos:narrowMatch", "", "omop:2", _MANUAL),
        ("s:F", "misc", "skos:exactMatch", "", "sssom:NoTermFound", _MANUAL),
    ]
)


def examples(path):
    return [(example.text, example.label) for example in read_examples([path], Layout())]


@pytest.mark.parametrize("saving", SAVINGS)
def test_only_usagis_approved_rows_count(tmp_path, caplog, saving):
    path = write_files(tmp_path, {"usagi.csv": USAGI}, SAVINGS[saving]) / "usagi.csv"
    assert examples(path) == [("bad kidneys", "1"), ("sugar kidneys", "1|2")]
    assert "3 rows (lines 3, 4, 7) not approved" in caplog.text
    assert "2 rows (lines 8, 10) unmappable or with a 'Maps to value'" in caplog.text
    assert [(m.source_code, m.concepts, m.values, m.reviewer, m.comment) for m in read_mappings(path)] == [
        ("A", ("1",), (), "kim", "checked twice"),
        ("D", ("1", "2"), (), "kim", ""),
        ("E", ("3",), ("6",), "kim", ""),
        ("F", (), (), "kim", ""),
    ]
    assert read_mappings(path)[0].further == {"ward": "5"}


@pytest.mark.parametrize("prefixes", [0, 3, 2000])
def test_only_sssoms_curated_matches_count(tmp_path, prefixes):
    metadata = "".join(f"#   p{at}: http://example.org/{at}/\n" for at in range(prefixes))
    (path := tmp_path / "a.sssom.tsv").write_text(metadata + SSSOM)
    assert examples(path) == [("bad kidneys", "omop:1"), ("sugar", "omop:2")]
    assert [(m.source_code, m.row.line - prefixes) for m in read_mappings(path)] == [("A 1", 2), ("D", 6), ("F", 8)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (USAGI.replace("APPROVED", "UNCHECKED"), "no approved mapping. Approve"),
        (SSSOM.replace(_MANUAL, "semapv:LexicalMatching"), "no approved mapping. In SSSOM"),
        (SSSOM.replace("subject_label", "note"), "no column subject_label"),
        ("text,concept\nrash,1\n", "neither Usagi's nor SSSOM"),
    ],
)
def test_a_file_with_nothing_to_bring_along_says_why(tmp_path, content, message):
    (path := tmp_path / "a.tsv").write_text(content)
    with pytest.raises(RetrieverError, match=message):
        read_mappings(path)


def test_sssoms_headers_yield_to_the_usual_ones(tmp_path):
    (path := tmp_path / "a.csv").write_text("object_id,subject_label,verbatim,label\n7,Kim,rash,1\n")
    assert examples(path) == [("rash", "1")]


def test_a_table_is_usagis_by_its_statuses(tmp_path):
    (path := tmp_path / "a.csv").write_text("text,concept_id,mapping_status\nrash,1,done\n")
    assert examples(path) == [("rash", "1")]
    path.write_text("text,concept_id,mapping_status\nrash,1,Approved\nfever,2,unchecked\n")
    assert examples(path) == [("rash", "1")]


def test_both_kinds_build_an_index(run, index):
    Path("usagi.csv").write_text(USAGI)
    Path("a.tsv").write_text(SSSOM)
    files = ("--examples", "usagi.csv", "--examples", "a.tsv")
    said = run("build-index", write_files("athena", ATHENA), "--model", index, *files, "-o", "i").stderr
    assert "cannot be matched" not in said
    assert "\t2\tDiabetes\t" in run("normalize", "--index", "i", "sugar").stdout


def test_usagis_export_for_review_is_read_as_its_save_file(tmp_path):
    write_files(tmp_path, {"saved.csv": USAGI, "review.csv": USAGI.replace(",conceptId,", ",targetConceptId,")})
    examples = read_examples([tmp_path / "review.csv"], Layout())
    assert [(e.text, e.label) for e in examples] == [("bad kidneys", "1"), ("sugar kidneys", "1|2")]
    assert [m.concepts for m in read_mappings(tmp_path / "review.csv")] == [
        m.concepts for m in read_mappings(tmp_path / "saved.csv")
    ]
