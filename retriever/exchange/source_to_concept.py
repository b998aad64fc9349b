"""OMOP's SOURCE_TO_CONCEPT_MAP, as of CDM 5.4."""

from retriever.errors import RetrieverError
from retriever.exchange.selection import Selection, by_source, source_text, warn_of_lines
from retriever.io.tables import Cell
from retriever.io.tables.cells import looks_like_formula, unguarded
from retriever.ontology.ontology import Ontology
from retriever.runtime.messages import on_lines

HEADER = (
    "source_code",
    "source_concept_id",
    "source_vocabulary_id",
    "source_code_description",
    "target_concept_id",
    "target_vocabulary_id",
    "valid_start_date",
    "valid_end_date",
    "invalid_reason",
)
_ALWAYS = ("1970-01-01", "2099-12-31", "")
_LONGEST_CODE, _LONGEST_VOCABULARY, _LONGEST_DESCRIPTION = 50, 20, 255
_VALUES_LEFT_OUT = (
    "The table has no place for the 'Maps to value' of %s (%s): as a target, a relative's disease would become "
    "the patient's. Your ETL must take it from the column maps_to_value."
)


def check(ontology: Ontology, code_column: str | None, vocabulary: str | None) -> None:
    """Refuse an ontology other than OMOP's, and a missing or overlong option."""
    if not code_column or not vocabulary:
        lacking = ["--code-column"] * (not code_column) + ["--source-vocabulary"] * (not vocabulary)
        raise RetrieverError(f"SOURCE_TO_CONCEPT_MAP needs {' and '.join(lacking)}.")
    if len(vocabulary) > _LONGEST_VOCABULARY:
        raise RetrieverError(f"OMOP allows a --source-vocabulary of up to {_LONGEST_VOCABULARY} characters.")
    if looks_like_formula(vocabulary):
        raise RetrieverError("A spreadsheet would run this --source-vocabulary as a formula. Start it with a letter.")
    if "vocabulary_id" not in next(iter(ontology)).details:
        raise RetrieverError(
            f"SOURCE_TO_CONCEPT_MAP needs an index of OMOP, and this is one of {ontology.origin.name}."
        )


def rows_of(selection: Selection, vocabulary: str, *, guarded: bool) -> list[list[Cell]]:
    """Make a row for each target of each source code. An unmappable code gets concept 0.

    `guarded` says that the file will have an apostrophe before any text that looks like a formula.
    """
    table, cut, valued, altered = selection.table, [], [], []
    rows: list[list[Cell]] = []
    for key, exported in by_source(selection).items():
        code, text, line = unguarded(key), unguarded(source_text(table, exported.row)), exported.row.line
        if len(code) > _LONGEST_CODE:
            raise RetrieverError(f"{table.name}, line {line}: OMOP allows codes of up to {_LONGEST_CODE} characters.")
        altered += [line] * (guarded and looks_like_formula(code))
        room = _LONGEST_DESCRIPTION - (guarded and looks_like_formula(text))
        cut += [line] * (len(text) > room)
        valued += [line] * any(target.is_value for target in exported.targets)
        concepts = [target.concept for target in exported.targets if not target.is_value]
        # Concept 0, "No matching concept", is of the vocabulary "None".
        targets = [(int(c.id), c.details.get("vocabulary_id", "None")) for c in concepts] or [(0, "None")]
        rows += [[code, 0, vocabulary, text[:room], *target, *_ALWAYS] for target in targets]
    if altered:
        raise RetrieverError(
            f"{table.name}, {on_lines(altered)}: a spreadsheet would run the source code as a formula, and with an "
            "apostrophe before it the code would no longer join. Write .parquet, .jsonl or .xlsx, which keep it."
        )
    warn_of_lines(cut, "description", "Cut %s to OMOP's 255 characters (%s).")
    warn_of_lines(valued, "code", _VALUES_LEFT_OUT)
    return rows
