"""Choose how to read a text that lists several findings, and answer each of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from retriever.folding import fold
from retriever.index.spelling import Spelling, words_of
from retriever.ranking.composites import names_one_disease, readings
from retriever.ranking.pipeline import Pipeline
from retriever.ranking.result import Result

# How near in spelling a text must be to an entry to count as that entry.
_SAME = 0.9
# A lone word that is no entry, such as "feet", more likely shares words with its neighbour.
_FRAGMENT = 0.3


def split_composites(pipeline: Pipeline, results: Sequence[Result]) -> list[Result]:
    """The same results, with `parts` for those that list several findings."""
    options = {result.text: list(readings(result.text)) for result in results}
    parts = list(dict.fromkeys(part for found in options.values() for reading in found for part in reading))
    answers = dict(zip(parts, pipeline.answer(parts, watch=False), strict=True))
    fit = _fits(pipeline, list(answers.values()))

    def parts_of(whole: Result) -> tuple[Result, ...]:
        return tuple(_unsure(answers[part]) for part in _choose(whole, options[whole.text], answers, fit))

    return [replace(result, parts=parts_of(result)) if options[result.text] else result for result in results]


def _choose(
    whole: Result, options: list[list[str]], answers: Mapping[str, Result], fit: Mapping[str, float]
) -> list[str]:
    """The best reading, or none if the text is better left whole. The last option is the pieces as they stand."""
    plain = options[-1]
    known = "several_findings" not in whole.flags
    if known or names_one_disease(whole.text):
        # An entry such as "nausea and vomiting" is split only into other entries, and a disease's name not at all.
        for reading in [plain] if known else options:
            if all(fit[part] >= _SAME for part in reading) and len({answers[p].concept_id for p in reading}) > 1:
                return reading
        return []

    def merit(part: str) -> float:
        fragment = part in plain and " " not in part and fit[part] < _SAME
        return fit[part] - _FRAGMENT * fragment

    return max(options, key=lambda reading: fmean(map(merit, reading)))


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
