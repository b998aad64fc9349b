"""Write mentions as a table, a page, PubTator or brat, a document at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from retriever.annotate.annotations import Mentions
from retriever.annotate.mention import Mention
from retriever.annotate.page import page_html
from retriever.annotate.standoff import brat_files, pubtator_lines
from retriever.engine.columns import ResultColumns
from retriever.errors import RetrieverError
from retriever.io.files import write_error
from retriever.io.tables import Batch, Cell, Output, plan_output, write_batches
from retriever.io.tables.cells import encode
from retriever.io.tables.source import format_suffix
from retriever.io.tables.writing import write_output

MARKUP = ("html", "pubtator", "brat")
_SUFFIXES = {".html": "html", ".htm": "html", ".pubtator": "pubtator"}
_KINDS = {
    "start": int,
    "end": int,
    "score": float,
    "confidence": float,
    "flags": list,
    "mentions": int,
    "statuses": list,
}
# Where a document's mentions of a concept differ, the first of these is the document's.
_PRECEDENCE = ("present", "uncertain", "historical", "absent", "hypothetical", "other_person")
_DOCUMENTS_AT_ONCE = 256


@dataclass(frozen=True)
class Destination:
    """Where mentions go. It is planned before the slow work, so that a bad place is refused at once."""

    output: Output
    per_document: bool = False

    @classmethod
    def plan(
        cls, path: str | None, format: str | None, inputs: Sequence[str | Path], *, per_document: bool = False
    ) -> "Destination":
        format = format or (_SUFFIXES.get(format_suffix(Path(path))) if path else None)
        if format not in MARKUP:
            return cls(plan_output(path, format, inputs), per_document)
        if per_document:
            raise RetrieverError(f"--per-document writes a table, and {format} is none. Leave one of them out.")
        if format != "brat":
            return cls(Output(plan_output(path, "table", inputs).path, format))
        if path is None or path == "-":
            raise RetrieverError("brat has two files for each document. Name a new folder for them with --output.")
        if Path(path).exists() and (not Path(path).is_dir() or any(Path(path).iterdir())):
            raise RetrieverError(f"{path} exists, and brat's files would replace what it holds. Name a new folder.")
        return cls(Output(Path(path), format))

    def write(self, documents: Iterable[Mentions], details: Sequence[str], ontology_name: str) -> None:
        """Write all documents. `details` are the terminology's own columns."""
        if self.output.format == "html":
            write_output(self.output, map(encode, page_html(documents)))
        elif self.output.format == "pubtator":
            write_output(self.output, map(encode, pubtator_lines(documents)))
        elif self.output.path and self.output.format == "brat":
            _write_folder(self.output.path, brat_files(documents, ontology_name))
        else:
            columns, rest = ResultColumns(details, None), iter(documents)
            header = ["document", "start", "end", "mention", "status", *columns.header]
            header += ["mentions", "statuses"] if self.per_document else []
            groups = iter(lambda: list(islice(rest, _DOCUMENTS_AT_ONCE)), [])
            batches = (Batch([row for mentions in group for row in self._rows(mentions, columns)]) for group in groups)
            write_batches(self.output, header, batches, [_KINDS.get(name, str) for name in header])

    def _rows(self, mentions: Mentions, columns: ResultColumns) -> Iterator[list[Cell]]:
        groups = by_concept(mentions) if self.per_document else ([mention] for mention in mentions)
        for group in groups:
            best, statuses = group[0], list(dict.fromkeys(mention.status for mention in group))
            summary: list[Cell] = [len(group), statuses] if self.per_document else []
            yield [mentions.name, best.start, best.end, best.text, best.status, *next(columns.rows(best)), *summary]


def by_concept(mentions: Iterable[Mention]) -> list[list[Mention]]:
    """Each concept's mentions, with the one first that speaks for all: by its status, and then by how sure it is."""

    def precedence(mention: Mention) -> tuple[int, bool, float]:
        return _PRECEDENCE.index(mention.status), mention.decision != "auto", -(mention.confidence or 0)

    groups = defaultdict(list)
    for mention in mentions:
        groups[mention.concept_id].append(mention)
    return [sorted(group, key=precedence) for group in groups.values()]


def _write_folder(folder: Path, files: Iterable[tuple[str, str]]) -> None:
    try:
        folder.mkdir(exist_ok=True)
        for name, content in files:
            (folder / name).write_bytes(encode(content))
    except OSError as error:
        raise write_error(folder, error) from error
