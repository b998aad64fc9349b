import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import ontology_of

from retriever import Normalizer


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("Nausea and vomiting", ["Nausea", "vomiting"]),
        ("pain in hands and feet", ["pain in hands", "pain in feet"]),
        ("neck and back pain", ["neck pain", "back pain"]),
        ("headache, nausea/vomiting", ["headache", "nausea", "vomiting"]),
        ("pain in hands and nausea", ["pain in hands", "nausea"]),
        ("no nausea or vomiting", ["no nausea", "no vomiting"]),
        ("denies nausea and has headache", ["denies nausea", "has headache"]),
        ("nausea due to headache", ["nausea", "headache"]),
        ("pain in hands leading to death", ["pain in hands", "death"]),
        ("nausea (severe) - vomiting", ["nausea", "vomiting"]),
        ("She had a headache. Later she had nausea and died", ["She had a headache", "Later she had nausea", "died"]),
        ("hand, foot and mouth disease", []),
        ("head, shoulder and knee syndrome", []),
        ("pain, abdominal", []),
        ("headache", []),
    ],
)
def test_parts(clinic, text, parts):
    (result,) = clinic.normalize(text, split_composites=True)
    assert [part.text for part in result.parts] == parts
    assert all(part.decision != "auto" and "several_findings" in part.flags for part in result.parts)
    assert clinic.normalize(text)[0].parts == ()


def test_a_term_is_split_only_into_other_terms(bert):
    ontology = ontology_of(A="nausea and vomiting", B="nausea", C="vomiting", D="pins and needles")
    both, whole = Normalizer.build(ontology, model=bert).normalize(
        [ontology[i].name for i in "AD"], split_composites=True
    )
    assert ([part.concept_id for part in both.parts], whole.parts) == (["B", "C"], ())


@given(st.lists(st.sampled_from(["and", "or", ",", "/", "no", "in", "of", "pain", "é", "1", "&", " "]), max_size=8))
def test_any_text_keeps_its_row(clinic, words):
    (result,) = clinic.normalize(" ".join(words), split_composites=True)
    assert result.text == " ".join(words)
    assert len(result.parts) != 1


def test_each_finding_gets_a_numbered_row(run, index):
    output = run("normalize", "--index", index, "--split-composites", "rash and nausea", "rash", "").stdout
    rows = csv.DictReader(io.StringIO(output), delimiter="\t")
    assert [(row["text"], row["part"], row["part_text"], row["concept_id"]) for row in rows] == [
        ("rash and nausea", "1", "rash", "012"),
        ("rash and nausea", "2", "nausea", "010"),
        ("rash", "1", "rash", "012"),
        ("", "1", "", ""),
    ]


def test_a_closing_denial_goes_to_every_part(clinic):
    (result,) = clinic.normalize("nausea and vomiting denied", split_composites=True)
    assert ["negation" in part.flags for part in result.parts] == [True, True]
