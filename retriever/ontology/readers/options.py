"""How an ontology is to be read: which part of a large one, or which columns of a table."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from retriever.errors import RetrieverError
from retriever.io.tables import TableOptions
from retriever.runtime.messages import listed

OPTIONS = {
    "vocabularies": "--vocabulary",
    "domains": "--domain",
    "classes": "--class",
    "languages": "--language",
    "semantic_types": "--semantic-type",
    "id_column": "--id-column",
    "name_column": "--name-column",
    "synonym_column": "--synonym-column",
    "parent_column": "--parent-column",
    "list_separator": "--list-separator",
}


@dataclass(frozen=True)
class Reading:
    """What is left empty is not narrowed down, or is detected."""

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

    @classmethod
    def of(cls, table: TableOptions, options: Mapping[str, Any]) -> "Reading":
        """One string will do for an option that takes several."""
        if unknown := [name for name in options if name not in OPTIONS]:
            raise RetrieverError(f"Unknown option {listed(unknown)}. Choose among {', '.join(OPTIONS)}.")
        values: dict[str, Any] = {
            name: value if getattr(cls, name) is None else (value,) if isinstance(value, str) else tuple(value)
            for name, value in options.items()
            if value is not None
        }
        return cls(table, **values)

    def only(self, *used: str, name: str, kind: str) -> None:
        """Refuse an option that this format has no use for, since it would be thought to have worked."""
        if idle := [flag for option, flag in OPTIONS.items() if getattr(self, option) and option not in used]:
            raise RetrieverError(f"{name} is {kind}, to which {' and '.join(idle)} cannot be applied.")


class Choice:
    """One option's values, matched in any case, with a note of what the file offers."""

    def __init__(self, option: str, wanted: Collection[str]) -> None:
        self._option, self._wanted = option, {value.strip().casefold(): value for value in wanted}
        self._verdicts: dict[str, bool] = {}

    def takes(self, value: str) -> bool:
        if (verdict := self._verdicts.get(value)) is None:
            verdict = self._verdicts[value] = not self._wanted or value.casefold() in self._wanted
        return verdict

    def check(self, name: str) -> None:
        """After the whole file: refuse a value that never occurred."""
        met = {value.casefold() for value in self._verdicts}
        if absent := [value for key, value in self._wanted.items() if key not in met]:
            offered = listed(sorted(filter(None, self._verdicts)), 60) or "none"
            raise RetrieverError(f"{name} has nothing for {OPTIONS[self._option]} {listed(absent)}. It has {offered}.")
