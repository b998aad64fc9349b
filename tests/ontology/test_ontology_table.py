import pytest

from retriever import Concept, Ontology, RetrieverError, Synonym
from retriever.ontology.labels import Labels


def load(tmp_path, content, name="terms.csv"):
    (tmp_path / name).write_text(content, encoding="utf-8")
    return Ontology.load(tmp_path / name)


def test_ids_are_text_and_a_parent_without_a_row_is_a_group(terms):
    ontology = Ontology.load(terms)
    assert [c.id for c in ontology] == ["007", "008", "010", "011", "012", "NA", "None"]
    synonyms = (Synonym("weakness"), Synonym("lack of energy"))
    assert ontology["007"] == Concept("007", "Asthenia", synonyms, ("Asthenic conditions",), ("A7",))
    assert "Asthenic conditions" in ontology.groups
    assert "Asthenic conditions" not in ontology


@pytest.mark.parametrize(
    "content",
    [
        "id,name,synonyms\n1,Rash,spots | hives\n",
        "My terms\n\nCode;Preferred Term;Synonym\n1;Rash;spots\n\n1;;hives\n",
        "id\tname\n1\tRash\n1\tspots\n1\thives\n",
    ],
)
def test_layouts(tmp_path, content):
    assert list(load(tmp_path, content)) == [Concept("1", "Rash", (Synonym("spots"), Synonym("hives")))]


def test_a_bare_list_of_names(tmp_path):
    ontology = load(tmp_path, "Rash\nHand, foot and mouth disease\n\nNA\nRash\n", "names.txt")
    assert [(c.id, c.name) for c in ontology] == [
        (name, name) for name in ("Hand, foot and mouth disease", "NA", "Rash")
    ]


def test_unusable_rows_and_columns_are_reported(tmp_path, caplog):
    assert len(load(tmp_path, "id,name,aka\n1,Rash,x\n,Fever,y\n3,,z\n")) == 1
    assert "2 rows with no id or no name (lines 3, 4)" in caplog.text
    assert "not using the columns aka" in caplog.text


def test_other_formats_are_not_taken_for_lists_of_names(tmp_path):
    with pytest.raises(RetrieverError, match="not supported"):
        load(tmp_path, "Prefix(:=<urn:a>)\nOntology(\n)\n", "terms.txt")
    with pytest.raises(RetrieverError, match="has no term"):
        load(tmp_path, '{\n  "graphs" : []\n}', "terms.json")


@pytest.mark.parametrize("arguments", [(1, "Rash"), ("1", "Rash", ("spots",)), ("1", "Rash", (), "Skin")])
def test_a_concept_checks_its_fields(arguments):
    with pytest.raises(RetrieverError, match="must be"):
        Concept(*arguments)


@pytest.mark.parametrize("separator", [None, "\\n", ";"])
def test_synonyms_on_lines_of_their_own(tmp_path, separator):
    (path := tmp_path / "a.csv").write_bytes(b'id,name,altLabels\r\n1,baker,"bread maker\r\n#N/A\r\n\r\noven hand"\r\n')
    assert Ontology.load(path, list_separator=separator)["1"].synonyms == (Synonym("bread maker"), Synonym("oven hand"))


def test_a_row_that_is_marked_obsolete_is_no_answer(tmp_path):
    ontology = load(tmp_path, "id,name,Obsolete\n1,Rash,FALSE\n2,Fever,\n3,Old,TRUE\n")
    assert ([concept.id for concept in ontology], list(ontology.obsolete)) == (["1", "2"], ["3"])


def test_an_obsolete_row_leads_to_its_replacement(tmp_path):
    ontology = load(tmp_path, "id,name,obsolete,replaced_by\n1,Rash,,\n3,Old,yes,1\n")
    assert Labels(ontology).resolve("3").concept_id == "1"


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("""['spots, red', "Kim's rash"]""", ["spots, red", "Kim's rash"]),
        ('["spots", "\\u00e9ruption\\/rash"]', ["spots", "éruption/rash"]),
        ("[]", []),
        ("[D]Rash|[X]", ["[D]Rash", "[X]"]),
    ],
)
def test_a_list_as_pandas_or_json_writes_it(tmp_path, cell, expected):
    ontology = load(tmp_path, 'id,name,synonyms\n1,Rash,"{}"\n'.format(cell.replace('"', '""')))
    assert [synonym.text for synonym in ontology["1"].synonyms] == expected


def test_semicolons_separate_only_when_asked(tmp_path, caplog):
    assert load(tmp_path, "id,name,synonyms\n1,Rash,spots; hives\n")["1"].synonyms == (Synonym("spots; hives"),)
    assert len(Ontology.load(tmp_path / "terms.csv", list_separator=";")["1"].synonyms) == 2
    load(tmp_path, "id,name,synonyms\n1,Rash,spots; red|hives\n")
    assert caplog.text.count("give --list-separator ';'") == 1


def test_an_error_value_is_no_id_or_name(tmp_path, caplog):
    assert [c.id for c in load(tmp_path, "id,name\n1,Rash\n#N/A,Fever\n3,#SPILL!\n")] == ["1"]
    assert "2 rows with no id or no name (lines 3, 4)" in caplog.text


@pytest.mark.parametrize("header", ["Class ID,Preferred Label,Synonyms", "conceptUri,preferredLabel,altLabels"])
def test_the_headers_of_bioportal_and_esco(tmp_path, header):
    assert list(load(tmp_path, f"{header}\nurn:a,Rash,spots\n")) == [Concept("urn:a", "Rash", (Synonym("spots"),))]


def test_arguments_as_python_callers_give_them(tmp_path):
    (path := tmp_path / "a.csv").write_text("Rash,007\n")
    assert list(Ontology.load(path, name_column=1, id_column=2)) == [Concept("007", "Rash")]
    with pytest.raises(RetrieverError, match="takes a path, not dict"):
        Ontology.load({"007": "Rash"})
    with pytest.raises(RetrieverError, match="not of tuple"):
        Ontology([("007", "Rash")])


@pytest.mark.parametrize("parents", ["[1, 2]", "[1 2]", "[1.0, nan, 2.0]", "['1'\n '2']", '[""1"", null, ""2""]'])
def test_lists_as_pandas_and_numpy_write_them(tmp_path, parents):
    assert load(tmp_path, f'id,name,parents\n1,A,[]\n2,B,\n3,C,"{parents}"\n')["3"].parents == ("1", "2")


def test_an_unclear_mark_of_obsolescence_is_reported(tmp_path, caplog):
    ontology = load(tmp_path, "id,name,obsolete\n1,A,FALSE\n2,B,x\n3,C,t\n4,D,WAHR\n")
    assert list(ontology.obsolete) == ["2", "3"]
    assert "neither true nor false on line 5" in caplog.text
