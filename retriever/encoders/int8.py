"""Rewrite an exported graph to multiply by its weights in 8-bit integers.

Each token's activations get a scale of their own at run time. onnxruntime's dynamic quantization takes one scale for
the whole batch, which would make a text's vector depend on its neighbours.
"""

import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from tokenizers import Tokenizer

from retriever.encoders.onnx_backend import GRAPH, PROBES, TOKENIZER, OnnxEncoder, open_session
from retriever.encoders.shared_weights import load_graph, save_graph
from retriever.encoders.stored import StoredModel
from retriever.errors import RetrieverError

# Processors without VNNI add two products in 16 bits, which larger weights would overflow.
_LARGEST_WEIGHT = 64
_LEAST_COSINE = 0.98
_MICROSOFT = "com.microsoft"

Floats = NDArray[np.float32]


def quantize(stored: StoredModel, target: Path) -> None:
    """Write the int8 form of a model's graph, and prove that it gives nearly the same vectors."""
    name, prefix, weights = stored.weights.settings["name"], stored.weights.settings["prefix"], stored.weights.folder
    source, source_weights = replace(stored, int8=None).graph()
    model = load_graph(source / GRAPH, source_weights)
    shutil.copyfile(source / TOKENIZER, target / TOKENIZER)
    tokenizer = Tokenizer.from_file(str(source / TOKENIZER))
    _Rewriter(model, [tokenizer.encode(prefix + text).ids for text in PROBES]).run()
    save_graph(model, target / GRAPH, weights)
    exact, rounded = (OnnxEncoder(*own, prefix).encode(PROBES) for own in ((source, source_weights), (target, weights)))
    if not (cosine := np.sum(exact * rounded, axis=1).min()) >= _LEAST_COSINE:
        raise RetrieverError(f"In int8, {name} gives other vectors (cosine {cosine:.3f}). Use --dtype float32.")


class _Rewriter:
    """Replaces each product with a weight matrix in a graph by its int8 form, in place."""

    def __init__(self, model: onnx.ModelProto, probes: Sequence[list[int]]) -> None:
        self._model, self._probes = model, probes
        self._nodes: list[onnx.NodeProto] = []
        self._constants = {tensor.name: tensor for tensor in model.graph.initializer}

    def run(self) -> None:
        graph = self._model.graph
        readers: dict[str, list[onnx.NodeProto]] = defaultdict(list)
        for node in filter(self._is_linear, graph.node):
            readers[node.input[0]].append(node)
        peaks, balances = self._peaks(list(readers)), {}
        for name, value in (("step", np.float32(1 / 127)), ("zero", np.uint8(128)), ("least", np.float32(1e-12))):
            self._constant(f"int8.{name}", value)
        for node in graph.node:
            if not self._is_linear(node):
                self._nodes.append(node)
                continue
            if (given := node.input[0]) not in balances:
                balances[given] = _balance(peaks[given], np.hstack([self._weights(n) for n in readers[given]]))
                self._round(given, balances[given])
            self._multiply(node, self._weights(node) * balances[given][:, None])
        used = {name for node in self._nodes for name in node.input}
        rebuilt = [tensor for name, tensor in self._constants.items() if name in used]
        graph.CopyFrom(helper.make_graph(self._nodes, graph.name, graph.input, graph.output, rebuilt))
        self._model.opset_import.append(helper.make_opsetid(_MICROSOFT, 1))

    def _is_linear(self, node: onnx.NodeProto) -> bool:
        weights = self._constants.get(node.input[1]) if node.op_type == "MatMul" else None
        return weights is not None and len(weights.dims) == 2

    def _weights(self, node: onnx.NodeProto) -> Floats:
        return numpy_helper.to_array(self._constants[node.input[1]])

    def _peaks(self, names: list[str]) -> dict[str, Floats]:
        """Measure the largest magnitude that each channel of these activations reaches on the probe texts."""
        if not names:
            return {}
        outputs = self._model.graph.output
        outputs.extend(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in names)
        session = open_session(self._model.SerializeToString())
        del outputs[-len(names) :]
        runs = [session.run(names, {"input_ids": np.array([tokens], dtype=np.int64)}) for tokens in self._probes]
        return {
            name: np.max([np.abs(run[at]).reshape(-1, run[at].shape[-1]).max(axis=0) for run in runs], axis=0)
            for at, name in enumerate(names)
        }

    def _round(self, given: str, balance: Floats) -> None:
        """Add the nodes that quantize an activation, with a scale for each token."""
        balanced = self._add("Mul", f"{given}.balanced", given, self._constant(f"{given}.balance", 1 / balance))
        peak = self._add("ReduceMax", f"{given}.peak", self._add("Abs", f"{given}.size", balanced), axes=[-1])
        unit = self._add("Div", f"{given}.unit", balanced, self._add("Max", f"{given}.scale", peak, "int8.least"))
        self._add("QuantizeLinear", f"{given}.int8", unit, "int8.step", "int8.zero")

    def _multiply(self, node: onnx.NodeProto, weights: Floats) -> None:
        """Add the nodes that multiply a quantized activation by quantized weights, and scale the result back."""
        given, result = node.input[0], node.output[0]
        steps = np.maximum(np.abs(weights).max(axis=0), 1e-12) / _LARGEST_WEIGHT
        rounded = self._constant(f"{result}.weights", np.round(weights / steps).astype(np.int8))
        inputs = f"{given}.int8", rounded, "int8.step", self._constant(f"{result}.steps", steps), "int8.zero"
        product = self._add("MatMulIntegerToFloat", f"{result}.unscaled", *inputs, domain=_MICROSOFT)
        self._add("Mul", result, product, f"{given}.scale")

    def _add(self, operation: str, output: str, *inputs: str, **attributes: Any) -> str:
        self._nodes.append(helper.make_node(operation, inputs, [output], **attributes))
        return output

    def _constant(self, name: str, value: Any) -> str:
        self._constants[name] = numpy_helper.from_array(np.asarray(value), name)
        return name


def _balance(peaks: Floats, weights: Floats) -> Floats:
    """What to divide each channel by, and to multiply its weights by, so that both share the rounding error.

    A few channels of a transformer are far larger than the rest and would set every token's scale (SmoothQuant, Xiao
    et al. 2023). The probes are few, so a channel that they left quiet is taken to be an ordinary one.
    """
    sizes = np.sqrt((weights**2).mean(axis=1))
    balance: Floats = np.sqrt(np.maximum(peaks, max(float(np.median(peaks)), 1e-6)) / np.maximum(sizes, 1e-6))
    return balance.astype(np.float32)
