"""Tell an ontology's format and hand it to the reader for it."""

import re
from pathlib import Path

from retriever.errors import RetrieverError
from retriever.ontology.hpo import hpo_path
from retriever.ontology.meddra import read_meddra
from retriever.ontology.obo import is_obo, read_obo
from retriever.ontology.ontology import Ontology
from retriever.ontology.table import COLUMNS, read_ontology_table
from retriever.tables import TableOptions, load_source, read_table, read_text

# Read as a table, each line of these would pass for a concept's name.
_OTHER_FORMATS = (".owl", ".rdf", ".ttl", ".ofn", ".omn", ".nt", ".rrf", ".yaml", ".yml")


def read_ontology(source: str | Path, options: TableOptions) -> Ontology:
    if isinstance(source, str) and source.lower() == "hpo":
        return read_obo(read_text(hpo_path()), "hp")
    path = Path(source)
    if path.is_dir():
        return read_meddra(path, options.encoding)
    loaded = load_source(source)
    name = Path(loaded.name.removesuffix(".gz")).stem
    if loaded.suffix in (".asc", ".seq"):
        raise RetrieverError(f"{path} is one file of a MedDRA release. Name the release's MedAscii folder.")
    if loaded.suffix in _OTHER_FORMATS or re.match(rb'\W*"graphs"\s*:', loaded.data):
        raise RetrieverError(f"{path}: this format is not supported. Use an .obo file, a table or a MedDRA folder.")
    if loaded.suffix == ".obo" or is_obo(loaded.data):
        return read_obo(read_text(loaded, options.encoding), name)
    return read_ontology_table(read_table(loaded, COLUMNS, options), name)
