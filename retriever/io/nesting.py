"""Refuse JSON, Turtle or XML that is nested so deeply that a parser would run out of memory or of stack."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate

from retriever.errors import RetrieverError

MAX_DEPTH = 100
_STEPS = {"[": 1, "{": 1, "]": -1, "}": -1}


def depth_error(name: str) -> RetrieverError:
    return RetrieverError(
        f"{name}: the data is nested over {MAX_DEPTH} levels deep, the most that is read. "
        "Check that it is the right file, or flatten it."
    )


def checked_turtle(name: str, pieces: Iterable[str]) -> Iterator[str]:
    """Pass on the pieces of a Turtle text. Only triples within triples, written <<( ... )>>, strain its parser."""
    depth, end = 0, ""
    for piece in pieces:
        for bracket in re.findall(r"<<\(|\)>>", text := end + piece):
            depth = depth + 1 if bracket == "<<(" else max(0, depth - 1)
            if depth > MAX_DEPTH:
                raise depth_error(name)
        end = text[-2:]  # A bracket may be cut in two.
        yield piece


def checked_json(name: str, pieces: Iterable[str]) -> Iterator[str]:
    """Pass on the pieces of a JSON text, each once it is known not to nest too deeply. `name` is for the message."""
    depth, in_string, backslash = 0, 0, ""
    for piece in pieces:
        plain = re.sub(r"(?s)\\.", "", backslash + piece)
        backslash = "\\" * plain.endswith("\\")
        parts = plain.split('"')
        brackets = re.findall(r"[][{}]", "".join(parts[in_string::2]))
        depths = list(accumulate(map(_STEPS.__getitem__, brackets), initial=depth))
        if max(depths) > MAX_DEPTH:
            raise depth_error(name)
        depth, in_string = depths[-1], (in_string + len(parts) - 1) % 2
        yield piece


def check_json(name: str, text: str) -> None:
    """Refuse one whole JSON text if it nests too deeply."""
    if text.count("[") + text.count("{") > MAX_DEPTH:
        next(checked_json(name, [text]))
