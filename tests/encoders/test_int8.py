import json
from random import Random

import numpy as np
import onnx
import pytest
from samples import word

from retriever import Normalizer, Ontology, RetrieverError
from retriever.encoders import int8, resolve
from retriever.encoders.resolve import find_encoder
from retriever.encoders.shared_weights import load_graph

TEXTS = [word(Random(n))[: 3 + n % 3] for n in range(200)]


def test_vectors_stay_close_and_do_not_depend_on_the_batch(index):
    exact, rounded = (find_encoder(index, dtype=dtype).open("cpu") for dtype in ("float32", "int8"))
    together = rounded.encode(TEXTS)
    gaps = np.abs(together - exact.encode(TEXTS)).max(axis=1)
    assert 1e-6 < gaps.min() <= gaps.max() < 0.01
    np.testing.assert_allclose([rounded.encode([text])[0] for text in TEXTS], together, rtol=0, atol=2e-7)


def test_every_product_with_weights_is_in_integers_that_no_processor_overflows(index):
    folder, weights = find_encoder(index, dtype="int8").graph()
    graph = load_graph(folder / "model.onnx", weights).graph
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    products = [node for node in graph.node if node.op_type.startswith("MatMul") and node.input[1] in constants]
    assert [node.op_type for node in products] == ["MatMulIntegerToFloat"] * 6
    assert all(2 * 255 * int(np.abs(constants[node.input[1]]).max()) < 2**15 for node in products)


def test_a_model_that_int8_spoils_is_refused(index, tmp_path, monkeypatch):
    monkeypatch.setenv("RETRIEVER_CACHE", str(tmp_path))
    monkeypatch.setattr(int8, "_balance", lambda peaks, _: np.geomspace(1e-9, 1e9, len(peaks), dtype=np.float32))
    monkeypatch.setattr(int8, "_LEAST_COSINE", 0.99999)
    with pytest.raises(RetrieverError, match="Use --dtype float32"):
        find_encoder(index, dtype="int8")


def test_int8_is_the_default_where_processor_and_model_suit_it(terms, bert, index, monkeypatch, tmp_path):
    def dtype(**options):
        return Normalizer.build(Ontology.load(terms), **options)._engine.bundle.stored.dtype

    assert dtype(model=bert) == "float32"
    monkeypatch.setattr(resolve, "suits_int8", lambda: True)
    assert [dtype(model=bert), dtype(model=bert, dtype="float32"), dtype(model=index)] == ["int8", "float32", "float32"]
    monkeypatch.setenv("RETRIEVER_CACHE", str(tmp_path))
    monkeypatch.setattr(int8, "_LEAST_COSINE", 2)
    assert dtype(model=bert) == "float32"


def test_an_index_keeps_its_dtype_and_never_mixes_the_two(run, terms, index):
    def built(name, *options):
        run("build-index", terms, "-o", name, *options)
        contents = Normalizer.load(name)._engine.bundle
        vectors = contents.index.segments["terms"].vectors
        texts = contents.index.texts(list(range(len(vectors))))
        np.testing.assert_allclose(contents.encoder.encode([texts[row] for row in sorted(texts)]), vectors, atol=2e-7)
        return json.loads(run("info", name, "--json").stdout)["encoder"]["dtype"]

    assert built("small", "--model", index, "--dtype", "int8") == "int8"
    assert built("again", "--model", "small") == "int8"
    assert built("back", "--model", "small", "--dtype", "float32") == "float32"
    assert "Headache" in run("normalize", "--index", "small", "head pains").stdout
    with pytest.raises(RetrieverError, match="Unknown dtype"):
        find_encoder(index, dtype="int4")
