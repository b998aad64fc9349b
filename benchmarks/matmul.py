"""How many operations a second this machine's cores manage in a large matrix product, and how many a model needs."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer

from retriever.encoders.onnx_backend import GRAPH, TOKENIZER, open_session
from retriever.encoders.shared_weights import load_graph
from retriever.runtime.cores import usable_cores

_SIZE = 768
_REPEATS = 20


def peak(dtype: str) -> float:
    """The best of onnxruntime with a product on each core and, for float32, of numpy's BLAS."""
    operation, left, right, result = {
        "float32": ("MatMul", np.float32, np.float32, TensorProto.FLOAT),
        "int8": ("MatMulInteger", np.uint8, np.int8, TensorProto.INT32),
    }[dtype]
    given, weights = np.ones((_SIZE, _SIZE), left), numpy_helper.from_array(np.ones((_SIZE, _SIZE), right), "w")
    ends = [
        [helper.make_tensor_value_info(name, kind, given.shape)]
        for name, kind in (("x", helper.np_dtype_to_tensor_dtype(given.dtype)), ("y", result))
    ]
    graph = helper.make_graph([helper.make_node(operation, ["x", "w"], ["y"])], "peak", *ends, [weights])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    session = open_session(model.SerializeToString())
    rates = [_rate(lambda _: session.run(None, {"x": given}), usable_cores())]
    return max([*rates, _rate(lambda _: given @ given, 1)] if dtype == "float32" else rates)


def _rate(product: Callable[[int], object], threads: int) -> float:
    seconds = []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(5):
            start = time.perf_counter()
            list(pool.map(product, range(_REPEATS * threads)))
            seconds.append(time.perf_counter() - start)
    return _REPEATS * threads * 2 * _SIZE**3 / min(seconds)


def operations(folder: Path, weights_folder: Path, texts: Sequence[str]) -> int:
    """Those of the products with the weights of the float32 graph in `folder`. Attention's few are left out."""
    graph = load_graph(folder / GRAPH, weights_folder).graph
    sizes = {tensor.name: int(np.prod(tensor.dims)) for tensor in graph.initializer}
    weights = sum(sizes.get(node.input[1], 0) for node in graph.node if node.op_type == "MatMul")
    sequences = {tuple(text.ids) for text in Tokenizer.from_file(str(folder / TOKENIZER)).encode_batch(list(texts))}
    return 2 * weights * sum(map(len, sequences))
