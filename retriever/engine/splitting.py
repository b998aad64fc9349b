"""Choose how to split a text that lists several findings, and answer each of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from statistics import fmean

from retriever.engine.cache import ResultCache
from retriever.engine.options import QueryPlan
from retriever.engine.pipeline import answer
from retriever.engine.result import Result
from retriever.engine.stages.decide import with_flags
from retriever.index.entries import APPROVED
from retriever.index.spelling import Spelling
from retriever.language.composites import names_one_disease, ways_to_split
from retriever.language.context import split_context
from retriever.language.folding import fold
from retriever.language.status import status_of
from retriever.language.words import words_of
from retriever.ranking.flags import status_flag

# How near in spelling a text must be to an entry to count as that entry.
_SAME = 0.9
# A lone word that is no entry, such as "feet", more likely shares words with its neighbour.
_FRAGMENT = 0.3
_LIKELY = 0.5


Ways = list[list[str]]  # The ways to split one clause. The last is its pieces as they stand.


def with_parts(plan: QueryPlan, cache: ResultCache, results: Sequence[Result]) -> list[Result]:
    """The same results, with `parts` for those that join several findings."""
    # An approved term has said what its parts are.
    options = {r.text: [] if r.matched_source == APPROVED else _ways_in_context(r.text) for r in results}
    parts = list(dict.fromkeys(part for found in options.values() for ways in found for way in ways for part in way))
    answers = dict(zip(parts, answer(plan, cache, parts, warn=False), strict=True))
    fit, reader = _fits(plan, list(answers.values())), plan.view.reader

    def split(whole: Result) -> Result:
        text, chosen = split_context(whole.text)[0], _choose(whole, options[whole.text], answers, fit)
        # "(severe)" and "since March" are no findings.
        chosen = [part for part in chosen if reader.read(part).words]
        if len(chosen) < 2:
            return whole
        # No confidence covers the chance that the text was split wrongly.
        flagged = (
            with_flags(answers[part], *flags, "several_findings") for part, flags in _with_statuses(text, chosen)
        )
        parts = tuple(replace(part, text=split_context(part.text)[0]) for part in flagged)
        return replace(with_flags(whole, "several_findings"), parts=parts)

    return list(map(split, results))


def _ways_in_context(whole: str) -> list[Ways]:
    """The ways to split each clause of a text. Every part keeps the text's context."""
    text = split_context(whole)[0]
    return [[[part + whole[len(text) :] for part in way] for way in ways] for ways in ways_to_split(text)]


def _choose(whole: Result, clauses: list[Ways], answers: Mapping[str, Result], fit: Mapping[str, float]) -> list[str]:
    """The best split of the text, or none if it is better left whole."""
    plain = [part for ways in clauses for part in ways[-1]]
    known = "several_findings" not in whole.flags or fold(whole.text) == fold(whole.matched_text or "")
    if known or (clauses and names_one_disease(whole.text)):
        # An entry such as "nausea and vomiting" is split only into other entries, and a disease's name not at all.
        # A phrase of the lexicon is no such name, so it also gives way to parts that are likely and unflagged.
        phrase = len(clauses) == 1 and whole.matched_source == "lexicon"
        for way in clauses[0] if phrase or not known else [plain]:
            found = (fit[part] >= _SAME or (phrase and _is_likely(answers[part])) for part in way)
            if all(found) and len({answers[part].concept_id for part in way}) > 1:
                return way
        return []

    def merit(part: str) -> float:
        if part not in plain:  # Words are shared only where the answer accounts for all of them.
            return fit[part] - any(flag.startswith("left_out") for flag in answers[part].flags)
        return fit[part] - _FRAGMENT * (" " not in split_context(part)[0] and fit[part] < _SAME)

    return [part for ways in clauses for part in max(ways, key=lambda way: fmean(map(merit, way)))]


def _is_likely(result: Result) -> bool:
    return not result.flags and (result.confidence or 0) >= _LIKELY


def _with_statuses(text: str, parts: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Each part with the flag of the status that the rest of the text gives it, as in "nausea and vomiting denied"."""
    text, end = " ".join(text.split()), 0
    for part in parts:
        bare = split_context(part)[0]
        found = SequenceMatcher(None, text, bare, autojunk=False).find_longest_match(end, len(text))
        end = found.a + found.size
        status = status_of(text, found.a, end)
        yield part, [] if status == "present" else [status_flag(status)]


def _fits(plan: QueryPlan, results: Sequence[Result]) -> dict[str, float]:
    """How well each text agrees with its matched entry, in spelling and in meaning."""
    if not results:
        return {}
    texts = [
        " ".join(words_of(fold(split_context(text)[0]))) for r in results for text in (r.text, r.matched_text or "")
    ]
    grams, vectors = Spelling.of(texts, plan.view.index.weights).grams, plan.encoder.encode(texts)
    fits = grams[::2].multiply(grams[1::2]).sum(axis=1)
    if vectors.any():  # An index with a generative head has no vectors.
        fits = (fits + (vectors[::2] * vectors[1::2]).sum(axis=1)) / 2
    return {result.text: float(fit) for result, fit in zip(results, fits, strict=True)}
