"""Guard a parser against XML that is cut short, or whose entities expand without bound or name other files."""

import re
from collections.abc import Iterator
from xml.parsers import expat

from retriever.errors import RetrieverError
from retriever.io.nesting import MAX_DEPTH, depth_error
from retriever.io.streams import Utf8Reader

# An entity abbreviates a namespace. At this length a file can grow a hundredfold at most.
LONGEST_ENTITY = 300
_DECLARATION = re.compile(r"\s*<\?xml[^>]*\?>")


def declared_encoding(head: str) -> str | None:
    """Return the encoding that an XML declaration names, unless it is a UTF: editors leave those out of date."""
    found = re.match(r"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""", head)
    return found[1] if found and not found[1].lower().startswith("utf") else None


class CheckedXml(Utf8Reader):
    """An XML file as UTF-8 bytes. Expat checks each block before the real parser gets it."""

    def __init__(self, name: str, pieces: Iterator[str]) -> None:
        start = next(pieces, "")
        declaration = _DECLARATION.match(start)
        super().__init__(pieces, start[declaration.end() :] if declaration else start)
        self._name, self._ended, self._depth = name, False, 0
        self._lengths: dict[str, int] = {}
        self._parser = expat.ParserCreate("utf-8")
        self._parser.EntityDeclHandler = self._check_entity

    def read(self, size: int = 2**16) -> bytes:
        data = super().read(size)
        if size and not self._ended:
            self._ended = not data
            try:
                self._parser.Parse(data, self._ended)
            except expat.ExpatError as error:
                cause = expat.ErrorString(error.code)
                raise RetrieverError(
                    f"{self._name}, line {error.lineno}: broken or cut-short XML ({cause})."
                ) from error
        return data

    def limit_depth(self) -> "CheckedXml":
        """Refuse deep nesting too, for a parser whose time grows with its square."""
        self._parser.StartElementHandler, self._parser.EndElementHandler = self._enter, self._leave
        return self

    def _enter(self, *_: object) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise depth_error(self._name)

    def _leave(self, _: str) -> None:
        self._depth -= 1

    def _check_entity(self, entity: str, _parameter: bool, value: str | None, *_: str | None) -> None:
        if value is None:
            raise RetrieverError(f"{self._name} has an entity that names another file, which is never read.")
        used = (name for name in re.findall(r"&([^;#&\s]+);", value) if name not in ("amp", "lt", "gt", "quot", "apos"))
        self._lengths[entity] = len(value) + sum(self._lengths.get(name, LONGEST_ENTITY) for name in used)
        if self._lengths[entity] > LONGEST_ENTITY:
            raise RetrieverError(f"{self._name} has an entity that expands to over {LONGEST_ENTITY} characters.")
