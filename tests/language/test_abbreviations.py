import pytest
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


@pytest.mark.parametrize(
    ("document", "mention", "long"),
    [
        ("We saw adverse drug reactions (ADRs).", "ADRs", "adverse drug reactions"),
        ("We studied soft tissue sarcomas (STSs).", "STSs", "soft tissue sarcomas"),
        ("Stromal tumors (STs) are rare.", "ST", "Stromal tumors"),
        ("He had a deep vein thrombosis (DVT).", "DVTs", "deep vein thrombosis"),
        ("WD (Wilson disease) is rare.", "WD", "Wilson disease"),
        ("Wilson disease(WD) is rare.", "WD", "Wilson disease"),
        ("He has Wilson\r\ndisease (WD).", "WD", "Wilson disease"),
        ("An MRI (done in March) was clear.", "MRI", "MRI"),
        ("The result(s) of the CT (chest).", "s", "s"),
    ],
)
def test_a_short_form_becomes_its_long_form_and_no_more(document, mention, long):
    assert expanded(mention, definitions(document)) == long
