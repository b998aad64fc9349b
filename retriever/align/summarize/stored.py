"""Save and load a summarizer. Data files are named by checksum, so replacing model.json switches them at once."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import xxhash

from retriever.align.summarize.network import PointerGenerator
from retriever.align.summarize.pairs import Pair
from retriever.align.summarize.settings import Settings
from retriever.align.summarize.vocabulary import Vocabulary
from retriever.errors import RetrieverError
from retriever.io.files import replacing, write_error

MODEL = "model.json"
_FORMAT, _VERSION = "retriever-summarizer", 1
_DATA = {"weights": "safetensors", "pairs": "json"}
# Data files, and what a killed writer leaves. These are deleted, so they must be no name that a user would choose.
_OWN_FILE = re.compile(r"\.?summarizer-[0-9a-f]{16}\.(safetensors|json)(\.\w+\.tmp)?|\.model\.json\.\w+\.tmp")


@dataclass(frozen=True)
class Summarizer:
    """A trained network and its pairs, which give a guide's outline, a baseline, and the documents it has seen."""

    settings: Settings
    vocabulary: Vocabulary
    network: PointerGenerator
    train: Sequence[Pair]
    validation: Sequence[Pair]
    history: Mapping[str, Any]


def check_target(folder: Path, *, overwrite: bool) -> None:
    """Refuse to write to a folder that holds other files, or that holds a summarizer unless `overwrite` is true."""
    try:
        existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
        if not existing.is_dir() or not os.access(existing, os.W_OK):
            cause = "read-only" if existing.is_dir() else "a file, and a summarizer is a folder"
            raise RetrieverError(f"Cannot write {folder}: {existing} is {cause}.")
        if not folder.exists() or all(_OWN_FILE.fullmatch(path.name) for path in folder.iterdir()):
            return
        if _description(folder) is None:
            raise RetrieverError(f"{folder} holds files that are not a summarizer. Choose a new or empty folder.")
    except OSError as error:
        raise write_error(folder, error) from error
    if not overwrite:
        raise RetrieverError(f"{folder} already holds a summarizer. Pass --overwrite to replace it.")


def save(model: Summarizer, folder: Path, *, overwrite: bool) -> None:
    check_target(folder, overwrite=overwrite)
    weights = {name: value.cpu().contiguous() for name, value in model.network.state_dict().items()}
    pairs = {"train": list(map(asdict, model.train)), "validation": list(map(asdict, model.validation))}
    contents = {"weights": safetensors.torch.save(weights), "pairs": json.dumps(pairs).encode()}
    files = {kind: _file_name(kind, data) for kind, data in contents.items()}
    body = {"format": _FORMAT, "format_version": _VERSION, "files": files, "settings": asdict(model.settings)}
    body |= {"history": model.history, "vocabulary": model.vocabulary.words}
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise write_error(folder, error) from error
    written = {files[kind]: data for kind, data in contents.items()} | {MODEL: json.dumps(body, indent=1).encode()}
    for name, data in written.items():
        with replacing(folder / name) as stream:
            stream.write(data)
    for path in folder.iterdir():
        if _OWN_FILE.fullmatch(path.name) and path.name not in written:
            with suppress(OSError):
                path.unlink()


def load(folder: Path, device: str = "cpu") -> Summarizer:
    try:
        if (body := _description(folder)) is None:
            cause = f"it has no readable {MODEL} of ours" if folder.is_dir() else "there is no such folder"
            raise RetrieverError(f"{folder} is not a summarizer: {cause}. Make one with `retriever summarize train`.")
        if body["format_version"] > _VERSION:
            raise RetrieverError(
                f"The summarizer {folder} has format version {body['format_version']}, and this retriever reads up to "
                f"version {_VERSION}. Upgrade retriever to open it."
            )
        settings, vocabulary = Settings(**body["settings"]), Vocabulary(body["vocabulary"])
        network = PointerGenerator(len(vocabulary), settings)
        network.load_state_dict(safetensors.torch.load(_read_checked(folder, "weights", body["files"]["weights"])))
        pairs = json.loads(_read_checked(folder, "pairs", body["files"]["pairs"]))
        train, validation = ([Pair(**pair) for pair in pairs[side]] for side in ("train", "validation"))
        history = body["history"]
    except OSError as error:
        raise RetrieverError(f"Cannot read the summarizer {folder}: {error.strerror}.") from error
    except (KeyError, TypeError, AttributeError, RuntimeError) as error:
        raise _damaged(folder, f"{MODEL} has changed since it was written") from error
    return Summarizer(settings, vocabulary, network.to(device).eval(), train, validation, history)


def _description(folder: Path) -> dict[str, Any] | None:
    """The content of model.json, or None if the folder holds no summarizer."""
    try:
        body = json.loads((folder / MODEL).read_bytes())
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
        return None
    return body if isinstance(body, dict) and body.get("format") == _FORMAT else None


def _file_name(kind: str, data: bytes) -> str:
    return f"summarizer-{xxhash.xxh3_64_hexdigest(data)}.{_DATA[kind]}"


def _read_checked(folder: Path, kind: str, name: str) -> bytes:
    if not _OWN_FILE.fullmatch(name) or not (folder / name).is_file():
        raise _damaged(folder, f"{name} is missing")
    if _file_name(kind, data := (folder / name).read_bytes()) != name:
        raise _damaged(folder, f"{name} has changed since it was written")
    return data


def _damaged(folder: Path, cause: str) -> RetrieverError:
    return RetrieverError(f"The summarizer {folder} is damaged: {cause}. Copy it again, or train it again.")
