import codecs
import gzip
import hashlib
import subprocess
import sys

import pytest

from retriever.errors import RetrieverError
from retriever.io.archives import BLOCK, Member
from retriever.io.tables import read_text

CONTENT = "café – rash\nweak knees\n"


@pytest.mark.parametrize(
    "data",
    [
        CONTENT.encode(),
        CONTENT.encode("utf-8-sig"),
        CONTENT.encode("utf-16"),
        codecs.BOM_UTF16_BE + CONTENT.encode("utf-16-be"),
        CONTENT.encode("utf-32"),
        CONTENT.encode("cp1252"),
        CONTENT.replace("\n", "\r\n").encode(),
        CONTENT.replace("\n", "\r\r\n").encode(),
        CONTENT.replace("\n", "\r").encode(),
        gzip.compress(CONTENT.encode("utf-16"), mtime=0),
    ],
    ids=range(10),
)
def test_every_way_of_saving_gives_the_same_text(tmp_path, data):
    (tmp_path / "a").write_bytes(data)
    text = read_text(tmp_path / "a")
    unpacked = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    assert (text.content, text.digest) == (CONTENT, hashlib.sha256(unpacked).hexdigest())


def test_a_guessed_encoding_is_reported_without_the_text(texts, caplog):
    assert texts("text\ncafé\n".encode("cp1252")) == ["café"]
    assert "Windows-1252" in caplog.text
    assert "café" not in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("text", ["", "38°C", "±2", "→", "≥3", "😊😍", "一", "Ménière", "Â£ charset=cp1252"])
def test_a_short_unicode_text_is_never_taken_for_a_code_page(encoding, text):
    assert read_text(Member.of_bytes("a", f"{text}\n".encode(encoding))).content == f"{text}\n"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_letter_beyond_ascii_may_come_late_and_across_two_blocks(texts, caplog, encoding):
    late = "a" * (3 * BLOCK - len("text\n") - 1) + "é"
    assert texts(f"text\n{late}\n".encode(encoding)) == [late]
    assert caplog.text.count("read as Windows-1252") == (encoding == "cp1252")


def test_a_named_encoding_is_used_unless_there_is_a_mark(texts):
    assert texts("text\nболь\n".encode("cp1251"), encoding="cp1251") == ["боль"]
    assert texts("text\nболь\n".encode("utf-8-sig"), encoding="cp1251") == ["боль"]
    with pytest.raises(RetrieverError, match="Unknown --encoding"):
        texts("text\n", encoding="klingon")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("text\ncafé\n".encode() + b"na\xefve\n", "line 3: byte 0xEF.*--encoding"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", r"\.xls"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        (gzip.compress(b"text\nrash\n", mtime=0)[:-6], "cut short"),
        (b"PK\x03\x04 and no more", "damaged workbook"),
        (b"<html><table></table></html>", "HTML"),
        (b"", "is empty"),
        (codecs.BOM_UTF8 + b" \r\n", "is empty"),
        (b",,\n,,\n", "empty cells"),
    ],
    ids=range(9),
)
def test_unreadable_files_name_the_cause(read, data, message):
    with pytest.raises(RetrieverError, match=f"input.csv.*{message}"):
        read(data)


def test_folders_and_missing_files(tmp_path):
    with pytest.raises(RetrieverError, match="is a folder"):
        read_text(tmp_path)
    with pytest.raises(RetrieverError, match="does not exist"):
        read_text(tmp_path / "absent.csv")


def test_importing_loads_no_heavy_library():
    heavy = {"openpyxl", "xlsxwriter", "wcwidth", "pyarrow", "charset_normalizer"}
    check = f"import sys, retriever.io.tables; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
