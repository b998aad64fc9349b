"""What is `auto` once a text has been read: notation, case, codes, medications and context."""

import csv
import io
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import ontology_of

from retriever import Concept, Normalizer, Ontology
from retriever.engine.options import QueryOptions
from retriever.errors import RetrieverError
from retriever.ranking.calibration import Record


def build(bert, *names, examples=None):
    return Normalizer.build(ontology_of(**{name.split("|")[0]: name for name in names}), examples, model=bert)


def answers(normalizer, *texts, context=None):
    results = normalizer._engine.normalize(texts, QueryOptions(), context)
    return [(result.concept_id, result.decision, *result.flags) for result in results]


def with_threshold(normalizer, right):
    """The same index, calibrated on held-out texts that were all right, or all wrong."""
    bundle, count = normalizer._engine.bundle, 200
    record = Record([0.5] * count, [right] * count, [False] * count, [1] * count, [])
    curve = replace(bundle.ranker.curve, weights={"constant": 9.0})
    normalizer._engine.bundle = replace(bundle, ranker=replace(bundle.ranker, curve=curve, record=record))
    return normalizer


def test_another_notation_is_an_exact_match_unless_it_joins_two_concepts(bert):
    normalizer = build(bert, "Sjögren syndrome", "Factor IX", "rosé", "rose")
    assert answers(normalizer, "Sjogren syndrome.", "factor 9", "rosé", "rose") == [
        (concept, "auto") for concept in ("Sjögren syndrome", "Factor IX", "rosé", "rose")
    ]
    assert answers(normalizer, "rosè")[0][1:] == ("review", "shared_name")


def test_added_examples_match_in_another_notation_too(bert):
    normalizer = build(bert, "asthenia", "rash")
    normalizer.add_examples([("can't get going", "asthenia")])
    assert answers(normalizer, "Can’t get going.") == [("asthenia", "auto")]


def test_an_index_with_the_first_folding_keeps_it(bert):
    normalizer = build(bert, "Sjögren syndrome", "rash")
    bundle = normalizer._engine.bundle
    normalizer._engine.bundle = replace(bundle, index=replace(bundle.index, folding=1))
    assert answers(normalizer, "Sjogren syndrome")[0][1] != "auto"


def test_the_right_number_and_direction_rank_first(bert):
    names = "drug 0.05 MG Tablet", "drug 50 MG Tablet", "Left-to-right shunt", "Right-to-left shunt"
    found = answers(build(bert, *names), "drug 50 mcg tablets", "shunt from right to left", "shunt from left to right")
    assert [concept for concept, *_ in found] == [names[0], names[3], names[2]]


def test_a_symbol_in_another_case_is_flagged_and_the_same_case_wins(bert):
    normalizer = build(bert, "millimolar|mM", "millimeter|mm", "cobalt|Co", "flu")
    assert answers(normalizer, "mM", "mm", "CO", "Flu") == [
        ("millimolar", "auto"),
        ("millimeter", "auto"),
        ("cobalt", "review", "other_case"),
        ("flu", "auto"),
    ]
    assert answers(normalizer, "MM")[0][1:] == ("review", "other_case", "shared_name")


def test_a_one_letter_code_finds_its_concept(bert):
    concepts = [Concept("1", "FEMALE", details={"concept_code": "F"}), Concept("2", "MALE")]
    assert answers(Normalizer.build(Ontology(concepts), model=bert), "F") == [("1", "review", "code")]


@pytest.fixture(scope="module")
def substances(bert):
    return build(bert, "warfarin", "ramipril", "amlodipine", "losartan", "potassium", "calcium", "calcium acetate")


@pytest.mark.parametrize(
    ("text", "concept"),
    [
        ("Warfarin sodium 2,5 mg tabs PO once daily", "warfarin"),
        ("losartan potassium", "losartan"),
        ("Norvasc (amlodipine besylate) (5 mg)", "amlodipine"),
        ("calcium acetate 667 mg", "calcium acetate"),
        ("calcium carbonate", "calcium"),
        ("ramipril10mg p.o. b.i.d. q4-6h x2", "ramipril"),
        ("warfarin susp sugar free prn", "warfarin"),
    ],
)
def test_a_medication_is_as_sure_as_its_substance(substances, text, concept):
    result, plain = substances.normalize([text, concept])
    assert (result.concept_id, result.decision, result.confidence) == (concept, "auto", plain.confidence)


@pytest.mark.parametrize(
    "text",
    [
        "ramipril/amlodipine 5/5 mg",
        "ramipril + felodipine",
        "ramipril-felodipine",
        "ramipril (amlodipine)",
        "ramipril (hctz)",
        "calcium potassium",
        "ramipril calcium acetate",
        "ramipril 5/325",
        "ramipril PM",
        "losartan plus",
        "calcium-47",
        "placebo (warfarin)",
        "no warfarin",
        "warfarin 5 mg?",
    ],
)
def test_a_combination_or_a_doubt_is_flagged(substances, text):
    assert substances.normalize(text)[0].flags


def test_only_a_list_of_substances_sets_a_form_aside(bert):
    assert answers(build(bert, "ulcer", "rash", "headache"), "oral ulcer") == [("ulcer", "review", "left_out:oral")]


def test_examples_teach_which_words_may_be_left_out(bert):
    normalizer = build(bert, "cramp", "rash")
    assert answers(normalizer, "calf cramp")[0][2:] == ("left_out:calf",)
    normalizer.add_examples([("cramps of the calf at rest", "cramp")])
    assert answers(normalizer, "calf cramp")[0][2:] == ()
    normalizer.withdraw_examples([("cramps of the calf at rest", "cramp")])
    assert answers(normalizer, "calf cramp")[0][2:] == ("left_out:calf",)


def test_a_finding_of_its_own_takes_several_examples_and_a_death_cannot_be_taught(bert):
    normalizer = build(bert, "myalgia", "rhabdomyolysis", "rash")
    normalizer.add_examples([("myalgia and fever", "myalgia"), ("near rhabdomyolysis or so", "myalgia")])
    normalizer.add_examples([(f"myalgia {word} dead", "myalgia") for word in ("now", "soon", "later", "today")])
    texts = "fever myalgia", "myalgia myalgia myalgia rhabdomyolysis", "myalgia dead"
    assert [result.flags[-1] for result in normalizer.normalize(texts, restrict={"subtree": "myalgia"})] == [
        f"left_out:{word}" for word in ("fever", "rhabdomyolysis", "dead")
    ]
    normalizer.add_examples([(f"{word} rhabdomyolysis", "myalgia") for word in ("mock", "pseudo", "sham")])
    assert normalizer.normalize(texts[1], restrict={"subtree": "myalgia"})[0].flags == ()


def test_the_fuller_concept_wins_over_a_commoner_one(bert):
    examples = [(f"{word} diarrhea", "diarrhea", word) for word in "abcdefghijklmnopqrstuvwxyz"]
    normalizer = build(bert, "diarrhea", "infectious diarrhea", examples=examples)
    assert answers(normalizer, "diarrhea infectious")[0][0] == "infectious diarrhea"


def test_exact_matches_are_auto_where_no_threshold_shows_the_precision(bert, caplog):
    normalizer = with_threshold(build(bert, "headache", "rash"), right=False)
    assert answers(normalizer, "Headache", "bad headache") == [("headache", "auto"), ("headache", "review")]
    assert "only exact matches are auto" in caplog.text


TERMS = [
    "warfarin 5 mg tablet",
    "dexamethasone 2 mg/ml",
    "factor 8 deficiency",
    "her2+ cancer",
    "age > 65 years",
    "rash",
]
CHANGES = [
    *(("5 ", other) for other in (".5 ", "0,5 ", "50 ", "5.5 ", "1/2 ")),
    *(("mg", other) for other in ("g", "mcg", "ml", "mmol", "units")),
    *(("8", other) for other in ("VII", "18", "nine")),
    *(("/ml", "/5ml"), ("/ml", "/l"), ("2", "3"), ("+", "-"), (">", "<"), (">", "≥"), ("65", "56")),
]
STATUSES = [
    "no {}",
    "{}: N",
    "{} = 0",
    "{} (-)",
    "?{}",
    "{} unlikely",
    "history of {}",
    "risk of {}",
    "{} prophylaxis",
    "father has {}",
]


@pytest.fixture(scope="module")
def trusting(bert):
    return with_threshold(build(bert, *TERMS), right=True)


def test_the_trusting_index_codes_whatever_is_not_flagged(trusting):
    assert answers(trusting, *(f"new {term}" for term in TERMS)) == [(term, "auto") for term in TERMS]


@pytest.mark.parametrize(
    ("term", "text"),
    [
        ("loss of energy", "lots of energy"),
        ("lack of sleep", "lots of sleep"),
        ("libido decreased", "libido"),
        ("libido decreased", "libido ▲"),
        ("pain", "less pain"),
        ("night blindness", "right blindness"),
        ("intracardiac mass", "extracardiac mass"),
        ("muscle twitching", "muscle itching twitching"),
        ("vomiting", "almost vomiting"),
        ("nausea", "nausea [ ]"),
        ("nausea", "[-] nausea"),
        ("nausea", "¬nausea"),
        ("nausea", "nausea grade 5"),
        ("cardiac death", "cardiac death admitted"),
        ("insulin 70/30", "insulin 30/70"),
        ("age under 18", "age over 18"),
        ("warfarin 5 mg", "warfarin.5 mg"),
        ("digoxin 125 mg", "digoxin ,125 mg"),
        ("heparin 5 iu", "heparin 5.000 iu"),
    ],
)
def test_a_text_that_only_looks_like_a_term_is_flagged(bert, term, text):
    normalizer = with_threshold(build(bert, term), right=True)
    assert [result.decision for result in normalizer.normalize([f"new {term}", text])] == ["auto", "review"]


@given(
    st.sampled_from([(term, term.replace(*change)) for term in TERMS for change in CHANGES if change[0] in term])
    | st.tuples(st.sampled_from(TERMS), st.sampled_from(STATUSES)).map(lambda pair: (pair[0], pair[1].format(pair[0]))),
    st.sampled_from([str, str.upper, "new {}".format]),
)
def test_a_change_of_number_unit_sign_or_status_is_never_auto(trusting, pair, dress):
    term, changed = pair
    assert answers(trusting, dress(changed))[0][:2] != (term, "auto")


LABS = (
    "Glucose",
    "Glucose [Mass/volume] in Urine",
    "Glucose [Moles/volume] in Urine",
    "Monocytes [#/volume] in Blood",
    "Monocytes/100 leukocytes in Blood",
)


def test_context_chooses_among_candidates(bert):
    context = [{"f": "Urine", "u": "mg/dL"}, {"f": "Urine", "u": "mmol/L"}, {"u": "K/uL"}, {"u": "%"}, {"site": "Oslo"}]
    found = answers(build(bert, *LABS), *["Glucose"] * 2, *["Monocytes"] * 2, "Glucose", context=context)
    assert [concept for concept, *_ in found] == [*LABS[1:], LABS[0]]
    assert found[-1] == ("Glucose", "auto")


def test_an_answer_that_contradicts_the_context_is_flagged(bert):
    normalizer = build(bert, "Sodium in Serum", "Rash", examples=[("Na", "Sodium in Serum")])
    assert answers(normalizer, "Na", "Na", context=[{"fluid": "Blood"}, {"fluid": "Urine"}]) == [
        ("Sodium in Serum", "auto"),
        ("Sodium in Serum", "review", "other_context"),
    ]


def test_context_tells_examples_and_rows_apart(run, tmp_path, bert):
    (tmp_path / "terms.csv").write_text("id,name\nA,alpha\nB,beta\n")
    (tmp_path / "coded.csv").write_text("text,ward,concept\nlevel one,north,A\nlevel one,south,B\n")
    (tmp_path / "new.csv").write_text("unit,text\nSouth,level one\nnorth,level one\nsouth,level one\n")
    run("build-index", "terms.csv", "--examples", "coded.csv", "--context-column", "ward", "--model", bert, "-o", "x")
    output = run("normalize", "--index", "x", "--input", "new.csv", "--context-column", "unit").stdout
    rows = csv.DictReader(io.StringIO(output), delimiter="\t")
    assert [(row["text"], row["concept_id"], row["decision"]) for row in rows] == [
        ("level one", concept, "auto") for concept in "BAB"
    ]
    error = run("normalize", "--input", "new.csv", "--text-column", "text", "--text-column", "unit", status=2).stderr
    assert "--context-column" in error


@pytest.mark.parametrize("context", [{"fluid": "Urine"}, ["Urine"], [{"fluid": 3}], [], 5])
def test_a_malformed_context_is_refused(clinic, context):
    with pytest.raises(RetrieverError, match="context"):
        answers(clinic, "rash", context=context)
