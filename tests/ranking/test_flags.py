import pytest
from samples import ontology_of

from retriever import Concept, Normalizer
from retriever.index.entries import Entry
from retriever.language.folding import fold
from retriever.language.negation import is_negated
from retriever.ranking.flags import Match, flags_of


@pytest.mark.parametrize(
    ("text", "concept", "flags"),
    [
        ("no headache", "headache", ("negation",)),
        ("no hair loss", "alopecia", ("negation",)),
        ("no appetite", "anorexia", ()),
        ("weight decreased", "weight", ("opposite",)),
        ("hypokalaemia", "hyper", ("opposite",)),
        ("right ventricular failure", "left", ("opposite",)),
        ("diabetes mellitus type II", "type1", ("opposite",)),
        ("diabetes mellitus type I", "type1", ()),
        ("headache and a rash", "headache", ("several_findings",)),
        ("hand, foot and mouth disease", "hfmd", ()),
        ("gap", "gap", ("abbreviation",)),
        ("GAP", "gap", ()),
    ],
)
@pytest.mark.parametrize("ranker", ["learned", "cosine"])
def test_wording(clinic, bert, text, concept, flags, ranker):
    alone = Normalizer.build(type(clinic.ontology)([clinic.ontology[concept]]), model=bert)
    (result,) = alone.normalize(text, ranker=ranker)
    assert result.flags == flags
    if ranker == "cosine":
        assert (result.decision, result.confidence) == ("review", None)
    else:
        assert (result.decision == "auto") == (text == "GAP")


@pytest.mark.parametrize(
    ("text", "term", "negated"),
    [
        ("denies chest pain", "chest pain", True),
        ("negative for rash", "rash", True),
        ("pain-free", "pain", True),
        ("fever: no", "fever", True),
        ("didn't have a headache", "headache", True),
        ("didn’t vomit", "vomiting", True),
        ("without fever", "fever", True),
        ("absence of fever", "fever", True),
        ("rash resolved", "rash", True),
        ("no loss of appetite", "loss of appetite", True),
        ("no history of seizures", "seizure", True),
        ("no decrease in weight", "weight loss", True),
        ("no memory problems", "memory impairment", True),
        ("no change in appetite", "decreased appetite", True),
        ("no 2nd seizure", "seizure", True),
        ("headache free.", "headache", True),
        ("headache - neg", "headache", True),
        ("-ve fever", "fever", True),
        ("appetite", "no appetite", True),
        ("no energy", "lack of energy", False),
        ("not sleeping", "can't sleep", False),
        ("can not sleep", "insomnia", False),
        ("not able to walk", "gait disturbance", False),
        ("absent reflexes", "loss of reflexes", False),
        ("nose bleed", "epistaxis", False),
        ("rash not otherwise specified", "rash", False),
    ],
)
def test_negation(text, term, negated):
    assert is_negated(text, term, [term]) is negated


@pytest.mark.parametrize(
    ("examples", "winner", "flags"),
    [
        ({"A": 30, "B": 1}, "A", ()),
        ({"A": 3, "B": 1}, "A", ("examples_disagree", "examples_contradict_term")),
        ({"B": 30}, "B", ("examples_contradict_term",)),
    ],
)
def test_old_coding_never_silently_outvotes_a_term(bert, examples, winner, flags):
    coded = [("cold", label) for label, count in examples.items() for _ in range(count)]
    (result,) = Normalizer.build(ontology_of(A="cold", B="coryza"), coded, model=bert).normalize("cold")
    assert (result.concept_id, result.flags, result.decision) == (winner, flags, "review" if flags else "auto")


def test_an_example_that_says_the_opposite_of_its_label_is_flagged(bert):
    normalizer = Normalizer.build(ontology_of(A="Hypokalaemia"), [("high potassium", "A")], model=bert)
    assert normalizer.normalize("high potassium")[0].flags == ("opposite",)


def test_the_opposite_term_loses_to_one_that_is_spelled_less_alike(bert):
    normalizer = Normalizer.build(ontology_of(A="blood potassium increased", B="blood potassium low"), model=bert)
    assert normalizer.normalize("blood potassium decreased")[0].concept_id == "B"


@pytest.mark.parametrize(
    ("text", "term", "flag"),
    [
        ("non-small cell lung cancer", "small cell lung cancer", "opposite"),
        ("intentional overdose", "unintentional overdose", "opposite"),
        ("heart rate irregular", "heart rate regular", "opposite"),
        ("breast cancer stage IIIA", "breast cancer stage IIA", "opposite"),
        ("hepatitis a", "hepatitis B", "opposite"),
        ("kidney disease v", "kidney disease stage 3", "opposite"),
        ("kidney disease", "kidney disease stage 3", "opposite"),
        ("pain in rt arm", "pain in left arm", "opposite"),
        ("pain in both arms", "pain in left arm", "opposite"),
        ("potassium normal", "potassium increased", "opposite"),
        ("potassium went down", "potassium increased", "opposite"),
        ("hypertension and hyperlipidaemia", "hyperlipidaemia", "several_findings"),
        ("nausea. vomiting.", "nausea", "several_findings"),
        ("trouble with balance", "balance disorder", None),
        ("left arm pain", "pain in left arm", None),
    ],
)
def test_near_twins(text, term, flag):
    entry = Entry("A", "name", term, fold(term))
    assert flags_of(Match(fold(text), Concept("A", term), entry, [entry], False, False)) == ((flag,) if flag else ())


def test_an_example_vouches_for_a_lack_but_not_for_a_denial_or_a_list(bert):
    examples = [("no energy", "A"), ("no fever", "B"), ("denies fever", "B"), ("fever and cough", "B")]
    normalizer = Normalizer.build(ontology_of(A="asthenia", B="fever", C="cough"), examples, model=bert)
    results = normalizer.normalize([*(text for text, _ in examples), "cough fever"])
    assert [result.flags for result in results] == [(), *[("negation",)] * 2, *[("several_findings",)] * 2]


def test_a_rival_counts_even_if_its_source_is_not_searched(bert):
    normalizer = Normalizer.build(ontology_of(A="cold", B="coryza"), [("cold", "B")], model=bert)
    (result,) = normalizer.normalize("cold", sources="example")
    assert (result.flags, result.decision) == (("examples_contradict_term",), "review")
