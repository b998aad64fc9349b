import logging
from contextlib import ExitStack

import pytest
from browsing import CHROMIUM, CHROMIUM_OPTIONS, ServiceInThread
from playwright.sync_api import sync_playwright
from releases import ATHENA, write_files
from serving import RELEASE, Service

from retriever import Normalizer, Ontology


def built(folder, files, model):
    Normalizer.build(Ontology.load(write_files(folder / "release", files)), model=model).save(folder / "index")
    return folder / "index"


@pytest.fixture(scope="session")
def meddra_index(tmp_path_factory, index):
    return built(tmp_path_factory.mktemp("meddra"), RELEASE, index)


@pytest.fixture(scope="session")
def omop_index(tmp_path_factory, index):
    """Its concept 4 has the code LAB 2345-7."""
    return built(
        tmp_path_factory.mktemp("omop"), {name: text.replace("004", "2345-7") for name, text in ATHENA.items()}, index
    )


@pytest.fixture
def serve(run, meddra_index):
    """Start services on one log in the test's folder, each as a process of its own."""
    started = []

    def start(*options, index=meddra_index, port=0):
        started.append(Service("--index", index, "--decisions", "log.sqlite", *options, port=port))
        return started[-1]

    yield start
    for service in started:
        service.kill()
        assert "Traceback" not in service.said


@pytest.fixture
def start(run, meddra_index, caplog):
    """Start services as `serve` does, but in this process, which is ten times as quick."""
    caplog.set_level(logging.INFO, "retriever")
    with ExitStack() as started:
        yield lambda index=meddra_index, **options: started.enter_context(ServiceInThread(index, **options))
    assert [record.message for record in caplog.get_records("call") if record.levelno >= logging.ERROR] == []


@pytest.fixture(scope="package")
def window():
    """One browser window, whose tabs serve every test, since opening them costs more than most tests do."""
    if CHROMIUM is None:
        pytest.skip("needs Chromium on the PATH, or its path in CHROMIUM")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_OPTIONS)
        yield browser.new_context(locale="en-GB", timezone_id="Asia/Kathmandu")


@pytest.fixture
def visit(window, start):
    """Open a service's page in a tab of its own, under a reviewer's name. The tabs are left before the services end."""
    faults, used = [], []
    watchers = {
        "pageerror": lambda error: faults.append(error),  # noqa: PLW0108 (Playwright cannot wrap a built-in)
        "dialog": lambda dialog: faults.append(dialog.message),
        "request": lambda request: "//127.0.0.1:" in request.url or faults.append(request.url),
    }

    def open_tab(service, reviewer="A"):
        used.append(page := window.pages[len(used)] if len(used) < len(window.pages) else window.new_page())
        for event, watcher in watchers.items():
            page.on(event, watcher)
        page.goto(service.url)
        page.evaluate("name => sessionStorage.reviewer = name", reviewer)
        return page

    yield open_tab
    for page in used:
        page.unroute_all(behavior="ignoreErrors")
        page.evaluate("localStorage.clear(), sessionStorage.clear()")
        page.goto("about:blank")
        page.set_viewport_size({"width": 1280, "height": 720})
        for event, watcher in watchers.items():
            page.remove_listener(event, watcher)
    assert faults == []
