"""The form of the lexicon that ships with the package."""

import re
from collections import Counter
from functools import reduce
from operator import or_

import pytest

from retriever.language.folding import fold
from retriever.language.lexicon.lexicon import DATA, builtin_lexicon
from retriever.language.polarity import opposed, poles_of
from retriever.language.words import words_of

HEADERS = {
    "phrases": ["terms", "phrases", "broader"],
    "shorthand": ["shorthand", "senses", "case"],
    "words": ["word", "equivalents"],
}


# Here the opposite word speaks of something else than the finding, such as a threshold, a cause or a place.
NO_CONTRADICTIONS = {
    *("inherited high phenylalanine", "21-hydroxylase deficiency", "parathyroids driven by low vitamin D"),
    *("sore high on right of abdomen", "sore high on left of abdomen", "chest barely rising"),
    *("pain threshold has dropped", "very high pain threshold", "heart lost its normal rhythm"),
    *("fever and low pressure after CAR-T", "alkalotic from hyperventilating", "needs hypoallergenic tape"),
    *("cry at the drop of a hat", "losing loads of blood each cycle", "female pattern thinning"),
    *("body temperature increased", "therapeutic response decreased"),
}


def repeated(texts):
    return [text for text, count in Counter(map(fold, texts)).items() if count > 1]


@pytest.mark.parametrize("path", sorted(DATA.glob("*/*")), ids=lambda path: f"{path.parent.name}/{path.name}")
def test_each_file_is_plain_and_even(path):
    header, *rows = (line.split("\t") for line in path.read_text(encoding="utf-8").splitlines())
    assert header == HEADERS[path.parent.name]
    assert [row for row in rows if len(row) != len(header)] == []
    items = [item for row in rows for cell in row if cell for item in cell.split("|")]
    assert [item for item in items if not item or item != " ".join(item.split()) or '"' in item] == []
    assert [item for item in items if re.search(r"\d{6}|[A-Z]{2,}:\d", item)] == [], "no terminology's codes"


def test_every_layer_is_whole():
    lexicon = builtin_lexicon()
    assert len(lexicon.phrases) > 3000
    assert len(lexicon.shorthand) > 1500
    assert len(lexicon.words) > 1500
    assert [row.terms[0] for row in lexicon.phrases if len(row.phrases) < 3] == []


def test_nothing_stands_twice():
    lexicon = builtin_lexicon()
    assert repeated(text for row in lexicon.phrases for text in (*row.terms, *row.phrases)) == []
    assert repeated(row.text for row in lexicon.shorthand) == []
    assert repeated(word for words in lexicon.words for word in words) == []
    assert [row.terms[0] for row in lexicon.phrases if set(map(fold, row.terms)) & set(map(fold, row.broader))] == []


def contradicts(text, terms):
    """Whether the text has a direction or side, such as "low" or "left", and the terms have only its opposite."""
    if re.search(r"\bnot\b|n't\b", text):  # "Can't get warm" is being cold.
        return False
    ours, theirs = (reduce(or_, map(poles_of, words_of(fold(each))), 0) for each in (text, " ".join(terms)))
    return bool(opposed(ours, theirs))


def test_no_phrase_contradicts_its_concept():
    assert contradicts("potassium came back low", ["hyperkalaemia"])
    assert contradicts("right side gave out", ["left hemiparesis"])
    rows = builtin_lexicon().phrases
    found = {text for row in rows for text in (*row.phrases, *row.broader) if contradicts(text, row.terms)}
    assert found == NO_CONTRADICTIONS
