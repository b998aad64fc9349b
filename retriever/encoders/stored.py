"""An encoder as it lies in an index or in the cache, and the way from a model's name to one."""

import hashlib
import json
import logging
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from retriever.encoders.checkpoints import POOLINGS, hub_name
from retriever.encoders.encoder import TextEncoder
from retriever.errors import RetrieverError
from retriever.files import locked
from retriever.store import Manifest, Part, checksum, is_index, read_consistently
from retriever.store.cache import cache_folder

logger = logging.getLogger(__name__)

ENCODER = "encoder"
ONNX = "onnx"
VERSION = 1
# In the folder of an encoder that we trained: its stages, with their data, settings and scores.
HISTORY = "training/history.json"
_MODEL_FILES = (".json", ".txt", ".model", ".safetensors", ".bin")


@dataclass(frozen=True)
class StoredEncoder:
    weights: Part
    onnx: Part | None

    @classmethod
    def of(cls, manifest: Manifest) -> "StoredEncoder":
        return cls(manifest.part(ENCODER), manifest.parts.get(ONNX))

    @property
    def parts(self) -> list[Part]:
        return [self.weights, self.onnx] if self.onnx else [self.weights]

    @property
    def stages(self) -> list[Mapping[str, Any]]:
        """What we have trained it on, first to last."""
        return list(self.weights.settings["training"].get("stages", ()))

    @property
    def fine_tuned(self) -> bool:
        return any(stage["learned"] for stage in self.stages)

    @property
    def fingerprint(self) -> str:
        """The same for the same weights, tokenizer, pooling and prefix."""
        files = {name: file for name, file in self.weights.files.items() if not is_report(name)}
        return hashlib.sha256(json.dumps(files, sort_keys=True).encode()).hexdigest()[:16]

    def open(self, device: str) -> TextEncoder:
        device = resolve_device(device)
        settings = self.weights.settings
        if device == "cpu" and self.onnx:
            from retriever.encoders.onnx_backend import OnnxEncoder

            return OnnxEncoder(self.onnx.open(VERSION), settings["prefix"], settings["unknown_id"])
        if device == "cpu":
            logger.warning(
                "%s runs on torch, which is slower, because it does not export to ONNX: %s",
                settings["name"],
                settings["no_onnx"],
            )
        from retriever.encoders.torch_backend import TorchEncoder

        return TorchEncoder(self.weights.open(VERSION), device, settings["unknown_id"])


def is_report(name: str) -> bool:
    """Whether this file of an encoder's folder only tells of its training."""
    return name == "README.md" or name.startswith("training/")


def resolve_device(device: str) -> str:
    """Only torch can tell which GPUs there are, and it is not imported for the CPU."""
    if device == "cpu":
        return device
    from retriever.encoders.torch_backend import pick_device

    return pick_device(device)


def find_encoder(model: str | Path, pooling: str | None = None) -> StoredEncoder:
    """The encoder for a hub name, a model folder or an index folder, converted on first use."""
    if pooling not in (None, *POOLINGS):
        raise RetrieverError(f"Unknown pooling {pooling!r}. Choose {', '.join(POOLINGS)}.")
    path = Path(os.path.expanduser(model))  # noqa: PTH111 (pathlib raises for an unknown user)
    if is_index(path):
        stored = read_consistently(path, _checked)
        if pooling in (None, stored.weights.settings["pooling"]):
            return stored
        name, source, content = (
            stored.weights.settings["name"],
            str(stored.weights.folder),
            _content(stored.weights.folder),
        )
    elif path.is_dir():
        if not any((path / file).is_file() for file in ("config.json", "modules.json")):
            raise RetrieverError(f"{path} is not a model folder or an index: it has no config.json or modules.json.")
        name, source, content = path.resolve().name, str(path.resolve()), _content(path)
    elif isinstance(model, Path) or path.exists() or not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", model):
        raise RetrieverError(f"Unknown model {str(model)!r}: there is no such folder, and it is not a hub name.")
    else:
        name = source = hub_name(model)
        content = []

    key = hashlib.sha256(json.dumps([VERSION, name, pooling, content]).encode()).hexdigest()[:16]
    target = cache_folder() / "encoders" / key
    with suppress(RetrieverError):  # Not there yet, or damaged: either way it is made now.
        return _announced(read_consistently(target, _checked))
    # Processes that start together, as under torchrun, must not replace each other's files.
    with locked(target.with_suffix(".lock"), f"preparing {name}"):
        with suppress(RetrieverError):
            return _announced(read_consistently(target, _checked))
        logger.info("Preparing the model %s. This happens once.", name)
        _convert({"name": name, "model": source, "pooling": pooling, "target": str(target)})
    return _announced(read_consistently(target, StoredEncoder.of))


def _checked(manifest: Manifest) -> StoredEncoder:
    stored = StoredEncoder.of(manifest)
    for part in stored.parts:
        part.open(VERSION)
    return stored


def _announced(stored: StoredEncoder) -> StoredEncoder:
    for warning in stored.weights.settings["warnings"]:
        logger.warning("%s", warning)
    return stored


def _content(folder: Path) -> list[tuple[str, str]]:
    files = (path for path in (*folder.glob("*"), *folder.glob("*/*")) if path.suffix in _MODEL_FILES)
    try:
        return sorted((path.relative_to(folder).as_posix(), checksum(path)) for path in files if path.is_file())
    except OSError as error:
        raise RetrieverError(f"Cannot read {error.filename}: {error.strerror}.") from error


def _convert(request: dict[str, str | None]) -> None:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "HF_HUB_DISABLE_TELEMETRY": "1"}
    environment.setdefault("HF_HUB_VERBOSITY", "error")
    if sys.stderr is None or not sys.stderr.isatty():
        environment.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    command = [sys.executable, "-P", "-m", "retriever.encoders.convert", json.dumps(request)]
    child = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False)
    if child.returncode == 2 and child.stdout:
        raise RetrieverError(json.loads(child.stdout.splitlines()[-1]))
    if child.returncode:
        raise RetrieverError(
            f"Preparing the model {request['name']} ended with status {child.returncode}. "
            "If no reason stands above, the machine may have run out of memory."
        )
