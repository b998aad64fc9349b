"""Write a coded file as SSSOM, as OMOP's SOURCE_TO_CONCEPT_MAP or as SDTM columns."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from retriever.errors import RetrieverError
from retriever.exchange import sdtm, source_to_concept, sssom
from retriever.exchange.coded import CodedFile
from retriever.exchange.selection import select
from retriever.io.tables import Output, plan_output, write_table
from retriever.ontology.ontology import Ontology

logger = logging.getLogger(__name__)

STANDARDS = ("sssom", "omop", "sdtm")


@dataclass(frozen=True)
class Export:
    """The options of an export. `standard` is one of STANDARDS."""

    standard: str
    include_auto: bool = False
    code_column: str | None = None
    source_vocabulary: str | None = None

    def plan(self, path: str | Path | None, inputs: Iterable[str | Path]) -> Output:
        """Check the output's name. SSSOM is always TSV, and the others take a table format from the extension."""
        if self.standard == "sdtm" and (self.code_column or self.source_vocabulary):
            raise RetrieverError("The SDTM columns have no use for --code-column or --source-vocabulary.")
        if self.standard == "sssom":
            if str(path).lower().endswith((".csv", ".xlsx", ".jsonl", ".parquet")):
                raise RetrieverError(f"SSSOM is tab-separated, so call it {Path(str(path)).stem}.sssom.tsv.")
            return plan_output(path, "tsv", inputs)
        return plan_output(path, "csv" if path in (None, "-") else None, inputs)

    def check(self, ontology: Ontology) -> None:
        """Refuse an ontology or options that this standard cannot use."""
        if self.standard == "omop":
            source_to_concept.check(ontology, self.code_column, self.source_vocabulary)
        elif self.standard == "sdtm":
            sdtm.check(ontology)

    def write(self, coded: CodedFile, ontology: Ontology, output: Output) -> None:
        """Write the rows that may be exported, and log how many were held back."""
        self.check(ontology)
        selection = select(coded, ontology, include_auto=self.include_auto)
        if self.standard == "sssom":
            metadata, rows = sssom.mapping_set(selection, self.source_vocabulary)
            write_table(output, sssom.HEADER, rows, preamble=metadata)
        elif self.standard == "omop":
            rows = source_to_concept.rows_of(
                selection, self.source_vocabulary or "", guarded=output.format in ("csv", "tsv")
            )
            write_table(output, source_to_concept.HEADER, rows)
        else:
            write_table(output, *sdtm.table_of(selection))
        hint = " --include-auto carries the auto rows too." if selection.held_back["auto"] else ""
        logger.log(logging.INFO if selection.exported else logging.WARNING, "%s%s", selection.summary(), hint)
