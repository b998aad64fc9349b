import errno
import logging
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from samples import ontology_of

from retriever import Normalizer, RetrieverError
from retriever.encoders.onnx_backend import OnnxEncoder
from retriever.engine.summary import summarize, summary_lines
from retriever.index import encoding, lexical, spelling
from retriever.io.store import read_manifest

NAMES = {f"C{n:02}": f"{['rash', 'fever', 'cough'][n % 3]} {n}" for n in range(40)} | {"twin": "rash 0"}


@pytest.fixture(autouse=True)
def _small_steps(monkeypatch, tmp_path, caplog):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(encoding, "_AT_ONCE", 10)
    caplog.set_level(logging.INFO, "retriever")


@pytest.fixture
def build(bert):
    return lambda output="i", names=NAMES, **options: Normalizer.build(
        ontology_of(**names), output=output, **{"model": bert, **options}
    )


@pytest.fixture
def stopped(build, monkeypatch):
    """A build that was stopped in its third chunk."""
    encode = OnnxEncoder.encode

    def failing(self, texts):
        if "rash 21" in texts:
            raise KeyboardInterrupt
        return encode(self, texts)

    with monkeypatch.context() as patch:
        patch.setattr(OnnxEncoder, "encode", failing)
        with pytest.raises(KeyboardInterrupt):
            build()


def terms_of(folder):
    return read_manifest(Path(folder)).part("terms").files


def test_blocks_on_disk_give_the_index_that_one_block_in_memory_does(build, monkeypatch):
    build(None).save("whole")
    for module in (spelling, lexical):
        monkeypatch.setattr(module, "BLOCK", 7)
    segment = build()._engine.bundle.index.segments["terms"]
    assert terms_of("i") == terms_of("whole")
    assert (segment.postings != segment.spelling.grams.T).nnz == 0
    np.testing.assert_array_equal(segment.vectors[0], segment.vectors[-1])


def test_a_stopped_build_goes_on_and_leaves_nothing_behind(stopped, build, encoded):
    with pytest.raises(RetrieverError, match="not an index"):
        Normalizer.load("i")
    build()
    assert set(encoded) - {"rash 0"} == set(list(NAMES.values())[20:40])
    build("unbroken")
    assert terms_of("i") == terms_of("unbroken")
    assert not list(Path("i").glob("*unfinished*"))


@pytest.mark.parametrize("change", ["name", "dtype", "vectors", "journal"])
def test_stale_or_torn_work_is_done_again(stopped, build, change):
    options = {"name": {"names": NAMES | {"C12": "itch"}}, "dtype": {"dtype": "int8"}}.get(change, {})
    if not options:
        with next(Path("i").rglob({"vectors": "vectors", "journal": "vectors.done"}[change])).open("r+b") as stream:
            stream.truncate({"vectors": 15 * 32 * 4, "journal": 20}[change])
    build(**options)
    build("unbroken", **options)
    assert terms_of("i") == terms_of("unbroken")


def test_the_time_is_announced_before_the_work(stopped, build, caplog, monkeypatch):
    monkeypatch.setattr(encoding, "_ANNOUNCED_FROM", 10)
    monkeypatch.setattr(encoding, "time", SimpleNamespace(perf_counter=iter([0, 300]).__next__))
    monkeypatch.setattr(encoding, "_LEAST_TIMED", 7)
    build()
    assert "41 texts, of which a stopped build has encoded 20. This will take about 15 minutes." in caplog.text


@pytest.mark.parametrize("way", [{"overwrite": True}, {"output": "next", "model": "i"}])
def test_an_update_encodes_only_the_new_names(build, encoded, way):
    build()
    encoded.clear()
    names = NAMES | {"C05": "itch", "C05a": "hives"}
    updated = build(names=names, **way)._engine.bundle.index.segments["terms"].vectors
    assert encoded == ["itch", "hives"]
    np.testing.assert_allclose(updated, build(None, names)._engine.bundle.index.segments["terms"].vectors, atol=1e-6)


def test_a_damaged_index_lends_no_vectors(build, encoded):
    build()
    with next(Path("i").rglob("vectors.npy")).open("r+b") as stream:
        stream.seek(-4, os.SEEK_END)
        stream.write(bytes(4))
    encoded.clear()
    build(overwrite=True)
    assert set(encoded) == set(NAMES.values())


@pytest.mark.skipif(not hasattr(os, "posix_fallocate"), reason="Room is taken in another way here.")
def test_a_full_disk_is_an_error_and_the_old_index_stays(build, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    build()
    monkeypatch.setattr(os, "posix_fallocate", full)
    with pytest.raises(RetrieverError, match="disk is full"):
        build(names={"A": "itch"}, overwrite=True)
    assert Normalizer.load("i").normalize("fever 1")[0].concept_id == "C01"


@pytest.mark.parametrize("number", [errno.EBADF, errno.EINVAL, errno.EOPNOTSUPP])
def test_a_drive_that_cannot_reserve_room_gives_the_same_index(build, monkeypatch, number):
    def unable(*_):
        raise OSError(number, os.strerror(number))

    build("local")
    monkeypatch.setattr(os, "posix_fallocate", unable, raising=False)
    build()
    assert terms_of("i") == terms_of("local")


def test_an_ann_index_with_no_record_of_tuning_still_answers(build):
    build(search="ann")
    manifest = read_manifest(Path("i"))
    settings = manifest.part("terms").settings
    settings["ann"] = {key: settings["ann"][key] for key in ("layout", "probes")}
    manifest.write()
    assert Normalizer.load("i").normalize("fever 1")[0].concept_id == "C01"
    assert summary_lines(summarize(manifest))["search"].endswith("x4fs, 1 probes)")
