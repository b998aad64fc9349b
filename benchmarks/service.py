"""The service on loopback against the library in the same run, and the review page with a file of 50,000 rows."""

import asyncio
import csv
import json
import re
import shutil
import subprocess
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

from harness import RETRIEVER, machine, parser, retriever
from playwright.sync_api import expect, sync_playwright

from retriever import Normalizer

CLIENTS = 32
ROWS = 50_000
# Answers are remembered with their settings. A precision of its own, by a hair, makes each round work them out anew.
PRECISIONS = (0.95 + 1e-12 * n for n in count())


async def ask(port: int, batches: list[list[str]], clients: int) -> tuple[dict[str, dict], list[float]]:
    """The clients share the machine with the service, so they are bare sockets. Gives the answers and the waits."""
    pending, answers, waits, precision = iter(batches), {}, [], next(PRECISIONS)

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for texts in pending:
            body, start = json.dumps({"texts": texts, "precision": precision}).encode(), time.perf_counter()
            head = "POST /normalize HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
            head = (await reader.readuntil(b"\r\n\r\n")).decode()
            if not head.startswith("HTTP/1.1 200"):
                raise RuntimeError(head)
            content = await reader.readexactly(int(re.search(r"content-length: (\d+)", head)[1]))
            answers.update(zip(texts, json.loads(content)["results"], strict=True))
            waits.append(time.perf_counter() - start)
        writer.close()

    await asyncio.gather(*(client() for _ in range(clients)))
    return answers, waits


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def api(port: int, index: Path, texts: list[str], scratch: Path) -> None:
    (scratch / "texts.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    lines = retriever(
        "normalize", "--index", index, "--input", scratch / "texts.jsonl", "--format", "jsonl"
    ).splitlines()
    expected, library = list(map(json.loads, lines)), Normalizer.load(index)
    library.normalize(texts[:200])
    for size in (1, 16):
        batches, ours, theirs = [texts[at : at + size] for at in range(0, len(texts), size)], [], []
        for _ in range(3):
            theirs.append(len(texts) / timed(lambda: library.normalize(texts, precision=next(PRECISIONS))))
            start = time.perf_counter()
            answers, _ = asyncio.run(ask(port, batches, CLIENTS))
            ours.append(len(texts) / (time.perf_counter() - start))
        fields = ("concept_id", "decision", "flags", "matched_text")
        same = sum(all(answers[row["text"]][field] == row[field] for field in fields) for row in expected)
        print(
            f"{CLIENTS} clients, {size} a request: {median(ours):.0f} texts/s, the library {median(theirs):.0f}: "
            f"{median(ours) / median(theirs):.2f}; {same} of {len(texts)} answers are the command line's"
        )
    alone = median(
        timed(lambda text=text: library.normalize([text], precision=next(PRECISIONS))) for text in texts[:300]
    )
    served = median(asyncio.run(ask(port, [[text] for text in texts[:300]], 1))[1])
    print(f"A lone query: {1000 * served:.1f} ms against the library's {1000 * alone:.1f} ms")


def page(port: int, texts: list[str], scratch: Path) -> None:
    """Every row is distinct, as two real mentions joined."""
    random, rows = Random(0), set()
    while len(rows) < ROWS:
        rows.add(" ".join(random.sample(texts, 2)))
    with (scratch / "rows.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([["text"], *([row] for row in sorted(rows))])
    expect.set_options(timeout=900_000)
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(bypass_csp=True)
        tab.add_init_script("localStorage.setItem('reviewer', 'benchmark')")
        tab.goto(f"http://127.0.0.1:{port}")

        def step(key: str) -> float:
            tab.wait_for_function("item.hidden || 'seen' in item.dataset")
            before, start = tab.locator("#text").text_content(), time.perf_counter()
            tab.keyboard.press(key)
            tab.wait_for_function("was => item.ariaBusy === 'false' && text.textContent !== was", arg=before)
            return time.perf_counter() - start

        expect(tab.locator("#welcome")).to_be_visible()
        tab.keyboard.press("o")
        tab.locator("[name=file]").set_input_files(scratch / "rows.csv")
        expect(tab.locator("#preview")).to_be_visible()
        tab.locator("#upload-dialog .primary").focus()
        start, first = time.perf_counter(), step("Enter")
        during = median(step("Enter") for _ in range(10))
        expect(tab.locator("#coding")).to_be_hidden()
        print(f"{ROWS:,} rows: the first text after {first:.1f} s, all coded after {time.perf_counter() - start:.0f} s")
        after, order = median(step("Enter") for _ in range(30)), step("s")
        print(f"From Enter to the next text: {1000 * during:.0f} ms while coding, {1000 * after:.0f} ms after")
        print(f"A new order: {1000 * order:.0f} ms")


def main() -> None:
    data = parser(__doc__).parse_args().data
    with (data / "cadec/run_0/test.csv").open(encoding="utf-8", newline="") as stream:
        texts = list(dict.fromkeys(row["ae"].lower() for row in csv.DictReader(stream)))
    with TemporaryDirectory() as folder:
        scratch, index = Path(folder), Path(folder, "index")
        retriever(
            "build-index",
            data / "reactions/vocabulary.tsv",
            "--examples",
            data / "cadec/run_0/train.csv",
            "-o",
            index,
        )
        command = [*RETRIEVER, "serve", "--index", index, "--port", "0", "--decisions", scratch / "log.sqlite"]
        with (scratch / "said").open("w") as said, subprocess.Popen(command, stderr=said) as service:
            try:
                while not (found := re.search(r"127.0.0.1:(\d+)\n", (scratch / "said").read_text())):
                    if service.poll() is not None:
                        raise RuntimeError((scratch / "said").read_text())
                    time.sleep(0.1)
                print(machine())
                api(int(found[1]), index, texts, scratch)
                page(int(found[1]), texts, scratch)
            finally:
                service.terminate()


if __name__ == "__main__":
    main()
