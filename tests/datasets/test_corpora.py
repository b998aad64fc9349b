import json

import openpyxl
import pandas
import pyreadstat
import pytest
from releases import SAVINGS, write_files, zipped

from retriever import Concept, Ontology, RetrieverError
from retriever.annotate.corpora import read_annotated
from retriever.datasets.table import Layout, read_examples, read_texts
from retriever.io.tables import TableOptions
from retriever.language.abbreviations import definitions, expanded
from retriever.ontology.labels import Labels

PUBTATOR = """\
1|t|Ménière's disease (MD) | a study.
1|a|Early MD, and ear or eye pain.
1\t0\t17\tMénière's disease\tDisease\tMESH:D000001
1\t34\t42\tEarly MD\tDisease\t D000001 \t
1\t48\t63\tear or eye pain\tComposite\tD000002|OMIM:100100\tear pain|eye pain
1\tCID\tD000001\tD000002

2|t|An "MD" here is no disease.
2|a|
2\t4\t6\tMD\tDisease\t-1
"""
CADEC = {
    "text/A.1.txt": "Restless leg syndrome (RLS) and I am a bit drowsy.",
    "text/A.2.txt": "",
    "original/A.1.ann": "T1\tADR 23 26\tRLS\n#1\tAnnotatorNotes T1\tnote\n",
    "meddra/A.1.ann": "TT1\t90000001 23 26\tRLS\nTT2    90000002/90000003 39 42;43 49    bit 2 3 drowsy\n"
    "TT3\tCONCEPT_LESS 0 8\tRéstless\nTT4\t90000002 + 90000004 9 12\tleg\n",
    "meddra/A.2.ann": "",
    "sct/A.1.ann": "TT1\t11 | Type 1 2 pain |+ 22 | Leg | 23 26\tRLS\nTT2\t33|Drowsy| 39 49\tbit drowsy\n",
}


def triples(source, layout=None):
    return [(e.text, e.label, e.document) for e in read_examples([source], layout or Layout())]


@pytest.mark.parametrize("saving", SAVINGS)
def test_pubtator_with_each_articles_own_abbreviations(tmp_path, saving, caplog):
    path = write_files(tmp_path, {"corpus.txt": PUBTATOR}, SAVINGS[saving]) / "corpus.txt"
    assert triples(path) == [
        ("Ménière's disease", "MESH:D000001", "1"),
        ("Early Ménière's disease", "D000001", "1"),
        ("ear or eye pain", "D000002|OMIM:100100", "1"),
        ("MD", "", "2"),
    ]
    assert triples(path, Layout(text_column="mention"))[1][0] == "Early MD"
    assert "1 row (line 6) of relations" in caplog.text


def test_mesh_and_omim_ids_match_with_or_without_their_prefix():
    labels = Labels(Ontology([Concept("D000001", "a"), Concept("MESH:D000002", "b", alt_ids=("OMIM:100100",))]))
    found = [labels.resolve(label) for label in ("MESH:D000001", "D000002", "100100", "HP:D000001")]
    assert [target and target.concept_id for target in found] == ["D000001", "MESH:D000002", "MESH:D000002", None]


@pytest.mark.parametrize("saving", SAVINGS)
def test_cadecs_layout(tmp_path, saving):
    folder = write_files(tmp_path / "cadec", CADEC, SAVINGS[saving])
    expected = [
        ("Restless leg syndrome", "90000001", "A.1"),
        ("bit 2 3 drowsy", "90000002|90000003", "A.1"),
        ("Réstless", "", "A.1"),
        ("leg", "90000002|90000004", "A.1"),
    ]
    for source in (folder, folder / "meddra", zipped(folder), folder / "meddra/A.1.ann"):
        assert triples(source) == expected
    assert triples(folder / "sct") == [("Restless leg syndrome", "11|22", "A.1"), ("bit drowsy", "33", "A.1")]


def test_plain_brat_and_lines_that_fit_no_format(tmp_path):
    files = {
        "d.txt": "Hair loss (HL)",
        "d.ann": "N1\tReference T1 HP:0001596\tAlopecia\nT1\t5HT-sign 11 13\tHL 9 | 1 |\nA1\tNegated T1\n",
    }
    assert triples(write_files(tmp_path / "a", files)) == [("Hair loss 9 | 1 |", "HP:0001596", "d")]
    with pytest.raises(RetrieverError, match=r"d\.ann, line 1: expected an id"):
        triples(write_files(tmp_path / "b", {"d.ann": "T1\tSign 11\n"}))
    with pytest.raises(RetrieverError, match="line 3: neither"):
        triples(write_files(tmp_path, {"c.txt": PUBTATOR.replace("\t", " ")}) / "c.txt")


@pytest.mark.parametrize(
    ("document", "mention", "expected"),
    [
        ("in Duchenne muscular dystrophy (DMD) boys", "DMD-like signs", "Duchenne muscular dystrophy-like signs"),
        ("of colorectal cancer (CRC; 5%)", "CRC and CRCs", "colorectal cancer and colorectal cancer"),
        ("Huntington disease (HD). Juvenile HD (JHD)", "JHD", "Juvenile Huntington disease"),
        ("It was seen twice (UK) and in rats (P < 1).", "UK", "UK"),
        ("Take aspirin. Then rest (AR).", "AR", "AR"),
    ],
)
def test_abbreviations(document, mention, expected):
    assert expanded(mention, definitions(document)) == expected


@pytest.mark.parametrize("delimiter", ["\t", ",", ";", "|", "xlsx"])
def test_columns_by_number(tmp_path, delimiter, caplog):
    def read(rows, header=None):
        if delimiter == "xlsx":
            book = openpyxl.Workbook()
            for row in rows:
                book.active.append(row)
            book.save(tmp_path / "t")
        else:
            (tmp_path / "t").write_text(
                "".join(delimiter.join(f'"{c}"' if delimiter in c else c for c in row) + "\n" for row in rows)
            )
        return triples(tmp_path / "t", Layout(TableOptions(header=header), text_column="3", label_column="1"))

    rows, expected = (
        [("007", "Asthenia", "weak, limp, tired"), ("NA", "Pain", "term")],
        [("weak, limp, tired", "007", ""), ("term", "NA", "")],
    )
    assert (
        read(rows, header=False)
        == read([("code", "x", "y"), *rows])
        == read([("a", "b", "c"), *rows], header=True)
        == expected
    )
    assert ("read as data" in caplog.text, caplog.text.count("read as a header")) == (False, 1)
    assert (read(rows), "line 1 is read as data" in caplog.text) == (expected, True)


def test_options_name_an_ontologys_columns_by_header_or_number(run, index, tmp_path):
    write_files(
        tmp_path, {"t.csv": "Nr,Begriff,Auch,Oben\n1,Pain,ache; sore|ness,\n2,Headache,,1\n", "c.tsv": "2\tmy head\n"}
    )
    options = ("--id-column", "Nr", "--name-column", "Begriff", "--synonym-column", "Auch", "--parent-column", "Oben")
    numbers = ("--examples", "c.tsv", "--text-column", 2, "--label-column", 1, "--no-header")
    run("build-index", "t.csv", *options, "--list-separator", ";", *numbers, "--model", index, "-o", "i")
    assert (
        json.loads(run("normalize", "--index", "i", "sore|ness", "--format", "jsonl").stdout)["matched_text"]
        == "sore|ness"
    )
    assert (
        run("normalize", "--index", "i", "-i", "c.tsv", "--text-column", 2)
        .stdout.splitlines()[1]
        .startswith("2\tmy head\t2\t")
    )
    assert "by number" in run("normalize", "--index", "i", "-i", "c.tsv", "--no-header", status=2).stderr
    assert [(c.id, c.name) for c in Ontology.load("c.tsv", id_column="1", name_column="2")] == [("2", "my head")]


@pytest.mark.parametrize("version", [5, 8])
def test_a_sas_transport_file(tmp_path, version):
    path = tmp_path / "ae.xpt"
    columns = {
        "USUBJID": ["007", "NA", "9"],
        "AESEQ": [0, 2.5, None],
        "AETERM": ["Céphalée", "", "rash " * 30 + "x"],
        "AEPTCD": [90000010.0] * 3,
    }
    pyreadstat.write_xport(pandas.DataFrame(columns), path, file_format_version=version)
    assert [row.cells[:2] for row in read_texts(path, Layout()).rows] == [("007", "0"), ("NA", "2.5"), ("9", "")]
    assert triples(path, Layout(label_column="AEPTCD"))[0] == ("Céphalée", "90000010", "007")
    whole = path.read_bytes()
    for data, message in (
        (whole[:-80], "cut short"),
        (whole[:700], "cut short"),
        (whole + whole[240:], "several datasets"),
        (whole.replace("é".encode(), b"\x81 "), "--encoding"),
    ):
        path.write_bytes(data)
        with pytest.raises(RetrieverError, match=message):
            read_texts(path, Layout())
    path.write_bytes(whole.replace("é".encode(), b"\xe9 "))
    for encoding in (None, "cp1252"):
        assert read_texts(path, Layout(TableOptions(encoding=encoding))).rows[0].cells[2] == "Cé phalé e"


def test_pubtator_with_ids_joined_by_commas_and_an_abstract_that_repeats_its_title(tmp_path):
    (tmp_path / "a.txt").write_text("1|t|Rash\n1|a|Rash\n1\t5\t9\tRash\tDisease\tD1,D2;D3\n\n1|t|Rash\n1|a|Rash\n")
    (document,) = read_annotated(tmp_path / "a.txt")
    assert document.text == "Rash\nRash"
    assert [marked.label for marked in document.marked] == ["D1", "D2", "D3"]
