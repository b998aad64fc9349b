"""Read an annotated corpus as whole documents, and say which concept each marked mention has."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from retriever.datasets.annotated import Document, Marked
from retriever.datasets.brat import brat_documents
from retriever.datasets.pubtator import is_pubtator, pubtator_documents
from retriever.errors import RetrieverError
from retriever.io.archives import Member, members_of_folder, members_of_zip
from retriever.io.streams import head_of
from retriever.io.tables import read_text
from retriever.io.tables.source import member_of, unpacked
from retriever.ontology.labels import Labels
from retriever.ontology.ontology import Ontology
from retriever.runtime.messages import counted, listed

logger = logging.getLogger(__name__)


def read_annotated(source: str | Path, encoding: str | None = None) -> list[Document]:
    """The documents of a PubTator file, or of a brat folder, archive or .ann file."""
    documents = _read(Path(source), encoding)
    if not any(document.marked for document in documents):
        raise RetrieverError(
            f"{source} has no mention with a concept. brat needs N lines, and PubTator a sixth column."
        )
    if astray := [d.name for d in documents for marked in d.marked if not _is_in_place(d.text, marked)]:
        logger.warning(
            "%s: the offsets of %s do not lead to the quoted words (documents %s).",
            *(source, counted(len(astray), "mention"), listed(list(dict.fromkeys(astray)))),
        )
    return documents


def with_concept_ids(documents: Iterable[Document], ontology: Ontology) -> list[Document]:
    """The documents with each label as its concept's id. One that names no concept stays, so it is never found."""
    labels, resolved = Labels(ontology), []
    for document in documents:
        marked = (m._replace(label=t.concept_id) if (t := labels.resolve(m.label)) else m for m in document.marked)
        resolved.append(replace(document, marked=list(dict.fromkeys(marked))))
    if unknown := [marked.label for document in resolved for marked in document.marked if marked.label not in ontology]:
        logger.warning(
            "The index has no concept for the labels of %s: %s.",
            *(counted(len(unknown), "marked mention"), listed(list(dict.fromkeys(unknown)))),
        )
    return resolved


def _read(path: Path, encoding: str | None) -> list[Document]:
    folder = path if path.is_dir() else path.parent
    member = None if path.is_dir() else member_of(path)
    members: Sequence[Member] = members_of_folder(path) if member is None else members_of_zip(member) or [member]
    if any(each.key.endswith(".ann") for each in members):
        # CADEC keeps its texts in a folder of their own.
        own = [Member.of_file(text) for text in [path.parent / f"{path.stem}.txt"] if member and text.is_file()]
        return brat_documents(
            str(path), members, [*members_of_folder(folder.resolve().parent / "text"), *own], encoding
        )
    if member is None or not is_pubtator(head_of(member := unpacked(member))):
        raise RetrieverError(f"{path} is neither a PubTator file nor a brat corpus, so it has no whole documents.")
    return pubtator_documents(read_text(member, encoding))


def _is_in_place(text: str, marked: Marked) -> bool:
    """Whether the offsets hold the quoted words, of which a mention with gaps quotes only some."""
    found, quoted = text[marked.start : marked.end].split(), marked.text.split()
    return bool(found and quoted) and found[0][0] == quoted[0][0] and found[-1][-1] == quoted[-1][-1]
