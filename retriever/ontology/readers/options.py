"""How an ontology is to be read: which part of a large one, or which columns of a table."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from retriever.errors import RetrieverError
from retriever.io.tables import TableOptions
from retriever.runtime.messages import listed

TABLE_OPTIONS = ("id_column", "name_column", "synonym_column", "parent_column", "list_separator")
# Each field of ReaderOptions, with its name on the command line.
OPTIONS = {
    "vocabularies": "--vocabulary",
    "domains": "--domain",
    "classes": "--class",
    "languages": "--language",
    "semantic_types": "--semantic-type",
    "synonym_properties": "--synonym-property",
    **{name: f"--{name.replace('_', '-')}" for name in TABLE_OPTIONS},
}


@dataclass(frozen=True)
class ReaderOptions:
    """The options of `Ontology.load`. An empty filter keeps everything, and a column that is None is detected."""

    table: TableOptions = TableOptions()  # noqa: RUF009 (it is frozen)
    vocabularies: tuple[str, ...] = ()
    domains: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    semantic_types: tuple[str, ...] = ()
    id_column: str | None = None
    name_column: str | None = None
    synonym_column: str | None = None
    parent_column: str | None = None
    list_separator: str | None = None
    synonym_properties: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: TableOptions, options: Mapping[str, Any]) -> "ReaderOptions":
        """Check the keyword arguments of `Ontology.load`. A filter may be one string or several."""
        if unknown := [name for name in options if name not in OPTIONS]:
            raise RetrieverError(f"Unknown option {listed(unknown)}. Choose among {', '.join(OPTIONS)}.")
        values: dict[str, Any] = {
            name: str(value) if getattr(cls, name) is None else _several(value)
            for name, value in options.items()
            if value is not None
        }
        return cls(table, **values)

    def refuse_all_but(self, *used: str, name: str, kind: str) -> None:
        """Refuse any option that is set but not `used` by this format, so that nobody thinks that it was applied."""
        if idle := [flag for option, flag in OPTIONS.items() if getattr(self, option) and option not in used]:
            raise RetrieverError(f"{name} is {kind}, to which {' and '.join(idle)} cannot be applied.")


class ValueFilter:
    """Matches a file's values against those of one option, in any case, and remembers which values it met."""

    def __init__(self, option: str, wanted: Collection[str]) -> None:
        self._option, self._wanted = option, {value.strip().casefold(): value for value in wanted}
        self._verdicts: dict[str, bool] = {}

    def accepts(self, value: str) -> bool:
        """Tell whether a value was asked for. If none was, every value is accepted."""
        if (verdict := self._verdicts.get(value)) is None:
            verdict = self._verdicts[value] = not self._wanted or value.casefold() in self._wanted
        return verdict

    def check_all_found(self, name: str) -> None:
        """Refuse a wanted value that never occurred. Call this once the whole file, called `name`, is read."""
        met = {value.casefold() for value in self._verdicts}
        if absent := [value for key, value in self._wanted.items() if key not in met]:
            offered = listed(sorted(filter(None, self._verdicts)), 60) or "none"
            raise RetrieverError(f"{name} has nothing for {OPTIONS[self._option]} {listed(absent)}. It has {offered}.")


def _several(value: object) -> tuple[str, ...]:
    return tuple(map(str, value)) if isinstance(value, Iterable) and not isinstance(value, str) else (str(value),)
