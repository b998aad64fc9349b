"""Examples, which are texts that someone has coded, and the checks on those that a caller passes in."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from retriever.errors import RetrieverError
from retriever.language.context import Context, with_context


@dataclass(frozen=True, slots=True)
class Example:
    """A text and its label as given: an id, an alternative or lower-level id, a preferred name or a synonym."""

    text: str  # With its context, if it has any. See `with_context`.
    label: str
    document: str = ""
    # Where it was read, for messages.
    file: str = field(default="", compare=False)
    line: int = field(default=0, compare=False)


ExampleLike = Example | tuple[str, str] | tuple[str, str, str] | tuple[str, str, str | None, Context]


def as_text(value: object, what: str) -> str:
    """Check that a value is a string. The missing values of Python, numpy and pandas become the empty string."""
    if isinstance(value, str):
        # Bytes that their encoding does not explain arrive as lone surrogates, which no file can hold.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if _is_missing(value):
        return ""
    raise RetrieverError(f"{what} must be a string, not {type(value).__name__}. With pandas, read with dtype=str.")


def as_context(value: object, what: str) -> Context:
    """Check that a value maps columns' names to strings. A missing value becomes the empty mapping."""
    if isinstance(value, Mapping):
        return {str(name): as_text(cell, f"{what}, {name!r},") for name, cell in value.items()}
    if _is_missing(value):
        return {}
    raise RetrieverError(f'{what} must be a mapping such as {{"fluid": "Urine"}}, not {type(value).__name__}.')


def _is_missing(value: object) -> bool:
    return value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>"))


def as_examples(given: Iterable[ExampleLike]) -> list[Example]:
    """Check examples that are given as tuples, and number them for messages."""
    examples = []
    for number, item in enumerate(given, 1):
        if isinstance(item, Example):
            examples.append(item)
        elif isinstance(item, tuple | list) and len(item) in (2, 3, 4):
            text = as_text(item[0], f"The text of example {number}")
            label = as_text(item[1], f"The label of example {number}")
            document, context = (*item[2:], None, None)[:2]
            text = with_context(text, as_context(context, f"The context of example {number}"))
            document = as_text(None if _is_missing(document) else str(document), "A document")
            examples.append(Example(text, label, document, line=number))
        else:
            raise RetrieverError(
                f"Example {number} must be (text, label) or (text, label, document), with any context as a fourth item."
            )
    return examples


def digests(examples: Iterable[Example]) -> list[dict[str, str | int]]:
    """Describe each file by its name, its number of rows and a hash.

    The hash covers the texts, labels and documents, so saving the file again does not change it.
    """
    by_file: dict[str, list[tuple[str, str, str]]] = defaultdict(list)
    for example in examples:
        by_file[example.file].append((example.text, example.label, example.document))
    return [
        {"file": Path(file).name, "rows": len(rows), "sha256": hashlib.sha256(json.dumps(rows).encode()).hexdigest()}
        for file, rows in by_file.items()
    ]
