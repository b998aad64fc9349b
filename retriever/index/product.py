"""The cosines of many queries with many vectors."""

from functools import cache
from typing import Any

from retriever.encoders.encoder import Vectors
from retriever.encoders.onnx_backend import open_session
from retriever.runtime.cores import usable_cores

_WORTH_A_SESSION = 2**16


def product(queries: Vectors, vectors: Vectors) -> Vectors:
    """`queries @ vectors.T`.

    numpy spreads a product over all cores, which slows it and all else when other threads are using them, and it can
    only be told otherwise for the whole process. So a thread that has one core leaves it to onnxruntime.
    """
    if usable_cores() > 1 or len(queries) < 16 or len(queries) * len(vectors) < _WORTH_A_SESSION:
        return queries @ vectors.T
    scores: Vectors = _session().run(None, {"q": queries, "v": vectors})[0]
    return scores


@cache
def _session() -> Any:
    """One Gemm node, by the field numbers of onnx.proto, since importing onnx takes longer than most batches."""
    floats = _field(2, _field(1, _field(1, 1)))
    transposed = _field(5, _field(1, b"transB") + _field(3, 1) + _field(20, 2))
    node = _field(1, b"q") + _field(1, b"v") + _field(2, b"s") + _field(4, b"Gemm") + transposed
    ends = (_field(number, _field(1, name) + floats) for number, name in ((11, b"q"), (11, b"v"), (12, b"s")))
    return open_session(_field(1, 8) + _field(8, _field(2, 17)) + _field(7, _field(1, node) + b"".join(ends)))


def _field(number: int, value: int | bytes) -> bytes:
    """A protobuf field with an integer below 128, or with fewer than 128 bytes."""
    tag, body = (
        (number << 3, bytes([value])) if isinstance(value, int) else (number << 3 | 2, bytes([len(value), *value]))
    )
    return bytes([tag] if tag < 128 else [tag & 127 | 128, tag >> 7]) + body
