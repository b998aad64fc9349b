"""Refuse JSON that is nested so deeply that a parser would run out of memory or of stack."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate

from retriever.errors import RetrieverError

MAX_JSON_DEPTH = 100
_STEPS = {"[": 1, "{": 1, "]": -1, "}": -1}


def checked_json(name: str, pieces: Iterable[str]) -> Iterator[str]:
    """Pass on the pieces of a JSON text, each once it is known not to nest too deeply. `name` is for the message."""
    depth, in_string, backslash = 0, 0, ""
    for piece in pieces:
        plain = re.sub(r"(?s)\\.", "", backslash + piece)
        backslash = "\\" * plain.endswith("\\")
        parts = plain.split('"')
        brackets = re.findall(r"[][{}]", "".join(parts[in_string::2]))
        depths = list(accumulate(map(_STEPS.__getitem__, brackets), initial=depth))
        if max(depths) > MAX_JSON_DEPTH:
            raise RetrieverError(
                f"{name}: the JSON is nested over {MAX_JSON_DEPTH} levels deep, the most that is read. "
                "Check that it is the right file, or flatten it."
            )
        depth, in_string = depths[-1], (in_string + len(parts) - 1) % 2
        yield piece


def check_json(name: str, text: str) -> None:
    """Refuse one whole JSON text if it nests too deeply."""
    if text.count("[") + text.count("{") > MAX_JSON_DEPTH:
        next(checked_json(name, [text]))
