"""Encode on a CPU with onnxruntime.

Texts of equal token length share a batch, so nothing is padded, and each core runs batches of its own, which is
faster than splitting one batch among the cores.
"""

import os
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from retriever.encoders.encoder import Vectors, may_exceed, mostly_known
from retriever.runtime.cores import usable_cores

GRAPH = "model.onnx"
TOKENIZER = "tokenizer.json"
# A graph is checked on these. Tracing can freeze a length or a batch size into it, so they vary in both.
PROBES = (
    "pain",
    "rash",
    "fever",
    "my hair is falling out",
    "ménière's disease, type 2 (b12 < 150 µg/l) 头痛",
    "could not sleep for three nights, and my legs felt like lead " * 60,
)
_BATCH_TOKENS = 384
# onnxruntime maps the weights. Windows cannot delete a mapped file, so an open index could not be trained again.
_COPY_WEIGHTS = os.name == "nt"

Tokens = tuple[int, ...]


def open_session(graph: Path | bytes, weights: Path | None = None) -> Any:
    """Open an ONNX graph on one CPU thread, with telemetry off. `weights` is the folder of the files it refers to."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read on import.
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    if weights:
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(weights))
        if _COPY_WEIGHTS and (files := {file.name: file.read_bytes() for file in weights.glob("*.safetensors")}):
            contents = list(files.values())
            options.add_external_initializers_from_files_in_memory(list(files), contents, list(map(len, contents)))
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class OnnxEncoder:
    """A `TextEncoder` that runs the exported graph and tokenizer in `folder`, on the files in `weights`."""

    def __init__(self, folder: Path, weights: Path, prefix: str, unknown_id: int | None = None) -> None:
        self._session = open_session((folder / GRAPH).read_bytes(), weights)
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._prefix = prefix
        self._unknown_id = unknown_id

    def can_read(self, text: str) -> bool:
        return mostly_known(self._tokenizer.encode(text, add_special_tokens=False).ids, self._unknown_id)

    def cuts(self, text: str) -> bool:
        text, limit = self._prefix + text, self._tokenizer.truncation
        return bool(limit and may_exceed(text, limit["max_length"]) and self._tokenizer.encode(text).overflowing)

    def encode(self, texts: Sequence[str]) -> Vectors:
        tokens = [tuple(item.ids) for item in self._tokenizer.encode_batch_fast([self._prefix + t for t in texts])]
        by_length: dict[int, list[Tokens]] = defaultdict(list)
        for sequence in dict.fromkeys(tokens):
            by_length[len(sequence)].append(sequence)
        batches = []
        for length, group in sorted(by_length.items(), reverse=True):
            size = max(1, _BATCH_TOKENS // length)
            batches += [group[start : start + size] for start in range(0, len(group), size)]
        if len(batches) == 1 or usable_cores() == 1:
            vectors = np.concatenate(list(map(self._run, batches)))
        else:
            with ThreadPoolExecutor(usable_cores()) as pool:
                vectors = np.concatenate(list(pool.map(self._run, batches)))
        row = {sequence: at for at, sequence in enumerate(sequence for batch in batches for sequence in batch)}
        return vectors[[row[sequence] for sequence in tokens]]

    def _run(self, batch: list[Tokens]) -> Vectors:
        vectors: Vectors = self._session.run(None, {"input_ids": np.array(batch, dtype=np.int64)})[0]
        return vectors
