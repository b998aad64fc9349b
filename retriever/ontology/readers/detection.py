"""Detect an ontology's format, and hand its files to the reader for that format."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from retriever.errors import RetrieverError
from retriever.io.archives import Member, members_of_folder, members_of_zip, only_data_file
from retriever.io.streams import head_of
from retriever.io.tables import load_source, read_text
from retriever.io.tables.source import member_of
from retriever.ontology.readers import meddra, omop, umls
from retriever.ontology.readers.hpo import hpo_path
from retriever.ontology.readers.obo import is_obo, read_obo
from retriever.ontology.readers.obo_graphs import is_obo_graphs, read_obo_graphs
from retriever.ontology.readers.options import TABLE_OPTIONS, ReaderOptions
from retriever.ontology.readers.rdf import rdf_syntax, read_rdf
from retriever.ontology.readers.table import read_ontology_table
from retriever.ontology.readers.terms import ParsedOntology
from retriever.runtime.messages import listed

# These formats are refused. Read as a table, each of their lines would pass for a concept's name.
_OTHER_SUFFIXES = (".owl", ".owx", ".rdf", ".ofn", ".omn", ".yaml", ".yml")
_OTHER_START = re.compile(r"(?m)^(Prefix\(|Ontology\(|Prefix: |Ontology: <)|<Ontology\s")


def parse_ontology(source: str | Path, options: ReaderOptions) -> ParsedOntology:
    """Read the terms in a file, a folder or a zip archive, or in the built-in "hpo"."""
    if isinstance(source, str) and source.lower() == "hpo":
        source = hpo_path()
    if Path(source).is_dir():
        if release := _parse_release(str(source), members_of_folder(Path(source)), options):
            return release
        raise RetrieverError(
            f"{source} is a folder with no pt.asc, MRCONSO.RRF or CONCEPT.csv. For MedDRA, name the MedAscii folder "
            "(the .seq files hold only changes). For an ontology in one file, name that file."
        )
    member = member_of(source)
    if (packed := members_of_zip(member)) is not None:
        release = _parse_release(member.name, packed, options)
        return release or _parse_file(only_data_file(member.name, packed), [], options)
    beside = []
    if member.key in (umls.ATOMS, omop.CONCEPTS):
        beside = [Member.of_file(path) for path in sorted(Path(source).parent.iterdir())]
    return _parse_file(member, beside, options)


def _parse_release(name: str, members: Sequence[Member], options: ReaderOptions) -> ParsedOntology | None:
    """Read the MedDRA, UMLS or OMOP release among these files, if its main file is there."""
    anchors = [member for member in members if member.key in (meddra.TERMS, umls.ATOMS, omop.CONCEPTS)]
    nearest = min((len(member.path.parts) for member in anchors), default=0)
    releases = {(member.path.parent, member.key): member for member in anchors if len(member.path.parts) == nearest}
    if len(releases) > 1:
        raise RetrieverError(f"{name} holds several releases: {listed([m.name for m in releases.values()])}. Name one.")
    for (folder, key), anchor in releases.items():
        beside = [member for member in members if member.path.parent == folder]
        if key != meddra.TERMS:
            return _parse_file(anchor, beside, options)
        files = _by_name(beside)
        options.refuse_all_but(*["languages"] * (meddra.JAPANESE_TERMS in files), name=name, kind="a MedDRA release")
        return meddra.read_meddra(files, options)
    return None


def _parse_file(member: Member, beside: Sequence[Member], options: ReaderOptions) -> ParsedOntology:
    """Read one file, by its name and its first bytes. `beside` are the other files in its folder."""
    name, head, suffix = member.name, head_of(member), member.path.suffix.lower()
    if not head.strip() and len(member.read(2**16)) < 2**16:
        raise RetrieverError(f"{name} is empty. Check that it was saved or exported in full.")
    if suffix in (".asc", ".seq"):
        raise RetrieverError(f"{name} is one file of a MedDRA release. Name the release's MedAscii folder.")
    if member.key == umls.ATOMS or umls.is_umls(head):
        options.refuse_all_but("vocabularies", "languages", "semantic_types", name=name, kind="UMLS")
        return umls.read_umls({**_by_name(beside), umls.ATOMS: member}, options)
    if suffix == ".rrf":
        raise RetrieverError(f"{name} is not the MRCONSO.RRF of a UMLS release. Name that file, or its folder.")
    # A table that was cut from OMOP's is read as any other, if its columns are named.
    if not (options.name_column or options.id_column) and (
        omop.is_omop(head) or any(other.key.startswith("concept_relationship") for other in beside)
    ):
        options.refuse_all_but("vocabularies", "domains", "classes", "languages", name=name, kind="an OMOP download")
        return omop.read_omop({**_by_name(beside), omop.CONCEPTS: member}, options)
    if is_obo_graphs(head):
        options.refuse_all_but("synonym_properties", name=name, kind="OBO Graphs JSON")
        return read_obo_graphs(member, options)
    if syntax := rdf_syntax(head, suffix):
        options.refuse_all_but("languages", "synonym_properties", name=name, kind="RDF")
        return read_rdf(member, syntax, options)
    loaded = load_source(member)
    if suffix == ".obo" or is_obo(loaded.data):
        options.refuse_all_but("synonym_properties", name=name, kind="an OBO file")
        return read_obo(read_text(loaded, options.table.encoding), member.path.stem, options.synonym_properties)
    if suffix in _OTHER_SUFFIXES or _OTHER_START.search(head):
        raise RetrieverError(
            f"{name}: this format is not supported. OWL must be RDF/XML or Turtle, as `robot convert` or Protégé write."
        )
    options.refuse_all_but(*TABLE_OPTIONS, name=name, kind="a table")
    return read_ontology_table(loaded, member.path.stem, options)


def _by_name(members: Sequence[Member]) -> Mapping[str, Member]:
    return {member.key: member for member in reversed(members)}
