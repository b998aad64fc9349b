import pytest

from retriever import RetrieverError
from retriever.language.lexicon.lexicon import Shorthand, builtin_lexicon, read_lexicon
from retriever.language.lexicon.meanings import Thesaurus
from retriever.language.lexicon.shorthand import Expander


@pytest.fixture(scope="module")
def expander():
    return Expander(builtin_lexicon().shorthand)


@pytest.fixture(scope="module")
def thesaurus():
    return Thesaurus(builtin_lexicon().words)


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        ("elevated ALT", "elevated alanine aminotransferase"),
        ("abd pain", "abdominal pain"),
        ("htn/COPD", "hypertension/chronic obstructive pulmonary disease"),
        ("two SVTs", "two supraventricular tachycardia"),
        ("SOB on exertion", "shortness of breath on exertion"),
        ("I sob all night", "i sob all night"),
        ("PAIN ALL OVER", "pain all over"),
        ("collagen type IV", "collagen type iv"),
        ("I'll be fine, we've said", "i'll be fine, we've said"),
    ],
)
def test_shorthand_is_spelled_out_and_words_are_not(expander, text, expanded):
    assert expander.expand(text).text == expanded


def test_only_an_abbreviation_with_several_senses_is_ambiguous(expander):
    assert [expander.expand(text).ambiguous for text in ("MS", "new PE", "COPD", "pain")] == [True, True, False, False]


def test_a_unit_is_no_abbreviation():
    expander = Expander([Shorthand("MS", ("multiple sclerosis",))])
    assert [expander.expand(text).text for text in ("qt 500 ms", "has ms")] == ["qt 500 ms", "has multiple sclerosis"]


@pytest.mark.parametrize(
    "texts",
    [
        ("kidney pain", "renal ache", "nephralgia", "my kidneys hurt"),
        ("short femur", "shortened thigh bones"),
        ("broad pinkie", "wide fifth finger"),
        ("hyperkalaemia", "hyperkalemia", "high blood potassium"),
        ("oesophageal haemorrhage", "bleeding from the esophagus"),
    ],
)
def test_equivalent_words_combine(thesaurus, texts):
    assert len(set(map(thesaurus.meaning, texts))) == 1


@pytest.mark.parametrize(
    "texts",
    [
        ("hyperkalemia", "hypokalemia"),
        ("ileus", "ileum"),
        ("conduct disorder", "conduction disorder"),
        ("left arm pain", "right arm pain"),
        ("no pain", "pain"),
        ("hepatitis a", "hepatitis"),
        ("type i diabetes", "type diabetes"),
        ("protein s deficiency", "protein deficiency"),
    ],
)
def test_different_findings_stay_apart(thesaurus, texts):
    assert len(set(map(thesaurus.meaning, texts))) == 2


def test_a_spreadsheets_csv_reads_as_the_clean_file(tmp_path):
    clean, saved = tmp_path / "clean.tsv", tmp_path / "saved.csv"
    clean.write_text("terms\tphrases\nCéphalée\tsore head|head hurts\n", encoding="utf-8")
    saved.write_bytes('Terms;Phrases;Notes\r\nCéphalée;"sore head \n head hurts|";ours\r\n;;\r\n'.encode("cp1252"))
    assert read_lexicon(saved).phrases[0].phrases == ("sore head", "head hurts")
    assert read_lexicon(saved).digest == read_lexicon(clean).digest


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("terms,notes\na,b\n", "terms and phrases, or shorthand and senses, or word and equivalents"),
        ("terms,phrases,word,equivalents\na,b,c,d\n", "one layer"),
        ("terms,phrases\nRash,spots\nNausea,\n", "line 3: a row needs both its terms and its phrases"),
        ("shorthand,senses,case\nAE,adverse event,yes\n", 'line 2: case must be "exact" or empty'),
        ("terms,phrases\n", "no rows"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, content, message):
    (path := tmp_path / "ours.csv").write_text(content)
    with pytest.raises(RetrieverError, match=message):
        read_lexicon(path)
