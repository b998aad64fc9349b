"""Driving the review page in Chromium, and a service that starts quickly for it."""

import csv
import os
import shutil
import threading
from pathlib import Path

import uvicorn
from playwright.sync_api import expect
from serving import Service

from retriever.datasets.decision_log import DecisionLog
from retriever.engine.engine import Engine
from retriever.engine.options import QueryOptions
from retriever.service.app import make_app
from retriever.service.server import listen
from retriever.service.session import ReviewSession, SavedIndex

CHROMIUM = os.environ.get("CHROMIUM") or next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
# These halve the processor time that Chromium takes.
CHROMIUM_OPTIONS = [
    *("--disable-gpu", "--disable-quic", "--disable-software-rasterizer", "--in-process-gpu"),
    "--disable-features=RenderDocument,BackForwardCache,SpareRendererForSitePerProcess,"
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup",
]

expect.set_options(timeout=30_000)


class ServiceInThread(Service):
    """The service on a thread of this process, with log.sqlite in the current folder."""

    def __init__(self, index, port=0, token=None):
        self.log = DecisionLog(Path("log.sqlite").resolve(), create=True)
        self.session = ReviewSession(Engine.load(Path(index)), SavedIndex(Path(index), "cpu"), self.log, QueryOptions())
        bound = listen("127.0.0.1", port, token)
        self.port = bound.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.server = uvicorn.Server(uvicorn.Config(make_app(self.session, token), log_config=None, access_log=False))
        self.thread = threading.Thread(target=self.server.run, args=([bound],), daemon=True)
        self.thread.start()

    def kill(self):
        self.server.should_exit = True
        self.thread.join()
        self.session.close()
        self.log.close()

    def standing(self):
        """Each decided text's reviewer, with its concepts' ids or else the decision."""
        self.log.refresh()
        return {
            d.text: (d.reviewer, "|".join(c["concept_id"] for c in d.concepts) or d.decision)
            for d in self.log.standing()
        }


def on(page, text):
    """Wait until this text is in hand, and has been long enough to be decided."""
    expect(page.locator("#item[aria-busy=false][data-seen] #text")).to_have_text(text)


def says(page, selector, text):
    expect(page.locator(selector)).to_contain_text(text)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def choose_file(page, text, name="ae.csv"):
    page.get_by_role("button", name="Upload o").click()
    page.locator("[name=file]").set_input_files({"name": name, "mimeType": "text/csv", "buffer": text.encode()})


def submit(page):
    page.locator("dialog[open] .primary").press("Enter")
    expect(page.locator("dialog[open]")).to_have_count(0)


def upload(page, text, name="ae.csv"):
    choose_file(page, text, name)
    submit(page)


def find(page, query, name):
    press(page, "/")
    page.locator("#search").fill(query)
    press(page, "Enter")
    expect(page.locator("[aria-busy=false] #candidates li b").first).to_have_text(name)


def download(page, form, **fields):
    """Download in a format, and give the rows."""
    press(page, "d")
    page.locator("[name=format]").select_option(form)
    for name, value in fields.items():
        field = page.locator(f"[name={name}]")
        field.set_checked(value) if isinstance(value, bool) else field.fill(value)
    with page.expect_download() as arriving:
        submit(page)
    lines = Path(arriving.value.path()).read_text(encoding="utf-8-sig").splitlines()
    return list(csv.DictReader((line for line in lines if line[0] != "#"), delimiter="\t" if form == "sssom" else ","))
