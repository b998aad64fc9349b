"""An audit's table in the review page."""

import csv
from pathlib import Path

from browsing import download, on, press, says, upload
from playwright.sync_api import expect


def audit(run, index, file, *options):
    run("audit", "--index", index, file, "-o", "audit.csv", *options)
    return Path("audit.csv").read_text(encoding="utf-8-sig")


def test_a_coded_files_suspects_open_with_their_reason_and_proposal(visit, start, run, meddra_index):
    Path("old.csv").write_text(
        "Beschwerde,site,concept\nrash,arm,1002\nqueasy,,1002\nQueasy,,1002\n-head pain,neck,1003\n"
    )
    table = audit(run, meddra_index, "old.csv", "--text-column", "Beschwerde", "--context-column", "site")
    service = start()
    page = visit(service)
    upload(page, table)
    says(page, "#counts", "2 to review, 0 auto")
    says(page, "#order", "Most suspect")
    says(page, "#items", "Rash → Nausea")
    page.locator("#items").get_by_text("queasy", exact=True).click()
    on(page, "queasy")
    says(page, "#audit", "Coded as Rash in line 3 and 1 more. The text is a term of Nausea.")
    expect(page.locator("#candidates .share").filter(has_text="o")).to_have_text(["proposed", "as coded"])
    expect(page.locator("#chosen")).to_have_text("Enter accepts: Nausea (Queasy)")
    press(page, "Enter")
    on(page, "-head pain")
    says(page, "#context", "site neck")
    press(page, "2", "Enter")
    says(page, "#counts", "0 to review")
    assert sorted((row["line"], row["coded_id"], row["concept_id"]) for row in download(page, "csv")) == [
        ("3", "1002", "1003"),
        ("4", "1002", "1003"),
        ("5", "1003", "1003"),
    ]


def test_a_logs_suspects_are_open_until_someone_confirms_or_corrects_them(visit, start, run, meddra_index):
    service = start()
    service.decide("queasy", "1002", reviewer="B", source_code="Q", context={"file": "x"})
    service.decide("head pain", "1002")
    service.decide("rash", "1002")
    service.decide("nausea", decision="uncodable")
    page = visit(service)
    upload(page, audit(run, meddra_index, "log.sqlite"))
    says(page, "#counts", "2 to review, 0 auto, 0 decided")
    page.locator("#items").get_by_text("head pain").click()
    on(page, "head pain")
    expect(page.locator("#chosen")).to_have_text("Enter accepts: Rash (Rash)")
    press(page, "Enter")
    on(page, "queasy")
    says(page, "#standing", "Decided by B")
    press(page, "2", "Enter")
    page.get_by_role("button", name="Overrule").click()
    says(page, "#counts", "0 to review, 0 auto, 2 decided")
    assert [(d.text, d.reviewer, d.concepts[0]["llt_code"]) for d in service.log.standing() if d.source_code] == [
        ("queasy", "A", "2004")
    ]
    assert service.standing()["head pain"] == ("A", "1002")


def test_an_audit_of_usagis_mappings_is_neither_taken_over_nor_sampled(start, run, omop_index):
    Path("usagi.csv").write_text("sourceCode,sourceName,mappingStatus,conceptId\nA,diabetes,APPROVED,1\n")
    service, table = start(omop_index), audit(run, omop_index, "usagi.csv").encode()
    seen = service.call("/files/preview?name=a.csv", table)
    assert (seen["mappings"], seen["row_count"], seen["picked"]) == (0, 1, {"text": 1, "code": 0})
    asked = {"rows": 100, "among": "all"}
    assert "only suspect rows" in service.call(f"{service.upload(table)}/sample", asked, status=400)["detail"]


def test_the_approvals_of_a_log_are_the_rule_in_its_audit(start, run, meddra_index):
    service = start()
    service.decide("queasy", "1001", "1002", source_code="A", approved=True)
    service.decide("Queasy", "1003", source_code="B")
    service.decide("rash", "1002")
    listed = csv.DictReader(audit(run, meddra_index, "log.sqlite").splitlines())
    assert [(row["source_code"], row["reason"], row["proposal_id"]) for row in listed] == [
        ("B", "approved_term", "1001|1002")
    ]
