"""Files as other programs save them. saved/make.py says how those in that folder were made."""

import bz2
import gzip
import io
import lzma
import zipfile
from pathlib import Path

import pandas
import pyreadstat
import pytest

from retriever.errors import RetrieverError
from retriever.io.tables import Column, read_table

SAVED = Path(__file__).parent / "saved"
SHOWN = [
    *("Céphalée\n  two  lines", "007", "10016964", "007", "000-1001", "01.02.03", "HP:0001250", "008.40", "1.256"),
    *("10016964", "-5", "0.5", "2024-02-01", "2024-02-01T09:30:00", "09:30:00", "rash", "", "", "same", "same"),
]
FRAME = pandas.DataFrame({"USUBJID": ["007", "NA"], "text": ["Céphalée", ""], "term": [90000010.0, None]})


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_every_kind_of_workbook_gives_the_same_table(read, caplog, kind):
    path = SAVED / f"cases.{kind}"
    table = read(gzip.compress(path.read_bytes()), "-")
    assert table.header == ("id", "text")
    assert [(row.line, row.cells[1]) for row in table.rows] == list(enumerate(SHOWN, 5))
    assert "error cells, such as #N/A, in 2 rows (lines 21, 22)" in caplog.text
    assert read_table(f"{path}#hidden", [Column("text")]).rows[0].cells == ("old",)


def statistics_file(tmp_path, kind):
    if kind == "sas7bdat":
        return gzip.decompress((SAVED / "ae.sas7bdat.gz").read_bytes())
    getattr(pyreadstat, f"write_{kind}")(FRAME, tmp_path / "made")
    return (tmp_path / "made").read_bytes()


@pytest.mark.parametrize("kind", ["sas7bdat", "sav", "dta"])
def test_statistics_files(read, tmp_path, kind):
    data = statistics_file(tmp_path, kind)
    assert [row.cells for row in read(data, "-").rows] == [("007", "Céphalée", "90000010"), ("NA", "", "")]
    with pytest.raises(RetrieverError, match=r"input\.csv is a data file of .*cut short"):
        read(data[: len(data) // 2])


@pytest.mark.parametrize("version", [114, 118])
def test_a_number_with_a_label_is_read_as_the_label(texts, version):
    pandas.DataFrame({"text": pandas.Categorical(["rash", "cough"])}).to_stata(data := io.BytesIO(), version=version)
    assert texts(data.getvalue()) == ["rash", "cough"]


@pytest.mark.parametrize(("kind", "padded"), [("sav", "N3"), ("dta", "%03.0f"), ("xport", "Z3.")])
def test_a_code_keeps_the_zeros_of_its_format(texts, tmp_path, kind, padded):
    write = getattr(pyreadstat, f"write_{kind}")
    write(pandas.DataFrame({"text": [7.0]}), tmp_path / "made", variable_format={"text": padded})
    assert texts((tmp_path / "made").read_bytes()) == ["007"]


def ods_with(name, old, new):
    with (
        zipfile.ZipFile(SAVED / "cases.ods") as source,
        zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as copy,
    ):
        for entry in source.namelist():
            copy.writestr(entry, source.read(entry).replace(old, new) if entry == name else source.read(entry))
    return data.getvalue()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((SAVED / "cases.xls").read_bytes()[:3000], r"damaged \.xls workbook"),
        ((SAVED / "cases.ods").read_bytes()[:3000], "cut short"),
        (ods_with("content.xml", b"</office:body>", b""), "OpenDocument file that is damaged"),
        (ods_with("mimetype", b"spreadsheet", b"text"), "no spreadsheet"),
        (ods_with("content.xml", b'columns-repeated="2" office', b'columns-repeated="999999999" office'), "columns"),
        (ods_with("content.xml", b"</office:body>", b" " * 2**22 + b"</office:body>"), "200 times its size"),
    ],
    ids=range(6),
)
def test_a_broken_workbook_names_the_cause(read, data, message):
    with pytest.raises(RetrieverError, match=f"input.csv.*{message}"):
        read(data)


def test_an_error_value_in_a_text_file_stays_text_and_is_reported(texts, caplog):
    assert texts("text,note\n#NAME?,\nrash,#N/A\n") == ["#NAME?", "rash"]
    assert "place of a text or a code in 1 row (line 2)" in caplog.text


def ods_of(*cells):
    """The saved workbook with these cells, each as its attributes and its content, below its texts."""
    rows = "".join(
        f"<table:table-row><table:table-cell/><table:table-cell/><table:table-cell {attributes}>{content}"
        "</table:table-cell></table:table-row>"
        for attributes, content in cells
    )
    content = zipfile.ZipFile(SAVED / "cases.ods").read("content.xml")
    end = content[content.index(b"</table:table-row>", content.rindex(b">same<")) :]
    return ods_with("content.xml", end, end.replace(b"</table:table-row>", b"</table:table-row>" + rows.encode(), 1))


def test_cells_of_ods_as_other_programs_write_them(texts, caplog):
    link = '<text:p>see <text:span><text:a xlink:href="http://a.test/1">http://a.test/1</text:a></text:span></text:p>'
    data = ods_of(
        ('office:value-type="string"', link),
        ("", "<text:p>no type</text:p>"),
        ('table:formula="of:=NA()" office:value-type="float" office:value="0"', "<text:p>#N/A</text:p>"),
        ('office:value-type="float" office:value="9.00000000000207E+017"', "<text:p>9E+17</text:p>"),
    )
    assert texts(data)[len(SHOWN) :] == ["see http://a.test/1", "no type", "9.00000000000207E+17"]
    assert "error cells, such as #N/A, in 3 rows" in caplog.text
    assert "seems rounded" in caplog.text
    with pytest.raises(RetrieverError, match="the formula has no saved result"):
        texts(ods_of(('table:formula="of:=1+1"', "")))


def test_a_code_that_a_spreadsheet_rounded_is_reported(texts, caplog):
    assert texts("text;term;note\na;9,00E+17;\nb;1;1.2E+11\n") == ["a", "b"]
    assert "rounded to a number such as 9E+17 in 1 row (line 2)" in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('<meta charset="utf-8">\n<table><tr><td>rash', "HTML"),
        ("<div>\n<table><tr><td>rash", "HTML"),
        ("MIME-Version: 1.0\nX-Document-Type: Workbook\n", "HTML"),
        (bz2.compress(b"text\nrash\n"), "bzip2"),
        (lzma.compress(b"text\nrash\n"), "xz"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n", "Git LFS"),
    ],
    ids=range(6),
)
def test_what_only_has_the_name_of_a_table_is_named(read, content, cause):
    with pytest.raises(RetrieverError, match=cause):
        read(content, "cases.xls")
