import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retriever import Ontology, RetrieverError, Synonym
from retriever.io.tables import Text
from retriever.ontology.readers.obo import read_obo

OBO = r"""format-version: 1.2
data-version: toy/releases/2026-01-02
ontology: toy

[Term]
id: T:1
name: Pain ! the root

[Term]
id: T:2 ! headache
name: Headache {source="x"}
alt_id: T:20
def: "Pain in the \"head\"." [PMID:1]
synonym: "Head pain" EXACT layperson [A:1 "a note"]
synonym: "Sore head!" BROAD []
synonym: "Tête lourde" []
narrow_synonym: "Migraine" []
is_a: T:1 ! Pain
is_a: X:9 {is_inferred="true"}
never_heard_of: this

[Typedef]
id: part_of
name: part of

[Term]
id: T:3
name: obsolete Brain ache
is_obsolete: true
replaced_by: T:2"""


def parse(content):
    return Ontology(**vars(read_obo(Text("toy.obo", content, ""), "toy")))


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("toy.obo", OBO.encode()),
        ("toy.txt", OBO.replace("\n", "\r\n").encode("utf-16")),
        ("toy.obo.gz", gzip.compress(OBO.encode("cp1252"))),
        ("toy", OBO.encode("utf-8-sig")),
    ],
    ids=["plain", "utf-16", "gzip", "bom"],
)
def test_terms_are_read_however_the_file_was_saved(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    ontology = Ontology.load(tmp_path / name)
    assert [(c.id, c.name) for c in ontology] == [("T:1", "Pain"), ("T:2", "Headache")]
    headache = ontology["T:2"]
    assert headache.synonyms == (
        Synonym("Head pain"),
        Synonym("Migraine", "narrow"),
        Synonym("Sore head!", "broad"),
        Synonym("Tête lourde", "related"),
    )
    assert (headache.parents, headache.alt_ids, headache.definition) == (
        ("T:1", "X:9"),
        ("T:20",),
        'Pain in the "head".',
    )
    assert ontology.obsolete["T:3"].replaced_by == ("T:2",)
    assert list(ontology.groups) == ["X:9"]
    assert (ontology.origin.name, ontology.origin.release) == ("toy", "2026-01-02")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('synonym: "a "club" foot" EXACT []', Synonym('a "club" foot')),
        ("synonym: no quotes NARROW []", Synonym("no quotes", "narrow")),
        ('synonym: "never closed EXACT []', Synonym("never closed")),
        ('synonym:"split \\\nline" exact', Synonym("split line")),
        ('synonym: "EXACT [sic] ! {a=b}" BROAD [] ! why', Synonym("EXACT [sic] ! {a=b}", "broad")),
    ],
)
def test_untidy_synonyms(line, expected):
    assert parse(f"[Term]\nid: A\nname: a\n{line}\n")["A"].synonyms == (expected,)


def test_stanzas_of_one_term_merge_and_cycles_end():
    ontology = parse("[Term]\nid: A\nname: a\nis_a: A\n[Term]\nid: B\nname: b\nis_a: A\n[Term]\nid: A\nis_a: B")
    assert [term.id for term in ontology.ancestors("A")] == ["B"]


def test_what_is_left_out_is_reported(caplog):
    assert len(parse("[Term]\nid: A\nname: a\nstray\n[Term]\nname: b\n[Term]\nid: C\n")) == 1
    for report in ("1 line with no tag (line 4)", "1 term with no id (line 5)", "no name cannot be an answer (C)"):
        assert report in caplog.text


def test_a_file_without_live_terms_is_refused():
    with pytest.raises(RetrieverError, match="obo has no"):
        parse("[Term]\nid: A\nname: a\nis_obsolete: true\n")


@given(st.text('ab "\\!{}[]=:é', min_size=1).filter(lambda text: text == text.strip() and text != "a"))
def test_any_escaped_text_comes_back(text):
    escaped = "".join(f"\\{c}" if c in '"\\!{}' else c for c in text)
    concept = parse(f'[Term]\nid: A\nname: {escaped} ! c\n[Term]\nid: B\nname: a\nsynonym: "{escaped}" EXACT []\n')
    assert (concept["A"].name, concept["B"].synonyms) == (text, (Synonym(text),))


def test_the_built_in_hpo():
    hpo = Ontology.load("hpo")
    assert (len(hpo), hpo.origin.release) == (19_034, "2025-01-16")
    assert Synonym("Hair loss") in hpo["HP:0001596"].synonyms
    assert hpo.ancestors("HP:0001250")[-1].name == "All"


@pytest.mark.parametrize(
    ("between", "message"), [("", "line 5: a second id"), ("comment: C:\\\n[Term]", "line 4: a backslash")]
)
def test_two_terms_are_never_merged(between, message):
    with pytest.raises(RetrieverError, match=message):
        parse(f"[Term]\nid: A\nname: a\n{between}\nid: B\nname: b\n")
