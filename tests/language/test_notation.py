import pytest
from hypothesis import given
from hypothesis import strategies as st

from retriever.language.folding import fold
from retriever.language.notation import key_of
from retriever.language.reading import plain_reader
from retriever.language.wordlists import rows_of


@pytest.mark.parametrize(
    "spellings",
    [
        ("Crohn’s disease", "Crohn's disease.", "crohns disease"),
        ("Guillain–Barré", "Guillain-Barre", "guillain barre"),
        ("β-thalassemia", "ß-thalassemia", "beta thalassemia"),
        ("TNFα", "TNF-alpha"),
        ("HER2+ tumor", "HER2-positive tumor", "HER-2 +ve tumor"),
        ("factor IX", "factor 9", "factor nine"),
        ("a .5 mg", "a 0,5mg", "a 1/2 mg", "a ½ mg", "a 500 mcg", "a 500 µg", "a 0.50 milligrams"),
        ("a 1,000 mg", "a 1 g", "a 1.0 G"),
        ("a 1½ l", "a 1500 mL"),
        ("a 2mg/5ml", "a 0.4 MG/ML", "a 2 mg per 5 mL"),
        ("age ≥ 65", "age >= 65", "age greater than or equal to 65"),
    ],
)
def test_one_key_for_all_spellings(spellings):
    assert len({key_of(fold(text)) for text in spellings}) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("trisomy X", "trisomy 10"),
        ("HER2+", "HER2-"),
        ("HER2-", "HER2"),
        ("stroke?", "stroke"),
        ("-rash", "rash"),
        ("a -5", "a 5"),
        ("a 1.5", "a 15"),
        ("a 0,125 mg", "a 125 mg"),
        ("CD3 %", "CD3 #"),
        ("がん", "かん"),
        ("мой", "мои"),
    ],
)
def test_what_differs_keeps_its_own_key(one, other):
    assert key_of(fold(one)) != key_of(fold(other))


@given(st.lists(st.sampled_from([*"0159.,/:-+⁄½%()[]?$^ µαß٣²", "mg", "ml", "per ", "no ", "ii", "x"])) | st.text())
def test_any_text_can_be_read(pieces):
    text = "".join(pieces)
    assert bool(key_of(fold(text))) == bool(fold(text))
    assert plain_reader().read(text).findings >= 0


def test_the_word_lists_have_known_kinds_and_folded_items():
    kinds = {
        "modifiers": "severity timing filler side death hospital",
        "medication": "form route frequency salt note ending",
    }
    for name, known in kinds.items():
        assert {row["kind"] for row in rows_of(name)} == set(known.split())
        assert all(item and item == fold(item) for row in rows_of(name) for item in row["words"].split("|"))
    assert {row["looks"] for row in rows_of("cues")} == {"ahead", "behind", "nowhere", "stop"}
