"""Name what a score rests on: the model, the ontology, the lexicon and the test file."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from retriever.datasets.example import Example, digests
from retriever.encoders.stored import StoredModel
from retriever.runtime.messages import counted


def describe_model(stored: StoredModel) -> dict[str, str]:
    training = "+".join(stage["stage"] for stage in stored.stages if stage["kept"]) or "untrained"
    name = stored.weights.settings["name"]
    return {"name": name, "training": training, "dtype": stored.dtype, "fingerprint": stored.fingerprint}


def describe_lexicon(about: Mapping[str, Any] | None) -> dict[str, Any] | None:
    """The files and the hash of a linked lexicon, from its `about`. None stands for no lexicon."""
    return {key: about[key] for key in ("sources", "digest")} if about else None


def describe_files(examples: Sequence[Example]) -> list[dict[str, Any]]:
    """Each file's path as it was given, its number of rows and their hash."""
    paths = dict.fromkeys(example.file for example in examples)
    return [file | {"file": path} for path, file in zip(paths, digests(examples), strict=True)]


def provenance_lines(about: Mapping[str, Any]) -> Iterator[str]:
    """Word the `model`, `ontology`, `lexicon` and `test` of an evaluation."""
    model = about["model"]
    yield f"model     {model['name']}, {model['training']}, {'fast mode' if model['fast'] else model['dtype']}"
    yield f"ontology  {ontology_words(about['ontology'])}"
    yield f"lexicon   {lexicon_words(about['lexicon'])}"
    yield f"test      {', '.join(map(file_words, about['test']))}"


def ontology_words(origin: Mapping[str, str]) -> str:
    return f"{origin['name']} {origin['release']}".strip()


def lexicon_words(lexicon: Mapping[str, Any] | None) -> str:
    return ", ".join(lexicon["sources"]) if lexicon else "none"


def file_words(file: Mapping[str, Any]) -> str:
    return f"{file['file'] or 'given in Python'} ({counted(file['rows'], 'row')})"
