"""Choose how to read a text that lists several findings, and answer each of them."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from retriever.folding import fold
from retriever.index.spelling import Spelling, words_of
from retriever.ranking.composites import names_one_disease, readings
from retriever.ranking.pipeline import Pipeline
from retriever.ranking.result import Result

# How near in spelling a text must be to an entry to count as that entry.
_SAME = 0.9
# Words are shared among the pieces unless the pieces do this much better alone.
_SHARING_BONUS = 0.05


def split_composites(pipeline: Pipeline, results: Sequence[Result]) -> list[Result]:
    """The same results, with `parts` for those that list several findings."""
    options = {result.text: list(readings(result.text)) for result in results}
    parts = list(dict.fromkeys(part for found in options.values() for reading in found for part in reading))
    answers = dict(zip(parts, pipeline.answer(parts, watch=False), strict=True))
    listed = [result for result in results if options[result.text]]
    fit = _fits(pipeline, [*listed, *answers.values()])

    def chosen(whole: Result) -> tuple[Result, ...]:
        *shared, plain = options[whole.text]
        exact = [reading for reading in (plain, *shared) if all(fit[part] >= _SAME for part in reading)]
        # A term such as "nausea and vomiting" is split only into terms, and "hand, foot and mouth disease" is not.
        if (fit[whole.text] >= _SAME and whole.matched_source != "example") or names_one_disease(whole.text):
            best = next((reading for reading in exact if reading is plain or fit[whole.text] < _SAME), None)
        else:
            best = max(
                (*shared, plain),
                key=lambda reading: fmean(fit[part] for part in reading) + _SHARING_BONUS * (reading is not plain),
            )
        return tuple(_unsure(answers[part]) for part in best or ())

    return [replace(result, parts=chosen(result)) if options[result.text] else result for result in results]


def _fits(pipeline: Pipeline, results: Sequence[Result]) -> dict[str, float]:
    """How well each text agrees with its matched entry, in spelling and in meaning."""
    if not results:
        return {}
    texts = [" ".join(words_of(fold(text))) for r in results for text in (r.text, r.matched_text or "")]
    grams, vectors = Spelling.of(texts, pipeline.view.index.weights).grams, pipeline.encoder.encode(texts)
    fits = (grams[::2].multiply(grams[1::2]).sum(axis=1) + (vectors[::2] * vectors[1::2]).sum(axis=1)) / 2
    return {result.text: float(fit) for result, fit in zip(results, fits, strict=True)}


def _unsure(part: Result) -> Result:
    """No confidence covers the chance that the text was split wrongly."""
    decision = "review" if part.decision == "auto" else part.decision
    return replace(
        part, decision=decision, flags=("several_findings", *(f for f in part.flags if f != "several_findings"))
    )
