import csv
import http.client
import io
import sqlite3
import threading
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import pytest
from releases import ATHENA, meddra, write_files
from serving import TERMS

from retriever import Normalizer


def table(run, *arguments):
    return list(csv.DictReader(io.StringIO(run(*arguments).stdout), delimiter="\t"))


def test_the_next_query_uses_a_decision_and_forgets_it_when_undone(start):
    service = start()
    before = [service.answer(text) for text in ("zzyzx feeling", "zzyzx feelings", "rash")]
    first = service.decide("Zzyzx feeling", {"concept_id": "1001", "llt_code": "2003"})
    same, near = service.answer("zzyzx FEELING"), service.answer("zzyzx feelings")
    assert (same["decision"], same["details"]["llt_name"]) == ("accepted", "Throbbing head")
    assert (near["concept_id"], near["matched_text"], near["decision"]) == ("1001", "Zzyzx feeling", "review")

    second = service.decide("zzyzx feeling", "1003", "1002", seen=first["id"])
    third = service.decide("rash", decision="uncodable")
    assert [service.answer(text)["concept_id"] for text in ("zzyzx feeling", "rash")] == ["1003|1002", None]
    service.call(f"/decisions/{first['id']}/undo", {"reviewer": "A"}, status=409)
    for decision, expected in ((third, "1003|1002"), (second, "1001"), (first, before[0]["concept_id"])):
        service.call(f"/decisions/{decision['id']}/undo", {"reviewer": "A"})
        assert service.answer("zzyzx feeling")["concept_id"] == expected
    assert [service.answer(result["text"]) for result in before] == before


def test_two_reviewers_do_not_overwrite_each_other_unknowingly_even_in_two_processes(serve, run):
    ours, theirs = serve(), serve()
    first = theirs.decide("odd", "1002", reviewer="B")
    refusal = ours.decide("ODD", "1003", status=409)
    assert ("B changed this text" in refusal["detail"], refusal["latest"]) == (True, first)
    assert ours.answer("odd")["concept_id"] == "1002"
    ours.decide("ODD", "1003", seen=first["id"], proposed={"concept_id": "1001", "confidence": 0.25})
    (standing,) = table(run, "decisions", "log.sqlite")
    expected = {"reviewer": "A", "text": "ODD", "concept_id": "1003", "llt_code": "1003", "release": "9.0"}
    assert standing.items() >= (expected | {"proposed_id": "1001", "proposed_confidence": "0.25"}).items()
    assert [row["reviewer"] for row in table(run, "decisions", "log.sqlite", "--history")] == ["B", "A"]
    with closing(sqlite3.connect("log.sqlite")) as database:
        for statement in ("DELETE FROM decisions", "UPDATE decisions SET text = ''"):
            with pytest.raises(sqlite3.IntegrityError, match="append-only"):
                database.execute(statement)


def test_every_acknowledged_decision_survives_a_kill(serve, run):
    acknowledged, numbers = [], count()

    def stream(service, enough):
        with suppress(OSError, http.client.HTTPException):
            for number in numbers:
                acknowledged.append(service.decide(f"text {number}", "1002")["text"])
                if len(acknowledged) >= enough:
                    service.process.kill()

    for enough in (25, 60):
        service = serve()
        threads = [threading.Thread(target=stream, args=(service, enough)) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        service.kill()
        assert len(acknowledged) >= enough
        assert set(acknowledged) <= {row["text"] for row in table(run, "decisions", "log.sqlite")}


def test_the_log_serves_as_examples_as_a_coded_file_and_under_a_new_release(serve, run, index, meddra_index):
    service = serve()
    throb = service.decide("thump thump", {"concept_id": "1001", "llt_code": "2003"})
    service.decide("icky", {"concept_id": "1003", "llt_code": "2004"}, "1002")
    service.decide("nothing", decision="uncodable")
    service.kill()
    release = write_files("new", meddra("9.1", TERMS | {"1001": ("Headache", 1, {"2003": "!Throbbing head"})}))
    run("build-index", release, "--model", index, "--examples", "log.sqlite", "-o", "new.idx")
    assert Normalizer.load("new.idx").normalize("thump thump")[0].matched_source == "example"
    upgraded = table(run, "upgrade", "log.sqlite", "--index", "new.idx", "-o", "-")
    assert [row["upgrade_status"] for row in upgraded] == ["review", "unchanged", "uncoded"]
    events = csv.DictReader(
        io.StringIO(run("export", "log.sqlite", "--index", meddra_index, "--format", "sdtm").stdout)
    )
    assert [row["AELLT"] for row in events] == ["Throbbing head", "Queasy", "Rash", ""]

    service = serve(index="new.idx")
    assert "1 decision in the log no longer fit" in service.said
    assert service.answer("thump thump")["decision"] != "accepted"
    # The index was built with this decision, and must let go of it all the same.
    service.decide("icky", decision="review", seen=throb["id"] + 1)
    assert service.answer("icky")["matched_source"] != "example"


def test_a_newer_log_and_another_database_are_refused_and_left_alone(run, meddra_index):
    with closing(sqlite3.connect("other.db")) as database:
        database.execute("CREATE TABLE mine (x)")
    Path("text.db").write_text("words " * 99)
    with closing(sqlite3.connect("newer.db")) as database:
        database.executescript(
            f"CREATE TABLE d (x); PRAGMA application_id = {int.from_bytes(b'RTVD')}; PRAGMA user_version = 3"
        )
    for name, message in (("other.db", "not a decision log"), ("text.db", "not a database"), ("newer.db", "version 3")):
        before = Path(name).read_bytes()
        assert message in run("serve", "--index", meddra_index, "--decisions", name, "--port", 0, status=2).stderr
        assert Path(name).read_bytes() == before
    assert "does not exist" in run("decisions", "none.db", status=2).stderr


def test_what_the_log_speaks_against_is_not_auto(start):
    service = start()
    wobbly, rash = service.decide("wobbly", "1002"), service.decide("rash", "1002", reviewer="B")
    service.decide("headache", decision="uncodable", source_code="X")
    service.decide("", "1001", source_code="Y")
    home = service.upload(b"text\nwobbly\nrash\nheadache\nnausea\n")
    service.call(f"/decisions/{wobbly['id']}/undo", {"reviewer": "A"})
    reopened = service.decide("rash", decision="review", seen=rash["id"])
    assert [item["status"] for item in service.call(f"{home}/items?show=all")] == ["review", "review", "review", "auto"]
    assert [service.answer(text)["decision"] for text in ("rash", " ")] == ["review", "no_match"]
    service.call(f"/decisions/{reopened['id']}/undo", {"reviewer": "A"})
    assert service.call(f"{home}/items/1")["decision"]["reviewer"] == "B"


def test_a_concept_beside_a_compound_name_costs_none_of_its_targets(start, run, index):
    run("build-index", write_files("athena", ATHENA), "--model", index, "-o", "omop")
    both, valued = {"concept_id": "2", "maps_to": "1|2"}, {"concept_id": "3", "maps_to": "3", "maps_to_value": "1"}
    service = start(index="omop")
    service.decide("a", both, "5", source_code="A")
    service.decide("b", "5", valued, source_code="B")
    service.decide("c", {"concept_id": "2", "maps_to": "2|5"}, status=400)
    run("upgrade", "log.sqlite", "--index", "omop", "-o", "upgraded.csv")
    for file in ("log.sqlite", "upgraded.csv"):
        lines = run("export", file, "--index", "omop", "--format", "sssom", "--code-column", "source_code").stdout
        rows = [line.split("\t") for line in lines.splitlines() if line.startswith("source:")]
        assert sorted(row[0][-1] + row[3][-1] + row[2][5] for row in rows) == ["A1b", "A2b", "A5b", "B1r", "B3b", "B5b"]
