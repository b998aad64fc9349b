"""The old index or the new one, whatever happens to the writer."""

import errno
import itertools
import os
import shutil
import subprocess
import sys
import threading
from subprocess import PIPE

import pytest
from samples import ontology_of

from retriever import Normalizer, RetrieverError
from retriever.io.store import read_consistently, read_manifest, writing

# For each number n on its input, a writer dies the nth time that it touches the file system, as Python's audit events
# report it. The writers are forks, since starting Python for each would take far longer.
KILLER = """
import os, pathlib, sys, filelock
from retriever.io.store import writing
def hook(event, arguments):
    global left
    if event.startswith(("open", "os.", "shutil.")) and event not in ("os.listdir", "os.scandir"):
        left -= 1
        if left == 0:
            os._exit(9)
for left in map(int, sys.stdin):
    if not os.fork():
        sys.addaudithook(hook)
        with writing(pathlib.Path(sys.argv[1]), {}, overwrite=True) as writer:
            for name in ("catalog", "encoder"):
                with writer.part(name, 1, {}) as folder:
                    (folder / "file").write_text("new")
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


def write(root, content):
    with writing(root, {}, overwrite=True) as writer:
        for name in ("catalog", "encoder"):
            with writer.part(name, 1, {}) as folder:
                (folder / "file").write_text(content)


def contents(manifest):
    return [(part.open(1) / "file").read_text() for part in manifest.parts.values()]


def listing(root):
    return sorted(path.name[:5] for path in root.iterdir() if path.name != ".retriever.lock")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_kill_at_any_step(tmp_path):
    root, seen = tmp_path / "i", []
    with subprocess.Popen([sys.executable, "-c", KILLER, root], stdin=PIPE, stdout=PIPE, text=True) as killer:
        for step in itertools.count(1):
            write(root, "old")
            assert listing(root) == ["encod", "manif", "retri"]  # What the last kill left is gone.
            print(step, file=killer.stdin, flush=True)
            status = int(killer.stdout.readline())
            seen.append(read_consistently(root, contents))
            if status == 0:
                break
            assert status == 9
    assert [state for state, _ in itertools.groupby(seen)] == [["old", "old"], ["new", "new"]]
    assert (root / "encoder" / "file").read_text() == "new"


def test_a_full_disk_at_any_step(tmp_path, index, bert, monkeypatch):
    root = shutil.copytree(index, tmp_path / "i")

    def snapshot():
        return {path: path.is_file() and path.read_bytes() for path in root.rglob("[!.]*")}

    before = snapshot()
    new = Normalizer.build(ontology_of(X="rash"), model=bert)

    def fail_at(step):
        calls = itertools.count()

        def failing(descriptor):
            if next(calls) >= step:
                raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(os, "fsync", failing)

    messages = []
    for step in itertools.count():
        fail_at(step)
        try:
            new.save(root, overwrite=True)
            break
        except RetrieverError as error:
            messages.append(str(error))
        assert snapshot() == before
    assert len(messages) > 4
    assert all("the disk is full" in message for message in messages)
    assert Normalizer.load(root).normalize("rash")[0].concept_id == "X"


def test_readers_see_whole_generations_while_two_writers_compete(tmp_path):
    write(tmp_path, "0")
    writers = [threading.Thread(target=lambda w=w: [write(tmp_path, f"{w}{n}") for n in range(10)]) for w in "ab"]
    for writer in writers:
        writer.start()
    while any(writer.is_alive() for writer in writers):
        first, second = read_consistently(tmp_path, contents)
        assert first == second
    assert read_consistently(tmp_path, contents)[0] in ("a9", "b9")


def test_an_open_index_outlives_its_replacement(tmp_path, index):
    root = shutil.copytree(index, tmp_path / "i")
    old = Normalizer.load(root)
    Normalizer.build(ontology_of(X="rash"), model=root).save(root, overwrite=True)
    assert [n.normalize("rash")[0].concept_id for n in (old, Normalizer.load(root))] == ["012", "X"]
    old.save(tmp_path / "copy")
    assert Normalizer.load(tmp_path / "copy").normalize("rash")[0].concept_id == "012"


def test_overwrite_replaces_only_an_index_and_keeps_users_files(tmp_path, index):
    normalizer = Normalizer.load(index)
    (tmp_path / "manifest.json").write_text('{"name": "my app"}')
    for target, message in ((tmp_path, "not an index"), (tmp_path / "manifest.json", "is a file")):
        with pytest.raises(RetrieverError, match=message):
            normalizer.save(target, overwrite=True)
    assert listing(tmp_path) == ["manif"]
    normalizer.save(tmp_path / "i")
    (tmp_path / "i" / "notes.txt").write_text("mine")
    with pytest.raises(RetrieverError, match="--overwrite"):
        normalizer.save(tmp_path / "i")
    normalizer.save(tmp_path / "i", overwrite=True)
    assert (tmp_path / "i" / "notes.txt").read_text() == "mine"


def test_a_first_build_that_was_killed_needs_no_overwrite(tmp_path, index):
    (tmp_path / "retriever-gen-0123456789ab" / "catalog").mkdir(parents=True)
    with pytest.raises(RetrieverError, match="did not finish"):
        read_manifest(tmp_path)
    Normalizer.load(index).save(tmp_path)
    assert not (tmp_path / "retriever-gen-0123456789ab").exists()


def test_a_users_dated_folder_is_not_taken_for_ours(tmp_path, index):
    (tmp_path / "data-202412251030" / "site").mkdir(parents=True)
    with pytest.raises(RetrieverError, match="not an index"):
        Normalizer.load(index).save(tmp_path, overwrite=True)
    assert (tmp_path / "data-202412251030" / "site").exists()
