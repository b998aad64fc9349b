"""The review page in Chromium, as a team uses it."""

import csv
import re
import shutil
from datetime import datetime, timedelta
from pathlib import Path

from browsing import choose_file, download, find, on, press, says, submit, upload
from playwright.sync_api import expect

from retriever import Normalizer
from retriever.engine.engine import Engine

TEXTS = b"text,count\nhead one,4\nhead two,3\nhead three,2\nhead four,1\n"
USAGI = """sourceCode,sourceName,sourceFrequency,mappingStatus,statusSetBy,conceptId,mappingType,comment
A,sweet and renal,7,APPROVED,uma,1,MAPS_TO,both
A,sweet and renal,7,APPROVED,uma,2,MAPS_TO,both
B,kidney thing,5,UNCHECKED,,2,MAPS_TO,
"""


def test_reviewers_skip_each_others_texts_and_overrule_only_on_purpose(visit, start):
    service = start()
    service.upload(TEXTS)
    ana = visit(service, "Ana")
    on(ana, "head one")
    press(ana, "j")
    on(ana, "head two")
    ben = visit(service, "Ben")
    on(ben, "head one")
    says(ben, "#items li:has-text('head two')", "Ana is here")
    find(ana, "1002", "Rash")
    press(ana, "Enter")
    on(ana, "head three")
    press(ben, "x")
    on(ben, "head four")  # The second is decided, and Ana is on the third.
    says(ben, "#items li:has-text('head two')", "✓ Ana")
    says(ana, "#team", "Ben: 1")

    ben.get_by_text("head two", exact=True).click()
    on(ben, "head two")
    local = datetime.fromisoformat(service.log.history[0].time) + timedelta(hours=5, minutes=45)
    expect(ben.locator("#standing")).to_have_text(re.compile(rf"Decided by Ana, .*{local:%Y}.* {local:%H:%M}: Rash"))
    press(ben, "x")
    says(ben, "#confirm-dialog[open]", "Ana decided “head two”")
    press(ben, "Enter")
    on(ben, "head four")
    assert service.standing()["head two"] == ("Ana", "1002")

    # A decision that comes between is confirmed too, though this page has not heard of it yet.
    ben.route("**/pulse?*", lambda route: route.abort())
    service.decide("head four", "1003", reviewer="Ana")
    press(ben, "x")
    ben.get_by_role("button", name="Overrule").click()
    says(ben, "#items li:has-text('head four')", "✓ Ben")
    assert service.standing()["head four"] == ("Ben", "uncodable")


def test_each_tab_keeps_its_reviewer_through_a_reload(visit, start):
    service = start()
    service.upload(TEXTS)
    first, second = visit(service, ""), visit(service, "")
    for page, name in ((first, "Ana"), (second, "Ben")):
        on(page, "head one")
        page.locator("#reviewer").click()
        page.locator("[name=reviewer]").fill(name)
        submit(page)
    first.reload()
    on(first, "head one")
    press(first, "x")
    says(first, "#message", "uncodable")
    assert service.standing() == {"head one": ("Ana", "uncodable")}


def test_context_comments_queries_and_approved_terms(visit, start, run, meddra_index):
    service = start()
    page = visit(service)
    choose_file(page, "case,text,site\n1,sore,head\n2,Sore,Head\n3,sore,skin\n4,sore,\n")
    page.get_by_label("site as context").check()
    submit(page)
    on(page, "sore")
    says(page, "#about", "site head 2 rows")
    find(page, "2003", "Headache")
    press(page, "a")
    find(page, "1003", "Nausea")
    press(page, "m")
    page.keyboard.type("as agreed")
    press(page, "Enter", "p")
    says(page, "#context", "site skin")
    on(page, "sore")
    find(page, "1002", "Rash")
    press(page, "Enter")
    expect(page.locator("#context")).to_be_empty()
    on(page, "sore")
    press(page, "q")
    page.locator("[name=question]").fill("=Where?")
    submit(page)
    says(page, "#counts", "0 to review, 0 auto, 3 decided · 75%")

    assert [(row["concept_id"], row["decision"], row["comment"]) for row in download(page, "csv")] == [
        *[("1001|1003", "accepted", "as agreed")] * 2,
        ("1002", "accepted", ""),
        ("", "query", "'=Where?"),
    ]
    assert [(row["case"], row["reviewer"]) for row in download(page, "queries")] == [("4", "A")]
    assert len({row["subject_id"] for row in download(page, "sssom")}) == 2
    says(page, "#message", "Held back 1: 1 query")
    (term,) = download(page, "approved")
    assert (term["text"], term["llt_code"], term["context_site"], term["reviewer"]) == (
        "sore",
        "2003|1003",
        "head",
        "A",
    )
    run("decisions", "log.sqlite", "--approved", "-o", "approved.csv")
    assert list(csv.DictReader(Path("approved.csv").read_text(encoding="utf-8-sig").splitlines())) == [term]
    run("add-examples", "--index", shutil.copytree(meddra_index, "own.idx"), "--approved", "approved.csv")
    (result,) = Normalizer.load("own.idx").normalize(["Sore"], context=[{"where": "Head"}])
    assert (result.decision, result.concept_id, result.llt_code) == ("auto", "1001|1003", "2003|1003")

    page.locator("#show").select_option("approved")
    on(page, "sore")
    says(page, "#standing", "Approved by A")
    press(page, "p")
    expect(page.locator("#nothing")).to_be_visible()
    assert [(d.approved, d.comment) for d in service.log.standing() if d.context == {"site": "head"}] == [
        (False, "as agreed")
    ]


def test_a_filtered_list_is_decided_at_once_and_undone_at_once(visit, start):
    service = start()
    service.upload(TEXTS + b"spots,1\n")
    service.decide("head two", "1003", reviewer="B")
    page = visit(service)
    page.locator("#show").select_option("all")
    page.locator("#filter").fill("head")
    expect(page.locator("#items li")).to_have_count(4)
    page.locator("#filter").press("Enter")
    on(page, "head one")
    find(page, "1002", "Rash")
    press(page, "b")
    says(page, "#bulk-dialog[open] h2", "Decide 3 texts (7 rows) at once")
    expect(page.locator("#bulk-dialog td:nth-child(3)")).to_have_text([re.compile(r"\d%$")] * 3)
    page.get_by_label("Accept Rash (Rash) for them all").check()
    submit(page)
    says(page, "#counts", "4 decided")
    says(page, "#message", "Decided 3 texts")
    on(page, "head one")
    assert service.standing() == {"head two": ("B", "1003")} | {
        f"head {n}": ("A", "1002") for n in ("one", "three", "four")
    }
    service.decide("head four", "1001", reviewer="B", seen=service.log.last_id)
    press(page, "u")
    says(page, "#message", "Undid 2 decisions. 1 text decided again since")
    assert service.standing() == {"head two": ("B", "1003"), "head four": ("B", "1001")}


def test_a_sample_shows_the_precision_and_calibrates_and_then_a_strange_file_is_warned_of(
    visit, start, meddra_index, caplog
):
    service = start(shutil.copytree(meddra_index, "own.idx"))
    service.upload(b"text,count\nrash,100\nnausea,92\nqueasy,8\nhead one,5\n")
    page = visit(service)
    on(page, "head one")
    press(page, "v")
    submit(page)
    for left in (3, 2, 1):
        says(page, "#sample", f"Sample of 200 rows: {left} text")
        expect(page.locator("#item[aria-busy=false][data-seen] #standing")).to_contain_text("Coded automatically")
        if page.locator("#text").text_content() == "queasy":
            find(page, "1001", "Headache")
        press(page, "Enter")
    says(page, "#sample", "192 of 200 auto rows right. Precision 96.0% (95% interval 92.3% to 98.0%)")
    page.locator("#calibrate").click()
    page.get_by_role("button", name="Calibrate", exact=True).click()
    says(page, "#message", "Calibrated on 200 rows. Coded again")
    saved = Engine.load(service.session.saved.path).bundle
    assert (sum(saved.ranker.record.right), saved.index.examples()) == (192, [])
    assert [example.text for example in service.session.engine.bundle.index.examples(["1001"])] == ["queasy"]

    caplog.clear()
    home = service.upload(b"text,count\nrash,100000\n" + b"".join(b"zq %d,1\n" % n for n in range(60)))
    assert (service.call(home)["warnings"], "may not hold" in caplog.text) == (
        [],
        False,
    )  # Few of its rows are strange.
    upload(page, "text\n" + "".join(f"zq {n}\n" for n in range(60)))
    says(page, "#warnings:visible", "The precision of auto may not hold. Review a sample of them.")


def test_usagis_approved_rows_become_decisions_that_one_undo_takes_back(visit, start, omop_index):
    service = start(omop_index)
    page = visit(service)
    choose_file(page, USAGI)
    says(page, "#has-mappings:visible", "its 1 approved mapping")
    submit(page)
    says(page, "#message", "Took over 1 decision")
    on(page, "kidney thing")
    says(page, "#counts", "1 to review, 0 auto, 1 decided · 58% of 12 rows")
    assert service.standing() == {"sweet and renal": ("uma", "1|2")}
    press(page, "u")
    says(page, "#counts", "0 decided")


def test_enter_on_an_approved_term_keeps_all_its_concepts(visit, start):
    service = start()
    service.decide("sick and spotty", "1003", "1002", source_code="A", approved=True)
    service.upload(b"text\nSick and spotty\n")
    page = visit(service)
    page.locator("#show").select_option("auto")
    on(page, "Sick and spotty")
    says(page, "#standing", "Coded by an approved term: Nausea + Rash.")
    press(page, "Enter")
    says(page, "#counts", "1 decided")
    assert service.standing()["Sick and spotty"] == ("A", "1003|1002")


def test_a_colleague_finds_a_query_with_its_question_and_answers_it(visit, start):
    service = start()
    service.upload(TEXTS)
    service.decide("head two", decision="query", comment="Which side?", reviewer="Ana")
    page = visit(service, "Ben")
    on(page, "head one")
    page.locator("#show").select_option("query")
    on(page, "head two")
    expect(page.locator("#comment")).to_have_value("Which side?")
    find(page, "1001", "Headache")
    press(page, "Enter")
    page.get_by_role("button", name="Overrule").click()
    expect(page.locator("#nothing")).to_be_visible()
    assert (service.standing(), download(page, "queries")) == ({"head two": ("Ben", "1001")}, [])
