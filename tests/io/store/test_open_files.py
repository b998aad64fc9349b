"""Windows cannot delete a file that is open or mapped. Linux can, but it tells which files are."""

import gc
import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

import retriever
from retriever.encoders import onnx_backend

pytestmark = pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="only Linux lists a process's open files")


def held_files():
    held = {line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            held.add(str(descriptor.readlink()))
    return held


@pytest.fixture
def removed(tmp_path, monkeypatch):
    """For each folder that is removed, the files in it that were held then."""
    found, rmtree = [], shutil.rmtree

    def watched(path, *arguments, **options):
        found.append([name for name in held_files() if name.startswith(os.path.realpath(path) + os.sep)])
        rmtree(path, *arguments, **options)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(shutil, "rmtree", watched)
    gc.disable()  # Or a file might be closed in time only by chance.
    yield found
    gc.enable()


def test_a_build_closes_its_files_before_it_removes_them(removed, run, corpus, index):
    for _ in range(2):
        data = (corpus / "terms.csv", "--examples", corpus / "train.csv")
        run("build-index", *data, "--model", index, "-o", "i", "--overwrite")
    assert removed
    assert not any(removed)


def test_training_closes_its_files_before_it_removes_them(removed, corpus, index):
    datasets, recipes = {"d": (corpus / "train.csv", corpus / "test.csv")}, "default,epochs=1,op_epochs=1"
    retriever.train(corpus / "terms.csv", corpus / "train.csv", output="i", model=index, epochs=1, folds=2)
    retriever.cross_evaluate(corpus / "terms.csv", datasets, models=index, recipes=recipes, strategies="op+ft", folds=0)
    assert removed
    assert not any(removed)


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_on_windows_an_open_index_does_not_hold_its_model(dtype, terms, index, tmp_path, monkeypatch):
    texts, folder = ["weak knee", "rash on my arm"], tmp_path / "copy"
    built = retriever.Normalizer.build(retriever.Ontology.load(terms), model=index, dtype=dtype)
    built.save(folder)
    monkeypatch.setattr(onnx_backend, "_COPY_WEIGHTS", True)
    normalizer = retriever.Normalizer.load(folder)
    assert normalizer.encode(texts).tolist() == built.encode(texts).tolist()
    assert [name for name in held_files() if name.startswith(os.path.realpath(folder / "encoder"))] == []
