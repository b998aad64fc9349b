import pytest
from releases import ATHENA, UMLS, meddra, write_files

from retriever import Concept, Normalizer, Ontology
from retriever.ontology.labels import Labels

EFO = """idspace: efo http://www.ebi.ac.uk/efo/
idspace: own http://clinic.test/terms/ "Our terms"

[Term]
id: efo:EFO_0000001
name: heart disease

[Term]
id: own:a7
name: angina
is_a: http://www.ebi.ac.uk/efo/EFO_0000001

[Term]
id: efo:EFO_0000002
name: obsolete_heart trouble
is_obsolete: true
replaced_by: http://www.ebi.ac.uk/efo/EFO_0000001
"""
NCIT = "http://ncicb.nci.nih.gov/xml/owl/EVS/Thesaurus.owl#C1001"
ORDO = "http://www.orpha.net/ORDO/Orphanet_767"
MIXED = [NCIT, ORDO, "HP:0001250", "MESH:D000001", "http://edamontology.org/data_0006", "a:X1", "b:X1"]


def found(ontology, label):
    return target.concept_id if (target := Labels(ontology).resolve(label)) else None


def with_ids(*ids):
    return Ontology([Concept(one, f"name {at}") for at, one in enumerate(ids)])


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["NCIT:C1001", "ncit:C1001", "C1001", "http://purl.obolibrary.org/obo/NCIT_C1001"], NCIT),
        (["Orphanet:767", "ORPHA:767", "Orphanet_767", "https://identifiers.org/orphanet/767"], ORDO),
        (["hp:0001250", "HP_0001250", "http://purl.obolibrary.org/obo/HP_0001250", "obo:HP_0001250"], "HP:0001250"),
        (["mesh:D000001", "MSH:D000001", "https://id.nlm.nih.gov/mesh/D000001"], "MESH:D000001"),
        (["data_0006", "EDAM:data_0006", "edam.data:0006"], "http://edamontology.org/data_0006"),
        (["OMIM:767", "767", "0001250", "MP:0001250", "UMLS:C1001", "topic_0006", "X1"], None),
    ],
)
def test_an_id_is_found_by_its_curie_iri_and_local_name(labels, expected):
    assert {found(with_ids(*MIXED), label) for label in labels} == {expected}


def test_an_idspace_is_expanded_and_ids_stay_as_written(tmp_path, bert):
    (tmp_path / "efo.obo").write_text(EFO)
    Normalizer.build(Ontology.load(tmp_path / "efo.obo"), model=bert).save(tmp_path / "idx")
    ontology = Normalizer.load(tmp_path / "idx").ontology
    assert {found(ontology, label) for label in ("EFO:0000001", "EFO:0000002")} == {"efo:EFO_0000001"}
    assert found(ontology, "http://clinic.test/terms/a7") == "own:a7"
    assert ontology["own:a7"].parents == ontology.obsolete["efo:EFO_0000002"].replaced_by == ("efo:EFO_0000001",)


@pytest.mark.parametrize(
    ("files", "labels", "expected", "foreign"),
    [
        (ATHENA, ["omop:1", "OMOP:11", "https://athena.ohdsi.org/search-terms/terms/1", "STD:001"], "1", "SNOMED:1"),
        (UMLS, ["umls:C9000001"], "C9000001", "NCIT:C9000001"),
        (meddra("9.0", {"1001": ("Rash", 1, {"2001": "Spots"})}), ["MedDRA:1001", "MDR:2001"], "1001", "omop:1001"),
    ],
)
def test_a_terminologys_bare_ids_take_its_own_prefix_and_no_other(tmp_path, files, labels, expected, foreign):
    ontology = Ontology.load(write_files(tmp_path, files))
    assert ({found(ontology, label) for label in labels}, found(ontology, foreign)) == ({expected}, None)


def test_a_whole_number_that_pandas_wrote_as_a_float(tmp_path):
    (tmp_path / "terms.csv").write_text("id,name,parents\n100,Symptom,\n101,Headache,100.0\n")
    ontology = Ontology.load(tmp_path / "terms.csv")
    assert (ontology["101"].parents, ontology.groups, found(ontology, "101.0")) == (("100",), {}, "101")
    assert found(ontology, "101,0") == "101"
    assert found(with_ids("100", "100.0"), "100.0") == "100.0"
    assert found(with_ids("250", "250.1"), "250.0") is None
    assert found(with_ids("100.0", "101.0"), "100") == "100.0"
    assert found(with_ids("250.0", "250.1"), "250") is None


def test_the_files_name_is_a_prefix_only_for_ids_that_have_none(tmp_path, caplog):
    caplog.set_level("INFO", "retriever")
    (tmp_path / "hp.csv").write_text("id,name,parents\nMP:0000001,Rash,HP:0000001\nhttp://x.test/a7,Angina,\n")
    ontology = Ontology.load(tmp_path / "hp.csv")
    assert (found(ontology, "hp:a7"), ontology["MP:0000001"].parents) == ("http://x.test/a7", ("HP:0000001",))
    assert "1 dangling parent, kept to group concepts (HP:0000001)" in caplog.text


def test_a_declared_prefix_with_the_bare_number_and_ids_in_full_width(tmp_path):
    (tmp_path / "efo.obo").write_text(EFO)
    labels = Labels(Ontology.load(tmp_path / "efo.obo"))
    for label in ("efo:0000001", "EFO\uff1a0000001"):
        assert labels.resolve(label).concept_id == "efo:EFO_0000001"
    assert Labels(Ontology([Concept("12", "Rash")])).resolve("\uff11\uff12").concept_id == "12"
