"""Choose which sections to draft for a label that has no guide, and their sources, from the training pairs."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from retriever.align.document import Document
from retriever.align.headings import DRUG, drug_pattern
from retriever.align.reading import labels_in, may_hold_labels
from retriever.align.summarize.pairs import Pair, by_document, pairs_in
from retriever.errors import RetrieverError
from retriever.io.archives import Member, members_of_zip
from retriever.io.streams import head_of
from retriever.language.folding import fold
from retriever.runtime.messages import listed

logger = logging.getLogger(__name__)

_TABLE = "a table with the columns document, target_heading, source_heading and source_text"
_KEY_OF_A_PAIR = r'(?i)"(document|(source|target)[ _](text|heading))"\s*:'


@dataclass
class OutlineEntry:
    """What the training guides have under one heading."""

    documents: set[str] = field(default_factory=set)
    places: list[float] = field(default_factory=list)
    wordings: Counter[str] = field(default_factory=Counter)
    sources: Counter[str] = field(default_factory=Counter)


def outline_of(pairs: Sequence[Pair]) -> list[OutlineEntry]:
    """The sections that at least half of the guides have, in their usual order."""
    entries: dict[str, OutlineEntry] = {}
    documents = by_document(pairs)
    for document, own in documents.items():
        drug = drug_pattern(" ".join(pair.target_heading for pair in own))
        for place, pair in enumerate(own):
            wording = re.sub(drug, DRUG, pair.target_heading)
            entry = entries.setdefault(pair.target_key or fold(wording), OutlineEntry())
            entry.documents.add(document)
            entry.places.append(place / len(own))
            entry.wordings[wording] += 1
            entry.sources[fold(pair.source_heading)] += 1
    usual = (entry for entry in entries.values() if 2 * len(entry.documents) >= len(documents))
    return sorted(usual, key=lambda entry: fmean(entry.places))


def planned_sections(label: Document, outline: Sequence[OutlineEntry]) -> Iterator[Pair]:
    """Pair each section of the outline with the label's source that training used for it most often."""
    sources, missing = {fold(source.heading): source for source in label.sources}, []
    for entry in outline:
        heading = entry.wordings.most_common(1)[0][0].replace(DRUG, label.name)
        if source := next((sources[name] for name, _ in entry.sources.most_common() if name in sources), None):
            yield Pair(label.id, heading, source.heading, source.text)
        else:
            missing.append(f'"{heading}"')
    if missing:
        logger.warning("%s has no source that training used for %s, so there is no draft.", label.id, listed(missing))


def sections_to_draft(files: Iterable[Member], train: Sequence[Pair], encoding: str | None) -> list[Pair]:
    """The sections to draft: the rows of a table of pairs, or the outline for each label."""
    wanted: list[Pair] = []
    outline = outline_of(train)
    for file in files:
        if _holds_labels(file):
            wanted += (pair for label in labels_in(file, encoding) for pair in planned_sections(label, outline))
        else:
            wanted += pairs_in(file, encoding, targets=False)
    if not wanted:
        raise RetrieverError(
            f"There is nothing to draft: no label has a source that training used for a usual heading. Give {_TABLE}."
        )
    return wanted


def _holds_labels(file: Member) -> bool:
    if file.key.endswith((".md", ".markdown", ".docx", ".pdf")):
        raise RetrieverError(f"Cannot tell the sources in {file.name}. Give openFDA JSON, SPL XML, or {_TABLE}.")
    packed = members_of_zip(file) or [file]
    return any(may_hold_labels(one) and not re.search(_KEY_OF_A_PAIR, head_of(one)) for one in packed)
