import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from retriever.batch import journal
from retriever.batch.journal import workspace
from retriever.engine.engine import Engine
from retriever.io.tables import Column, read_table, writing, xlsx_writer

TEXTS = ["rash", "cold", "weak knees", "", "=hair loss", "rash", "tired", "café rash", "weakness", "cold hands"]
WORK = Path("out.csv.retriever-work")


def write_input(texts=TEXTS):
    Path("in.csv").write_text("id,text\n" + "".join(f"00{n},{text}\n" for n, text in enumerate(texts)), "utf-8")


@pytest.fixture
def normalize(run, index):
    write_input()

    def normalize(*options, output="out.csv", folder=index, status=0):
        return run("normalize", "--index", folder, "-i", "in.csv", "-o", output, *options, status=status).stderr

    return normalize


@pytest.fixture
def interrupted(normalize, asked):
    """Stop a run after two of its four chunks."""

    def interrupted(*options, **others):
        asked.clear()
        asked.stop_at = 2
        message = normalize(*options, status=1, **others)
        asked.clear()
        return message

    return interrupted


def files():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize("name", ["out.csv", "out.tsv.gz", "out.jsonl", "out.xlsx", "out.parquet"])
def test_a_second_attempt_does_only_the_rest_and_gives_the_same_bytes(normalize, interrupted, asked, name):
    normalize("--top-k", 2, output=name)
    whole = Path(name).read_bytes()
    Path(name).write_text("older")
    assert f"{name}.retriever-work keeps what is done" in interrupted("--top-k", 2, output=name)
    assert Path(name).read_text() == "older"
    assert "6 of them from an earlier attempt" in normalize("--top-k", 2, output=name)
    assert asked == [TEXTS[6:9], TEXTS[9:]]
    assert (Path(name).read_bytes(), files()) == (whole, ["in.csv", name])


def test_chunks_add_up_to_the_table_with_excels_mark_in_front(normalize, asked, run, index, monkeypatch):
    monkeypatch.setattr(writing, "BLOCK", 7)
    normalize()
    shown = run("normalize", "--index", index, "-i", "in.csv", "--format", "csv").stdout
    assert Path("out.csv").read_bytes() == shown.encode("utf-8-sig")
    assert [line[:3] for line in shown.splitlines()[1:]] == [f"00{n}" for n in range(10)]


def test_a_streamed_sheet_reads_back_as_it_was_written(normalize):
    write_input(texts := ["Report_x0020_Text", "a_x000D_b", "rash\x01", "=1+1", " <r>a & b</r> ", "<r>a</r>"])
    normalize(output="out.xlsx")
    assert [row.cells[1] for row in read_table("out.xlsx", [Column("text")]).rows] == texts


def test_a_changed_row_is_answered_anew(normalize, interrupted, asked):
    interrupted()
    write_input(["weakness", *TEXTS[1:]])
    normalize()
    assert [chunk[0] for chunk in asked] == ["weakness", "tired", "cold hands"]
    assert "000,weakness,007," in Path("out.csv").read_text("utf-8")


@pytest.mark.parametrize("options", [("--precision", 0.5), ("--sources", "name"), ("--subtree", "012"), ("--top-k", 1)])
def test_other_options_start_afresh(normalize, interrupted, asked, options):
    interrupted()
    assert "done anew" in normalize(*options)
    assert len(asked) == 4


@pytest.mark.parametrize("mistake", [("--subtree", "Skn"), ("--constrained",)])
def test_a_mistaken_option_costs_none_of_the_finished_work(normalize, interrupted, mistake):
    interrupted()
    normalize(*mistake, status=2)
    assert "6 of them from an earlier attempt" in normalize()


def test_a_changed_index_starts_afresh(normalize, interrupted, asked, index, run):
    folder = shutil.copytree(index, "own.idx")
    interrupted(folder=folder)
    Path("coded.csv").write_text("text,concept\nrash,007\n")
    run("add-examples", "--index", folder, "coded.csv")
    normalize(folder=folder)
    assert len(asked) == 4


def kill_during_a_write(path):
    script = (
        "import os, sqlite3, sys; database = sqlite3.connect(sys.argv[1]); database.execute('PRAGMA cache_size = 1'); "
        "database.execute('UPDATE chunks SET answers = zeroblob(100000)'); os._exit(9)"
    )
    subprocess.run([sys.executable, "-I", "-S", "-c", script, path], check=False)
    assert path.with_name("answers-journal").exists()


@pytest.mark.parametrize(
    ("damage", "chunks_left"),
    [
        (kill_during_a_write, 2),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), 4),
        (lambda path: path.write_bytes(b"a journal in another format" * 9), 4),
    ],
)
def test_what_a_kill_or_a_power_cut_leaves_is_mended(normalize, interrupted, asked, damage, chunks_left):
    normalize()
    whole = Path("out.csv").read_bytes()
    interrupted()
    damage(WORK / "answers")
    (WORK / ".out.csv.0123abcd.tmp").write_text("half a table")
    normalize()
    assert (len(asked), Path("out.csv").read_bytes(), files()) == (chunks_left, whole, ["in.csv", "out.csv"])


def test_a_chunk_that_repeats_is_not_counted_as_resumed(normalize, asked):
    write_input(TEXTS[:3] * 3)
    assert "earlier attempt" not in normalize()


def test_a_full_disk_keeps_the_finished_work(normalize, asked, monkeypatch):
    put = journal.Journal.put

    def filling(self, texts, answers):
        if self.chunks == 3:
            self._database.execute("PRAGMA max_page_count = 1")
            answers = list(range(10_000))
        put(self, texts, answers)

    with monkeypatch.context() as patch:
        patch.setattr(journal.Journal, "put", filling)
        assert "the disk is full" in normalize(status=2)
    assert [path.name for path in WORK.iterdir()] == ["answers"]
    assert "9 of them" in normalize()


@pytest.mark.parametrize(
    ("last", "message"), [("a,b", "line 12: the row has 3 cells"), ("a" * 100_001, "line 12: the text has 100,001")]
)
def test_a_bad_last_row_is_found_before_any_work(normalize, asked, last, message):
    write_input([*TEXTS, last])
    assert f"in.csv, {message}" in normalize(status=2)
    assert (asked, files()) == ([], ["in.csv"])


def test_too_many_rows_for_a_sheet_and_too_many_candidates_are_refused_before_any_work(normalize, asked, monkeypatch):
    monkeypatch.setattr(xlsx_writer, "MOST_ROWS", 10)
    assert "at most 10 rows" in normalize(output="out.xlsx", status=2)
    assert "1<=x<=1000" in normalize("--top-k", 1001, folder="absent", status=2)
    assert (asked, files()) == ([], ["in.csv"])


def test_an_input_that_changes_during_the_run_gives_no_output(normalize, monkeypatch):
    load = Engine.load
    monkeypatch.setattr(Engine, "load", lambda *given, **others: write_input(TEXTS[:5]) or load(*given, **others))
    assert "changed while it was read" in normalize(status=2)
    assert files() == ["in.csv"]


def test_a_second_run_to_one_output_is_refused_and_disturbs_nothing(normalize):
    with workspace(Path("out.csv"), "first") as (folder, _):
        (folder / "draft").touch()
        assert "Another run is writing out.csv" in normalize(status=2)
        assert (folder / "draft").exists()
    assert files() == ["in.csv"]
