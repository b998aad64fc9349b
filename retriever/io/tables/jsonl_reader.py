"""Read JSON Lines: one object a row, and the union of their keys as the header."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from retriever.errors import RetrieverError
from retriever.io.nesting import check_json
from retriever.io.rereadable import LineTally, Rereadable
from retriever.io.tables.headers import header_key, locate, quote_names
from retriever.io.tables.model import Column, Row, Stream


class _Number(str):
    """A JSON number as it was spelled, so that 1.10 and a twenty-digit id survive."""


def is_jsonl(suffix: str, start: str) -> bool:
    """Say whether a file is JSON Lines, by its extension or the `start` of its text."""
    # An array of objects counts, so that it gets a message and is not read as plain lines.
    return suffix in (".jsonl", ".ndjson") or bool(re.match(r'\s*(\[\s*)?\{\s*"(\\.|[^"\\\n])*+"\s*:', start))


def read_jsonl(lines: Rereadable[str], columns: Sequence[Column]) -> Stream:
    """Read the file once to collect its keys, and return a table that reads it again for the rows."""
    records = lines.through(lambda each: _objects(lines, each))
    header, places = _columns(record for _, record in records.preview())

    def rows(each: Iterator[tuple[int, dict[str, object]]]) -> Iterator[Row]:
        mended = LineTally()
        for line, record in each:
            cells = [""] * len(header)
            for key, value in record.items():
                if key not in places:
                    raise RetrieverError(
                        f"{lines.name}, line {line}: the key {quote_names([key])} is new, and the columns are "
                        "settled. Put every key on the first line, or give --output, which waits for all of the input."
                    )
                cells[places[key]] = _cell(value)
            # Text cut off in the middle of an emoji leaves half a surrogate pair, which cannot be encoded later.
            if re.search("[\ud800-\udfff]", "".join(cells)):
                cells = [re.sub("[\ud800-\udfff]", "\ufffd", cell) for cell in cells]
                mended.add(line)
            yield Row(line, tuple(cells))
        lines.report("put U+FFFD in place of half a character in %s", mended)

    return Stream(header, records.through(rows), locate(lines.name, header, columns))


def _columns(records: Iterable[dict[str, object]]) -> tuple[tuple[str, ...], dict[str, int]]:
    """Return the header and each key's position. "Text" and "text" are one column, unless some line has both."""
    folded: dict[str, str] = {}
    apart: set[str] = set()
    for record in records:
        folded.update((key, header_key(key)) for key in record if key not in folded)
        if len({folded[key] for key in record}) < len(record):
            apart.update(alike for alike, count in Counter(map(folded.__getitem__, record)).items() if count > 1)
    firsts: dict[str, str] = {}
    names = {key: key if alike in apart else firsts.setdefault(alike, key) for key, alike in folded.items()}
    places = {name: at for at, name in enumerate(dict.fromkeys(names.values()))}
    return tuple(places), {key: places[name] for key, name in names.items()}


def _objects(source: Rereadable[str], lines: Iterator[str]) -> Iterator[tuple[int, dict[str, object]]]:
    """Yield the number and the object of each line that is not blank."""
    decoder = json.JSONDecoder(
        parse_int=_Number, parse_float=_Number, parse_constant=_Number, object_pairs_hook=_make_object, strict=False
    )
    name, blank, last = source.name, LineTally(), 0
    for number, line in enumerate(lines, 1):
        if not (text := line.lstrip("\ufeff").strip()):
            continue
        for skipped in range(last + 1, number):
            blank.add(skipped)
        last = number
        mend = 'JSON Lines has one whole object on each line, such as {"text": "headache"}.'
        check_json(f"{name}, line {number}", text)
        try:
            record = decoder.decode(text)
        except json.JSONDecodeError as error:
            raise RetrieverError(f"{name}, line {number}: not valid JSON ({error.msg}). {mend}") from error
        except ValueError as error:
            raise RetrieverError(f"{name}, line {number}: {error}.") from error
        if not isinstance(record, dict):
            raise RetrieverError(f"{name}, line {number}: not a JSON object. {mend}")
        yield number, record
    source.report("skipped %s left blank", blank)


def _make_object(pairs: list[tuple[str, object]]) -> dict[str, object]:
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
    return _json_text(value)


def _json_text(value: object) -> str:
    """Write a value as JSON again. `json.dumps` alone would put the numbers in quotes."""
    if isinstance(value, list):
        return "[" + ", ".join(map(_json_text, value)) + "]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_json_text(key)}: {_json_text(item)}" for key, item in value.items()) + "}"
    return str(value) if isinstance(value, _Number) else json.dumps(value, ensure_ascii=False)
