import csv
from pathlib import Path

import pytest
from releases import ATHENA, meddra, write_files

TERMS = {"1001": ("Headache", 1, {"2001": "Head pain", "2002": "!Old head"}), "1002": ("Rash", 2, {})}


def read(path, delimiter=","):
    with Path(path).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader((line for line in stream if not line.startswith("#")), delimiter=delimiter))


def review(path, changes):
    rows = [row | changes.get(at, {}) for at, row in enumerate(read(path))]
    with Path(path).open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture
def omop(run, index):
    run("build-index", write_files("athena", ATHENA), "--model", index, "-o", "omop")
    texts = ["renal trouble", "sweet kidneys", "kin with bad kidneys", "qqq", "sugar and salt", "RENAL TROUBLE"]
    lines = [f"{code},{text},theirs" for code, text in zip(["007", "B 2", "C", "D", "E", "007"], texts, strict=True)]
    Path("in.csv").write_text("\n".join(["src,text,concept_id", *lines]))
    run("normalize", "--index", "omop", "-i", "in.csv", "-o", "coded.csv")
    review("coded.csv", {1: {"decision": "Accepted"}, 2: {"decision": "accepted"}, 3: {"decision": "uncodable"}})
    options = ("--index", "omop", "--code-column", "src", "--source-vocabulary", "MINE")
    return lambda *more, **keywords: run(*more, *options, **keywords)


def test_source_to_concept_map_has_a_row_for_each_target_and_no_guess(omop):
    said = omop("export", "coded.csv", "--format", "omop", "-o", "map.csv").stderr
    assert "Carried 3 rows: 3 reviewed, 0 automatic. Held back 3: 2 auto, 1 review." in said
    assert "'Maps to value' of 1 code" in said
    rows = read("map.csv")
    mapped = [(row["source_code"], row["target_concept_id"], row["target_vocabulary_id"]) for row in rows]
    assert mapped == [("B 2", "1", "STD"), ("B 2", "2", "STD"), ("C", "3", "STD"), ("D", "0", "None")]
    assert list(rows[0].values()) == ["B 2", "0", "MINE", "sweet kidneys", "1", "STD", "1970-01-01", "2099-12-31", ""]
    omop("export", "coded.csv", "--format", "omop", "-o", "map.csv", "--include-auto")
    assert [row["source_code"] for row in read("map.csv")] == ["007", "B 2", "B 2", "C", "D"]

    assert "Carried 0 rows" in omop("normalize", "-i", "in.csv", "--format", "omop", "-o", "direct.csv").stderr
    omop("normalize", "-i", "in.csv", "--format", "omop", "-o", "direct.csv", "--include-auto")
    assert [
        (row["source_code"], row["target_concept_id"]) for row in read("direct.csv") if row["target_concept_id"] != "0"
    ] == [("007", "1")]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({0: {"decision": "ok"}}, "line 2: the decision must be"),
        ({0: {"decision": "accepted", "retriever_concept_id": "99"}}, "line 2: '99' is not in the ontology"),
        ({0: {"decision": "accepted", "retriever_concept_id": "14"}}, "is obsolete"),
        ({0: {"decision": "accepted"}, 5: {"decision": "uncodable"}}, "lines 2, 7: one code is mapped in two ways"),
        ({1: {"src": "x" * 51}}, "up to 50 characters"),
    ],
)
def test_what_would_be_wrong_downstream_is_refused(omop, changes, message):
    review("coded.csv", changes)
    assert message in omop("export", "coded.csv", "--format", "omop", "-o", "map.csv", status=2).stderr
    assert not Path("map.csv").exists()


def test_the_sssom_package_validates_the_file_and_keeps_every_row(omop, run, index):
    from sssom.constants import SchemaValidationType as Kind
    from sssom.parsers import parse_sssom_table
    from sssom.validators import validate

    omop("export", "coded.csv", "--format", "sssom", "-o", "a.sssom.tsv", "--include-auto")
    Path("own.csv").write_text(
        'text,concept_id,decision\n"#1 ""weak""\nknées",007|NA,accepted\nx,None,auto\n', encoding="utf-8"
    )
    run("export", "own.csv", "--index", index, "--format", "sssom", "-o", "b.sssom.tsv")
    first, second = (parse_sssom_table(name) for name in ("a.sssom.tsv", "b.sssom.tsv"))
    for parsed in (first, second):
        validate(parsed, [Kind.JsonSchema, Kind.PrefixMapCompleteness, Kind.StrictCurieFormat], fail_on_error=True)
    columns = ["subject_id", "predicate_id", "object_id", "mapping_justification"]
    assert sorted(map(" ".join, first.df[columns].to_numpy())) == [
        "MINE:007 skos:exactMatch OMOP:1 semapv:CompositeMatching",
        "MINE:B%202 skos:broadMatch OMOP:1 semapv:ManualMappingCuration",
        "MINE:B%202 skos:broadMatch OMOP:2 semapv:ManualMappingCuration",
        "MINE:C skos:broadMatch OMOP:3 semapv:ManualMappingCuration",
        "MINE:C skos:relatedMatch OMOP:1 semapv:ManualMappingCuration",
        "MINE:D skos:exactMatch sssom:NoTermFound semapv:ManualMappingCuration",
    ]
    assert (set(second.df["subject_label"]), set(second.df["object_id"])) == (
        {'#1 "weak" knées'},
        {"terms:007", "terms:NA"},
    )


def test_sdtm_keeps_every_event_and_codes_only_the_accepted(run, index):
    run("build-index", write_files("meddra", meddra("9.0", TERMS)), "--model", index, "-o", "i")
    Path("ae.csv").write_text("USUBJID,AETERM,AEDECOD\n1,head pain,\n2,head pain,\n3,rash,\n4,head pain,\n")
    run("normalize", "--index", "i", "-i", "ae.csv", "-o", "coded.csv", "--top-k", 2)
    review(
        "coded.csv",
        {0: {"decision": "accepted"}, 3: {"decision": "accepted"}, 6: {"decision": "accepted", "concept_id": "1002"}},
    )
    said = run("export", "coded.csv", "--index", "i", "--format", "sdtm", "-o", "out.csv").stderr
    assert ("Held back 1: 1 auto" in said, "different concepts in 1 row (line 8)" in said) == (True, True)
    first, second, third, fourth = read("out.csv")
    assert first == {
        **{"USUBJID": "1", "AETERM": "head pain", "AEDECOD": "Headache", "AEPTCD": "1001"},
        **{"AELLT": "Head pain", "AELLTCD": "2001", "AEHLT": "HLT 1", "AEHLTCD": "9101"},
        **{"AEHLGT": "HLGT 1", "AEHLGTCD": "9201", "AEBODSYS": "SOC 1", "AEBDSYCD": "9001"},
        **{"AESOC": "SOC 1", "AESOCCD": "9001"},
    }
    assert [(row["AEDECOD"], row["AELLTCD"]) for row in (second, third, fourth)] == [
        ("Rash", "1002"),
        ("", ""),
        ("Rash", "1002"),
    ]
    review("coded.csv", {0: {"llt_code": "2002"}})
    assert "2002 is not current" in run("export", "coded.csv", "--index", "i", "--format", "sdtm", status=2).stderr
    assert "index of MedDRA" in run("normalize", "--index", index, "x", "--format", "sdtm", status=2).stderr
