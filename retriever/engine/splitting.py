"""Choose how to read a text that lists several findings, and answer each of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from retriever.engine.pipeline import Pipeline, flagged
from retriever.engine.result import Result
from retriever.index.spelling import Spelling, words_of
from retriever.language.composites import names_one_disease, readings
from retriever.language.folding import fold
from retriever.language.negation import ends_in_denial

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

    def split(whole: Result) -> Result:
        if not options[whole.text] or not (reading := _choose(whole, options[whole.text], answers, fit)):
            return whole
        flags = ("negation", "several_findings") if ends_in_denial(fold(whole.text)) else ("several_findings",)
        # No confidence covers the chance that the text was split wrongly.
        parts = tuple(flagged(answers[part], *flags) for part in reading)
        return replace(flagged(whole, "several_findings"), parts=parts)

    return list(map(split, results))


def _choose(
    whole: Result, options: list[list[str]], answers: Mapping[str, Result], fit: Mapping[str, float]
) -> list[str]:
    """The best reading, or none if the text is better left whole. The last option is the pieces as they stand."""
    plain = options[-1]
    known = "several_findings" not in whole.flags or fold(whole.text) == fold(whole.matched_text or "")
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
    fits = grams[::2].multiply(grams[1::2]).sum(axis=1)
    if vectors.any():  # An index with a generative head has no vectors.
        fits = (fits + (vectors[::2] * vectors[1::2]).sum(axis=1)) / 2
    return {result.text: float(fit) for result, fit in zip(results, fits, strict=True)}
