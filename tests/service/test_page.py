"""The review page in Chromium, by keyboard."""

import csv
import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = os.environ.get("CHROMIUM") or next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
HOSTILE = '<script>alert(1)</script><b>"x"</b>'
TOKEN = "0123456789abcdef"

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the PATH, or its path in CHROMIUM")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page = context.new_page()
        faults = []
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
        yield page
        assert faults == []


def on(page, text):
    expect(page.locator("#item[aria-busy=false][data-seen] #text")).to_have_text(text)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def upload(page, text):
    Path("ae.csv").write_text(text, encoding="utf-8")
    expect(page.locator("#welcome")).to_be_visible()
    press(page, "o")
    page.locator("[name=file]").set_input_files("ae.csv")
    page.locator("#upload-dialog .primary").press("Enter")


def find(page, query, name):
    press(page, "/")
    page.keyboard.type(query)
    press(page, "Enter")
    expect(page.locator("[aria-busy=false] #candidates li b").first).to_have_text(name)


def download(page, form):
    press(page, "d")
    page.locator("[name=format]").select_option(form)
    with page.expect_download() as arriving:
        page.locator("#download-dialog .primary").press("Enter")
    expect(page.locator("#download-dialog")).to_be_hidden()
    with Path(arriving.value.path()).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def test_the_whole_flow(page, serve):
    service = serve()
    page.goto(service.url)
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
    expect(page.locator("#added")).to_have_text("Enter accepts: Nausea (Queasy)")
    find(page, "1002", "Rash")
    expect(page.locator("#added")).to_have_text("Enter accepts: Nausea (Queasy) + Rash (Rash)")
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

    # Another reviewer comes between, and this one's answer waits until that was seen.
    service.decide("head thumpss", "1002", reviewer="B")
    press(page, "Enter")
    expect(page.locator("#message")).to_contain_text("B changed this text")
    expect(page.locator("#standing")).to_contain_text("Decided by B")
    on(page, "head thumpss")
    press(page, "j")
    on(page, "=1+1")

    service.kill()
    press(page, "x")
    expect(page.locator("#message")).to_contain_text("cannot be reached")
    serve(port=service.port)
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


def test_a_long_list_comes_a_page_at_a_time_behind_a_token(page, serve):
    page.goto(serve("--token", TOKEN).url)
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


def test_no_key_acts_on_what_was_not_seen(page, serve):
    service, held = serve(), []
    page.add_init_script("localStorage.setItem('reviewer', 'A')")
    page.clock.install()
    page.goto(service.url)
    upload(page, "text,count\nzq one,3\nzq two,2\nzq three,1\n")
    on(page, "zq one")
    page.clock.pause_at(page.evaluate("Date.now() / 1000") + 5)
    press(page, "Enter")
    expect(page.locator("#item[aria-busy=false] #text")).to_have_text("zq two")
    press(page, "Enter")  # Before a quarter of a second has passed.
    page.clock.resume()

    on(page, "zq two")
    press(page, "c", "2", "a", "3")
    choice = page.locator("#added").text_content()
    expect(page.locator("#message")).to_contain_text("Coding again")
    expect(page.locator("#coding")).to_be_hidden()
    assert (page.locator("#added").text_content(), choice.count(" + ")) == (choice, 1)

    page.route("**/items/2?*", lambda route: held.append(route))  # noqa: PLW0108 (Playwright cannot wrap a built-in)
    with page.expect_request("**/items/2?*"):
        press(page, "j")
    press(page, "2")
    held[0].continue_()
    on(page, "zq three")
    press(page, "Enter")
    expect(page.locator("#message")).to_contain_text("Check your choice")
    assert [service.answer(text)["decision"] == "accepted" for text in ("zq one", "zq two", "zq three")] == [
        True,
        False,
        False,
    ]
