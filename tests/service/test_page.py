"""The review page in Chromium, by keyboard."""

import inspect
import re
from pathlib import Path

import pytest
from browsing import choose_file, download, find, on, press, says, submit, upload
from playwright.sync_api import expect

from retriever.engine.details import terminology_flags
from retriever.engine.stages import flag as flag_stage
from retriever.language.status import STATUSES
from retriever.ranking import flags

HOSTILE = '<script>alert(1)</script><b>"x"</b>'
TOKEN = "0123456789abcdef"
THREE = b"text,count\nhead one,3\nhead two,2\nhead three,1\n"


def test_the_whole_flow(visit, start):
    service = start()
    page = visit(service, reviewer="")
    texts = (
        ["head thumps"] * 5
        + ["sick and spotty"] * 4
        + [HOSTILE.replace('"', '""')] * 3
        + ["head thumpss"] * 2
        + ["=1+1", "rash"]
    )
    upload(page, "USUBJID,AETERM\n" + "".join(f'{n},"{text}"\n' for n, text in enumerate(texts)))
    on(page, "head thumps")
    expect(page.locator("#counts")).to_contain_text("5 to review, 1 auto, 0 decided")
    expect(page.locator("#candidates")).to_contain_text("SOC 1 › HLGT 1 › HLT 1")
    expect(page.locator("#candidates")).to_contain_text("<img src=x onerror=alert(1)>")

    find(page, "Headache", "Headache")
    press(page, "l")
    expect(page.locator("#llt-dialog option")).to_have_text(
        ["Head pain (2001)", "Headache (1001)", "Throbbing head (2003)"]
    )
    press(page, "End", "Enter")
    expect(page.locator("#candidates li").first).to_contain_text("LLT: Throbbing head")
    press(page, "Enter")
    page.locator("[name=reviewer]").fill("<i>A</i>")
    press(page, "Enter")

    on(page, "sick and spotty")
    expect(page.locator("#flags")).to_contain_text("several findings")
    find(page, "queasy", "Nausea")
    press(page, "a")
    find(page, "1001", "Headache")
    press(page, "a", "a")
    expect(page.locator("#chosen")).to_have_text("Enter accepts: Nausea (Queasy)")
    find(page, "1002", "Rash")
    expect(page.locator("#chosen")).to_have_text("Enter accepts: Nausea (Queasy) + Rash (Rash)")
    press(page, "Enter")

    on(page, HOSTILE)
    press(page, "2", "Enter")
    on(page, "head thumpss")
    expect(page.locator("#candidates li").first).to_contain_text("example “head thumps”")
    press(page, "u")
    on(page, HOSTILE)
    press(page, "x")
    on(page, "head thumpss")
    assert page.locator("main script, main img, header i, #text b").count() == 0

    service.decide("head thumpss", "1002", reviewer="B")
    press(page, "j")
    on(page, "=1+1")
    page.reload()
    on(page, "=1+1")
    expect(page.locator("#counts")).to_have_text("1 to review, 1 auto, 4 decided · 93% of 16 rows settled")

    rows = download(page, "csv")
    assert {(row["AETERM"], row["decision"], row["llt_name"]) for row in rows if row["decision"] != "review"} == {
        ("head thumps", "accepted", "Throbbing head"),
        ("sick and spotty", "accepted", "Queasy|Rash"),
        (HOSTILE, "uncodable", ""),
        ("head thumpss", "accepted", "Rash"),
        ("rash", "auto", "Rash"),
    }
    assert (len(rows), rows[14]["AETERM"]) == (16, "'=1+1")
    events = download(page, "sdtm")
    assert [row["AELLT"] for row in events if row["USUBJID"] in ("0", "5", "14", "15")] == [
        "Throbbing head",
        "Queasy",
        "Rash",
        "",
        "",
    ]
    expect(page.locator("#message")).to_contain_text("Held back 2")


def test_a_long_list_comes_a_page_at_a_time_behind_a_token(visit, start):
    page = visit(start(token=TOKEN))
    page.locator("[name=token]").fill(TOKEN)
    press(page, "Enter")
    upload(page, "text,count\n" + "".join(f"zq {n},{1000 - n}\n" for n in range(120)))
    on(page, "zq 0")
    page.get_by_text("zq 49", exact=True).click()
    on(page, "zq 49")
    press(page, "j")
    on(page, "zq 50")
    expect(page.locator("#items [role=option]")).to_have_count(50)
    press(page, "k")
    on(page, "zq 49")
    press(page, "t")
    page.keyboard.type("q 11")
    expect(page.locator("#items [role=option]")).to_have_count(11)
    press(page, "Enter", "f")
    expect(page.locator("#nothing")).to_be_visible()


def test_no_key_acts_on_what_was_not_seen(visit, start):
    service, held = start(), []
    service.upload(THREE)
    page = visit(service)
    on(page, "head one")
    page.evaluate("() => { window.held = [], window.later = setTimeout, setTimeout = (...given) => held.push(given) }")
    press(page, "1", "Enter")
    expect(page.locator("#item[aria-busy=false] #text")).to_have_text("head two")
    press(page, "1", "Enter")  # Before a quarter of a second has passed.
    page.evaluate("() => { setTimeout = later, held.forEach((given) => setTimeout(...given)) }")

    on(page, "head two")
    page.route("**/items/2?*", lambda route: held.append(route))  # noqa: PLW0108 (Playwright cannot wrap a built-in)
    with page.expect_request("**/items/2?*"):
        press(page, "j")
    press(page, "2")
    held[0].continue_()
    on(page, "head three")
    press(page, "Enter")
    says(page, "#message", "Check your choice")
    assert list(service.standing()) == ["head one"]


def test_the_text_its_flags_and_the_buttons_stay_in_view_and_accept_in_one_place(visit, start):
    service, long = start(), "no rash or nausea and " + "a very long story of a sore head " * 12
    service.upload(f"text,count\n{long},2\nhead two,1\n".encode())
    page = visit(service)
    for width, height in ((640, 720), (1280, 600)):
        page.set_viewport_size({"width": width, "height": height})
        on(page, long)
        place = page.locator("#accept").bounding_box()
        press(page, "1", "a", "4")
        expect(page.locator("#candidates li").nth(3)).to_be_in_viewport(ratio=0.9)
        assert page.locator("#candidates").evaluate("list => list.scrollTop") > 0
        for part in page.locator("#text, #flags li, #chosen, footer button").all():
            expect(part).to_be_in_viewport(ratio=0.99)
        assert (page.locator("#flags li").count() > 0, page.locator("#accept").bounding_box()) == (True, place)
        press(page, "j")
        on(page, "head two")
        expect(page.locator("#candidates li").first).to_be_in_viewport(ratio=0.99)
        assert page.locator("#accept").bounding_box() == place
        press(page, "k")


@pytest.mark.parametrize("size", [(640, 720), (1280, 600)])
def test_warnings_context_and_a_long_text_crowd_out_neither_flags_nor_the_outcome(visit, start, size):
    page = visit(start(), "Ana Maria Fernández-Oyelaran")
    long = "Mother has no headache but possibly a rash and nausea, with a history of spots. " * 4
    context = "Placebo arm of the long extension study,Recovered with sequelae,Left upper limb"
    choose_file(page, f'source_code,text,a,b,c\nA,"{long}",{context}\nA,"{long}Again",{context}\n,rash,,,\n')
    for name in "abc":
        page.get_by_label(f"{name} as context").check()
    submit(page)
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    on(page, long)
    says(page, "#warnings:visible", "several sentences")
    find(page, "1002", "Rash")
    assert page.locator("#flags li").count() >= 5
    for part in page.locator("#text, #flags li, #chosen, footer button:visible").all():
        expect(part).to_be_in_viewport(ratio=0.99)
    page.locator("#text").evaluate("text => text.scrollTop = 99")
    press(page, "Enter")
    on(page, f"{long}Again")
    expect(page.locator("#message")).to_have_text(f"“{long[:60]}…”: Rash (Rash)")
    assert page.locator("#text").evaluate("text => text.scrollTop") == 0


def test_enter_on_an_auto_row_saves_the_concept_that_it_was_coded_to(visit, start):
    service = start()
    home = service.upload(b"text\nqueasy\n")
    # Since the file was coded, the index has come to prefer another concept.
    service.session.engine.sync_examples([("queasy", "1002", str(n)) for n in range(9)], [])
    assert service.call(f"{home}/items/0")["preferred"] == "Rash"
    page = visit(service)
    page.locator("#show").select_option("auto")
    on(page, "queasy")
    says(page, "#standing", "Coded automatically: Nausea. After later decisions, the index would propose Rash.")
    press(page, "Enter")
    says(page, "#message", "“queasy”: Nausea (Queasy)")
    assert service.standing()["queasy"] == ("A", "1003")


def test_only_what_the_coder_chose_is_accepted(visit, start):
    service = start()
    service.upload(THREE)
    page = visit(service)
    on(page, "head one")
    find(page, "queasy", "Nausea")
    press(page, "a", "a", "Escape", "Enter")
    says(page, "#message", "Select a concept first")
    page.locator("#search").fill("zzqx vvk")
    says(page, "#found:visible", "No term has these words")
    press(page, "Enter")
    expect(page.locator("#chosen")).to_have_text("No concept is selected.")
    for query, name in (("queasy", "Nausea"), ("MedDRA 1002", "Rash")):
        find(page, query, name)
        press(page, "a")
    press(page, "Escape", "Enter")
    on(page, "head two")
    assert service.standing() == {"head one": ("A", "1003|1002")}

    # Reopen has a button, which works once there is a decision.
    expect(page.locator("#reopen")).to_be_disabled()
    press(page, "k")
    on(page, "head one")
    page.locator("#reopen").click()
    says(page, "#message", "open again")
    assert service.standing() == {}


def test_after_the_service_was_away_the_list_and_the_panel_agree_and_accept_works(visit, start):
    service = start()
    service.upload(THREE)
    page = visit(service)
    on(page, "head one")
    service.kill()
    press(page, "x")
    says(page, "#message", "cannot be reached")
    press(page, "j")
    for part in ("#text", "#items [aria-selected=true]"):
        says(page, part, "head two")
    expect(page.locator("#offline")).to_be_visible()
    service = start(port=service.port)
    on(page, "head two")
    expect(page.locator("#offline")).to_be_hidden()
    find(page, "1003", "Nausea")
    page.locator("#accept").click()
    on(page, "head three")
    assert service.standing() == {"head two": ("A", "1003")}


def test_recoding_ends_visibly_and_keeps_the_choice_in_hand(visit, start):
    service = start()
    service.upload(THREE)
    service.decide("head three", "1002", source_code="X")
    page = visit(service)
    on(page, "head one")
    press(page, "2", "a", "3")
    choice = page.locator("#chosen").text_content()
    press(page, "c")
    says(page, "#message", "Coded again: 2 to review, 1 auto, 0 decided.")
    says(page, "#items .auto", "head three")
    assert (page.locator("#chosen").text_content(), choice.count(" + ")) == (choice, 1)


def test_a_new_upload_starts_unfiltered_and_is_told_from_its_namesake(visit, start):
    page = visit(start())
    upload(page, THREE.decode())
    page.locator("#filter").fill("two")
    on(page, "head two")
    page.locator("#show").select_option("decided")
    upload(page, "text\nsore head\n")
    on(page, "sore head")
    expect(page.locator("#filter")).to_have_value("")
    expect(page.locator("#file option")).to_have_text([re.compile(rf"^\({n}\) ae.csv · ") for n in (2, 1)])


@pytest.mark.parametrize(
    ("data", "texts"),
    [
        ("case,text,Frequency\n1,sore head,daily\n2,woozy head,2\n", None),
        ("Patient complaint\nsore head\nwoozy head\n", None),
        ("Nr;Beschwerde\n1;sore head\n2;woozy head\n", "Beschwerde"),
    ],
)
def test_columns_are_picked_from_a_preview(visit, start, data, texts):
    page = visit(start())
    choose_file(page, data)
    says(page, "#preview table", "woozy head")
    if data.startswith("case"):
        expect(page.locator("[name=count_at]")).to_have_value("")
        page.locator("[name=count_at]").select_option("Frequency")
        page.locator("dialog[open] .primary").click()
        says(page, "dialog[open] .error", "line 2: 'Frequency' must hold a whole number")
        page.locator("[name=count_at]").select_option("")
    elif texts:
        page.locator("dialog[open] .primary").click()
        says(page, "dialog[open] .error", "Choose the column")
        page.locator("[name=text_at]").select_option(texts)
    else:
        page.get_by_label("The first row is a header").check()
        says(page, "#preview th", "Patient complaint")
    submit(page)
    expect(page.locator("#items li span:first-child")).to_have_text(["sore head", "woozy head"])
    says(page, "#counts", "of 2 rows")


def test_exports_say_why_they_do_not_fit_what_they_carry_and_name_no_option(visit, start, omop_index):
    page = visit(start(omop_index))
    upload(page, "text\nsore kidneys\n")
    on(page, "sore kidneys")
    press(page, "d")
    says(page, "#unfit", "SOURCE_TO_CONCEPT_MAP. It needs source codes")
    says(page, "#unfit", "columns. It needs an index of MedDRA, and this is one of OMOP")
    press(page, "Escape")
    upload(page, "source_code,text\nA,sore kidneys\nA,lab thing\n")
    says(page, "#warnings:visible", "(lines 2, 3). An OMOP map needs one code for each text.")

    upload(page, "source_code,text\nA,sugar with kidney trouble\nB,lab thing\nC,diabetes\nD,\n")
    on(page, "sugar with kidney trouble")
    press(page, "Enter")
    on(page, "lab thing")
    find(page, "LAB 2345-7", "NA")
    press(page, "Enter")
    on(page, "(no text)")
    press(page, "d")
    page.locator("[name=format]").select_option("omop")
    says(page, "#unreviewed", "the auto rows (1), and those with no match (1) as unmappable")
    page.locator("dialog[open] .primary").click()
    expect(page.locator("dialog[open] .error")).to_have_text("SOURCE_TO_CONCEPT_MAP needs Source vocabulary.")
    press(page, "Escape")
    rows = download(page, "omop", source_vocabulary="V", include_auto=True)
    assert [row["source_code"] + row["target_concept_id"] for row in rows] == ["A1", "A2", "B4", "C2", "D0"]
    says(page, "#message", "2 automatic (1 with no match, as unmappable)")


def test_what_is_said_of_an_upload_names_the_pages_fields_and_no_command(visit, start):
    page = visit(start())
    choose_file(page, "text,count\nrash,1\nsore, very,2\n")
    says(page, "dialog[open] .error", "line 3")
    expect(page.locator("dialog[open] .error")).not_to_contain_text("--")
    press(page, "Escape")
    upload(page, "text\n" + "She had a rash on her arm. " * 12)
    says(page, "#warnings:visible", "several sentences")
    expect(page.locator("#warnings")).not_to_contain_text(re.compile("retriever|normalize"))


def test_blank_and_repeated_codes_are_warned_of_and_mh_gets_its_own_columns(visit, start):
    page = visit(start())
    choose_file(page, "source_code,MHTERM\nA1,rash\nA1,nausea\n,headache\n", "history.csv")
    submit(page)
    says(page, "#warnings", "no source code for 1 text (line 4)")
    says(page, "#warnings", "repeated among 2 texts (lines 2, 3)")
    expect(page.locator("#warnings")).not_to_contain_text("OMOP")
    says(page, "#counts", "3 auto")
    expect(page.locator("#coding")).to_be_hidden()
    rows = download(page, "sdtm", include_auto=True)
    assert [row["MHDECOD"] for row in rows] == ["Rash", "Nausea", "Headache"]
    assert [name for name in rows[0] if not name.startswith("MH")] == ["source_code"]
    says(page, "#message", "history.mh.csv")
    assert len({row["subject_id"] for row in download(page, "sssom")}) == 3


def test_the_page_explains_every_flag_of_the_docs_and_of_the_rules(visit, start):
    rules = "".join(map(inspect.getsource, (flags, flag_stage, terminology_flags)))
    in_rules = {
        *re.findall(r'(?m)(?:yield |append\(|return \(|^ +(?="\w+": ))"(\w+)', rules),
        *map(flags.status_flag, STATUSES),
    }
    docs = (Path(__file__).parents[2] / "docs/confidence.md").read_text(encoding="utf-8")
    cells = re.findall(r"(?m)^\| (`.*?) \|", docs.partition("## Flags")[2].partition("\n## ")[0])
    page = visit(start())
    explained, with_words = page.evaluate(
        "import('./flags.js').then(({ FLAGS, explain }) => [Object.keys(FLAGS), explain('negation:no: none')])"
    )
    assert set(explained) - {"audited"} == {name for cell in cells for name in re.findall(r"`(\w+)", cell)}
    assert {"left_out", "shared_name", "overruled_example", "negation"} < in_rules <= set(explained)
    assert with_words == "The text may deny the finding: “no: none”."
