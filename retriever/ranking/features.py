"""The features of each candidate: numbers that speak for or against it. docs/ranking.md explains them.

Stored weights refer to these names, so a feature never changes its meaning: a new meaning gets a new name.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import OSA
from scipy.sparse import csr_array

from retriever.index.entries import Source
from retriever.index.exact import Rows
from retriever.index.index import Index
from retriever.language.comparison import numbers_differ
from retriever.language.context_values import compare_context
from retriever.language.polarity import opposed
from retriever.ranking.candidates import CANDIDATES, Candidates, Readings

_CHECKED_FOR_TYPOS = 6
_SPOILT_BY_TYPOS = 12  # Up to eight trigrams, which may be rare and so weigh more.
_SAME = 0.999  # The cosine of two equal sets of meanings, less rounding.
_ARRAYS = ("concepts", "rows", "tiers", "authority")

Values = NDArray[Any]


@dataclass(frozen=True)
class Features:
    """The features of a batch. Every array is texts by candidates."""

    concepts: Rows  # -1 fills the places for which there is no candidate.
    rows: Rows  # The candidate's best entry.
    tiers: Rows  # 2: a term or example has the text; 1: it has, but one of the two is an abbreviation; 0: none has.
    authority: Rows  # That of the best entry, lowest for a name. See `Entry.authority`.
    values: dict[str, Values]  # By the feature's name.

    @classmethod
    def join(cls, pieces: Sequence["Features"]) -> "Features":
        arrays = {name: np.concatenate([getattr(piece, name) for piece in pieces]) for name in _ARRAYS}
        features = {name: np.concatenate([piece.values[name] for piece in pieces]) for name in pieces[0].values}
        return cls(**arrays, values=features)

    def take(self, texts: Values) -> "Features":
        features = {name: values[texts] for name, values in self.values.items()}
        return Features(**{name: getattr(self, name)[texts] for name in _ARRAYS}, values=features)


class _Groups:
    """Sums and maxima over the entries of each candidate."""

    def __init__(self, found: Candidates) -> None:
        self._slots, self._shape = found.slots, found.concepts.shape

    def sum(self, values: Values) -> Values:
        return np.bincount(self._slots, values, self._shape[0] * CANDIDATES).reshape(self._shape)

    def max(self, values: Values, among: Values | bool = True, otherwise: Values | float = 0.0) -> Values:
        best = np.full(self._shape[0] * CANDIDATES, -np.inf)
        np.maximum.at(best, self._slots, np.where(among, values, -np.inf).astype(float))
        return np.where(best.reshape(self._shape) > -np.inf, best.reshape(self._shape), otherwise)

    def first(self, rows: Rows, among: Values, otherwise: Rows | int) -> Rows:
        slots = self._slots[among]
        leads = np.flatnonzero(np.diff(slots, prepend=-1))
        chosen = np.broadcast_to(otherwise, self._shape).flatten()
        chosen[slots[leads]] = rows[among][leads]
        return chosen.reshape(self._shape)

    def spread(self, values: Values) -> Values:
        """Each entry gets its candidate's value."""
        return np.broadcast_to(values, self._shape).ravel()[self._slots]


def extract_features(readings: Readings, found: Candidates) -> Features:
    """Compare each text with each of its candidates."""
    index = readings.view.index
    groups, sources = _Groups(found), index.traits.sources[found.rows]
    best = groups.first(found.rows, sources >= 0, -1)
    term = groups.first(found.rows, sources <= Source.SYNONYM, best)
    capitals = np.array([own.capitals for own in readings.each], dtype=bool)
    same_case = index.traits.abbreviations[found.rows] == capitals[found.slots // CANDIDATES]
    features = _words(index, readings, best, term) | _context(readings, found.concepts, best)
    features |= _contradictions(readings, best, features["opposite"])
    found = replace(found, exact=found.exact & ~groups.spread(_outdone(features)))
    features |= _closeness(found, groups, sources)
    features["context_agrees"] = _among_the_near(features["context_agrees"], features["dense"])
    features |= _examples(index, readings, found, groups, features)
    features |= _typos(index, readings, found, groups)
    features["typo_distance"] = features["one_typo"] * (1 - features["dense"])
    features |= _hierarchy(index, found.concepts, features["dense"])
    if readings.meanings is not None:
        features |= _lexicon(index, readings.meanings, found, groups, features)
        features["broader_phrase"] = index.traits.loose[best] & (index.traits.sources[best] == Source.LEXICON)
    features["whole_text"] = _whole_text(features)
    tiers = groups.max(found.exact * (1 + same_case), sources != Source.LEXICON).astype(np.int64)
    features |= {
        "exact": tiers > 0,
        "loose_synonym": index.traits.loose[best],
        "case_differs": index.traits.abbreviations[best] & ~capitals[:, None] & (best == term),
    }
    present = found.concepts >= 0
    features = {name: np.where(present, values, 0).astype(np.float32) for name, values in features.items()}
    authority = 2 * index.traits.sources[best].astype(np.int64) + index.traits.loose[best]
    return Features(found.concepts, best, tiers, authority, features)


def _closeness(found: Candidates, groups: _Groups, sources: Values) -> dict[str, Values]:
    """How near the candidate's entries are to the text, in meaning and in spelling."""
    features = {}
    for kind, scores, softness in (("dense", found.dense, 0.07), ("lexical", found.lexical, 0.15)):
        best = features[kind] = groups.max(scores)
        # Differences from the best entry of any source, so that without their weights an example acts as a synonym.
        for source, among in (
            ("name", sources == Source.NAME),
            ("term", sources <= Source.SYNONYM),
            ("example", sources == Source.EXAMPLE),
        ):
            features[f"{kind}_{source}"] = groups.max(scores, among, best) - best
        near = np.sqrt(found.votes + (sources == Source.EXAMPLE)) * np.exp((scores - groups.spread(best)) / softness)
        features[f"{kind}_support"] = np.log(np.maximum(groups.sum(near), 1))
    features["nearness"] = -np.log(1.02 - features["dense"])
    features["term_nearness"] = -np.log(1.02 - features["dense"] - features["dense_term"])
    features["exact_term"] = groups.max(found.exact, sources <= Source.SYNONYM)
    return features


def _examples(
    index: Index, readings: Readings, found: Candidates, groups: _Groups, closeness: dict[str, Values]
) -> dict[str, Values]:
    """How many examples the candidate has, and how many of them are near the text."""
    votes = found.votes * (index.traits.sources[found.rows] == Source.EXAMPLE)
    counts = index.example_counts[found.concepts]
    if readings.view.hidden is not None:
        owners, rows = readings.view.hidden.tocoo().coords
        own = found.concepts[owners] == index.traits.concepts[rows][:, None]
        np.subtract.at(
            counts, owners, own * (readings.view.hidden.data * (index.traits.sources[rows] == Source.EXAMPLE))[:, None]
        )
    same = groups.sum(votes * found.exact)
    features = {
        "has_examples": counts > 0,
        "example_count": np.log1p(np.maximum(counts, 0)),
        "example_nearby": groups.sum(votes) > 0,
        "exact_votes": np.log1p(same),
        "exact_share": same / (1 + same.sum(axis=1, keepdims=True)),
    }
    gaps = found.dense - groups.spread(closeness["dense"].max(axis=1, keepdims=True))
    for name, softness in (("close_vote", 0.03), ("wide_vote", 0.1)):
        mass = groups.sum(np.sqrt(votes) * np.exp(gaps / softness))
        features[name] = mass / (1 + mass.sum(axis=1, keepdims=True))
    return features


def _lexicon(
    index: Index, meanings: csr_array, found: Candidates, groups: _Groups, others: dict[str, Values]
) -> dict[str, Values]:
    """How many of the candidate's phrases are near the text, and how far its entries' words mean what the text's do."""
    sources = index.traits.sources[found.rows]
    best, term = groups.max(found.meaning), groups.max(found.meaning, sources <= Source.SYNONYM)
    gaps = found.dense - groups.spread(others["dense"].max(axis=1, keepdims=True))
    mass = groups.sum((sources == Source.LEXICON) * np.exp(gaps / 0.1))
    return {
        "meaning": best,
        "meaning_term": term - best,
        "meaning_example": groups.max(found.meaning, sources == Source.EXAMPLE, best) - best,
        "same_meaning": best > _SAME,
        "same_meaning_term": term > _SAME,
        "exact_phrase": groups.max(found.exact, sources == Source.LEXICON),
        "phrase_vote": mass / (1 + mass.sum(axis=1, keepdims=True)),
        # "Hips hurt" is one letter from "lips hurt", but has no word that looks like a slip.
        "typo_in_unknown_word": others["one_typo"] * index.has_unknown(meanings)[:, None],
    }


def _words(index: Index, readings: Readings, best: Rows, term: Rows) -> dict[str, Values]:
    """How much of the text the words of the best entry and the best term match, and how much of theirs is matched."""
    ours, features, matches = readings.spelling, {}, []
    width = max(1, int((ours.rarity > 0).sum(axis=1).max()))
    # Words go on the first axes, since numpy is slow to take maxima along a short last one.
    words, rarity = ours.words.T[:width, None, :, None], ours.rarity[:, None, :width].astype(np.float32)
    for name, rows in (("entry", best), ("term", term)):
        theirs = np.moveaxis(index.gather(lambda segment: segment.spelling.words, rows), 2, 0).copy()
        their_rarity = index.gather(lambda segment: segment.spelling.rarity, rows).astype(np.float32)
        sizes = np.maximum(np.bitwise_count(words) + np.bitwise_count(theirs), 1)
        # The Dice coefficient of two words' letter pairs, counted from 0.4 up, since strangers share some too.
        alike = np.bitwise_count(words & theirs) / sizes.astype(np.float32)
        text_side, their_side = (np.moveaxis(np.maximum((2 * alike.max(axis) - 0.4) / 0.6, 0), 0, 2) for axis in (1, 0))
        matches.append(text_side)
        for side, match, weights in (
            (f"text_in_{name}", text_side, rarity),
            (f"{name}_in_text", their_side, their_rarity),
        ):
            total, matched = weights.sum(axis=2), (weights * match).sum(axis=2)
            features[side] = matched / np.maximum(total, 1)
            features[f"{side}_left"] = np.log1p(np.maximum(total - matched, 0))
    features["text_in_either"] = (rarity * np.maximum(*matches)).sum(axis=2) / np.maximum(rarity.sum(axis=2), 1)
    poles = index.gather(lambda segment: segment.spelling.poles, best)
    numbers, own = index.gather(lambda segment: segment.spelling.numbers, best), ours.numbers[:, None]
    return features | {
        "opposite": opposed(ours.poles[:, None], poles) > 0,
        "added_number": (numbers > 0) & (own == 0),
    }


def _contradictions(readings: Readings, best: Rows, opposite: Values) -> dict[str, Values]:
    """Whether the best entry has another number or goes the other way. Few texts have either, so few are compared."""
    other_number, opposite = np.zeros(best.shape, dtype=bool), opposite.copy()
    marked = [at for at, own in enumerate(readings.each) if own.language.quantities or own.language.origin]
    if not marked:
        return {"other_number": other_number, "opposite": opposite}
    # Only an entry with a number or a pole of its own can contradict.
    index, rows = readings.view.index, best[marked]
    spelling = index.gather(lambda own: own.spelling.numbers, rows), index.gather(lambda own: own.spelling.poles, rows)
    moves = np.array([[bool(readings.each[at].language.origin)] for at in marked])
    rows = np.where((spelling[0] > 0) | (moves & (spelling[1] > 0)) | index.traits.abbreviations[rows], rows, -1)
    entries = index.entries(np.unique(rows).tolist())
    for at, own in zip(marked, rows.tolist(), strict=True):
        for place, row in ((place, row) for place, row in enumerate(own) if row >= 0):
            text, entry = readings.each[at].language, readings.view.reader.read(entries[row].text)
            other_number[at, place] = numbers_differ(text, entry)
            opposite[at, place] |= bool(opposed(text.origin, entry.origin))
    return {"other_number": other_number, "opposite": opposite}


def _context(readings: Readings, concepts: Rows, best: Rows) -> dict[str, Values]:
    """How many values of the text's context the candidate's name or best entry agrees with, and contradicts."""
    index, counts = readings.view.index, np.zeros((2, *best.shape))
    marked, names = [at for at, own in enumerate(readings.each) if own.context], index.names[concepts]
    texts = index.texts(np.union1d(best[marked], names[marked]).tolist()) if marked else {}
    for at in marked:
        for place in np.flatnonzero(best[at] >= 0).tolist():
            pair = (compare_context(readings.each[at].context, texts[int(rows[at, place])]) for rows in (best, names))
            counts[:, at, place] = max(pair)
    return {"context_agrees": counts[0], "context_differs": counts[1]}


def _among_the_near(agrees: Values, dense: Values) -> Values:
    """Agreement with the context, less that of the nearest candidates: it chooses among them, and vouches for none."""
    gaps = dense - dense.max(axis=1, keepdims=True)
    agrees, near = agrees * np.exp(gaps / 0.5), np.exp(gaps / 0.07)
    centred: Values = agrees - np.average(agrees, axis=1, weights=near, keepdims=True)
    return centred


def _outdone(features: dict[str, Values]) -> Values:
    """The candidates that suit the context worse than one that has all the text's words. Their match is not exact."""
    fit = features["context_agrees"] - features["context_differs"]
    outdone: Values = fit < np.where(features["text_in_either"] > _SAME, fit, -np.inf).max(axis=1, keepdims=True)
    return outdone


def _whole_text(features: dict[str, Values]) -> Values:
    """The candidates whose best entry has all the words of the text, or their meanings, and no others."""
    same_words = np.minimum(features["text_in_entry"], features["entry_in_text"]) > _SAME
    agrees = ~(features["opposite"] | features["other_number"] | features.get("broader_phrase", False))
    whole: Values = (same_words | features.get("same_meaning", False)) & agrees
    return whole


def _typos(index: Index, readings: Readings, found: Candidates, groups: _Groups) -> dict[str, Values]:
    """Whether the text is a typo of an entry. One can send a text's vector anywhere, and spoils up to four trigrams."""
    owners = found.slots // CANDIDATES
    order = np.lexsort((-found.lexical, owners))
    places = np.arange(len(order)) - np.searchsorted(owners, owners)
    # Two typos spoil a few trigrams at most, so the entries of a long text's slips are spelled much like it.
    trigrams = np.diff(readings.spelling.grams.indptr)[owners[order]]
    near = found.lexical[order] > np.maximum(0.2, 1 - _SPOILT_BY_TYPOS / np.maximum(trigrams, 1))
    checked = order[(places < _CHECKED_FOR_TYPOS) & near & ~found.exact[order]]
    texts = index.texts(found.rows[checked].tolist())
    slips = np.zeros(len(order), dtype=np.int64)
    for at, owner, row in zip(checked.tolist(), owners[checked].tolist(), found.rows[checked].tolist(), strict=True):
        text, entry = (each.replace("'", "") for each in (readings.texts[owner], texts[row]))
        # Among short words and numbers, a letter's difference is seldom a slip.
        if (most := min(2, len(text) // 5)) and (edits := OSA.distance(text, entry, score_cutoff=most)) <= most:
            slips[at] = edits * (
                readings.each[owner].language.quantities == readings.view.reader.read(entry).quantities
            )
    one = groups.max(slips == 1)
    return {"one_typo": one, "two_typos": groups.max(slips == 2) * (1 - one)}


def _hierarchy(index: Index, concepts: Rows, dense: Values) -> dict[str, Values]:
    """A text that is near several children of a concept may mean that concept, and the other way round."""
    present = concepts >= 0
    mass = np.exp((dense - dense.max(axis=1, keepdims=True)) / 0.07) * present
    is_child = np.zeros((*concepts.shape, CANDIDATES), dtype=bool)
    for parents in np.moveaxis(index.parents[concepts], 2, 0):
        is_child |= parents[:, :, None] == concepts[:, None, :]
    is_child &= present[:, :, None] & present[:, None, :]
    names = index.segments["terms"].spelling.rarity[index.names[concepts]]
    return {
        "near_children": np.log1p((is_child * mass[:, :, None]).sum(axis=1)),
        "near_parents": (is_child * mass[:, None, :]).sum(axis=2),
        "name_length": np.log(np.maximum((names > 0).sum(axis=2), 1)),
    }
