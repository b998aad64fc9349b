"""Read openFDA's drug labels, one at a time: the bulk download, an answer of the API, a list, or a single label."""

import re
from collections.abc import Iterator
from typing import Any

import ijson

from retriever.align.document import Document
from retriever.align.labels import KINDS, label_document
from retriever.errors import RetrieverError
from retriever.io.archives import Member
from retriever.io.nesting import checked_json
from retriever.io.streams import Utf8Reader, text_stream


def read_openfda(member: Member, head: str, encoding: str | None) -> Iterator[Document]:
    """Yield the labels of a JSON file. `head`, the start of the file, shows which layout it has."""
    listed = head.lstrip().startswith("[")
    path = "item" if listed else "results.item" if re.search(r'"results"\s*:\s*\[', head) else ""
    number = 0
    with text_stream(member, encoding) as stream:
        source = Utf8Reader(checked_json(member.name, stream))
        try:
            for number, label in enumerate(ijson.items(source, path, multiple_values=True), 1):
                yield _document(label, member, number)
        except ijson.JSONError as error:
            cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
            place = f" after label {number:,}" if number else ""
            raise RetrieverError(
                f"{member.name} is cut short or is not JSON{place}: {cause.splitlines()[0]}"
            ) from error


def _document(label: Any, member: Member, number: int) -> Document:
    place = f"{member.name}, label {number}"
    if not isinstance(label, dict) or not ("set_id" in label or any(field in label for field, _, _ in KINDS)):
        raise RetrieverError(f"{place} is not an openFDA drug label: it has no set_id and none of a label's sections.")
    fields = {field for field, _, _ in KINDS} | {field for field, value in label.items() if isinstance(value, list)}
    # A table's words are in its section's text too.
    parts = [
        (field, text)
        for field in label
        if field in fields and not field.endswith("_table")
        for text in _texts(label, field, place)
    ]
    about = label.get("openfda") if isinstance(label.get("openfda"), dict) else {}
    given = (name.strip() for field in ("brand_name", "generic_name") for name in _texts(about, field, place))
    # Many labels have an empty `openfda`. Their product data start with the name.
    names = list(filter(None, given)) or " ".join(_texts(label, "spl_product_data_elements", place)).split()[:1]
    return label_document(str(label.get("set_id") or label.get("id") or f"{member.path.stem}-{number}"), names, parts)


def _texts(holder: Any, field: str, place: str) -> list[str]:
    value = holder.get(field) or []
    texts = [value] if isinstance(value, str) else value
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise RetrieverError(f"{place}: {field} must be a list of strings, as in openFDA's files.")
    return texts
