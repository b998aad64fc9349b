"""Read documents from the files, folders and archives that a user names."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from retriever.align.document import Document, Section
from retriever.align.openfda import read_openfda
from retriever.align.spl import read_spl
from retriever.align.texts import split_text
from retriever.errors import RetrieverError
from retriever.io.archives import ZIP, Member, members_of_folder, members_of_zip
from retriever.io.streams import head_of
from retriever.io.tables import read_text
from retriever.io.tables.source import member_of

_LABELS = (".json", ".jsonl", ".xml", ".zip")
_LABEL_START = re.compile(r'\s*(?:<\?xml|<document\b|\[?\s*\{\s*")')
_NOT_TEXT = re.compile(r"\s*(?:%PDF-|\{\\rtf|<!doctype html|<html)", re.IGNORECASE)


def members(files: Iterable[str | Path]) -> list[Member]:
    """The given files and the label files in any given folders, in a form that can be read more than once."""
    found = []
    for file in files:
        found += _labels_among(str(file), members_of_folder(Path(file))) if Path(file).is_dir() else [member_of(file)]
    return found


def read_labels(files: Iterable[str | Path], encoding: str | None = None) -> Iterator[Document]:
    """Yield every label in these files, folders and zip archives. A label with no guide has no `targets`."""
    for member in members(files):
        yield from labels_in(member, encoding)


def read_documents(files: Sequence[Member], encoding: str | None = None) -> Iterator[Document]:
    """Yield labels, and text files in twos with the technical one first. A text after a lone label is its guide."""
    texts = [file for file in files if _is_text(file)]
    if len(files) == 2 and len(texts) == 1 and texts[0] is files[1]:
        yield _with_guide(files[0], files[1], encoding)
        return
    if len(texts) % 2:
        raise RetrieverError(
            f"{texts[-1].name} is neither openFDA JSON nor SPL XML, and as text it has no partner. "
            "Name text files in twos: the technical document, then its plain-language version."
        )
    partners = dict(zip(map(id, texts[::2]), texts[1::2], strict=True))
    for file in files:
        if target := partners.get(id(file)):
            sections = _sections(file, encoding, for_patients=False), _sections(target, encoding, for_patients=True)
            yield Document(target.name, target.path.stem, *sections)
        elif not _is_text(file):
            yield from labels_in(file, encoding)


def may_hold_labels(file: Member) -> bool:
    """Whether a file's name or its start suggests JSON, XML or zip. A browser may save JSON as .txt."""
    return file.key.endswith(_LABELS) or bool(_LABEL_START.match(head_of(file)))


def _is_text(file: Member) -> bool:
    zipped = file.read(len(ZIP)) == ZIP
    if _NOT_TEXT.match(head_of(file)) or (zipped and members_of_zip(file) is None):
        raise RetrieverError(f"{file.name} is a PDF, Office, RTF or HTML document. Save it as plain text or Markdown.")
    return not zipped and not may_hold_labels(file)


def _sections(file: Member, encoding: str | None, *, for_patients: bool, name: str = "") -> tuple[Section, ...]:
    if sections := split_text(read_text(file, encoding).content, for_patients=for_patients, names=[name]):
        return tuple(sections)
    raise RetrieverError(f"{file.name} is empty. Check that it was saved in full.")


def _with_guide(label_file: Member, guide: Member, encoding: str | None) -> Document:
    labels = list(islice(labels_in(label_file, encoding), 2))
    if len(labels) != 1:
        raise RetrieverError(f"To be the source of {guide.name}, {label_file.name} must hold exactly one label.")
    label = labels[0]
    return Document(label.id, label.name, label.sources, _sections(guide, encoding, for_patients=True, name=label.name))


def _labels_among(name: str, files: list[Member]) -> list[Member]:
    """The files that may be labels. DailyMed packs a label together with its pictures."""
    if found := [file for file in files if file.key.endswith(_LABELS)]:
        return found
    raise RetrieverError(f"{name} holds no .json or .xml file. Name openFDA's JSON, SPL labels, or two text files.")


def labels_in(file: Member, encoding: str | None) -> Iterator[Document]:
    """Yield the labels in one JSON, XML or zip file."""
    packed = members_of_zip(file)
    for member in [file] if packed is None else _labels_among(file.name, packed):
        head = head_of(member).lstrip()
        if head.startswith("<"):
            yield read_spl(member, head, encoding)
        elif head.startswith(("{", "[")):
            yield from read_openfda(member, head, encoding)
        elif member.read(len(ZIP)) == ZIP:
            raise RetrieverError(f"{member.name} is a zip archive within another, or an Office document. Unpack it.")
        else:
            raise RetrieverError(f"{member.name} is {'neither openFDA JSON nor SPL XML' if head else 'empty'}.")
