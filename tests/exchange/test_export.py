import csv
from pathlib import Path

import pytest
from releases import ATHENA, meddra, write_files

from retriever.datasets.mappings import read_mappings

TERMS = {"1001": ("Headache", 1, {"2001": "Head pain", "2002": "!Old head"}), "1002": ("Rash", 2, {})}


def read(path, delimiter=","):
    with Path(path).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader((line for line in stream if not line.startswith("#")), delimiter=delimiter))


def write(path, rows):
    with Path(path).open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def review(path, changes):
    write(path, [row | changes.get(at, {}) for at, row in enumerate(read(path))])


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
    assert "do not agree" in run("export", "coded.csv", "--index", "i", "--format", "sdtm", status=2).stderr
    review("coded.csv", {0: {"llt_name": ""}})
    assert "2002 is not current" in run("export", "coded.csv", "--index", "i", "--format", "sdtm", status=2).stderr
    assert "index of MedDRA" in run("normalize", "--index", index, "x", "--format", "sdtm", status=2).stderr


@pytest.fixture
def sdtm(run, index):
    terms = TERMS | {"1003": ("Nausea", 1, {"2003": "Queasy"}), "1004": ("Vomiting", 1, {"2004": "Throwing up"})}
    run("build-index", write_files("meddra", meddra("9.0", terms)), "--model", index, "-o", "i")

    def exported(rows, *, upgraded=False):
        write(Path("reviewed.csv"), rows)
        if upgraded:
            run("upgrade", "reviewed.csv", "--index", "i", "-o", "upgraded.csv")
        file = "upgraded.csv" if upgraded else "reviewed.csv"
        run("export", file, "--index", "i", "--format", "sdtm", "--include-auto", "-o", "out.csv")
        return sorted((row["part"], row["AELLT"]) for row in read("out.csv"))

    return exported


@pytest.mark.parametrize("upgraded", [False, True])
def test_sorting_filtering_and_upgrading_change_no_rows_coding(run, sdtm, upgraded):
    Path("ae.csv").write_text(
        "part,AETERM\n" + "".join(f"{n},head pain\n" for n in "abcde") + "f,nausea and vomiting\n"
    )
    run("normalize", "--index", "i", "-i", "ae.csv", "-o", "coded.csv", "--top-k", 2, "--split-composites")
    edits = {3: {}, 4: {"concept_id": "2003|2004"}, 6: {"concept_id": "1002"}, 8: {}, 9: {}, 10: {}}
    rows = [
        row | {"decision": "accepted", **edits[at]} if at in edits else row for at, row in enumerate(read("coded.csv"))
    ]
    second = rows[1]["llt_name"]
    reviewed = sorted(
        [
            ("b", second),
            ("c", "Queasy"),
            ("c", "Throwing up"),
            ("d", "Rash"),
            ("e", "Head pain"),
            ("e", second),
            ("f", ""),
        ]
    )
    assert sdtm(sorted(rows, key=lambda row: row["rank"], reverse=True), upgraded=upgraded) == [
        ("a", "Head pain"),
        *reviewed,
    ]
    assert sdtm([row for row in rows if row["decision"] == "accepted"], upgraded=upgraded) == reviewed
    assert sdtm([rows[0], rows[1] | {"decision": "uncodable"}], upgraded=upgraded) == [("a", "")]


def test_a_source_code_is_never_the_target_and_a_reviewer_may_keep_one_target(omop, run):
    Path("own.csv").write_text("code,text,target,decision\n2,x,1,accepted\n")
    options = ("--index", "omop", "--format", "omop", "--code-column", "code", "--source-vocabulary", "V")
    assert "no column of codes" in run("export", "own.csv", *options, status=2).stderr
    other = {"1": "2", "2": "1"}[read("coded.csv")[1]["retriever_concept_id"]]
    review("coded.csv", {1: {"retriever_concept_id": other}})
    omop("export", "coded.csv", "--format", "omop", "-o", "map.csv")
    assert [row["target_concept_id"] for row in read("map.csv") if row["source_code"] == "B 2"] == [other]
    review("coded.csv", {1: {"retriever_concept_id": ""}})
    assert "has no concept's id" in omop("export", "coded.csv", "--format", "omop", status=2).stderr


def test_a_new_omop_release_with_other_targets_or_another_domain(omop, run, index):
    changed = {
        name: text.replace("12\t2\tMaps", "12\t5\tMaps").replace("history\tObservation", "history\tCondition")
        for name, text in ATHENA.items()
    }
    run("upgrade", "coded.csv", write_files("new", changed), "--model", index, "-o", "new.csv")
    rows = read("new.csv")
    assert [row["upgrade_status"] for row in rows[:3]] == ["unchanged", "review", "moved"]
    assert (rows[2]["upgrade_reasons"], rows[2]["retriever_maps_to_value"]) == ("other_domain", "1")


def test_only_accepted_answers_become_examples(run, index, terms):
    run("normalize", "--index", index, "zzz", "head pain", "-o", "coded.csv")
    build = ("build-index", terms, "--model", index, "--examples", "coded.csv", "-o", "i")
    assert "unreviewed answers" in run(*build, status=2).stderr
    review("coded.csv", {0: {"decision": "accepted"}})
    assert "1 example." in run(*build).stderr


def accepted(*rows):
    write("own.csv", [{"src": code, "text": text, "concept_id": to, "decision": "accepted"} for code, text, to in rows])
    return "own.csv"


def test_a_database_gets_exact_codes_and_descriptions_that_fit(omop):
    file = accepted(
        ("++", "strong", "1"), ("-", "-" + "x" * 300, "2"), ("'+/-", "'=" + "x" * 254, "2"), ("-5", "-", "2")
    )
    omop("export", file, "--format", "omop", "-o", "map.csv")
    assert [(row["source_code"], row["source_code_description"]) for row in read("map.csv")] == [
        ("++", "strong"),
        ("-", "'-" + "x" * 253),
        ("+/-", "'=" + "x" * 253),
        ("-5", "-"),
    ]
    file = accepted(("A", "fine", "1"), ("'=1+1", "a sum", "1"))
    assert "line 3: a spreadsheet would run" in omop("export", file, "--format", "omop", status=2).stderr
    omop("export", file, "--format", "omop", "-o", "map.jsonl")
    assert '"source_code": "=1+1"' in Path("map.jsonl").read_text()


def test_blank_and_repeated_codes_block_no_sssom_export_and_the_file_reads_back(omop):
    rows = [("A1", "sore kidneys", "1"), ("A1", "sugar", "2"), ("", "-ve dipstick", "1|2"), ("B 2", "ill", "6")]
    said = omop("export", accepted(*rows, ("B 2", "unwell", "6")), "--format", "sssom", "-o", "a.tsv").stderr
    assert "missing source code in 1 row (line 4)" in said
    assert "follows the source code in 2 rows (lines 2, 3)" in said
    subjects = [row["subject_id"] for row in read("a.tsv", "\t")]
    assert (len(set(subjects)), subjects[0][:8], subjects[-1]) == (4, "MINE:A1_", "MINE:B%202")
    again = [(m.source_code, m.text, "|".join(m.concepts).replace("OMOP:", "")) for m in read_mappings("a.tsv")]
    assert again == rows


def test_a_text_is_one_source_for_each_context(omop):
    Path("own.csv").write_text("src,text,fluid,concept_id,decision\n,sugar,urine,1,accepted\n,sugar,blood,2,accepted\n")
    omop("export", "own.csv", "--format", "sssom", "--context-column", "fluid", "-o", "a.tsv")
    found = [(m.source_code, m.text, m.concepts) for m in read_mappings("a.tsv")]
    assert found == [("", "sugar [[urine]]", ("OMOP:1",)), ("", "sugar [[blood]]", ("OMOP:2",))]
