import json
from pathlib import Path

import pytest
import releases
from samples import MEDDRA, write_meddra

from retriever import Normalizer, Ontology, RetrieverError, Synonym


@pytest.fixture
def release(tmp_path):
    return write_meddra(tmp_path / "release" / "MedAscii")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig"])
def test_levels(tmp_path, encoding):
    write_meddra(tmp_path / "pack" / "ascii-991", encoding, {name.upper(): lines for name, lines in MEDDRA.items()})
    meddra = Ontology.load(tmp_path)
    assert [c.name for c in meddra] == ["Céphalée", "Œdème des paupières"]
    assert Synonym("Mal de tête SAI", code="90000012", current=False) in meddra["90000010"].synonyms
    above = [group.name for group in meddra.ancestors("90000020")]
    assert above == ["Gonflements", "Paupières", "Derme", "Annexes de l'œil", "Peau", "Yeux"]
    assert meddra.origin.release == "99.1"


def test_a_result_has_a_current_llt_the_primary_path_and_the_release(run, release, bert):
    run("build-index", release, "-o", "m.idx", "--model", bert)
    result = json.loads(run("normalize", "--index", "m.idx", "--format", "jsonl", "paupières gonflées").stdout)
    assert list(result.items())[9:] == [
        ("llt_code", "90000021"),
        ("llt_name", "Paupières gonflées"),
        ("hlt_code", "90000130"),
        ("hlt_name", "Paupières"),
        ("hlgt_code", "90000230"),
        ("hlgt_name", "Annexes de l'œil"),
        ("soc_code", "90000002"),
        ("soc_name", "Yeux"),
        ("meddra_version", "99.1"),
    ]
    run("evaluate", "--index", "m.idx", "-", "--predictions", "p.jsonl", stdin="text,concept\nMal de tête,Céphalée\n")
    assert json.loads(Path("p.jsonl").read_bytes())["llt_code"] == "90000011"


@pytest.mark.parametrize(
    ("text", "examples", "llt"),
    [
        ("céphalée", [], "90000010"),
        ("mal de tête SAI", [], "90000011"),  # Not current, so its closest current sibling.
        ("mal de tetes", [("mal de tetes", "90000013")], "90000013"),
        ("mal de tetes", [("mal de tetes", 'douleur "en casque"')], "90000013"),
        ("mal de tetes", [("mal de tetes", "90000012")], "90000011"),
        ("mal de tetes", [("mal de tetes", "Céphalée")], "90000011"),  # Coded to the PT only.
        ("mal de tetes", [("mal de tetes", "90000010"), ("yeux", "90000021")], "90000010"),  # Coded to the PT's LLT.
        ("mal de tête", [("mal de tête", "90000013")], "90000011"),  # An exact current term comes first.
    ],
)
def test_which_llt(release, bert, text, examples, llt):
    (result,) = Normalizer.build(Ontology.load(release), examples, model=bert).normalize([text])
    assert (result.concept_id, result.llt_code) == ("90000010", llt)


def test_a_pt_without_a_current_llt_is_flagged(tmp_path, bert):
    llts = [line.replace("$Y$", "$N$") for line in MEDDRA["llt.asc"]]
    meddra = Ontology.load(write_meddra(tmp_path / "m", files={**MEDDRA, "llt.asc": llts}))
    (result,) = Normalizer.build(meddra, model=bert).normalize(["céphalée"])
    assert (result.llt_code, result.flags) == (None, ("no_current_llt",))


@pytest.mark.parametrize(
    ("name", "lines", "message"),
    [
        ("llt.asc", [*MEDDRA["llt.asc"], "90000022$Cut sh"], r"llt.asc, line 7: expected"),
        ("llt.asc", MEDDRA["llt.asc"][:4], r"no LLT for 1 PT \(90000020\)"),
        ("llt.asc", ["1$a$90000010$$$$$$$?$$"], "not Y or N"),
        ("pt.asc", MEDDRA["pt.asc"][:1], "line 5: PT 90000020 is not in pt.asc"),
        ("mdhier.asc", MEDDRA["mdhier.asc"][:2], "no primary path for 1 PT"),
        ("mdhier.asc", None, "lacks mdhier.asc"),
        ("pt.asc", None, "no pt.asc"),
    ],
)
def test_a_broken_release_is_refused(tmp_path, name, lines, message):
    files = {key: value for key, value in {**MEDDRA, name: lines}.items() if value}
    with pytest.raises(RetrieverError, match=message):
        Ontology.load(write_meddra(tmp_path / "m", files=files))


def test_two_releases_or_a_single_file_are_refused(release):
    with pytest.raises(RetrieverError, match="one file of a MedDRA release"):
        Ontology.load(release / "llt.asc")
    write_meddra(release.parent / "older")
    with pytest.raises(RetrieverError, match="several releases"):
        Ontology.load(release.parent)


JAPANESE = {
    "pt_j.asc": "1001$頭痛$ｽﾞﾂｳ$$$\n",
    "llt_j.asc": "1001$頭痛$Y$ｽﾞﾂｳ$$$\n2001$頭痛$N$$$$\n2002$頭の痛み①$Y$$$$\n2003$旧表$Y$$$$\n",
    "hlt_j.asc": "9101$頭部$$$$\n",
    "hlgt_j.asc": "9201$疼痛$$$$\n",
    "soc_j.asc": "9001$神経$1$$$$\n",
} | releases.meddra("9.0", {"1001": ("Headache", 1, {"2001": "Cephalgia", "2002": "Head pain", "2003": "!Old"})})


@pytest.mark.parametrize("encoding", ["cp932", "utf-8", "utf-8-sig", "utf-16"])
def test_meddra_j_has_japanese_names_and_their_own_currency(tmp_path, encoding):
    folder = releases.write_files(tmp_path, JAPANESE, lambda text: text.replace("\n", "\r\n").encode(encoding))
    (term,) = meddra = Ontology.load(folder, languages="ja")
    assert (term.name, term.details["soc_name"]) == ("頭痛", "神経")
    assert [group.name for group in meddra.ancestors("1001")] == ["頭部", "疼痛", "神経"]
    assert [(s.text, s.current) for s in term.synonyms] == [
        ("頭痛", True),
        ("頭痛", False),
        ("頭の痛み①", True),
        ("旧表", False),
    ]
    assert meddra.origin.sha256 != Ontology.load(folder, languages="en").origin.sha256


def test_meddra_j_never_loses_its_japanese_without_a_word(tmp_path, caplog):
    folder = releases.write_files(tmp_path, JAPANESE | {"hlt_j.asc": "9102$頭部$$$$\n"})
    assert Ontology.load(folder)["1001"].name == "Headache"
    assert "For its Japanese names, give --language ja" in caplog.text
    for languages, message in (("ja", "hlt_j.asc has no line for 9101"), (["ja", "en"], "one --language")):
        with pytest.raises(RetrieverError, match=message):
            Ontology.load(folder, languages=languages)
