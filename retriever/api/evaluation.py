"""Score an index from Python."""

import logging
from collections.abc import Iterable
from pathlib import Path

from retriever.api.arguments import as_normalizer
from retriever.datasets.given import Examples, given_examples, is_frame, rows_to_score
from retriever.engine.options import QueryOptions, RestrictionLike
from retriever.eval.evaluation import judge
from retriever.eval.result import Evaluation
from retriever.normalizer import Normalizer
from retriever.ranking.calibration import DEFAULT_PRECISION

logger = logging.getLogger(__name__)


def evaluate(
    normalizer: Normalizer | str | Path,
    test: Examples,
    *,
    train: "Examples | None" = None,
    context: str | Iterable[str] = (),
    sources: Iterable[str] | None = None,
    ranker: str | None = None,
    precision: float = DEFAULT_PRECISION,
    constrained: bool | None = None,
    restrict: RestrictionLike | None = None,
    fast: bool = False,
) -> Evaluation:
    """Score a normalizer on coded texts that it has not seen.

    Args:
        normalizer: A `Normalizer`, or an index folder.
        test: The coded texts, as tuples, a DataFrame or a path.
        train: Count the concepts of these examples as IN, rather than those that the index has learned.
        context: The columns of `test` that help to choose a text's concept.
        sources: As in `Normalizer.normalize`, like `ranker`, `precision`, `constrained`, `restrict` and `fast`.

    Returns:
        The scores, with each row's prediction.

    >>> import retriever
    >>> scores = retriever.evaluate("terms.idx", [("hair loss", "Alopecia"), ("weakness", "Asthenia")])
    >>> scores.overall.n, scores.overall.accuracy
    (2, 1.0)
    """
    options = QueryOptions.from_python(
        sources=sources, ranker=ranker, precision=precision, constrained=constrained, restrict=restrict, fast=fast
    )
    examples, seen = rows_to_score(test, context), None if train is None else given_examples(train)
    engine = as_normalizer(normalizer)._engine
    if engine.bundle.learned_from(examples):
        name = examples[0].file or "these examples"
        logger.warning("The index has learned from %s, so these scores say nothing of new texts.", name)
    judged = judge(engine, examples, options, train=seen)
    index = test.index[[example.line - 1 for example in examples]] if is_frame(test) else None
    return Evaluation(engine, judged, options, seen, index)
