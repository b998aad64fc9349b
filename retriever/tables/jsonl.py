"""Read JSON Lines: one object a row, and the union of their keys as the header."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cache

from retriever.errors import RetrieverError
from retriever.tables.headers import header_key, locate
from retriever.tables.layout import report
from retriever.tables.model import Column, Row, Table
from retriever.tables.source import Source


class _Number(str):
    """A JSON number as it was spelled, so that 1.10 and a twenty-digit id survive."""


def is_jsonl(source: Source, content: str) -> bool:
    # An array of objects counts, so that it gets a message and is not read as plain lines.
    return source.suffix in (".jsonl", ".ndjson") or bool(re.match(r'\s*(\[\s*)?\{\s*"(\\.|[^"\\\n])*"\s*:', content))


def read_jsonl(source: Source, content: str, columns: Sequence[Column]) -> Table:
    header: list[str] = []
    places: dict[str, int] = {}
    key_of = cache(header_key)
    records = list(_objects(source.name, content))
    for _, record in records:
        for key in record:
            if key in places:
                continue
            # "Text" on one line and "text" on another are one column, unless some line has both.
            twin = next((name for name in header if key_of(name) == key_of(key)), None)
            if twin is not None and all(sum(key_of(k) == key_of(key) for k in other) < 2 for _, other in records):
                places[key] = places[twin]
            else:
                places[key] = len(header)
                header.append(key)
    positions = locate(source.name, header, columns)

    rows, mended = [], []
    for line, record in records:
        cells = [""] * len(header)
        for key, value in record.items():
            cells[places[key]] = _cell(value)
        # Text cut off in the middle of an emoji leaves half a surrogate pair, which cannot be encoded later.
        if re.search("[\ud800-\udfff]", "".join(cells)):
            cells = [re.sub("[\ud800-\udfff]", "\ufffd", cell) for cell in cells]
            mended.append(line)
        rows.append(Row(line, tuple(cells)))
    report(source.name, "put U+FFFD in place of half a character in %s", mended)
    return Table(source.name, tuple(header), rows, positions)


def _objects(name: str, content: str) -> Iterator[tuple[int, dict[str, object]]]:
    decoder = json.JSONDecoder(
        parse_int=_Number, parse_float=_Number, parse_constant=_Number, object_pairs_hook=_unique, strict=False
    )
    blank = []
    for number, line in enumerate(content.rstrip().split("\n"), 1):
        text = line.lstrip("\ufeff").strip()
        if not text:
            blank.append(number)
            continue
        mend = 'JSON Lines has one whole object on each line, such as {"text": "headache"}.'
        try:
            record = decoder.decode(text)
        except json.JSONDecodeError as error:
            raise RetrieverError(f"{name}, line {number}: not valid JSON ({error.msg}). {mend}") from error
        except (ValueError, RecursionError) as error:
            raise RetrieverError(f"{name}, line {number}: {error}.") from error
        if not isinstance(record, dict):
            raise RetrieverError(f"{name}, line {number}: not a JSON object. {mend}")
        yield number, record
    report(name, "skipped %s left blank", blank)


def _unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
    record = dict(pairs)
    if len(record) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {max(keys, key=keys.count)!r} occurs twice. Rename or remove one")
    return record


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
        return "|".join(map(_cell, value))
    return _spell(value)


def _spell(value: object) -> str:
    """JSON text again. `json.dumps` alone would put the numbers in quotes."""
    if isinstance(value, list):
        return "[" + ", ".join(map(_spell, value)) + "]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_spell(key)}: {_spell(item)}" for key, item in value.items()) + "}"
    return str(value) if isinstance(value, _Number) else json.dumps(value, ensure_ascii=False)
