import pytest
from samples import ontology_of

from retriever import Concept, Normalizer
from retriever.index.entries import Entry
from retriever.language.folding import fold
from retriever.language.reading import plain_reader
from retriever.ranking.flags import Match, wording_flags


def flags_of(text, term, source="name", name=None):
    """The flags of a text that matched an entry, of a concept whose name is that entry unless another is given."""
    match = Match(plain_reader().read(text), Concept("A", name or term), Entry("A", source, term, fold(term)))
    return tuple(wording_flags(match, plain_reader()))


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
        ("headache and a rash", "headache", ("several_findings", "left_out:rash")),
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
        assert (result.decision == "auto") == (not flags and text != "no appetite")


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
    assert ("negation" in flags_of(text, term)) is negated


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
    flags = flags_of(text, term)
    assert flag in flags if flag else not flags


@pytest.mark.parametrize(
    ("text", "term", "flags"),
    [
        ("vomiting blood", "vomiting", ("left_out:blood",)),
        ("respiratory depression", "depression", ("left_out:respiratory",)),
        ("rash due to measles", "rash", ("several_findings", "left_out:measles")),
        ("rash (measles)", "rash", ("several_findings", "left_out:measles")),
        ("rash - measles", "rash", ("several_findings", "left_out:measles")),
        ("fatal stroke", "stroke", ("left_out:fatal",)),
        ("trisomy 21", "trisomy", ("left_out:21",)),
        ("sudden death of patient", "sudden death", ()),
        ("worsening of mild nausea since Monday", "nausea", ()),
        ("nausea (severe) x 3 days", "nausea", ()),
        ("feeling very dizzy", "dizziness", ()),
        ("elevated lipase", "lipase increased", ()),
        ("head ache", "headache", ()),
        ("vommiting", "vomiting", ()),
        ("room is spinning", "vertigo", ()),
    ],
)
def test_words_that_the_answer_leaves_out_are_named(text, term, flags):
    assert flags_of(text, term) == flags


@pytest.mark.parametrize(
    ("text", "term", "flags"),
    [
        *((text, "rash", ("negation",)) for text in ("rash: N", "rash = 0", "rash (-)", "Ø rash", "rash 0/10")),
        *((text, "rash", ("uncertain",)) for text in ("?rash", "rash?", "possible rash", "rash: unknown")),
        ("normal hearing", "hearing", ("negation",)),
        ("h/o rash", "rash", ("historical",)),
        ("rash prophylaxis", "rash", ("hypothetical",)),
        ("mother has a rash", "rash", ("other_person",)),
        ("stroke, family history", "family history of stroke", ()),
        ("stroke", "family history of stroke", ("other_person",)),
        ("negative pregnancy test", "pregnancy test negative", ()),
    ],
)
def test_only_a_present_finding_is_clear_unless_the_concept_says_otherwise(text, term, flags):
    assert flags_of(text, term) == flags


@pytest.mark.parametrize(
    ("text", "term", "opposite"),
    [
        ("a .5 mg", "a 5 mg", True),
        ("a 5 mcg", "a 5 mg", True),
        ("a 2mg/5ml", "a 2 mg/ml", True),
        ("a 5 mg 2 mg", "a 5 mg", True),
        ("abc 10 mg / xyz 5 mg", "abc 5 mg / xyz 10 mg", True),
        ("abc/xyz 10/5 mg", "abc 5 mg / xyz 10 mg", True),
        ("5 mg xyz, 10 mg abc", "abc 5 mg / xyz 10 mg", True),
        ("↑ libido", "libido decreased", True),
        ("age > 65", "age less than 65", True),
        ("shunt from right to left", "left-to-right shunt", True),
        ("xyz/abc 10/5 mg", "abc 5 mg / xyz 10 mg", False),
        ("abc 0,5 g for 3 days", "abc 500 mg", False),
        ("rash for 3 days", "rash for 2 days", False),
        ("abc 5", "abc 5 mg", False),
        ("type 14 disease", "disease type XIV", False),
    ],
)
def test_numbers_units_and_signs(text, term, opposite):
    assert ("opposite" in flags_of(text, term)) is opposite


def test_an_example_vouches_for_no_outcome_and_no_status():
    assert flags_of("died of flu", "died of flu", "example", "flu") == ("left_out:died",)
    assert flags_of("possible flu", "possible flu", "example", "flu") == ("uncertain",)


def test_an_example_vouches_for_a_lack_but_not_for_a_denial_or_a_list(bert):
    examples = [("no energy", "A"), ("no fever", "B"), ("denies fever", "B"), ("fever and cough", "B")]
    normalizer = Normalizer.build(ontology_of(A="asthenia", B="fever", C="cough"), examples, model=bert)
    results = normalizer.normalize([*(text for text, _ in examples), "cough fever"])
    assert [result.flags[:1] for result in results] == [(), *[("negation",)] * 2, *[("several_findings",)] * 2]


def test_a_rival_counts_even_if_its_source_is_not_searched(bert):
    normalizer = Normalizer.build(ontology_of(A="cold", B="coryza"), [("cold", "B")], model=bert)
    (result,) = normalizer.normalize("cold", sources="example")
    assert (result.flags, result.decision) == (("examples_contradict_term",), "review")
