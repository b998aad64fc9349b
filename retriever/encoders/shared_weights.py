"""Store a model's weights once: an ONNX graph reads them from the safetensors file that sentence-transformers loads."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import xxhash
from numpy.typing import NDArray
from onnx import external_data_helper, helper, numpy_helper

_STORED = ".stored"  # Ends the name of a matrix that the file has transposed.
_LEAST_BYTES = 1024  # Smaller tensors stay in the graph. Some are shapes, which onnxruntime needs at once.


def save_graph(model: onnx.ModelProto, path: Path, weights: Path) -> None:
    """Save a graph, with a reference in place of each tensor that a safetensors file in the folder `weights` has."""
    places = dict(_places(weights))
    for tensor in model.graph.initializer:
        if tensor.data_type != onnx.TensorProto.FLOAT or len(tensor.raw_data) < _LEAST_BYTES:
            continue
        array = numpy_helper.to_array(tensor)
        if _digest(array) not in places and array.ndim == 2 and _digest(array.T) in places:
            model.graph.node.insert(0, helper.make_node("Transpose", [tensor.name + _STORED], [tensor.name]))
            tensor.CopyFrom(numpy_helper.from_array(array := array.T, tensor.name + _STORED))
        if place := places.get(_digest(array)):
            external_data_helper.set_external_data(tensor, *place)
            tensor.ClearField("raw_data")
    path.write_bytes(model.SerializeToString())


def load_graph(path: Path, weights: Path) -> onnx.ModelProto:
    """Load a graph as it was before `save_graph`, with all its tensors in it."""
    model = onnx.load(path, load_external_data=False)
    external_data_helper.load_external_data_for_model(model, str(weights))
    for tensor in model.graph.initializer:
        if tensor.name.endswith(_STORED):
            model.graph.node.remove(next(node for node in model.graph.node if tensor.name in node.input))
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).T, tensor.name.removesuffix(_STORED)))
    return model


def _places(folder: Path) -> Iterator[tuple[str, tuple[str, int, int]]]:
    """Each tensor's digest, with its file, offset and length. The safetensors library does not tell offsets."""
    for file in sorted(folder.glob("*.safetensors")):
        with file.open("rb") as stream:
            header = json.loads(stream.read(size := int.from_bytes(stream.read(8), "little")))
            for first, last in (tensor["data_offsets"] for name, tensor in header.items() if name != "__metadata__"):
                stream.seek(offset := 8 + size + first)
                yield xxhash.xxh3_128_hexdigest(stream.read(last - first)), (file.name, offset, last - first)


def _digest(array: NDArray[Any]) -> str:
    return xxhash.xxh3_128_hexdigest(np.ascontiguousarray(array).data)
