"""An index with the built-in lexicon. The encoder is random, so whatever is right here comes from the lexicon."""

import json

import pytest
from samples import ontology_of

from retriever import Concept, Normalizer, Ontology, Synonym
from retriever.contrastive.presets import PRESETS
from retriever.encoders.resolve import find_encoder
from retriever.index import linking
from retriever.language.lexicon.lexicon import builtin_lexicon
from retriever.training.job import Job

NAMES = {
    "htn": "Hypertension",
    "hair": "Alopecia",
    "head": "Headache",
    "belly": "Abdominal pain",
    "ms": "Multiple sclerosis",
    "mitral": "Mitral stenosis",
    "cough": "Cough",
    "fever": "Pyrexia",
    "broad": "Broad fifth finger",
    "short": "Short fifth finger",
    "femur": "Broad femur",
}


@pytest.fixture(scope="module")
def folder(bert, tmp_path_factory):
    path = tmp_path_factory.mktemp("lexicon") / "terms.idx"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(linking, "builtin_lexicon", builtin_lexicon)
        Normalizer.build(ontology_of(**NAMES), model=bert, output=path)
    return path


@pytest.fixture
def normalizer(folder):
    """The built-in lexicon is switched off again by now, so the folder must hold all that it needs."""
    return Normalizer.load(folder)


@pytest.fixture
def own(tmp_path):
    (path := tmp_path / "ours.csv").write_text("terms,phrases\nAsthenia,zonked|wiped right out\n")
    return path


@pytest.mark.parametrize(
    ("text", "concept", "source", "flags"),
    [
        ("HTN", "htn", "lexicon", ()),
        ("high blood pressure", "htn", "lexicon", ()),
        ("abd pain", "belly", "name", ()),
        ("wide 5th finger", "broad", "name", ()),
        ("widened thigh bones", "femur", "name", ()),
        ("hedache", "head", "name", ()),
        ("dry cough", "cough", "lexicon", ("broader_concept",)),
        ("no HTN", "htn", "name", ("negation",)),
    ],
)
def test_the_lexicon_is_evidence_and_never_makes_an_answer_auto(normalizer, text, concept, source, flags):
    (result,) = normalizer.normalize(text)
    assert (result.concept_id, result.matched_source, result.flags) == (concept, source, flags)
    assert result.decision == "review"


def test_a_term_is_still_auto_and_surer_than_a_phrase(normalizer):
    term, phrase = normalizer.normalize(["hypertension", "high blood pressure"])
    assert (term.decision, term.matched_source) == ("auto", "name")
    assert 0.5 < phrase.confidence < term.confidence


def test_spelling_out_loses_no_denial(normalizer):
    assert "negation" in normalizer.normalize("-ve cough")[0].flags


def test_several_senses_are_flagged_until_an_example_settles_them(normalizer):
    alone, inside = normalizer.normalize(["MS", "worsening MS"], top_k=2)
    assert {candidate.concept_id for candidate in alone.candidates} == {"ms", "mitral"}
    assert all("ambiguous_abbreviation" in result.flags for result in (alone, inside))
    normalizer.add_examples([("MS", "mitral")])
    (result,) = normalizer.normalize("MS")
    assert (result.concept_id, result.matched_source, result.flags, result.decision) == (
        "mitral",
        "example",
        (),
        "auto",
    )


def test_an_example_outranks_a_phrase_until_it_is_withdrawn(normalizer, tmp_path):
    example = [("high blood pressure", "head")]
    normalizer.add_examples(example)
    normalizer.save(tmp_path / "copy.idx")
    copy = Normalizer.load(tmp_path / "copy.idx")
    assert copy.normalize("high blood pressure")[0].concept_id == "head"
    copy.withdraw_examples(example)
    assert copy.normalize("high blood pressure")[0].concept_id == "htn"


@pytest.mark.parametrize("ranker", ["learned", "cosine"])
def test_sources_without_the_lexicon_leave_no_trace_of_it(normalizer, bert, ranker):
    plain = Normalizer.build(ontology_of(**NAMES), model=bert, lexicon="none")
    texts = ["HTN", "abd pain", "wide pinkie", "MS", "cough"]
    ours, theirs = (each.normalize(texts, sources=["name"], ranker=ranker) for each in (normalizer, plain))
    assert [(r.concept_id, r.flags, r.decision) for r in ours] == [(r.concept_id, r.flags, r.decision) for r in theirs]
    assert [r.score for r in ours] == pytest.approx([r.score for r in theirs], abs=1e-4)


def test_an_answer_does_not_depend_on_the_batch(normalizer):
    texts = ["HTN", "abd pain", "wide pinkie", "the", "?", "MS", "sore head"]
    together = normalizer.normalize(texts)
    alone = [normalizer.normalize(text)[0] for text in texts]
    assert [(r.concept_id, r.flags) for r in together] == [(r.concept_id, r.flags) for r in alone]
    assert [r.confidence for r in together] == pytest.approx([r.confidence for r in alone], abs=2e-4)


def test_a_phrase_gives_a_real_current_llt(bert, own):
    llts = (Synonym("Asthenia", code="1"), Synonym("Feeling zonked", code="2", current=False))
    normalizer = Normalizer.build(Ontology([Concept("1", "Asthenia", llts)]), model=bert, lexicon=own)
    (result,) = normalizer.normalize("zonked")
    assert (result.matched_source, result.llt_code, result.llt_name) == ("lexicon", "1", "Asthenia")


def test_info_says_how_much_was_linked(run, folder, index):
    assert "built-in: 9 of 3," in run("info", folder).stdout
    assert json.loads(run("info", index, "--json").stdout)["lexicon"] is None


@pytest.mark.parametrize("command", ["build-index", "train"])
def test_the_commands_take_a_teams_own_lexicon(run, terms, bert, own, command):
    run(command, terms, "--model", bert, "--lexicon", own, "-o", "own.idx")
    row = json.loads(run("normalize", "--index", "own.idx", "--format", "jsonl", "zonked").stdout)
    assert (row["concept_id"], row["matched_source"]) == ("007", "lexicon")
    assert "zonked" in run("sample", terms, "--lexicon", own, "--negatives", "none", "--set", "noise=0").stdout


@pytest.mark.usefixtures("with_builtin_lexicon")
@pytest.mark.parametrize("preset", ["default", "classifier", "generative", "paper-pubmedbert", "paper-sapbert"])
def test_pretraining_draws_on_it_but_for_the_papers_presets(bert, preset):
    job = Job(ontology_of(A="Hypertension|Hypertensive disorder"), (), (), find_encoder(bert), PRESETS[preset])
    (data,) = job.split()
    texts = {item.text for item in data.corpora[0].items} | {query.text for query in data.held_out}
    assert ("high blood pressure" in texts) is ("lexicon" in job.identity) is (not preset.startswith("paper"))


def test_a_phrase_that_lists_two_terms_is_split(bert, tmp_path):
    (tmp_path / "ours.csv").write_text("terms,phrases\nlimb pain,pain in hands and feet\n")
    ontology = ontology_of(A="limb pain", B="pain in hands", C="pain in feet")
    normalizer = Normalizer.build(ontology, model=bert, lexicon=["none", tmp_path / "ours.csv"])
    (result,) = normalizer.normalize("pain in hands and feet", split_composites=True)
    assert (result.concept_id, [part.concept_id for part in result.parts]) == ("A", ["B", "C"])
