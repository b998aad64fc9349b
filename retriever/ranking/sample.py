"""A user's labelled sample to calibrate on, without the rows that would flatter the index."""

from collections.abc import Sequence
from statistics import fmean

from retriever.datasets.coding import Coded, code_examples, report
from retriever.datasets.example import Example
from retriever.errors import RetrieverError
from retriever.index.index import Index
from retriever.language.folding import fold
from retriever.ontology.labels import Labels
from retriever.ontology.ontology import Ontology
from retriever.ranking.calibration import LEAST_ROWS
from retriever.ranking.labelled import LabelledQuery, from_sample, thinned
from retriever.ranking.ranker import Ranker
from retriever.runtime.messages import counted

# A sample was drawn from the examples if this share of it repeats them, and far more than held-out texts did.
_REPEATS = 0.9
_FAR_MORE = 0.1


def usable_queries(ranker: Ranker, index: Index, ontology: Ontology, given: Sequence[Example]) -> list[LabelledQuery]:
    """The sample's queries. It is refused if it is too small, or was drawn from the index's examples."""
    examples = index.examples()
    known = {(coded.example.document, fold(coded.text)) for coded in examples}
    fresh: list[Coded] = []
    repeats: list[Coded] = []
    for coded in code_examples(given, Labels(ontology)) if given else ():
        repeated = coded.example.document and (coded.example.document, fold(coded.text)) in known
        (repeats if repeated else fresh).append(coded)
    report([coded.example for coded in repeats], "left out, since the index has that text from that document")
    queries = thinned(from_sample(ontology, fresh))
    if len(queries) < LEAST_ROWS:
        raise RetrieverError(
            f"The sample has {counted(len(queries), 'usable text')}, and calibrating takes at least {LEAST_ROWS}. "
            "The index is unchanged."
        )
    pairs, documents = {(fold(c.text), c.concept_id) for c in examples}, {c.example.document for c in examples}
    # Where both sides have documents, those have told the rows apart already.
    share = fmean((fold(c.text), c.concept_id) in pairs and (not c.example.document or "" in documents) for c in fresh)
    usual = (
        fmean(value >= 0.999 for value in ranker.record.likeness) if ranker.record and ranker.record.likeness else 0.0
    )
    if share >= max(_REPEATS, usual + _FAR_MORE):
        raise RetrieverError(
            f"{share:.0%} of the sample's rows are examples of the index, so it cannot show how new texts fare. "
            "Calibrate on another sample or, if these are new rows, give it and the examples a document column."
        )
    return queries
