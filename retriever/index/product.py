"""The cosines of many queries with many vectors."""

from functools import cache
from pathlib import Path
from typing import Any

from retriever.encoders.encoder import Vectors
from retriever.encoders.onnx_backend import open_session
from retriever.runtime.cores import usable_cores

_WORTH_A_SESSION = 2**16


def product(queries: Vectors, vectors: Vectors) -> Vectors:
    """Compute `queries @ vectors.T`.

    numpy spreads a product over all cores, which slows everything down when other threads are using them, and its
    thread count can only be set for the whole process. So a thread that has one core uses onnxruntime instead.
    """
    if usable_cores() > 1 or len(queries) < 16 or len(queries) * len(vectors) < _WORTH_A_SESSION:
        return queries @ vectors.T
    scores: Vectors = _session().run(None, {"q": queries, "v": vectors})[0]
    return scores


@cache
def _session() -> Any:
    """Open a graph of one Gemm node. It ships as a file, since importing onnx takes longer than most batches."""
    return open_session(Path(__file__).with_name("product.onnx"))
