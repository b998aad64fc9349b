"""Samples as a table: what `retriever sample` writes, and `train --samples` reads."""

import hashlib
import json
import logging
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from retriever.contrastive.corpus import Corpus, Item
from retriever.contrastive.own_sampler import fault_of
from retriever.contrastive.samplers import Sample
from retriever.datasets.corpus import read_corpus
from retriever.datasets.given import without_guard
from retriever.errors import RetrieverError
from retriever.io.archives import Member
from retriever.io.tables import Column, Row, Table, TableOptions
from retriever.language.folding import fold
from retriever.runtime.messages import counted, on_lines

logger = logging.getLogger(__name__)

COLUMNS = ("kind", "anchor", "relation", "positive", "negative", "anchor_id", "positive_id", "negative_id", "original")
_KINDS = ("positive", "triplet", "negative", "parent", "relation")
_NOTHING = Item("", "")


def sample_rows(samples: Iterable[Sample]) -> Iterator[tuple[str, ...]]:
    """Yield a row for each negative. A relation's tail goes under `positive`, its corrupted tail under `negative`."""
    for kind, anchor, other, negatives, variant in samples:
        positive, wrong = (_NOTHING, (other,)) if kind == "negative" else (other, negatives or (_NOTHING,))
        shown = "triplet" if kind == "positive" and negatives else kind
        relation = "RO" if kind == "relation" else ""
        for negative in wrong:
            texts = (variant or anchor.text, relation, positive.text, negative.text)
            yield (shown, *texts, anchor.concept, positive.concept, negative.concept, anchor.text if variant else "")


@dataclass(frozen=True)
class SampleTable:
    """The samples of a table, by line. It stands in for a sampler, and gives the same samples in every epoch."""

    name: str
    samples: Mapping[int, Sample]

    @classmethod
    def read(cls, source: str | Path | Member) -> "SampleTable":
        columns = [Column(name, required=name in ("anchor", "anchor_id")) for name in COLUMNS]
        table = read_corpus(source, columns, TableOptions())
        if not table.rows:
            raise RetrieverError(f"{table.name} has a header but no samples.")
        floats = [role for role in ("positive_id", "negative_id") if _became_floats(table, role)]
        return cls(table.name, {row.line: _sample(table, row, floats) for row in table.rows})

    @property
    def digest(self) -> str:
        """A hash of the samples, whatever the file's name and format."""
        return hashlib.sha256(json.dumps(list(self.samples.values())).encode()).hexdigest()[:12]

    def has(self, kind: str) -> bool:
        return any(sample.kind == kind for sample in self.samples.values())

    def check(self, corpus: Corpus, stage: str) -> None:
        """Refuse samples that do not fit the ontology or the stage, and warn of texts that `corpus` lacks."""
        strange = []
        for line, sample in self.samples.items():
            if fault := fault_of(sample, corpus):
                raise RetrieverError(f"{self.name}, line {line}: the sample {fault}.")
            if not all(corpus.concepts_of(item.text) for item in (sample.anchor, sample.other, *sample.negatives)):
                strange.append(line)
        # Calibration holds examples out only in FT, and takes FT to have learned them.
        examples = set(corpus.mentions) - set(corpus.items)
        has_examples = any(not examples.isdisjoint((s.anchor, s.other)) for s in self.samples.values())
        if examples and has_examples != (stage == "ft"):
            some, strategy = ("some", "ft") if has_examples else ("none", "op")
            raise RetrieverError(f"The samples of {self.name} hold {some} of the examples. Use --strategy {strategy}.")
        if strange:
            logger.warning(
                "%s has %s with a text that is neither a term nor an example (%s). If those are coded examples, give "
                "them as --examples too, or a confidence that is later fitted on them will be too high.",
                self.name,
                counted(len(strange), "sample"),
                on_lines(strange),
            )

    def groups(self) -> Iterator[list[Sample]]:
        """Yield the samples in the groups that belong in one batch, which are the triples of one relation."""
        for key, run in groupby(self.samples.values(), lambda s: (s.kind, s.anchor.concept, s.other.concept)):
            samples = list(run)
            yield from [samples] if key[0] == "relation" else ([sample] for sample in samples)


def _became_floats(table: Table, role: str) -> bool:
    """Tell whether pandas has written a column's ids as 100.0, as it does with whole numbers if the column has gaps."""
    return all(
        re.fullmatch(r"(\d+\.0)?", table.cell(row, role)) and table.cell(row, "anchor_id").isdecimal()
        for row in table.rows
    )


def _sample(table: Table, row: Row, floats: Container[str]) -> Sample:
    def cell(role: str) -> str:
        return without_guard(table.cell(row, role).strip()).removesuffix(".0" if role in floats else "")

    anchor = Item(fold(cell("original") or cell("anchor")), cell("anchor_id"))
    positive = Item(fold(cell("positive")), cell("positive_id") or anchor.concept)
    negative = Item(fold(cell("negative")), cell("negative_id"))
    kind = fold(cell("kind")) or ("negative" if negative.text and not positive.text else "positive")
    if kind not in _KINDS:
        raise RetrieverError(f"{table.name}, line {row.line}: the kind must be {', '.join(_KINDS)} or empty.")
    if negative.text and not negative.concept:
        raise RetrieverError(f"{table.name}, line {row.line}: the negative needs its concept's id, under negative_id.")
    variant = fold(cell("anchor")) if cell("original") else ""
    if kind == "negative":
        return Sample(kind, anchor, negative, (), variant)
    return Sample("positive" if kind == "triplet" else kind, anchor, positive, (negative,) * any(negative), variant)
