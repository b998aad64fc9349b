"""Tell an ontology's format and hand it to the reader for it."""

import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from retriever.errors import RetrieverError
from retriever.io.archives import Member, members_of_folder, members_of_zip, only_data_file
from retriever.io.streams import head_of
from retriever.io.tables import load_source, read_text
from retriever.io.tables.source import member_of
from retriever.ontology.hierarchy import flaws_of
from retriever.ontology.ontology import Ontology
from retriever.ontology.readers import meddra, omop, umls
from retriever.ontology.readers.hpo import hpo_path
from retriever.ontology.readers.obo import is_obo, read_obo
from retriever.ontology.readers.obo_graphs import is_obo_graphs, read_obo_graphs
from retriever.ontology.readers.options import Reading
from retriever.ontology.readers.rdf import rdf_syntax, read_rdf
from retriever.ontology.readers.table import TABLE_OPTIONS, read_ontology_table
from retriever.runtime.messages import listed

logger = logging.getLogger(__name__)

_PLAIN = Reading()
# Read as a table, each line of these would pass for a concept's name.
_OTHER_SUFFIXES = (".owl", ".owx", ".rdf", ".ofn", ".omn", ".yaml", ".yml")
_OTHER_START = re.compile(r"(?m)^(Prefix\(|Ontology\(|Prefix: |Ontology: <)|<Ontology\s")


def read_ontology(source: str | Path, reading: Reading = _PLAIN) -> Ontology:
    ontology = _read(hpo_path() if isinstance(source, str) and source.lower() == "hpo" else source, reading)
    if flaws := flaws_of(ontology):
        logger.info("The hierarchy of %s has %s.", ontology.origin.name, flaws)
    return ontology


def _read(source: str | Path, reading: Reading) -> Ontology:
    if Path(source).is_dir():
        if release := _release(str(source), members_of_folder(Path(source)), reading):
            return release
        raise RetrieverError(
            f"{source} is a folder with no pt.asc, MRCONSO.RRF or CONCEPT.csv. For MedDRA, name the MedAscii folder "
            "(the .seq files hold only changes). For an ontology in one file, name that file."
        )
    member = member_of(source)
    if (packed := members_of_zip(member)) is not None:
        return _release(member.name, packed, reading) or _file(only_data_file(member.name, packed), [], reading)
    beside = []
    if member.key in (umls.ATOMS, omop.CONCEPTS):
        beside = [Member.of_file(path) for path in sorted(Path(source).parent.iterdir())]
    return _file(member, beside, reading)


def _release(name: str, members: Sequence[Member], reading: Reading) -> Ontology | None:
    """A terminology of several files, found by the one that it cannot do without."""
    anchors = [member for member in members if member.key in (meddra.TERMS, umls.ATOMS, omop.CONCEPTS)]
    nearest = min((len(member.path.parts) for member in anchors), default=0)
    homes = {(member.path.parent, member.key): member for member in anchors if len(member.path.parts) == nearest}
    if len(homes) > 1:
        raise RetrieverError(f"{name} holds several releases: {listed([m.name for m in homes.values()])}. Name one.")
    for (home, key), anchor in homes.items():
        beside = [member for member in members if member.path.parent == home]
        if key != meddra.TERMS:
            return _file(anchor, beside, reading)
        reading.only(name=name, kind="a MedDRA release")
        return meddra.read_meddra(_by_name(beside), reading.table.encoding)
    return None


def _file(member: Member, beside: Sequence[Member], reading: Reading) -> Ontology:
    name, head, suffix = member.name, head_of(member), member.path.suffix.lower()
    if not head.strip() and len(member.read(2**16)) < 2**16:
        raise RetrieverError(f"{name} is empty. Check that it was saved or exported in full.")
    if suffix in (".asc", ".seq"):
        raise RetrieverError(f"{name} is one file of a MedDRA release. Name the release's MedAscii folder.")
    if member.key == umls.ATOMS or umls.is_umls(head):
        reading.only("vocabularies", "languages", "semantic_types", name=name, kind="UMLS")
        return umls.read_umls({**_by_name(beside), umls.ATOMS: member}, reading)
    if suffix == ".rrf":
        raise RetrieverError(f"{name} is not the MRCONSO.RRF of a UMLS release. Name that file, or its folder.")
    # A table that was cut from OMOP's is read as any other, if its columns are named.
    if not (reading.name_column or reading.id_column) and (
        omop.is_omop(head) or any(other.key.startswith("concept_relationship") for other in beside)
    ):
        reading.only("vocabularies", "domains", "classes", "languages", name=name, kind="an OMOP download")
        return omop.read_omop({**_by_name(beside), omop.CONCEPTS: member}, reading)
    if is_obo_graphs(head):
        reading.only(name=name, kind="OBO Graphs JSON")
        return read_obo_graphs(member, reading.table.encoding)
    if syntax := rdf_syntax(head, suffix):
        reading.only("languages", name=name, kind="RDF")
        return read_rdf(member, syntax, reading)
    loaded = load_source(member)
    if suffix == ".obo" or is_obo(loaded.data):
        reading.only(name=name, kind="an OBO file")
        return read_obo(read_text(loaded, reading.table.encoding), member.path.stem)
    if suffix in _OTHER_SUFFIXES or _OTHER_START.search(head):
        raise RetrieverError(
            f"{name}: this format is not supported. OWL must be RDF/XML or Turtle, as `robot convert` or Protégé write."
        )
    reading.only(*TABLE_OPTIONS, name=name, kind="a table")
    return read_ontology_table(loaded, member.path.stem, reading)


def _by_name(members: Sequence[Member]) -> Mapping[str, Member]:
    return {member.key: member for member in reversed(members)}
