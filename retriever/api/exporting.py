"""Write coded texts in a standard's format from Python."""

from pathlib import Path

from retriever.api.arguments import as_normalizer
from retriever.datasets.given import TableLike, source_of
from retriever.datasets.table import Layout
from retriever.errors import RetrieverError
from retriever.exchange.coded import read_coded_file
from retriever.exchange.export import STANDARDS, Export
from retriever.normalizer import Normalizer


def export(
    normalizer: Normalizer | str | Path,
    coded: TableLike,
    output: str | Path,
    *,
    format: str,
    include_auto: bool = False,
    text_column: str | None = None,
    code_column: str | None = None,
    source_vocabulary: str | None = None,
) -> None:
    """Write reviewed rows as SSSOM, as OMOP's SOURCE_TO_CONCEPT_MAP or as SDTM columns.

    Args:
        normalizer: The `Normalizer` or the index folder that coded them.
        coded: What `normalize_frame` gave or `retriever normalize` wrote, with "accepted" or "uncodable" as the
            decision of each reviewed row.
        output: The file to write.
        format: "sssom", "omop" or "sdtm".
        include_auto: Export the `auto` rows too, and `no_match` as unmappable.
        text_column: The column with the texts, if its name does not say so.
        code_column: For SSSOM and OMOP, the column with the source codes.
        source_vocabulary: For SSSOM and OMOP, what those codes are called.

    >>> import pandas, retriever
    >>> normalizer = retriever.Normalizer.load("terms.idx")
    >>> coded = normalizer.normalize_frame(pandas.DataFrame({"text": ["hair loss"]}))
    >>> retriever.export(normalizer, coded, "coded.sssom.tsv", format="sssom", include_auto=True)
    >>> pandas.read_csv("coded.sssom.tsv", sep="\\t", comment="#")["object_label"].tolist()
    ['Alopecia']
    """
    if format not in STANDARDS:
        raise RetrieverError(f"Unknown format {format!r}. Choose {', '.join(STANDARDS)}.")
    exporting, source = Export(format, include_auto, code_column, source_vocabulary), source_of(coded, "The coded rows")
    engine = as_normalizer(normalizer)._engine
    parts = engine.bundle.index.stored.values()
    inputs = [part.folder / name for part in parts for name in part.files]
    destination = exporting.plan(output, [*inputs, *([source] if isinstance(source, str) else [])])
    exporting.write(read_coded_file(source, Layout(text_column=text_column), code_column), engine.ontology, destination)
