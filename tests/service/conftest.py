import logging
from contextlib import ExitStack

import pytest
from browsing import CHROMIUM, ServiceInThread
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
def browser():
    if CHROMIUM is None:
        pytest.skip("needs Chromium on the PATH, or its path in CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser):
    """Open a service's page in a new tab of one browser window, under a reviewer's name."""
    faults = []

    def open_tab(service, reviewer="A"):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
        if reviewer:
            page.add_init_script(f"sessionStorage.reviewer ??= '{reviewer}'")
        page.goto(service.url)
        return page

    with browser.new_context(locale="en-GB", timezone_id="Asia/Kathmandu") as context:
        yield open_tab
    assert faults == []
