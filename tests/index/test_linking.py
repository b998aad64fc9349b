import pytest
from samples import ontology_of

from retriever.index import linking
from retriever.index.linking import LexiconChoice, link_lexicon
from retriever.language.lexicon.lexicon import Lexicon, Phrases, Shorthand

WORDS = [("kidney", "renal"), ("pain", "ache")]
ROWS = [
    Phrases(("renal pain",), ("sore in the loins",)),
    Phrases(("alopecia", "baldness"), ("hair loss", "thin on top", "shedding")),
    Phrases(("dry cough",), ("hacking",), broader=("tussis",)),
    Phrases(("cough", "tussis"), ("barking",)),
    Phrases(("gout",), ("toe on fire",)),
]


@pytest.fixture(autouse=True)
def _small_lexicon(monkeypatch):
    shorthand = [Shorthand("DC", ("discharge", "dry cough", "cough")), Shorthand("AL", ("alopecia",))]
    monkeypatch.setattr(linking, "builtin_lexicon", lambda: Lexicon(ROWS, shorthand, WORDS))


def phrases_of(choice=None, **names):
    linked = link_lexicon(ontology_of(**names), choice or LexiconChoice())
    return {(entry.folded, entry.concept_id, entry.scope) for entry in linked.entries}


def test_a_row_links_by_a_name_a_synonym_or_the_same_meaning():
    found = phrases_of(A="Kidney ache", B="Atrichia|Baldness", C="Gout")
    assert {("sore in the loins", "A", "exact"), ("alopecia", "B", "exact"), ("toe on fire", "C", "exact")} <= found
    assert {("al", "B", "exact")} <= found


def test_the_first_formal_name_counts_most():
    assert ("shedding", "B", "exact") in phrases_of(A="Baldness", B="Alopecia")


def test_a_row_with_no_concept_goes_under_its_broader_one():
    assert ("hacking", "A", "narrow") in phrases_of(A="Cough")
    assert ("hacking", "B", "exact") in phrases_of(A="Cough", B="Dry cough")


def test_a_concept_without_a_link_keeps_its_own_wording():
    found = phrases_of(A="Alopecia", B="Loss of hair", C="Shedding", D="Cough", E="Gout", F="Renal pain")
    assert {text for text, concept, _ in found if concept == "A"} == {"baldness", "thin on top", "al"}


def test_the_senses_that_the_ontology_has_words_for_go_first():
    linked = link_lexicon(ontology_of(A="Cough", B="Dry cough"), LexiconChoice())
    assert linked.glossary.expander.expand("bad DC").text == "bad dry cough"
    assert {(e.concept_id, e.scope) for e in linked.entries if e.folded == "dc"} == {("B", "exact"), ("A", "related")}


def test_shorthand_that_says_how_names_no_concept(monkeypatch):
    shorthand = [Shorthand("PO", ("by mouth",)), Shorthand("MO", ("mouth",))]
    monkeypatch.setattr(linking, "builtin_lexicon", lambda: Lexicon(ROWS, shorthand, WORDS))
    assert {text for text, concept, _ in phrases_of(A="Mouth", B="Cough", C="Gout") if concept == "A"} == {"mo"}


def test_a_teams_own_rows_outrank_the_built_in_ones_and_may_give_an_id(tmp_path, caplog):
    (path := tmp_path / "ours.csv").write_text("terms,phrases\nG1,barking\nScurvy,loose teeth\n")
    found = phrases_of(LexiconChoice.of(path), A="Cough", G1="Gout")
    assert {row for row in found if row[0] in ("barking", "g1")} == {("barking", "G1", "exact")}
    assert "1 lexicon row left out" in caplog.text
    assert "ours.csv, line 3" in caplog.text
    assert phrases_of(LexiconChoice.of(["none", path]), A="Cough", G1="Gout") == {("barking", "G1", "exact")}


def test_none_turns_the_lexicon_off():
    assert link_lexicon(ontology_of(A="Cough"), LexiconChoice.of("none")) is None


@pytest.mark.usefixtures("with_builtin_lexicon")
@pytest.mark.parametrize(
    ("names", "medical"),
    [
        ("Software engineer,Nurse,Dental assistant,Head chef,Nail technician,Heart surgeon,Bus driver", False),
        ("Céphalée,Œdème des paupières,Vomissements", False),
        ("Headache,Alopecia,Insomnia", True),
        ("Glucose in Serum or Plasma,Potassium in Urine", True),
    ],
)
def test_only_a_medical_ontology_gets_the_built_in_lexicon(names, medical):
    ontology = ontology_of(**{name: name for name in names.split(",")})
    assert bool(link_lexicon(ontology, LexiconChoice())) is medical


def test_a_teams_own_rows_do_not_make_an_ontology_medical(tmp_path, with_builtin_lexicon):
    (tmp_path / "ours.csv").write_text("shorthand,senses\nSWE,software engineer\nPM,product manager\n")
    ontology = ontology_of(A="Software engineer", B="Product manager")
    assert link_lexicon(ontology, LexiconChoice.of(tmp_path / "ours.csv")).about["sources"] == ["ours.csv"]
