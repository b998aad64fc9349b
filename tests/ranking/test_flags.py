import pytest
from samples import ontology_of

from retriever import Normalizer
from retriever.ranking.negation import is_negated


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
    assert result.decision != "auto" or not flags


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
