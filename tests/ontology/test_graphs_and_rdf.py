import json
import socket

import pyoxigraph
import pytest
from releases import SAVINGS, write_files, zipped

from retriever import Ontology, RetrieverError

P = "http://purl.obolibrary.org/obo/"
OIO = "http://www.geneontology.org/formats/oboInOwl#"
OBO = """\
ontology: toy
data-version: releases/2099-01-02/toy.obo

[Term]
id: TOY:1
name: pain

[Term]
id: TOY:2
name: céphalée
def: "It hurts." []
synonym: "sore head" BROAD []
synonym: "head pain" EXACT []
alt_id: TOY:9
is_a: TOY:1

[Term]
id: TOY:3
name: obsolete ache
is_obsolete: true
replaced_by: TOY:1
"""
NODES = [
    {"id": f"{P}TOY_1", "lbl": "pain", "type": "CLASS"},
    {
        "id": f"{P}TOY_2",
        "lbl": "céphalée",
        "type": "CLASS",
        "meta": {
            "definition": {"val": "It hurts."},
            "synonyms": [
                {"pred": "hasExactSynonym", "val": "head pain"},
                {"pred": "hasBroadSynonym", "val": "sore head"},
            ],
            "basicPropertyValues": [{"pred": f"{OIO}hasAlternativeId", "val": "TOY:9"}],
        },
    },
    {
        "id": f"{P}TOY_3",
        "lbl": "obsolete ache",
        "meta": {"deprecated": True, "basicPropertyValues": [{"pred": f"{P}IAO_0100001", "val": f"{P}TOY_1"}]},
    },
    {"id": f"{P}TOY_9", "type": "CLASS", "meta": {"deprecated": True}},
    {"id": f"{P}BFO_50", "lbl": "part of", "type": "PROPERTY"},
    {"id": f"{P}toy#layperson", "lbl": "lay synonym"},
]
EDGES = [
    {"sub": f"{P}TOY_2", "pred": "is_a", "obj": f"{P}TOY_1"},
    {"sub": f"{P}TOY_1", "pred": f"{P}BFO_50", "obj": f"{P}TOY_2"},
]
GRAPHS = [
    {"edges": EDGES, "id": f"{P}toy.owl", "meta": {"version": f"{P}toy/2099-01-02/toy.json"}, "nodes": NODES[:1]},
    {"nodes": NODES[1:]},
]
OWL = f"""\
<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE rdf:RDF [<!ENTITY obo "{P}">]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://www.w3.org/2002/07/owl#"
    xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#" xmlns:obo="{P}" xmlns:o="{OIO}">
<Ontology rdf:about="&obo;toy.owl"><versionInfo>2099-01-02</versionInfo><imports rdf:resource="&obo;x.owl"/></Ontology>
<ObjectProperty rdf:about="&obo;BFO_50"><rdfs:label>part of</rdfs:label></ObjectProperty>
<Class rdf:about="&obo;TOY_1"><rdfs:label xml:lang="en-GB">pain</rdfs:label><rdfs:label xml:lang="de">Weh</rdfs:label>
  <rdfs:subClassOf rdf:resource="http://www.w3.org/2002/07/owl#Thing"/></Class>
<Class rdf:about="&obo;TOY_2"><rdfs:label>céphalée</rdfs:label><obo:IAO_0000115>It hurts.</obo:IAO_0000115>
  <o:hasExactSynonym>head pain</o:hasExactSynonym><o:hasBroadSynonym>sore head</o:hasBroadSynonym>
  <o:hasAlternativeId>TOY:9</o:hasAlternativeId><rdfs:subClassOf rdf:resource="&obo;TOY_1"/>
  <rdfs:subClassOf><Restriction><someValuesFrom rdf:resource="&obo;TOY_3"/></Restriction></rdfs:subClassOf></Class>
<Class rdf:about="&obo;TOY_3"><rdfs:label>obsolete ache</rdfs:label><deprecated>true</deprecated>
  <obo:IAO_0100001 rdf:resource="&obo;TOY_1"/></Class>
</rdf:RDF>
"""
SKOS = """\
# A thesaurus
@prefix s: <http://www.w3.org/2004/02/skos/core#> . @prefix x: <http://www.w3.org/2008/05/skos-xl#> .
@prefix : <http://example.org/t/> .
:scheme a s:ConceptScheme; s:prefLabel "Toys"@en .
:a a s:Concept; s:prefLabel "pain"@en, "Weh"@de; s:altLabel "ache"@en; s:notation "007"; s:narrower :b .
:b a :Term; x:prefLabel [x:literalForm "headache"@en]; s:hiddenLabel "hedache"; s:broader :missing .
"""


def as_syntax(form):
    return pyoxigraph.serialize(pyoxigraph.parse(OWL, pyoxigraph.RdfFormat.RDF_XML), format=form).decode()


FILES = {
    "toy.json": json.dumps({"graphs": GRAPHS}, indent=1, ensure_ascii=False),
    "toy.owl": OWL,
    "turtle.owl": as_syntax(pyoxigraph.RdfFormat.TURTLE),
    "triples.txt": as_syntax(pyoxigraph.RdfFormat.N_TRIPLES),
    "linked.json": as_syntax(pyoxigraph.RdfFormat.JSON_LD),
    "toy.obo": OBO,
}


def contents(ontology):
    return list(ontology), ontology.groups, ontology.obsolete, ontology.origin.name, ontology.origin.release


@pytest.mark.parametrize("name", FILES)
def test_every_syntax_gives_the_same_ontology_however_it_was_saved(tmp_path, name, monkeypatch):
    monkeypatch.setattr(socket, "socket", None)
    expected = contents(Ontology.load(write_files(tmp_path, {"toy.obo": OBO}) / "toy.obo"))
    assert ([concept.id for concept in expected[0]], expected[3:]) == (["TOY:1", "TOY:2"], ("toy", "2099-01-02"))
    for saving, save in SAVINGS.items():
        folder = write_files(tmp_path / saving, {name: FILES[name], "README.md": "About"}, save)
        assert contents(Ontology.load(folder / name)) == expected == contents(Ontology.load(zipped(folder)))


@pytest.mark.parametrize("name", ["toy.json", "toy.owl", "turtle.owl"])
def test_a_file_that_is_cut_short_is_refused_and_one_in_a_code_page_is_read(tmp_path, caplog, name):
    path, text = tmp_path / name, FILES[name]
    path.write_text(text[:-12], encoding="utf-8")
    with pytest.raises(RetrieverError, match=r"cut.short"):
        Ontology.load(path)
    path.write_text(text, encoding="cp1252")
    with pytest.raises(RetrieverError, match="0xE9"):
        Ontology.load(path, encoding="utf-8")
    assert Ontology.load(path)["TOY:2"].name == "céphalée"
    assert caplog.text.count("read as Windows-1252") == 1
    assert Ontology.load(path, encoding="cp1252")["TOY:2"].name == "céphalée"


def test_xml_may_declare_its_encoding_and_imports_are_only_counted(tmp_path, caplog):
    (tmp_path / "a.rdf").write_text(OWL.replace("UTF-8", "ISO-8859-1"), encoding="latin-1")
    assert Ontology.load(tmp_path / "a.rdf")["TOY:2"].name == "céphalée"
    assert "not fetching its 1 import" in caplog.text


def test_skos_by_language(tmp_path, caplog):
    caplog.set_level("INFO")
    path = write_files(tmp_path, {"t.txt": SKOS}) / "t.txt"
    pain, headache = Ontology.load(path)
    assert (pain.id, pain.name, pain.synonyms[0].text, pain.alt_ids) == (
        "http://example.org/t/a",
        "pain",
        "ache",
        ("007",),
    )
    assert (headache.name, headache.synonyms[0].scope) == ("headache", "related")
    assert (headache.parents, "1 dangling parent" in caplog.text) == ((pain.id, "http://example.org/t/missing"), True)
    assert [concept.name for concept in Ontology.load(path, languages=["de", "en"])] == ["Weh", "headache"]
    with pytest.raises(RetrieverError, match="It has de, en"):
        Ontology.load(path, languages="fr")


@pytest.mark.parametrize(
    ("entities", "message"),
    [
        ('<!ENTITY e0 "lol">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9)), "over 300 char"),
        ('<!ENTITY e9 "&e8;&e8;"><!ENTITY e8 "lol">', "over 300 char"),
        ('<!ENTITY e9 SYSTEM "secret.txt">', "names another file"),
    ],
    ids=["nested", "forward", "external"],
)
def test_entities_cannot_expand_far_or_read_files(tmp_path, entities, message):
    write_files(tmp_path, {"a.owl": OWL.replace("]>", f"{entities}]>").replace("It hurts.", "&e9;"), "secret.txt": "x"})
    with pytest.raises(RetrieverError, match=message):
        Ontology.load(tmp_path / "a.owl")
