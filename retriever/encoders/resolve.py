"""Resolve a model's name to its stored form, which is converted and cached on first use."""

import hashlib
import json
import logging
import os
import re
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from retriever.encoders.checkpoints import POOLINGS, hub_name
from retriever.encoders.distilling import Pieces, piece_vectors
from retriever.encoders.encoder import Encoder
from retriever.encoders.onnx_backend import TOKENIZER
from retriever.encoders.static import whole_text_tokenizer
from retriever.encoders.stored import DTYPES, GRAPH_VERSION, INT8, STATIC, VERSION, StoredModel
from retriever.errors import RetrieverError
from retriever.io.files import locked
from retriever.io.store import Manifest, Part, checksum, is_index, read_consistently, writing
from retriever.io.store.cache import cache_folder

logger = logging.getLogger(__name__)

_WITH_VNNI = frozenset(["AVX512_CLX", "AVX512_ICL", "AVX512_SPR"])  # As numpy names them.
_PIECES = "pieces.npy"
_MODEL_FILES = (".json", ".txt", ".model", ".safetensors", ".bin")
# Part of the cache's keys. Raise it when the same model comes to be converted in another way.
_CONVERSION = 3
# Garbage collection would take a third of the time that importing torch and transformers does.
_CHILD = "import gc; gc.disable(); from retriever.encoders.convert import main; gc.freeze(); gc.enable(); main()"

T = TypeVar("T")


@dataclass(frozen=True)
class Source:
    """Where a model comes from."""

    name: str
    place: str  # A hub name or a model folder.
    stored: StoredModel | None = None  # If an index was named.


def locate(model: str | Path) -> Source:
    """Tell whether `model` is a hub name, a model folder or an index folder, without downloading anything."""
    if not isinstance(model, str | os.PathLike):
        raise RetrieverError(
            f"A model is a hub name or a folder, not {type(model).__name__}. Save it to a folder first."
        )
    path = Path(os.path.expanduser(model))  # noqa: PTH111 (pathlib raises for an unknown user)
    if is_index(path):
        stored = read_consistently(path, _verified)
        return Source(stored.weights.settings["name"], str(stored.weights.folder), stored)
    if path.is_dir():
        if not any((path / file).is_file() for file in ("config.json", "modules.json")):
            raise RetrieverError(f"{path} is not a model folder or an index: it has no config.json or modules.json.")
        return Source(path.resolve().name, str(path.resolve()))
    if isinstance(model, Path) or path.exists() or not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", model):
        raise RetrieverError(f"Unknown model {str(model)!r}: there is no such folder, and it is not a hub name.")
    return Source(hub_name(model), hub_name(model))


def find_encoder(model: str | Path, pooling: str | None = None, dtype: str | None = None) -> StoredModel:
    """Find the encoder for a hub name, a model folder or an index folder, converting it on first use.

    `pooling` overrides the model's own. Without a `dtype`, an index's encoder stays as it is, and any other runs in
    float32.
    """
    if dtype not in (None, *DTYPES):
        raise RetrieverError(f"Unknown dtype {dtype!r}. Choose {', '.join(DTYPES)}.")
    stored = _find(model, pooling)
    return stored if dtype in (None, stored.dtype) else replace(stored, int8=_int8(stored) if dtype == INT8 else None)


def find_quickest_encoder(model: str | Path, pooling: str | None) -> StoredModel:
    """Find an encoder to run on this processor: in int8 if both suit that. An index's encoder stays as it is."""
    stored = _find(model, pooling)
    if suits_int8() and not is_index(Path(os.path.expanduser(model))):  # noqa: PTH111
        with suppress(RetrieverError):  # The model does not export, or int8 spoils it.
            return replace(stored, int8=_int8(stored))
    return stored


def suits_int8() -> bool:
    """Whether the processor has AVX-512 with VNNI, the instructions that multiply 8-bit integers."""
    found = np.show_config(mode="dicts")["SIMD Extensions"]
    return not _WITH_VNNI.isdisjoint([*found.get("baseline", ()), *found.get("found", ())])


def _find(model: str | Path, pooling: str | None) -> StoredModel:
    if pooling not in (None, *POOLINGS):
        raise RetrieverError(f"Unknown pooling {pooling!r}. Choose {', '.join(POOLINGS)}.")
    source = locate(model)
    if source.stored and source.stored.generates:
        raise RetrieverError(f"{model} has a generative head and no encoder. Only --head generative can start from it.")
    if source.stored and pooling in (None, source.stored.weights.settings["pooling"]):
        return source.stored
    request = {"name": source.name, "model": source.place, "pooling": pooling}
    return cached(source, pooling, lambda target: _convert_in_child(request | {"target": str(target)}))


def cached(source: Source, variant: str | None, prepare: Callable[[Path], None]) -> StoredModel:
    """Return one variant of a model from the cache. If it is missing, `prepare` first writes it to the given folder."""
    content = _checksums(Path(source.place)) if Path(source.place).is_absolute() else []
    return _with_warnings_logged(
        _cached([source.name, variant, content, _CONVERSION], f"the model {source.name}", prepare, _verified)
    )


def _cached(identity: list[object], what: str, prepare: Callable[[Path], None], read: Callable[[Manifest], T]) -> T:
    target = cache_folder() / "encoders" / hashlib.sha256(json.dumps([VERSION, *identity]).encode()).hexdigest()[:16]
    with suppress(RetrieverError):  # Not there yet, or damaged: either way it is made now.
        return read_consistently(target, read)
    # Processes that start together, as under torchrun, must not replace each other's files.
    with locked(target.with_suffix(".lock"), f"preparing {what}"):
        with suppress(RetrieverError):
            return read_consistently(target, read)
        logger.info("Preparing %s. This happens once.", what)
        prepare(target)
    return read_consistently(target, read)


def _int8(stored: StoredModel) -> Part:
    """Return the int8 form of a model's graph, quantizing it on first use."""
    settings, graph = stored.weights.settings, stored.onnx
    if graph is None:
        raise RetrieverError(
            f"{settings['name']} cannot run in int8, because it does not export to ONNX: {settings['no_onnx']}"
        )

    def prepare(target: Path) -> None:
        from retriever.encoders.int8 import quantize

        with writing(target, {}, overwrite=True) as writer, writer.part(INT8, GRAPH_VERSION, {}) as folder:
            quantize(stored, folder)

    def read(manifest: Manifest) -> Part:
        manifest.part(INT8).open(GRAPH_VERSION)
        return manifest.part(INT8)

    return _cached([INT8, graph.files, stored.fingerprint], f"the int8 form of {settings['name']}", prepare, read)


def find_pieces(stored: StoredModel, encoder: Encoder) -> Pieces | None:
    """What a static encoder starts from, or None if the model is static already or its tokenizer needs Python."""
    if stored.is_static or TOKENIZER not in stored.weights.files:
        return None
    tokenizer = whole_text_tokenizer(stored.weights.open(VERSION))
    if stored.stages:  # Each training run makes another model, and these would fill the cache.
        return Pieces(tokenizer, piece_vectors(tokenizer, encoder))

    def prepare(target: Path) -> None:
        with writing(target, {}, overwrite=True) as writer, writer.part(STATIC, VERSION, {}) as folder:
            np.save(folder / _PIECES, piece_vectors(tokenizer, encoder))

    def read(manifest: Manifest) -> Pieces:
        return Pieces(tokenizer, np.load(manifest.part(STATIC).open(VERSION) / _PIECES))

    what = f"the word pieces of {stored.weights.settings['name']}"
    return _cached([STATIC, stored.vector_identity], what, prepare, read)


def _verified(manifest: Manifest) -> StoredModel:
    """Read a stored model, and check that each of its parts opens."""
    stored = StoredModel.of(manifest)
    for part in stored.parts:
        part.open(VERSION if part is stored.weights else GRAPH_VERSION)
    return stored


def _with_warnings_logged(stored: StoredModel) -> StoredModel:
    for warning in stored.weights.settings["warnings"]:
        logger.warning("%s", warning)
    return stored


def _checksums(folder: Path) -> list[tuple[str, str]]:
    files = (path for path in (*folder.glob("*"), *folder.glob("*/*")) if path.suffix in _MODEL_FILES)
    try:
        return sorted((path.relative_to(folder).as_posix(), checksum(path)) for path in files if path.is_file())
    except OSError as error:
        raise RetrieverError(f"Cannot read {error.filename}: {error.strerror}.") from error


def _convert_in_child(request: dict[str, str | None]) -> None:
    """Run `retriever.encoders.convert` in a child process, which keeps torch out of this one."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "HF_HUB_DISABLE_TELEMETRY": "1"}
    environment.setdefault("HF_HUB_VERBOSITY", "error")
    if sys.stderr is None or not sys.stderr.isatty():
        environment.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    command = [sys.executable, "-P", "-c", _CHILD, json.dumps(request)]
    child = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False)
    if child.returncode == 2 and child.stdout:
        raise RetrieverError(json.loads(child.stdout.splitlines()[-1]))
    if child.returncode:
        raise RetrieverError(
            f"Preparing the model {request['name']} ended with status {child.returncode}. "
            "If no reason stands above, the machine may have run out of memory."
        )
