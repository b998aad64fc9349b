import pytest

from retriever import Concept, Ontology
from retriever.exchange.prefixes import Prefixes
from retriever.ontology.concept import Origin
from retriever.ontology.labels import Labels

OBO = "http://purl.obolibrary.org/obo/"
EFO = "http://www.ebi.ac.uk/efo/EFO_0000001"
DECLARED = {"efo": "http://www.ebi.ac.uk/efo/", "MESH": "http://mesh.test/"}


@pytest.mark.parametrize(
    ("concept_id", "origin", "curie", "iri"),
    [
        ("EFO:0000001", Origin(format="obo"), "EFO:0000001", EFO),
        (EFO, Origin(format="rdf"), "EFO:0000001", EFO),
        ("efo:EFO_0000001", Origin(format="obo", prefixes=DECLARED), "EFO:0000001", EFO),
        ("efo:EFO_0000001", Origin(format="obo"), "EFO:0000001", EFO),
        ("MESH:D1", Origin(format="obo", prefixes=DECLARED), "MESH:D1", "http://mesh.test/D1"),
        ("MESH:D1", Origin(format="table"), "MESH:D1", "http://id.nlm.nih.gov/mesh/D1"),
        ("OMIM:100100", Origin(format="table"), "OMIM:100100", "https://omim.org/entry/100100"),
        ("ORPHA:767", Origin(format="table"), "ORPHA:767", "http://www.orpha.net/ORDO/Orphanet_767"),
        ("EDAM_data:0006", Origin(format="obo"), "EDAM_data:0006", "http://edamontology.org/data_0006"),
        ("http://edamontology.org/topic_0003", Origin(), "EDAM_topic:0003", "http://edamontology.org/topic_0003"),
        ("HP:0001250", Origin(format="table"), "HP:0001250", f"{OBO}HP_0001250"),
        ("NCIT:C1", Origin(format="table"), "NCIT:C1", f"{OBO}NCIT_C1"),
        ("TOYS:1", Origin(format="obo"), "TOYS:1", f"{OBO}TOYS_1"),
        ("TOYS:1", Origin(format="table"), "TOYS:1", "https://example.org/TOYS/1"),
        ("operation:12", Origin(format="table"), "operation:12", "https://example.org/operation/12"),
        ("http://x.test/t#a1", Origin("my toys"), "my_toys:a1", "http://x.test/t#a1"),
        (
            "Hair loss/gain",
            Origin("9 terms"),
            "_9_terms:Hair%20loss%2Fgain",
            "https://example.org/9%20terms/Hair%20loss%2Fgain",
        ),
    ],
)
def test_a_curie_expands_to_the_concepts_own_iri_and_finds_the_concept_again(concept_id, origin, curie, iri):
    prefixes = Prefixes()
    prefix, _, local = (made := prefixes.of_concept(concept_id, origin)).partition(":")
    assert (made, prefixes.iris[prefix] + local) == (curie, iri)
    assert Labels(Ontology([Concept(concept_id, "a name")], origin=origin)).resolve(made).concept_id == concept_id
