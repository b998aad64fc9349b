import csv
import io
import tracemalloc

import pytest
from releases import ATHENA, ATHENA_ROWS, SAVINGS, UMLS, atom, write_files, zipped

from retriever import Normalizer, Ontology, RetrieverError
from retriever.contrastive.corpus import Corpus
from retriever.ontology.labels import Labels


def texts(ontology):
    return {concept.id: [concept.name, *(synonym.text for synonym in concept.synonyms)] for concept in ontology}


def test_umls_keeps_unsuppressed_english_atoms_and_counts_the_flaws(tmp_path, caplog):
    caplog.set_level("INFO")
    umls = Ontology.load(write_files(tmp_path, UMLS))
    assert texts(umls) == {
        "C9000001": ["Headache", "Head pain"],
        "C9000002": ['"Sick" ménière, NA'],
        "C9000003": ["Pain"],
        "C9000005": ["Aspirin"],
    }
    assert [concept.parents for concept in umls] == [("C9000003",), ("C9000001",), ("C9000002",), ()]
    assert (umls.origin.release, umls["C9000001"].details["vocabularies"]) == ("2099AA", "AAA|BBB")
    assert (Labels(umls).resolve("C8000001").concept_id, Labels(umls).resolve("C8000002")) == ("C9000001", None)
    for counted in ("2 suppressed", "1 not chosen", "1 cycle through 3 terms", "1 self-loop", "1 parent not kept"):
        assert counted in caplog.text


def test_umls_by_source_language_and_type(tmp_path):
    folder = write_files(tmp_path, UMLS)
    by_source = Ontology.load(folder / "META/MRCONSO.RRF", vocabularies="aaa")
    assert (texts(by_source)["C9000001"], len(by_source), by_source["C9000003"].parents) == (["Head pain"], 3, ())
    assert by_source.origin.sha256 != Ontology.load(folder).origin.sha256
    assert texts(Ontology.load(folder, languages=["FRE", "ENG"]))["C9000001"] == ["Céphalée", "Head pain", "Headache"]
    for name in ("T121", "pharmacologic substance"):
        assert list(texts(Ontology.load(folder, semantic_types=name))) == ["C9000005"]
    for options, message in (
        ({"vocabularies": ["AAA", "MDR"]}, "nothing for --vocabulary MDR. It has AAA, BBB"),
        ({"domains": "Drug"}, "--domain cannot be applied"),
        ({"semantic_types": "T121", "vocabularies": "AAA"}, "at once"),
        ({"sources": "AAA"}, "Unknown option sources"),
    ):
        with pytest.raises(RetrieverError, match=message):
            Ontology.load(folder, **options)


def test_atoms_that_are_left_out_take_no_memory(tmp_path):
    def peak(others):
        rows = (atom(f"C{n:07}", f"other name {n}", "BBB") for n in range(others))
        write_files(tmp_path, {"MRCONSO.RRF": "".join([*rows, atom("C9000001", "Pain")])})
        tracemalloc.start()
        Ontology.load(tmp_path, vocabularies="AAA")
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    assert peak(60_000) < 1.2 * peak(15_000)


@pytest.mark.parametrize("files", [UMLS, ATHENA], ids=["umls", "omop"])
@pytest.mark.parametrize("saving", SAVINGS)
def test_a_release_is_the_same_however_it_was_saved(tmp_path, files, saving):
    expected = Ontology.load(write_files(tmp_path / "plain", files))
    renamed = {name.lower() + ".gz" * (saving == "gzip"): text for name, text in files.items()}
    folder = write_files(tmp_path / "other", renamed, SAVINGS[saving])
    for source in (folder, zipped(folder)):
        assert (list(found := Ontology.load(source)), found.origin) == (list(expected), expected.origin)


@pytest.mark.parametrize(
    ("delimiter", "quoting"), [(",", csv.QUOTE_MINIMAL), (";", csv.QUOTE_ALL), ("\t", csv.QUOTE_MINIMAL)]
)
def test_athena_through_a_spreadsheet(tmp_path, delimiter, quoting):
    files = {}
    for name, rows in ATHENA_ROWS.items():
        csv.writer(text := io.StringIO(), delimiter=delimiter, quoting=quoting).writerows(rows)
        files[name] = text.getvalue()
    assert list(Ontology.load(write_files(tmp_path / "a", files))) == list(
        Ontology.load(write_files(tmp_path / "b", ATHENA))
    )


@pytest.mark.parametrize(
    ("files", "name", "spoil", "message"),
    [
        (UMLS, "META/MRCONSO.RRF", lambda text: text[:-12].encode(), "line 8: expected 18 fields"),
        (UMLS, "META/MRCONSO.RRF", lambda text: text.encode("cp1252").replace(b"\xe9", b"\x81"), "line 4: byte 0x81"),
        (UMLS, "META/MRREL.RRF", lambda text: text.encode("utf-16-le"), "NUL byte"),
        (ATHENA, "CONCEPT.csv", lambda text: text[:-25].encode(), "line 14: expected 10 cells"),
        (ATHENA, "CONCEPT.csv", lambda text: text.replace("\n11\t", "\n1.1E+01\t").encode(), "whole numbers"),
        (ATHENA, "CONCEPT.csv", lambda text: text.partition("\n")[2].encode(), "no column concept_id"),
    ],
)
def test_a_spoiled_file_is_refused_with_its_line(tmp_path, files, name, spoil, message):
    (write_files(tmp_path, files) / name).write_bytes(spoil(files[name]))
    with pytest.raises(RetrieverError, match=message):
        Ontology.load(tmp_path)


def test_standard_concepts_answer_and_other_names_lead_to_them(tmp_path):
    omop = Ontology.load(write_files(tmp_path, ATHENA))
    assert {key: set(own) for key, own in texts(omop).items() if key in "145"} == {
        "1": {"Kidney disease", "Nephropathy", "Renal trouble", "Sugar with kidney trouble", "Sweet kidneys"},
        "4": {"NA", "Sugar and salt"},
        "5": {'Wound of 5" or more, "deep'},
    }
    assert ([concept.parents for concept in omop], omop.origin.release) == (
        [("6",), ("6",), (), (), (), ()],
        "v5.0 01-JAN-99",
    )
    assert [Labels(omop).resolve(label).concept_id for label in ("11", "14")] == ["1", "1"]
    assert [Labels(omop).resolve(label) for label in ("12", "Kin with bad kidneys", "Road accident")] == [None] * 3
    assert Corpus(omop).terms["1"] == ["kidney disease", "nephropathy", "renal trouble"]
    assert Corpus(omop).terms["3"] == ["family history"]
    assert list(texts(Ontology.load(tmp_path, domains=["condition", "Measurement"], vocabularies="LAB"))) == ["4"]
    with pytest.raises(RetrieverError, match="It has Condition, Measurement, Observation"):
        Ontology.load(tmp_path, domains="Conditions")


@pytest.mark.parametrize("ranker", ["learned", "cosine"])
def test_all_targets_come_back_flagged_and_never_auto(tmp_path, index, ranker):
    omop = Ontology.load(write_files(tmp_path / "omop", ATHENA), domains=["Condition", "Observation"])
    Normalizer.build(omop, [("kin with bad kidneys", "3")], model=index).save(tmp_path / "index")
    asked = ["renal trouble", "sweet kidneys", "kin with bad kidneys", "sugar and salt", "sugar and sallt"]
    plain, both, value, outside, typo = Normalizer.load(tmp_path / "index").normalize(asked, ranker=ranker)
    assert (plain.concept_id, plain.flags, plain.decision == "auto") == ("1", (), ranker == "learned")
    assert plain.details == {
        "domain_id": "Condition",
        "vocabulary_id": "STD",
        "concept_class_id": "Disorder",
        "concept_code": "001",
    }
    assert (both.details["maps_to"], both.details["maps_to_names"]) == ("1|2", "Kidney disease|Diabetes")
    assert (value.concept_id, value.details["maps_to_value_names"], value.flags) == (
        "3",
        "Kidney disease",
        ("maps_to_value",),
    )
    assert outside.details["maps_to_names"] == typo.details["maps_to_names"] == "Diabetes|NA"
    assert all("several_targets" in result.flags for result in (both, outside, typo))
    assert {result.decision for result in (both, value, outside, typo)} == {"review"}


@pytest.mark.parametrize("merged", [False, True])
def test_cpt4_that_athenas_tool_has_not_merged_is_reported(tmp_path, caplog, merged):
    row = "99\t{}\tProcedure\tCPT4\tCPT4\tS\t0001A\t19700101\t20991231\t\n"
    files = ATHENA | {"CONCEPT_CPT4.csv": ATHENA["CONCEPT.csv"].partition("\n")[0] + "\n" + row.format("")}
    files["CONCEPT.csv"] += row.format("A procedure") * merged
    assert ("99" in Ontology.load(write_files(tmp_path, files)), "run Athena's cpt.sh" in caplog.text) == (
        merged,
        not merged,
    )
