"""Calibrate on a user's labelled sample, without the rows that would flatter the index."""

import logging
from collections.abc import Sequence

from retriever.datasets.coding import Coded, code_examples, report
from retriever.datasets.example import Example
from retriever.encoders.encoder import Encoder
from retriever.errors import RetrieverError
from retriever.folding import fold
from retriever.index.index import Index
from retriever.ontology.labels import Labels
from retriever.ontology.ontology import Ontology
from retriever.ranking.calibration import LEAST_ROWS
from retriever.ranking.fitting import calibrate, thinned
from retriever.ranking.questions import from_sample
from retriever.ranking.ranker import Ranker
from retriever.ranking.trials import Trials
from retriever.wording import counted

logger = logging.getLogger(__name__)

_SUSPICIOUS = 0.98


def calibrate_on(
    ranker: Ranker, index: Index, encoder: Encoder, ontology: Ontology, given: Sequence[Example]
) -> Ranker:
    known = {(coded.example.document, fold(coded.text)) for coded in index.examples()}
    fresh: list[Coded] = []
    repeats: list[Coded] = []
    for coded in code_examples(given, Labels(ontology)) if given else ():
        repeated = coded.example.document and (coded.example.document, fold(coded.text)) in known
        (repeats if repeated else fresh).append(coded)
    report([coded.example for coded in repeats], "left out, since the index has that text from that document")
    questions = thinned(from_sample(ontology, fresh))
    if len(questions) < LEAST_ROWS:
        raise RetrieverError(
            f"The sample has {counted(len(questions), 'usable text')}, and calibrating takes at least {LEAST_ROWS}. "
            "The index is unchanged."
        )
    texts = {text for _, text in known}
    if sum(fold(question.text) in texts for question in questions) >= _SUSPICIOUS * len(questions):
        logger.warning(
            "Nearly all of the sample's texts are examples of the index. "
            "If it was drawn from them, the confidence is now too high."
        )
    return calibrate(ranker, index, Trials.run(index, questions, encoder))
