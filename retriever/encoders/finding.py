"""The way from a model's name to its stored form, which is made on first use."""

import hashlib
import json
import logging
import os
import re
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from retriever.encoders.checkpoints import POOLINGS, hub_name
from retriever.encoders.stored import VERSION, StoredModel
from retriever.errors import RetrieverError
from retriever.files import locked
from retriever.store import Manifest, checksum, is_index, read_consistently
from retriever.store.cache import cache_folder

logger = logging.getLogger(__name__)

_MODEL_FILES = (".json", ".txt", ".model", ".safetensors", ".bin")


@dataclass(frozen=True)
class Source:
    name: str
    place: str  # A hub name or a model folder.
    stored: StoredModel | None = None  # If an index was named.


def locate(model: str | Path) -> Source:
    """What a hub name, a model folder or an index folder stands for."""
    path = Path(os.path.expanduser(model))  # noqa: PTH111 (pathlib raises for an unknown user)
    if is_index(path):
        stored = read_consistently(path, _checked)
        return Source(stored.weights.settings["name"], str(stored.weights.folder), stored)
    if path.is_dir():
        if not any((path / file).is_file() for file in ("config.json", "modules.json")):
            raise RetrieverError(f"{path} is not a model folder or an index: it has no config.json or modules.json.")
        return Source(path.resolve().name, str(path.resolve()))
    if isinstance(model, Path) or path.exists() or not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", model):
        raise RetrieverError(f"Unknown model {str(model)!r}: there is no such folder, and it is not a hub name.")
    return Source(hub_name(model), hub_name(model))


def find_encoder(model: str | Path, pooling: str | None = None) -> StoredModel:
    if pooling not in (None, *POOLINGS):
        raise RetrieverError(f"Unknown pooling {pooling!r}. Choose {', '.join(POOLINGS)}.")
    source = locate(model)
    if source.stored and source.stored.generates:
        raise RetrieverError(f"{model} has a generative head and no encoder. Only --head generative can start from it.")
    if source.stored and pooling in (None, source.stored.weights.settings["pooling"]):
        return source.stored
    request = {"name": source.name, "model": source.place, "pooling": pooling}
    return cached(source, pooling, lambda target: _convert(request | {"target": str(target)}))


def cached(source: Source, variant: str | None, prepare: Callable[[Path], None]) -> StoredModel:
    """One variant of a model from the cache. If it is not there, `prepare` writes it to the folder that it gets."""
    content = _content(Path(source.place)) if Path(source.place).is_absolute() else []
    key = hashlib.sha256(json.dumps([VERSION, source.name, variant, content]).encode()).hexdigest()[:16]
    target = cache_folder() / "encoders" / key
    with suppress(RetrieverError):  # Not there yet, or damaged: either way it is made now.
        return _announced(read_consistently(target, _checked))
    # Processes that start together, as under torchrun, must not replace each other's files.
    with locked(target.with_suffix(".lock"), f"preparing {source.name}"):
        with suppress(RetrieverError):
            return _announced(read_consistently(target, _checked))
        logger.info("Preparing the model %s. This happens once.", source.name)
        prepare(target)
    return _announced(read_consistently(target, StoredModel.of))


def _checked(manifest: Manifest) -> StoredModel:
    stored = StoredModel.of(manifest)
    for part in stored.parts:
        part.open(VERSION)
    return stored


def _announced(stored: StoredModel) -> StoredModel:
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
