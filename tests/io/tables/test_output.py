import os
import sys
from pathlib import Path

import pytest

from retriever.errors import RetrieverError
from retriever.io.tables import Output, plan_output, write_table

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes or /dev")


@pytest.fixture
def existing(tmp_path):
    path = tmp_path / "cases.csv"
    path.write_text("text\nrash\n")
    return path


@pytest.mark.parametrize(
    ("name", "given", "format"),
    [("a.CSV", None, "csv"), ("a.jsonl.gz", None, "jsonl"), ("a.xlsx", None, "xlsx"), ("a.txt", "table", "table")],
)
def test_the_format_follows_the_extension(tmp_path, name, given, format):
    assert plan_output(tmp_path / name, given) == Output(tmp_path / name, format)
    assert not list(tmp_path.iterdir())


def test_standard_output_is_a_table_only_on_a_terminal(capsys, monkeypatch):
    assert plan_output("-", None) == Output(None, "tsv")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert plan_output(None, None) == Output(None, "table")
    with pytest.raises(RetrieverError, match="terminal"):
        plan_output(None, "xlsx")


@pytest.mark.parametrize(
    ("name", "format", "message"),
    [
        ("", None, "it is a folder"),
        ("absent/a.csv", None, "does not exist"),
        ("a.doc", None, "--format"),
        ("a.xlsx", "csv", "would not open"),
        ("a.csv", "yaml", "Unknown format"),
    ],
)
def test_bad_places_fail_early(tmp_path, name, format, message):
    with pytest.raises(RetrieverError, match=message):
        plan_output(tmp_path / name, format)


def test_an_input_is_never_the_output(existing, monkeypatch):
    monkeypatch.chdir(existing.parent)
    os.link(existing, "hard.csv")
    for name in ("cases.csv", "hard.csv"):
        with pytest.raises(RetrieverError, match="would overwrite the input file"):
            plan_output(name, None, ["hpo", existing])
    assert plan_output(existing, None, ["hpo"]).path == existing


def test_redirection_does_not_hide_the_input(existing, monkeypatch):
    with existing.open("r+") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", stream)
        patch.setattr(sys, "stdout", stream)
        with pytest.raises(RetrieverError, match="the file on standard input"):
            plan_output(existing, None, ["-"])
        with pytest.raises(RetrieverError, match="standard output would overwrite"):
            plan_output(None, None, [existing])


def test_a_read_only_file(existing):
    existing.chmod(0o444)
    with pytest.raises(RetrieverError, match="read-only"):
        plan_output(existing, None)


def test_a_file_locked_by_windows(existing, monkeypatch):
    def refuse(*args, **options):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(Path, "open", refuse)
    with pytest.raises(RetrieverError, match="open in another program"):
        plan_output(existing, None)


@pytest.mark.parametrize("marker", ["~$cases.csv", ".~lock.cases.csv#"])
def test_a_file_opened_in_a_spreadsheet_after_planning(existing, marker):
    output = plan_output(existing, None)
    existing.with_name(marker).touch()
    with pytest.raises(RetrieverError, match="open in Excel or LibreOffice"):
        write_table(output, ["a"], [])
    assert existing.read_text() == "text\nrash\n"


@posix_only
def test_a_link_is_followed(existing):
    link = existing.with_name("link.csv")
    link.symlink_to(existing)
    with pytest.raises(RetrieverError, match="would overwrite"):
        plan_output(link, None, [existing])
    write_table(plan_output(link, None), ["a"], [[1]])
    assert link.is_symlink()
    assert existing.read_text() == "a\n1\n"


@posix_only
def test_devices_and_pipes_are_written_to_not_replaced(tmp_path):
    assert plan_output("/dev/stdout", "csv") == Output(None, "csv")
    assert plan_output(os.devnull, None).format == "tsv"
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_table(plan_output(pipe, None), ["a"], [[1]])
        assert reader.read() == b"a\n1\n"
    assert pipe.is_fifo()
