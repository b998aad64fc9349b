from hypothesis import given
from hypothesis import strategies as st

from retriever.language.abbreviations import definitions, expanded

WORDS = st.lists(st.text("abc", min_size=2, max_size=5), min_size=2, max_size=4)
NOISE = st.text("xyXY ()[];.-\n")


@given(NOISE, WORDS, NOISE, st.text("xyXY -", max_size=8))
def test_only_a_defined_abbreviation_changes_a_mention(before, words, after, other):
    long, short = " ".join(words), "".join(word[0] for word in words).upper()
    defined = definitions(f"{before}. {long} ({short}) {after}")
    assert defined[short] == long
    assert expanded(f"early {short}", defined) == f"early {long}"
    untouched = f"{short.lower()} {short}S {other}".strip()
    assert expanded(untouched, {short: long}) == untouched
