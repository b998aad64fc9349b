"""The ways in which real vocabularies state synonyms, definitions and retirement, on invented terms."""

import json

import pytest

from retriever import Ontology, RetrieverError
from retriever.ontology.labels import Labels

PREFIXES = """@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix o: <http://www.geneontology.org/formats/oboInOwl#> .
@prefix n: <http://ncicb.nci.nih.gov/xml/owl/EVS/Thesaurus.owl#> . @prefix efo: <http://www.ebi.ac.uk/efo/> .
@prefix ordo: <http://www.orpha.net/ORDO/> . @prefix : <http://x.test/> .
"""
UNKNOWN = {
    "a.ttl": PREFIXES + ':a a owl:Class; rdfs:label "Rash"; :aka "spots", "hives"; :by "Kim"; :see :b; :on "2099" .'
    ':it a owl:Ontology; :title "Toys" .',
    "a.obo": 'idspace: x http://x.test/\n[Term]\nid: A:1\nname: Rash\nproperty_value: x:aka "spots" xsd:string\n'
    'property_value: x:aka "hives" xsd:string\nby: Kim\nxref: B:1\n',
    "a.json": json.dumps({"graphs": [{"nodes": [{"id": "A:1", "lbl": "Rash", "meta": {"basicPropertyValues": [
        {"pred": f"http://x.test/{name}", "val": value}
        for name, value in (("aka", "spots"), ("aka", "hives"), ("by", "Kim"))
    ]}}]}]}),
}  # fmt: skip


@pytest.fixture
def load(tmp_path):
    def load(content, name="a.ttl", **options):
        (tmp_path / name).write_text(content)
        return Ontology.load(tmp_path / name, **options)

    return load


@pytest.mark.parametrize(
    "facts",
    [
        'n:P108 "Rash"; n:P90 "Rash", "spots"; n:P97 "Red skin."',
        'rdfs:label "Rash"; efo:alternative_term "spots"@en, "taches"@fr; efo:definition "Red skin."',
        'rdfs:label "Rash"; o:hasExactSynonym "spots"; o:hasDefinition "Red skin."',
        'rdfs:label "Rash"; o:hasExactSynonym [rdfs:label "spots"]; o:hasDefinition :d . :d rdfs:label "Red skin."',
    ],
    ids=["NCIt", "ORDO", "EDAM", "nodes"],
)
def test_synonyms_and_definitions(load, facts):
    (rash,) = load(f"{PREFIXES} :a a owl:Class; {facts} .")
    assert (rash.name, [synonym.text for synonym in rash.synonyms], rash.definition) == ("Rash", ["spots"], "Red skin.")


@pytest.mark.parametrize(
    "facts",
    [
        'rdfs:label "Old"; rdfs:subClassOf ordo:ObsoleteClass; efo:reason_for_obsolescence "use http://x.test/a"',
        'rdfs:label "OBSOLETE: Old"; o:replacedBy :a',
        'rdfs:label "Old"; rdfs:subClassOf owl:DeprecatedClass; o:replacedBy "http://x.test/a"',
        'n:P108 "Old"; n:P310 "Retired_Concept"; o:replacedBy :a',
    ],
)
def test_a_retired_term_is_no_answer_and_leads_to_its_replacement(load, facts):
    live = ':a a owl:Class; rdfs:label "Rash"; n:NHC0 "C7" . ordo:ObsoleteClass a owl:Class; rdfs:label "obsolete" .'
    labels = Labels(ontology := load(f"{PREFIXES} {live} :b a owl:Class; {facts} ."))
    assert [(concept.name, concept.alt_ids) for concept in ontology] == [("Rash", ("C7",))]
    assert labels.resolve("http://x.test/b").concept_id == "http://x.test/a"
    assert "is obsolete; consider http://x.test/a" in labels.explain("old")


@pytest.mark.parametrize(
    ("facts", "names"),
    [
        (':K rdfs:subClassOf skos:Concept . :L rdfs:subClassOf :K . :a a :L; skos:prefLabel "Rash" .', ["Rash"]),
        (":L rdfs:subClassOf skos:Concept . :K a skos:Concept .", ["K"]),
        (":L a :K .", ["L"]),
        (":L a :K; rdfs:subClassOf :K .", ["K", "L"]),
        (":K rdfs:subClassOf skos:Concept . :L rdfs:subClassOf :K .", ["K", "L"]),
        (':kim a :K; rdfs:label "Kim" .', ["K", "L"]),
    ],
)
def test_a_class_of_concepts_is_no_answer(load, facts, names):
    classes = ':K a owl:Class; rdfs:label "K" . :L a owl:Class; rdfs:label "L" .'
    assert [concept.name for concept in load(f"{PREFIXES} {classes} {facts}")] == names


@pytest.mark.parametrize("name", UNKNOWN)
def test_unknown_properties_are_listed_and_can_be_chosen(load, caplog, name):
    plain = load(UNKNOWN[name], name)
    assert "--synonym-property: aka (2, such as 'spots'), by (1, such as 'Kim')." in caplog.text
    for given in ("aka", "x:aka", "http://x.test/aka"):
        (rash,) = chosen = load(UNKNOWN[name], name, synonym_properties=given)
        assert [synonym.text for synonym in rash.synonyms] == ["hives", "spots"]
        assert chosen.origin.sha256 != plain.origin.sha256
    assert caplog.text.count("gives no synonyms") == 1
    with pytest.raises(RetrieverError, match=r"nothing for --synonym-property alias\. It has aka"):
        load(UNKNOWN[name], name, synonym_properties="alias")


def test_beside_known_synonyms_only_properties_named_like_synonyms_are_listed(load, caplog):
    load(PREFIXES + ':a a owl:Class; rdfs:label "Rash"; skos:altLabel "spots"; :lay_synonym "hives"; :by "Kim" .')
    assert "may have further synonyms" in caplog.text
    assert "--synonym-property: lay_synonym (1, such as 'hives')." in caplog.text
