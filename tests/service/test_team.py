"""The log's format, contexts, batches, samples and imports, through the API and the command line."""

import csv
import io
import json
import shutil
import sqlite3
import time
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from retriever import Normalizer
from retriever.datasets import decision_log
from retriever.datasets.decision_log import Decision, DecisionConflict, DecisionLog, LogFailure
from retriever.engine.engine import Engine

USAGI = """sourceCode,sourceName,mappingStatus,statusSetBy,conceptId,mappingType,comment,ADD_INFO:fluid
A,mum has sugar,APPROVED,uma,3,MAPS_TO,asked
A,mum has sugar,APPROVED,uma,2,MAPS_TO_VALUE,asked
B,nonsense,APPROVED,,0,MAPS_TO,
C,unchecked,UNCHECKED,,1,MAPS_TO,
D,unknown,APPROVED,uma,999,MAPS_TO,
E,taken,APPROVED,uma,1,MAPS_TO,
"""


def table(run, *arguments):
    return list(csv.DictReader(io.StringIO(run("decisions", *arguments).stdout), delimiter="\t"))


def version_and_rows(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0], database.execute(
            "SELECT * FROM decisions"
        ).fetchall()


@pytest.fixture
def old_log(run):
    """A log of format 1, as a release wrote it."""
    with zipfile.ZipFile(Path(__file__).parents[1] / "released/ad46ca9/stored.zip") as stored:
        Path("log.sqlite").write_bytes(stored.read("decisions.sqlite"))
    return Path("log.sqlite")


def test_an_old_log_is_read_as_it_is_and_migrated_whole_when_served(old_log, run, start):
    before, (version, rows), history = old_log.read_bytes(), version_and_rows(old_log), table(run, old_log, "--history")
    assert (version, old_log.read_bytes()) == (1, before)
    service = start()
    assert version_and_rows(old_log) == (2, [(*row, "{}", "", 0, None) for row in rows])
    assert table(run, old_log, "--history") == history
    made = service.decide("zzyzx feeling", decision="query", comment="Where?", seen=1)
    assert (made["id"], service.answer("zzyzx feeling")["decision"]) == (len(rows) + 1, "query")
    service.call(f"/decisions/{made['id']}/undo", {"reviewer": "A"})
    assert service.answer("zzyzx feeling")["concept_id"] == "1001"
    with closing(sqlite3.connect(old_log)) as database, pytest.raises(sqlite3.IntegrityError, match="append-only"):
        database.execute("UPDATE decisions SET comment = 'x'")


def test_a_migration_that_fails_leaves_the_old_log(old_log, monkeypatch):
    before, (first, second) = version_and_rows(old_log), decision_log._MIGRATIONS
    monkeypatch.setattr(decision_log, "_MIGRATIONS", (first, (*second, "not SQL")))
    with pytest.raises(LogFailure):
        DecisionLog(old_log, create=True)
    assert version_and_rows(old_log) == before


def test_a_batch_is_stored_whole_or_not_at_all(tmp_path):
    with closing(DecisionLog(tmp_path / "log", create=True)) as log:
        first = log.append(Decision(reviewer="B", text="b", decision="uncodable"), 0)
        with pytest.raises(DecisionConflict):
            log.append_batch([(replace(first, text="a"), 0), (first, 0)])
        log.refresh()
        assert log.history == [first]


def test_a_text_with_its_context_is_what_is_decided_answered_and_learned(start, run, meddra_index):
    service = start()
    service.decide("sore", "1001", context={"Site": "head", "file": "x"})
    service.decide("sore", "1002", context={"site": "skin", "unit": None})
    contexts = [{"site": "HEAD", "file": "x"}, {"site": "skin"}, {"site": "arm"}, None]
    results = service.call("/normalize", {"texts": ["sore"] * 4, "context": contexts})["results"]
    assert [(r["text"], r["decision"] == "accepted" and r["concept_id"]) for r in results] == [
        ("sore", concept) for concept in ("1001", "1002", False, False)
    ]
    assert {e.example.text for e in service.session.engine.bundle.index.examples()} == {
        "sore [[head; x]]",
        "sore [[skin]]",
    }
    assert [(row["text"], row["site"], row["context_file"]) for row in table(run, "log.sqlite")] == [
        ("sore", "head", "x"),
        ("sore", "skin", ""),
    ]
    run("add-examples", "--index", shutil.copytree(meddra_index, "own.idx"), "log.sqlite")
    assert {e.text for e in Engine.load(Path("own.idx")).bundle.index.examples()} == {
        "sore [[head; x]]",
        "sore [[skin]]",
    }
    assert "for each text" in service.call("/normalize", {"texts": ["a"], "context": []}, status=400)["detail"]
    service.call("/normalize", {"texts": ["a"], "restrict": {"subtree": []}}, status=422)


def test_approved_terms_have_every_target_and_one_meaning_for_a_text(start, run, omop_index):
    service = start(omop_index)
    service.decide("both", {"concept_id": "2", "maps_to": "1|2"}, approved=True)
    service.decide("kin", {"concept_id": "3", "maps_to": "3", "maps_to_value": "1"}, approved=True, status=400)
    service.decide("none", decision="uncodable", approved=True, status=400)
    for code, concept in (("A", "1"), ("B", "5")):
        service.decide("twice", concept, source_code=code, approved=True)
    service.decide("plain", "1")
    run("add-examples", "--index", shutil.copytree(omop_index, "own.idx"), "--approved", "log.sqlite")
    results = Normalizer.load("own.idx").normalize(["both", "twice", "plain"], sources="approved")
    assert [result.concept_id for result in results] == ["1|2", "5", None]
    assert "decisions 2 and 3" in run("decisions", "log.sqlite", "--approved").stderr


def test_a_list_takes_its_own_proposals_but_not_the_flagged_nor_if_it_has_changed(start):
    service = start()
    home = service.upload(b"text\nqueasy\nno rash\nheadache\n")
    seen, asked = service.call(f"{home}/undecided?show=all"), {"reviewer": "A", "show": "all"}
    service.decide("headache", decision="uncodable", reviewer="B")
    assert "has changed" in service.call(f"{home}/batches", asked | {"digest": seen["digest"]}, status=400)["detail"]
    seen = service.call(f"{home}/undecided?show=all")
    service.call(f"{home}/batches", asked | {"digest": seen["digest"]})
    assert service.standing() == {"headache": ("B", "uncodable"), "queasy": ("A", "1003")}
    assert service.answer("queasy")["details"]["llt_code"] == "2004"


def test_a_sample_is_of_rows_counts_no_batch_and_outlives_a_restart(start, meddra_index):
    service = start(shutil.copytree(meddra_index, "own.idx"))
    home = service.upload(b"text,count\nrash,1000000000\nnausea,1\n")
    service.call(f"{home}/sample", {"rows": 20})
    digest = service.call(f"{home}/undecided?show=auto")["digest"]
    service.call(f"{home}/batches", {"reviewer": "A", "show": "auto", "digest": digest})
    service.kill()
    service = start("own.idx")
    (item,) = service.call(f"{home}/items?show=sample")
    assert "Review all" in service.call(f"{home}/calibrate", {}, status=400)["detail"]
    service.decide("rash", decision="uncodable", seen=item["seen"])
    assert service.call(home)["sample"].items() >= {"rows": 20, "texts_left": 0, "auto": 20, "right": 0}.items()
    assert "at least 100" in service.call(f"{home}/calibrate", {}, status=400)["detail"]


def test_usagi_and_sssom_are_imported_and_overrule_nobody(start, run, omop_index):
    service = start(omop_index)
    service.decide("taken", "5", source_code="E")
    Path("usagi.csv").write_text(USAGI)
    said = run("decisions", "log.sqlite", "--import", "usagi.csv", "--index", omop_index).stderr
    assert all(part in said for part in ("Took over 2", "this index (line 6)", "already (line 7)"))
    assert service.standing() == {
        "taken": ("A", "5"),
        "mum has sugar": ("uma", "3"),
        "nonsense": ("imported", "uncodable"),
    }
    assert service.answer("mum has sugar")["details"]["maps_to_value_names"] == "Diabetes"

    run(
        "export",
        "log.sqlite",
        "--index",
        omop_index,
        "--format",
        "sssom",
        "--code-column",
        "source_code",
        "-o",
        "m.tsv",
    )
    run("decisions", "second.sqlite", "--import", "m.tsv", "--index", omop_index)
    kept = ("source_code", "text", "decision", "concept_id", "maps_to_value")
    first, second = (
        [[row[name] for name in kept] for row in table(run, log)] for log in ("log.sqlite", "second.sqlite")
    )
    assert first == second
    seen = service.call("/files/preview?name=m.tsv", Path("m.tsv").read_bytes())
    assert (seen["mappings"], [row[seen["picked"]["code"]] for row in seen["rows"]]) == (3, ["E", "A", "A", "B"])


def test_usagis_further_columns_are_the_same_context_in_a_command_and_in_an_upload(start, run, omop_index):
    Path("usagi.csv").write_text(USAGI.replace("asked", "asked,Blood"))
    options = ("log.sqlite", "--import", "usagi.csv", "--index", omop_index, "--context-column")
    assert "no column 'ADD_INFO:unit'" in run("decisions", *options, "unit", status=2).stderr
    run("decisions", *options, "fluid")
    service = start(omop_index)
    made = service.call("/files?name=u.csv&text_at=1&code_at=0&context_at=7&importer=A", Path("usagi.csv").read_bytes())
    assert (made["note"].startswith("Took over 0"), table(run, "log.sqlite")[0]["fluid"]) == (True, "Blood")


def test_sdtm_tells_mh_by_its_texts_or_its_domain(run, meddra_index):
    for header, row, expected in (
        ("MHTERM", "rash", "MHDECOD"),
        ("Domain,text", "mh,rash", "MHDECOD"),
        ("text", "rash", "AEDECOD"),
    ):
        Path("in.csv").write_text(f"{header},concept_id,decision\n{row},1002,accepted\n")
        (coded,) = csv.DictReader(
            io.StringIO(run("export", "in.csv", "--index", meddra_index, "--format", "sdtm").stdout)
        )
        assert {name: cell for name, cell in coded.items() if name.endswith("DECOD")} == {expected: "Rash"}
    Path("in.csv").write_text("DOMAIN,text,concept_id,decision\nAE,rash,1002,accepted\nMH,rash,1002,accepted\n")
    assert "both AE and MH" in run("export", "in.csv", "--index", meddra_index, "--format", "sdtm", status=2).stderr


def test_search_finds_a_concept_by_its_vocabularys_own_code(start, omop_index):
    service = start(omop_index)
    for query, expected in (("2345-7", ["4"]), ("lab:2345-7", ["4"]), ("STD+2345-7", []), ("omop+11", ["1"])):
        found = service.call(f"/concepts?q={query}")["concepts"]
        assert [concept["concept_id"] for concept in found if concept["found_by"] == "code"] == expected


@pytest.mark.parametrize(
    ("name", "data", "columns", "rows"),
    [
        ("a.txt", "sore, very\nrash\nwoozy\n", ["text"], 3),
        ("a.csv", "text\nrash\n", ["text"], 1),
        ("a.csv", "verbatim,aeterm\nrash,rash\n", ["verbatim", "aeterm"], 1),
        ("a.tsv", "was\twie oft\nsore, very\t2\n", ["was", "wie oft"], 1),
        ("a.jsonl", json.dumps({"was": "rash"}), ["was"], 1),
    ],
)
def test_a_preview_needs_no_known_header(start, name, data, columns, rows):
    seen = start().call(f"/files/preview?name={name}", data.encode())
    assert (seen["columns"], seen["row_count"]) == (columns, rows)


def test_an_approval_codes_the_text_under_any_code_at_once_until_it_is_taken_back(start):
    service = start()
    made = service.decide("sick and spotty", "1003", "1002", source_code="A", approved=True)
    home = service.upload(b"source_code,text\nB,Sick and spotty\n")
    item = service.call(f"{home}/items/0")
    assert (item["status"], [c["concept_id"] for c in item["result"]["candidates"][:2]]) == ("auto", ["1003", "1002"])
    service.call(f"/decisions/{made['id']}/undo", {"reviewer": "A"})
    item = service.call(f"{home}/items/0")
    assert (item["status"], item["result"]["matched_source"] == "approved") == ("review", False)


def test_an_approved_term_holds_against_other_codes_decisions_until_it_is_changed(start):
    service = start()
    service.decide("funny turn", "1001", source_code="OLD", context={"site": "arm"})
    made = service.decide("funny turn", "1003", "1002", source_code="A", context={"site": "arm"}, approved=True)
    service.decide("funny turn", decision="query", source_code="Q", context={"site": "arm"}, comment="When?")
    service.decide("odd spell", "1001", source_code="OLD", context={"where": "arm"})
    service.decide("odd spell", "1002", source_code="A", context={"site": "arm"}, approved=True)
    for name in ("site", "where"):  # A term knows its context's values, and not the columns' names.
        data = f"source_code,text,{name}\nNEW,Funny turn,arm\n".encode()
        home = f"/files/{service.call('/files?name=a.csv&context_at=2', data)['id']}"
        while not (items := service.call(f"{home}/items?show=all")):
            time.sleep(0.01)
        assert [(item["status"], item["concept_name"]) for item in items] == [("auto", "Nausea|Rash")]
        answer = service.answer("funny turn", context=[{name: "arm"}])
        assert (answer["decision"], answer["concept_id"]) == ("auto", "1003|1002")
    assert service.answer("odd spell", context=[{"where": "arm"}])["concept_id"] == "1002"
    service.decide("funny turn", "1003", source_code="A", context={"site": "arm"}, approved=True, seen=made["id"])
    assert service.call(home)["statuses"] == {"review": 1}
