import json
import shutil
from dataclasses import replace

import pytest

from retriever import Normalizer, RetrieverError
from retriever.io.store import read_manifest


@pytest.fixture
def copy(tmp_path, index):
    return shutil.copytree(index, tmp_path / "copy")


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def truncate(path):
    path.write_bytes(path.read_bytes()[:-9])


@pytest.mark.parametrize("harm", [flip, truncate, lambda path: path.unlink()], ids=["flip", "truncate", "delete"])
@pytest.mark.parametrize(
    "name", ["manifest.json", "catalog.sqlite", "terms/vectors.npy", "encoder/model.safetensors", "onnx/tokenizer.json"]
)
def test_damage_is_named_and_a_rebuild_mends_it(run, copy, index, name, harm):
    harm(next(copy.rglob(name)))
    message = run("normalize", "--index", copy, "rash", status=2).stderr
    assert "is damaged" in message
    assert name in message
    Normalizer.load(index).save(copy, overwrite=True)
    assert "all checksums match" in run("info", copy).stdout


def test_info_checks_the_files_that_a_query_does_not_read(run, copy):
    flip(copy / "encoder" / "model.safetensors")
    assert "model.safetensors has changed" in run("info", copy, status=2).stderr


def test_newer_versions_are_refused_by_name(copy):
    manifest = read_manifest(copy)
    replace(manifest, parts={**manifest.parts, "terms": replace(manifest.parts["terms"], version=9)}).write()
    with pytest.raises(RetrieverError, match="terms version 9"):
        Normalizer.load(copy)
    replace(manifest, about={**manifest.about, "folding": 9}).write()
    with pytest.raises(RetrieverError, match="text folding version 9"):
        Normalizer.load(copy)
    (copy / "manifest.json").write_text(json.dumps({"format": "retriever-index", "format_version": 9}))
    with pytest.raises(RetrieverError, match="format version 9"):
        Normalizer.load(copy)


def test_a_manifest_cannot_point_outside_its_folder(copy):
    manifest = read_manifest(copy)
    replace(manifest, parts={"terms": replace(manifest.parts["terms"], path="../elsewhere")}).write()
    with pytest.raises(RetrieverError, match="outside the folder"):
        Normalizer.load(copy)


def test_a_copy_needs_no_cache_and_holds_no_pickle(copy, tmp_path, monkeypatch):
    monkeypatch.setenv("RETRIEVER_CACHE", str(tmp_path / "empty"))
    manifest = copy / "manifest.json"
    manifest.write_bytes(manifest.read_bytes().replace(b"\n", b"\r\n"))
    assert Normalizer.load(copy).normalize("rash")[0].concept_id == "012"
    assert not (tmp_path / "empty").exists()
    assert {path.suffix for path in copy.rglob("[!.]*.*")} == {".json", ".sqlite", ".npy", ".safetensors", ".onnx"}


def test_what_is_not_an_index(run, tmp_path):
    assert "no such folder" in run("normalize", "--index", "nowhere", "rash", status=2).stderr
    assert "not an index" in run("info", tmp_path, status=2).stderr
