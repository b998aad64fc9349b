from pathlib import Path

import numpy as np
import onnx

from retriever.index import product

# The source of product.onnx. To change the file: onnx.save(onnx.parser.parse_model(GRAPH), path).
GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
product (float[queries, width] q, float[vectors, width] v) => (float[queries, vectors] s) {
    s = Gemm <transB = 1> (q, v)
}
"""


def test_the_shipped_graph_is_this_one():
    assert onnx.load(Path(product.__file__).with_name("product.onnx")) == onnx.parser.parse_model(GRAPH)


def test_a_thread_with_one_core_gets_the_same_product(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    queries, vectors = (np.random.default_rng(n).random((n, 8), dtype=np.float32) for n in (64, 1024))
    np.testing.assert_allclose(product.product(queries, vectors), queries @ vectors.T, rtol=1e-5)
