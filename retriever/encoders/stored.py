"""A model as it is stored in an index or in the cache, with the history of its training."""

import hashlib
import json
import logging
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from retriever.encoders.encoder import NoEncoder, TextEncoder
from retriever.encoders.static import StaticEncoder
from retriever.io.store import Manifest, Part

logger = logging.getLogger(__name__)

ENCODER = "encoder"
GENERATOR = "generator"
CLASSIFIER = "classifier"
ONNX = "onnx"
INT8 = "int8"
STATIC = "static"
DTYPES = ("float32", INT8)
VERSION = 1
GRAPH_VERSION = 2  # In version 1, a graph had a copy of the weights beside it.
# In the folder of a model that we trained: its stages, with their data, settings and scores.
HISTORY = "training/history.json"
METRICS = "metrics.jsonl"  # Beside it: the records of the last run.


@dataclass(frozen=True)
class StoredModel:
    """An encoder or, for a generative head, a language model."""

    weights: Part
    onnx: Part | None
    classifier: Part | None  # The layer that was trained with it. It belongs to a head, and so not to `parts`.
    int8: Part | None = None  # It runs in place of `onnx`.

    @classmethod
    def of(cls, manifest: Manifest) -> "StoredModel":
        return cls(
            manifest.parts.get(GENERATOR) or manifest.part(ENCODER), *map(manifest.parts.get, (ONNX, CLASSIFIER, INT8))
        )

    @property
    def generates(self) -> bool:
        return self.weights.name == GENERATOR

    @property
    def is_static(self) -> bool:
        """Whether the model is a table of vectors already, as a `StaticEmbedding` of sentence-transformers is."""
        return bool(self.weights.settings.get("static"))

    @property
    def head(self) -> Part | None:
        """The part that scores concepts in place of the ranker, if any."""
        return self.weights if self.generates else self.classifier

    @property
    def parts(self) -> list[Part]:
        return [part for part in (self.weights, self.onnx, self.int8) if part]

    @property
    def dtype(self) -> str:
        return INT8 if self.int8 else "float32"

    @property
    def stages(self) -> list[Mapping[str, Any]]:
        """The summaries of the stages that `retriever train` has run on the model, in order."""
        return list(self.weights.settings["training"].get("stages", ()))

    @property
    def fine_tuned(self) -> bool:
        """Whether the model has learned from coded examples."""
        return any(stage["learned"] for stage in self.stages)

    @property
    def fingerprint(self) -> str:
        """A hash of the weights, tokenizer, pooling, prefix and classifier."""
        files = {name: file for name, file in self.weights.files.items() if not _is_report(name)}
        files |= (
            {f"{CLASSIFIER}/{name}": file for name, file in self.classifier.files.items()} if self.classifier else {}
        )
        return hashlib.sha256(json.dumps(files, sort_keys=True).encode()).hexdigest()[:16]

    @property
    def vector_identity(self) -> str:
        """A key that is equal for models that give the same vectors."""
        return json.dumps([self.fingerprint, self.int8 and self.int8.files], sort_keys=True)

    def graph(self) -> tuple[Path, Path]:
        """The folder of the graph that runs on a CPU, and that of its weights."""
        part = self.int8 or self.onnx
        assert part
        return part.open(GRAPH_VERSION), part.folder if part.version == 1 else self.weights.open(VERSION)

    def open(self, device: str) -> TextEncoder:
        """Load the encoder: with onnxruntime on a CPU if the model was exported, and otherwise with torch."""
        if self.generates:
            return NoEncoder()
        device = resolve_device(device)
        settings = self.weights.settings
        if self.is_static:
            return StaticEncoder.open(self.weights.open(VERSION), settings["prefix"])
        if device == "cpu" and self.onnx:
            from retriever.encoders.onnx_backend import OnnxEncoder

            return OnnxEncoder(*self.graph(), settings["prefix"], settings["unknown_id"])
        if device == "cpu":
            logger.warning(
                "%s runs on torch, which is slower, because it does not export to ONNX: %s",
                settings["name"],
                settings["no_onnx"],
            )
        from retriever.encoders.torch_backend import TorchEncoder

        return TorchEncoder(self.weights.open(VERSION), device, settings["unknown_id"])


def resolve_device(device: str) -> str:
    """Check a device's name and resolve `auto`. torch is imported only if the device is not `cpu`."""
    if device == "cpu":
        return device
    from retriever.encoders.torch_backend import pick_device

    return pick_device(device)


def reports_in(folder: Path) -> dict[str, bytes]:
    """Read the training reports in a model's folder, so that they stay with every copy of the model."""
    paths = folder.rglob("*") if (folder / HISTORY).is_file() else ()
    files = {path.relative_to(folder).as_posix(): path for path in paths}
    return {name: path.read_bytes() for name, path in files.items() if _is_report(name) and path.is_file()}


def history_of(reports: Mapping[str, bytes]) -> Any:
    """Parse the training history among a model's reports."""
    return json.loads(reports.get(HISTORY, b"{}"))


def finish_model_folder(folder: Path, reports: Mapping[str, bytes]) -> None:
    """Add the reports to a saved model's folder, and make its weights as readable as its other files."""
    for name, content in reports.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    for path in folder.rglob("*.safetensors"):
        shutil.copymode(next(folder.glob("*.json")), path)  # safetensors lets only the owner read them.


def _is_report(name: str) -> bool:
    """Whether this file of a model's folder is a training report, and so has no effect on vectors."""
    return name == "README.md" or name.startswith("training/")
