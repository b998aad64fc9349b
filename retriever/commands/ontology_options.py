"""The options for reading an ontology, which several commands share."""

from collections.abc import Sequence

import click

from retriever.commands.options import option_group
from retriever.ontology.ontology import Ontology, read_ontology
from retriever.ontology.readers.options import OPTIONS, ReaderOptions

_FILTERS = {
    "vocabularies": "UMLS, OMOP: keep this source (SAB) or vocabulary.",
    "domains": "OMOP: keep this domain.",
    "classes": "OMOP: keep this concept class.",
    "languages": "UMLS, OMOP, RDF, MedDRA/J: keep names in this language.  [default: English]",
    "semantic_types": "UMLS: keep this type, by its id or name.",
    "synonym_properties": "OBO, RDF: read this property as synonyms too.",
}
_COLUMNS = {
    "id_column": "In an ontology table, the column with the ids.",
    "name_column": "... with the preferred names.",
    "synonym_column": "... with the synonyms.",
    "parent_column": "... with the parents' ids.",
}

# This decorator goes below `options.layout`, whose options for tables it shares.
reader_options = option_group(
    "reader_options",
    lambda values: ReaderOptions.of(values["layout"].options, {name: values.pop(name) for name in OPTIONS}),
    *(click.option(OPTIONS[name], name, multiple=True, metavar="NAME", help=text) for name, text in _FILTERS.items()),
    *(click.option(OPTIONS[name], metavar="NAME", help=text) for name, text in _COLUMNS.items()),
    click.option("--list-separator", metavar="TEXT", help="What joins its lists, beside line breaks.  [default: |]"),
)


def read_ontologies(main: str, further: Sequence[str], options: ReaderOptions) -> tuple[Ontology, list[Ontology]]:
    """Read the main ontology, and those to pretrain on. Filters and column names apply only to the main one."""
    return read_ontology(main, options), [read_ontology(source, ReaderOptions(options.table)) for source in further]
