import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from retriever import Normalizer
from retriever.service.batching import Batcher

TOKEN = "0123456789abcdef"


def test_32_clients_get_the_command_lines_answers(serve, run, meddra_index):
    texts = [f"{word} {n}"[: 4 + n] for n in range(40) for word in ("head pain", "queasy", "=rash 头")] + ["", "Rash"]
    lines = run("normalize", "--index", meddra_index, "--top-k", 2, "--format", "jsonl", "--", *texts).stdout
    service = serve()
    with ThreadPoolExecutor(32) as pool:
        answers = list(pool.map(lambda text: service.answer(text, top_k=2), texts))
    for ours, theirs in zip(answers, map(json.loads, lines.splitlines()), strict=True):
        same = ("text", "concept_id", "decision", "flags", "matched_text")
        assert ([ours[key] for key in same], ours["details"].get("llt_code")) == (
            [theirs[key] for key in same],
            theirs["llt_code"],
        )
        assert [c["score"] for c in ours["candidates"]] == pytest.approx(
            [c["score"] for c in theirs["candidates"]], abs=1e-4
        )
    many = service.call("/normalize", {"texts": [*texts, None] * 5})["results"]
    assert [result["concept_id"] for result in many] == [*(answer["concept_id"] for answer in answers), None] * 5
    assert service.answer("head pain", restrict={"subtree": "SOC 3"})["concept_name"] == "Nausea"

    assert service.call("/concepts?q=1002")["concepts"][0]["concept_id"] == "1002"
    (throb, *_) = service.call("/concepts?q=OBB+hea")["concepts"]
    assert (throb["details"]["llt_name"], throb["path"]) == ("Throbbing head", ["SOC 1", "HLGT 1", "HLT 1"])
    assert [child["concept_id"] for child in service.call("/concepts/9102")["children"]] == ["1002", "1004"]
    assert len(service.call("/concepts/1001")["synonyms"]) == 4
    assert (service.call("/health"), "/normalize" in service.call("/openapi.json")["paths"]) == ({"status": "ok"}, True)
    service.kill()
    assert "OBB" not in service.said


def test_a_fast_service_answers_as_fast_mode_does(serve, meddra_index):
    normalizer, text = Normalizer.load(meddra_index), "my head is in pain"
    default, fast = (normalizer.normalize([text], fast=mode)[0].score for mode in (False, True))
    assert serve("--fast").answer(text)["score"] == fast != default


def test_bad_requests_get_their_cause_and_other_origins_nothing(start):
    service, as_json = start(), {"Content-Type": "application/json"}
    for path, body, headers, status, cause in (
        ("/normalize", {"texts": "rash"}, {}, 422, "texts: Input should be a valid list"),
        ("/normalize", {"texts": ["a"], "topk": 2}, {}, 422, "topk"),
        ("/normalize", {"texts": ["a"], "top_k": 101}, {}, 422, "100"),
        ("/normalize", {"texts": ["a"] * 10_001}, {}, 422, "at most 10000 items"),
        ("/normalize", {"texts": ["a" * 10_001]}, {}, 422, "at most 10000 characters"),
        ("/normalize", {"texts": ["\ud800"]}, {}, 422, "texts.0"),
        ("/normalize", {"texts": ["a"], "restrict": {"subtree": "qq"}}, {}, 400, "not in the ontology"),
        ("/normalize", b'{"texts": [', as_json, 422, "JSON"),
        ("/normalize", b"[" * 100_000, as_json, 400, "body"),
        ("/normalize", b'{"texts": []}', {"Content-Type": "text/plain"}, 415, "application/json"),
        ("/normalize", b"", as_json | {"Content-Length": "10000001"}, 413, "10 MB"),
        ("/normalize", iter([b" " * 10_000_001]), as_json, 413, "10 MB"),
        ("/concepts/nothing", None, {}, 404, "no concept"),
        ("/files/..%2F..", None, {}, 404, ""),
        ("/files?name=a.csv", b"a,b\n1,2\n", {}, 400, "Its headers are 'a', 'b'"),
        ("/files?name=a.csv", b"text,count\ny,1\nx,many\n", {}, 400, "line 3: 'count' must hold a whole number"),
        ("/files?name=a.csv&encoding=a%00", b"text", {}, 422, "encoding"),
        ("/decisions", {"reviewer": " ", "text": "x"}, {}, 422, "reviewer"),
        ("/decisions", {"reviewer": "A", "text": "x"}, {}, 400, "at least one concept"),
        (
            "/decisions",
            {"reviewer": "A", "text": "x", "concepts": [{"concept_id": "1001", "llt_code": "2002"}]},
            {},
            400,
            "not a current LLT",
        ),
        ("/normalize", {"texts": []}, {"Origin": "http://elsewhere.example"}, 403, "other origins"),
        ("/normalize", {"texts": []}, {"Origin": "null"}, 403, "other origins"),
        ("/files", None, {"Sec-Fetch-Site": "same-site"}, 403, "other origins"),
        ("/files", None, {"Host": "elsewhere.example", "Origin": "http://elsewhere.example"}, 403, "localhost"),
    ):
        assert cause in service.call(path, body, headers=headers, status=status)["detail"]
        assert service.last.getheader("Access-Control-Allow-Origin") is None
    assert service.call("/normalize", {"texts": []}, headers={"Origin": service.url}) == {"results": []}


def test_any_address_but_loopback_needs_a_token_and_then_every_request_does(serve, run):
    # Each is refused before any socket is made.
    assert "needs --token" in run("serve", "--host", "0.0.0.0", status=2).stderr
    assert "at least 16" in run("serve", "--host", "0.0.0.0", "--token", "", status=2).stderr
    service = serve("--token", TOKEN)
    for headers in ({}, {"Authorization": f"Bearer {TOKEN[:-1]}é"}, {"Authorization": TOKEN}):
        service.call("/normalize", {"texts": []}, headers=headers, status=401)
        service.call("/files", headers=headers, status=401)
    assert service.call("/index", headers={"Authorization": f"Bearer {TOKEN}", "Host": "its.name"})["release"] == "9.0"
    assert b"<title>" in service.call("/")
    assert "Try another --port" in run("serve", "--port", service.port, status=2).stderr


def test_requests_that_wait_share_a_batch_and_a_long_one_lets_others_through():
    calls, first = [], threading.Event()

    def answer(texts, option):
        first.wait()
        calls.append((len(texts), option))
        return [f"{text}{1 / option}" for text in texts]

    batcher = Batcher(answer)
    long = batcher.submit(["x"] * 600, 1)
    while batcher._waiting:
        time.sleep(0.001)
    short, failing = [batcher.submit([str(n)], 2) for n in range(5)], batcher.submit(["y"], 0)
    first.set()
    assert (long.result(), [future.result() for future in short]) == (["x1.0"] * 600, [[f"{n}0.5"] for n in range(5)])
    assert (calls, type(failing.exception())) == ([(512, 1), (5, 2), (1, 0), (88, 1)], ZeroDivisionError)
    batcher.close()


def test_source_codes_are_reviewed_one_by_one_with_the_files_own_counts(start):
    service = start()
    data = b'sourceCode,sourceName,sourceFrequency\nA,zzz,"1,200"\nB,zzz,3\nA,ZZZ,1\n,,9\nC,rash,5.0\n'
    home = service.upload(data)
    items = service.call(f"{home}/items?show=all")
    assert [(item["source_code"], item["count"]) for item in items] == [("A", 1201), ("C", 5), ("B", 3)]
    service.decide("zzz", "1003", source_code="A")
    assert [item["source_code"] for item in service.call(f"{home}/items")] == ["B"]
    lines = service.call(f"{home}/download?format=sssom&source_vocabulary=V").decode().splitlines()
    assert [line.split("\t")[0:4:3] for line in lines if line.startswith("V:")] == [["V:A", "MEDDRA:1003"]]
    assert len(service.call(f"{home}/download?format=jsonl").splitlines()) == 5
    service.call(home, method="DELETE")
    home = service.upload(b"AETERM,Frequency\nzzz,INTERMITTENT\n")
    assert "holds no numbers" in service.call(home)["notes"][0]
    service.call(home, method="DELETE")
    assert (service.call("/files"), list(Path("log.sqlite.files").iterdir())) == ([], [])
