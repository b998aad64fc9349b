"""The options that choose a part of an ontology: when it is read, and when it is asked."""

import functools
from collections.abc import Sequence
from typing import Any

import click

from retriever.commands.options import Command, with_options
from retriever.ontology.ontology import Ontology
from retriever.ontology.readers.options import OPTIONS, Reading
from retriever.ontology.restriction import KINDS

_CHOICES = {
    "vocabularies": "UMLS, OMOP: keep this source (SAB) or vocabulary.",
    "domains": "OMOP: keep this domain.",
    "classes": "OMOP: keep this concept class.",
    "languages": "UMLS, OMOP, RDF: keep names in this language.  [default: English]",
    "semantic_types": "UMLS: keep this type, by its id or name.",
}
_COLUMNS = {
    "id_column": "In an ontology table, the column with the ids.",
    "name_column": "... with the preferred names.",
    "synonym_column": "... with the synonyms.",
    "parent_column": "... with the parents' ids.",
}
_RESTRICTIONS = {
    "subtree": "this term and those below it",
    "class": "this OMOP class, UMLS semantic type or primary SOC",
    "domain": "this OMOP domain",
    "vocabulary": "this OMOP vocabulary or UMLS source",
}


def reading(command: Command) -> Command:
    """Add the options for reading an ontology, and pass them on as one `reading`. It goes below `layout`."""
    added = [
        *(
            click.option(OPTIONS[name], name, multiple=True, metavar="NAME", help=text)
            for name, text in _CHOICES.items()
        ),
        *(click.option(OPTIONS[name], metavar="NAME", help=text) for name, text in _COLUMNS.items()),
        click.option("--list-separator", metavar="TEXT", help="What joins its synonyms and parents.  [default: |]"),
    ]

    @functools.wraps(command)
    def bundled(**values: Any) -> Any:
        chosen = {name: values.pop(name) for name in OPTIONS}
        return command(reading=Reading.of(values["layout"].options, chosen), **values)

    return with_options(added, bundled)


def restriction(command: Command) -> Command:
    """Add the options that hold answers to a part of the index, and pass them on as one `restrict`."""
    added = [
        click.option(f"--{kind}", multiple=True, metavar="NAME", help=f"Answer only with {text}. May be repeated.")
        for kind, text in _RESTRICTIONS.items()
    ]

    @functools.wraps(command)
    def bundled(**values: Any) -> Any:
        restrict = {kind: values.pop(kind) for kind in KINDS}
        return command(restrict=restrict, **values)

    return with_options(added, bundled)


def read_ontologies(main: str, further: Sequence[str], how: Reading) -> tuple[Ontology, list[Ontology]]:
    """Only the main one is narrowed down."""
    from retriever.ontology.readers.detection import read_ontology

    return read_ontology(main, how), [read_ontology(source, Reading(how.table)) for source in further]
