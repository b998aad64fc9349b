"""Choose how to split a text that lists several findings, and answer each of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from retriever.engine.cache import ResultCache
from retriever.engine.options import QueryPlan
from retriever.engine.pipeline import answer
from retriever.engine.result import Result
from retriever.engine.stages.decide import with_flags
from retriever.index.spelling import Spelling
from retriever.language.composites import names_one_disease, ways_to_split
from retriever.language.folding import fold
from retriever.language.negation import ends_in_denial
from retriever.language.words import words_of

# How near in spelling a text must be to an entry to count as that entry.
_SAME = 0.9
# A lone word that is no entry, such as "feet", more likely shares words with its neighbour.
_FRAGMENT = 0.3


def with_parts(plan: QueryPlan, cache: ResultCache, results: Sequence[Result]) -> list[Result]:
    """The same results, with `parts` for those that list several findings."""
    options = {result.text: list(ways_to_split(result.text)) for result in results}
    parts = list(dict.fromkeys(part for found in options.values() for way in found for part in way))
    answers = dict(zip(parts, answer(plan, cache, parts, warn=False), strict=True))
    fit = _fits(plan, list(answers.values()))

    def split(whole: Result) -> Result:
        if not options[whole.text] or not (way := _choose(whole, options[whole.text], answers, fit)):
            return whole
        flags = ("negation", "several_findings") if ends_in_denial(fold(whole.text)) else ("several_findings",)
        # No confidence covers the chance that the text was split wrongly.
        parts = tuple(with_flags(answers[part], *flags) for part in way)
        return replace(with_flags(whole, "several_findings"), parts=parts)

    return list(map(split, results))


def _choose(
    whole: Result, options: list[list[str]], answers: Mapping[str, Result], fit: Mapping[str, float]
) -> list[str]:
    """The best split of the text, or none if it is better left whole. The last option is the pieces as they stand."""
    plain = options[-1]
    known = "several_findings" not in whole.flags or fold(whole.text) == fold(whole.matched_text or "")
    if known or names_one_disease(whole.text):
        # An entry such as "nausea and vomiting" is split only into other entries, and a disease's name not at all.
        for way in [plain] if known else options:
            if all(fit[part] >= _SAME for part in way) and len({answers[p].concept_id for p in way}) > 1:
                return way
        return []

    def merit(part: str) -> float:
        fragment = part in plain and " " not in part and fit[part] < _SAME
        return fit[part] - _FRAGMENT * fragment

    return max(options, key=lambda way: fmean(map(merit, way)))


def _fits(plan: QueryPlan, results: Sequence[Result]) -> dict[str, float]:
    """How well each text agrees with its matched entry, in spelling and in meaning."""
    if not results:
        return {}
    texts = [" ".join(words_of(fold(text))) for r in results for text in (r.text, r.matched_text or "")]
    grams, vectors = Spelling.of(texts, plan.view.index.weights).grams, plan.encoder.encode(texts)
    fits = grams[::2].multiply(grams[1::2]).sum(axis=1)
    if vectors.any():  # An index with a generative head has no vectors.
        fits = (fits + (vectors[::2] * vectors[1::2]).sum(axis=1)) / 2
    return {result.text: float(fit) for result, fit in zip(results, fits, strict=True)}
