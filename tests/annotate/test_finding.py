import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retriever import Concept, Normalizer, Ontology, RetrieverError, Synonym
from retriever.annotate import annotator
from retriever.datasets.annotated import MAX_DOCUMENT_CHARACTERS


def concepts(normalizer, text, **options):
    return [mention.concept_id for mention in normalizer.annotate(text, **options)[0]]


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("She had fevers and a rash.", "fever rash"),
        ("Nothing of note today.", ""),
        ("He has a long, narrow face.", "long narrow"),
        ("A long, narrow face, low-set ears.", "long narrow low"),
        ("Pain in the knee and hip.", "knee hip"),
        ("Knee and hip pain.", "knee hip"),
        ("Nausea and vomiting.", "nausea vomiting"),
        ("The liver was mildly enlarged.", "liver"),
        ("Ulcerative colitis.", "uc"),
        ("Colitis and acute chest pain.", "colitis chest"),
        ("A cafe au lait spot.", "cafe"),
        ("Seen in the pain clinic.", ""),
        ("She had ALL.", "all"),
        ("She ate all of it.", ""),
        ("It hit his chest. Pain followed.", "pain"),
        ("Wilson disease (WD) is rare. WD is treatable.", "wilson wilson wilson"),
        ("Chest pain (CP). The CP is worse.", "chest chest chest"),
        ("WD is treatable.", ""),
    ],
)
def test_the_concepts_of_a_text(findings, text, expected, fast):
    assert concepts(findings, text, fast=fast) == expected.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("No seizures, ataxia or tremor.", "absent absent absent"),
        ("Absent speech, ataxia and tremor.", "present present present"),
        ("The liver is not enlarged.", "absent"),
        ("No fever but a rash. Possible asthma.", "absent present uncertain"),
        ("He developed septic shock and died on 22-Jan.", "present present"),
        ("She denies fever, cough or\nrash.", "absent absent absent"),
        ("No fever\nRash on both arms", "absent present"),
        ("Fever: denied\nSkin: rash", "absent present"),
        ("PAST MEDICAL HISTORY:\n1. Asthma\n2. Colitis\n\nShe has a cough.", "historical historical present"),
        ("Family history\nMaternal side: asthma\nExam: rash", "other_person present"),
        ("History of present illness: fever.", "present"),
        ("Negative for:\n- fever\n- cough", "absent absent"),
        ("S: Cough. FHx: asthma.\nO: Fever.", "present other_person present"),
        ("PMH:\nAsthma\nA: cough", "historical present"),
        ("Family history: asthma. Today she has a fever.", "other_person present"),
        ("Past history: asthma  Exam: rash", "historical present"),
        ("+nausea, -vomiting\n- cough", "present absent present"),
        ("Asthma should be ruled out.", "uncertain"),
        ("Return to the ER for chest pain or fever.", "hypothetical hypothetical"),
        ("Return if fever develops.", "hypothetical"),
    ],
)
def test_the_statuses_in_a_text(findings, text, expected):
    assert [mention.status for mention in findings.annotate(text)[0]] == expected.split()


def test_only_a_present_finding_is_auto(findings):
    [found] = findings.annotate("Cough, but no fever. Possible asthma.")
    assert [(m.decision, m.flags) for m in found] == [
        ("auto", ()),
        ("review", ("negation",)),
        ("review", ("uncertain",)),
    ]


def test_nested_mentions_come_on_request(findings):
    assert concepts(findings, "Ulcerative colitis; nausea and vomiting.", nested=True) == [
        *("uc", "colitis", "nausea", "both", "vomiting")
    ]


@given(st.lists(st.text(" \r\n\té😀ßİﬁ\u0301\u200b.,()-", max_size=8), min_size=3, max_size=3))
def test_offsets_index_the_text_as_it_was_given(findings, noise):
    text = f"{noise[0]}; ＦＥＶＥＲ ;{noise[1]};\r\nCafe\u0301-au-lait spots ;{noise[2]}"
    [found] = findings.annotate(text)
    assert [(text[m.start : m.end], m.text) for m in found] == [
        (s, s) for s in ("ＦＥＶＥＲ", "Cafe\u0301-au-lait spots")
    ]


@given(st.lists(st.sampled_from([*"()[],.:-/\n ", " and ", "no ", "pain", " knee", "WD", "Wilson disease ", "ﬁ", "↑"])))
def test_any_text_has_mentions_that_lie_in_it_in_order(findings, pieces):
    [found] = findings.annotate(text := "".join(pieces), nested=True)
    assert all(0 <= mention.start < mention.end <= len(text) for mention in found)
    assert [mention.start for mention in found] == sorted(mention.start for mention in found)


def test_a_document_gets_the_same_mentions_in_any_batch(findings, monkeypatch):
    texts = ["Wilson disease (WD).", None, "WD and fever.", "", "No cough."]
    together = findings.annotate(texts)
    monkeypatch.setattr(annotator, "_DOCUMENTS_AT_ONCE", 1)
    assert [len(own) for own in together] == [2, 0, 1, 0, 1]
    assert findings.annotate(texts[::-1])[::-1] == together


def test_a_document_over_the_limit_is_refused(findings):
    with pytest.raises(RetrieverError, match="Document 2 has over 1,000,000 characters"):
        findings.annotate(["fever", "a" * (MAX_DOCUMENT_CHARACTERS + 1)])


def test_added_examples_are_found_at_once(findings_index):
    normalizer = Normalizer.load(findings_index)
    assert concepts(normalizer, "She has the shakes.") == []
    normalizer.add_examples([("shakes", "tremor")])
    assert concepts(normalizer, "She has the shakes.") == ["tremor"]


@pytest.fixture(scope="module")
def tree(index):
    organs = ("liver", "kidney", "spleen", "thumb")
    return Normalizer.build(
        Ontology(
            [
                Concept("all", "All"),
                Concept("modifier", "Modifier", parents=("all",)),
                Concept("mild", "Mild", parents=("modifier",)),
                Concept("trunk", "Abnormality", parents=("all",)),
                *(Concept(f"n{n}", f"Sign {n}", parents=("trunk",)) for n in range(100)),
                *(Concept(o, f"Small {o}", (Synonym(f"Hypoplastic {o}"),), parents=("trunk",)) for o in organs),
                Concept("jaw", "Hypoplastic mandibular condyle", parents=("trunk",)),
                Concept("nevus", "Nevus", parents=("trunk",)),
                Concept("blue", "Blue nevus", parents=("nevus",)),
                Concept("basal", "Basal cell nevus", parents=("trunk",)),
            ]
        ),
        model=index,
    )


def test_what_only_describes_findings_is_none_unless_asked_for(tree):
    text = "All had a mild abnormality: a nevus."
    assert concepts(tree, text) == ["nevus"]
    assert concepts(tree, text, restrict={"subtree": "Modifier"}) == ["mild"]


def test_synonyms_teach_which_words_stand_for_each_other(tree):
    [[found], others] = tree.annotate(["A small mandibular condyle.", "A normal mandibular condyle."])
    assert (found.concept_id, found.decision, others) == ("jaw", "review", [])


def test_a_nested_word_is_a_mention_only_if_the_outer_concept_is_a_kind_of_it(tree):
    assert concepts(tree, "A blue nevus and a basal cell nevus.", nested=True) == ["blue", "nevus", "basal"]


def test_normalize_points_to_annotate_for_a_paragraph(findings, caplog):
    with caplog.at_level(logging.WARNING):
        findings.normalize(["fever"])
        assert "annotate" not in caplog.text
        findings.normalize(["She came in with a fever and a cough. " * 3])
    assert "retriever annotate" in caplog.text
