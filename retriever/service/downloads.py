"""Write what the review page downloads: an upload with its decisions, an export, the queries or the approved terms."""

from collections.abc import Iterator
from pathlib import Path

from retriever.datasets.decision_log import Decision
from retriever.datasets.decisions import approved_table
from retriever.datasets.table import Layout
from retriever.engine.columns import ResultColumns
from retriever.engine.result import Result
from retriever.exchange import sdtm
from retriever.exchange.coded import coded_file
from retriever.exchange.export import STANDARDS, Export
from retriever.io.tables import Cell, Output, Row, Table, merge_headers, write_table
from retriever.io.tables.cells import flatten
from retriever.service.choices import as_decided
from retriever.service.worklist import Worklist

_ENDINGS = {"sssom": "sssom.tsv", "omop": "source_to_concept_map.csv", "queries": "queries.csv"}
_REVIEW_COLUMNS = ("reviewer", "comment")


def file_name(worklist: Worklist, format: str) -> str:
    """Name a download after its upload. The approved terms are those of all files."""
    ending = f"{sdtm.domain_of(worklist.upload.table).lower()}.csv" if format == "sdtm" else _ENDINGS.get(format)
    stem = Path(worklist.upload.info.name).stem
    return "approved.csv" if format == "approved" else f"{stem}.{ending or f'coded.{format}'}"


def write(worklist: Worklist, format: str, output: Output, include_auto: bool, vocabulary: str | None) -> None:
    """Write a download. The last two arguments are for the exports."""
    session, table = worklist.session, worklist.upload.table
    if format == "approved":
        names, terms = approved_table(session.standing())
        write_table(output, names, (row.cells for row in terms))
        return
    columns = ResultColumns(session.engine.detail_columns, None)
    coded = _coded_rows(worklist, columns)
    if format in STANDARDS:
        # The rows keep the upload's line numbers, for the export's messages.
        rows = [Row(row.line, (*row.cells, *(str(flatten(cell)) for cell in added))) for row, added, _ in coded]
        header = tuple(merge_headers(table.header, columns.header))
        codes = table.header[table.positions["code"]] if "code" in table.positions else None
        places = worklist.upload.info.context
        roles = (column.role for column in Layout(context_columns=tuple(header[at] for at in places)).context)
        whole = Table(table.name, header, rows, {**table.positions, **dict(zip(roles, places, strict=True))})
        Export(format, include_auto, codes, vocabulary).write(coded_file(whole), session.ontology, output)
    elif format == "queries":
        asked = ([*row.cells, *_review_cells(made)] for row, _, made in coded if made and made.decision == "query")
        write_table(output, merge_headers(table.header, _REVIEW_COLUMNS), asked)
    else:
        cells = ([*row.cells, *added, *_review_cells(made)] for row, added, made in coded)
        write_table(output, merge_headers(table.header, [*columns.header, *_REVIEW_COLUMNS]), cells)


def _coded_rows(worklist: Worklist, columns: ResultColumns) -> Iterator[tuple[Row, list[Cell], Decision | None]]:
    """Give every row of the upload with the result cells of its decision or else its proposal, and the decision."""
    upload = worklist.upload
    upload.check_coded()
    answers = {
        item.key: (as_decided(worklist.session.ontology, proposal, decision) if decision else proposal, decision)
        for item, proposal, decision in zip(upload.items, worklist.proposals, worklist.decisions, strict=True)
    }
    empty = Result(text="", flags=("empty_text",)), None
    answered = ((row, *answers.get(upload.key(row), empty)) for row in upload.table.rows)
    return ((row, added, decision) for row, result, decision in answered for added in columns.rows(result))


def _review_cells(decision: Decision | None) -> list[Cell]:
    return [getattr(decision, column) if decision else None for column in _REVIEW_COLUMNS]
