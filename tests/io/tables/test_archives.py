import gzip
import io
import zipfile

import pytest
from releases import atom, meddra, write_files, zipped

from retriever import Ontology, RetrieverError
from retriever.datasets.table import Layout, read_examples
from retriever.io import archives


def archive(**files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as opened:
        for name, data in files.items():
            opened.writestr(name.replace("_", "."), data)
    return stream.getvalue()


def test_a_table_or_a_release_is_read_from_inside_a_zip(tmp_path):
    (tmp_path / "a.zip").write_bytes(archive(coded_csv="text,concept\nrash,007\n", README_txt="About"))
    assert [(e.text, e.label) for e in read_examples([tmp_path / "a.zip"], Layout())] == [("rash", "007")]
    folder = write_files(tmp_path / "release/MedAscii", meddra("9.0", {"1001": ("Rash", 1, {})}))
    assert list(Ontology.load(zipped(folder.parent))) == list(Ontology.load(folder))


ATOMS = atom("C0000001", "pain").encode() * 50_000
LOCKED = archive(MRCONSO_RRF=ATOMS[:500]).replace(b"PK\x01\x02\x14\x03\x14\x00\x00", b"PK\x01\x02\x14\x03\x14\x00\x01")


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("MRCONSO.RRF.gz", gzip.compress(ATOMS), "expands to over"),
        ("terms.csv.gz", gzip.compress(b"name\n" * 10**6), "expands to over"),
        ("a.zip", archive(MRCONSO_RRF=ATOMS), "expands to over"),
        ("a.zip", archive(MRCONSO_RRF_gz=gzip.compress(b"\n" * 10**7, 1)), "expands to over"),
        ("a.xlsx", archive(**{"mimetype": "", "sheet_xml": b"<c/>" * 10**6}), "expands to over"),
        ("a.zip", archive(a_csv="x", b_csv="y"), "holds a.csv, b.csv"),
        ("a.zip", archive(b_zip=archive(a_csv="x")), "within another"),
        ("a.zip", archive(a_csv="x")[:-30], "cut short"),
        ("a.zip", LOCKED, "has a password"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_or_must_not_be_unpacked(tmp_path, monkeypatch, name, data, message):
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED", 10**6)
    (tmp_path / name).write_bytes(data)
    with pytest.raises(RetrieverError, match=message):
        Ontology.load(tmp_path / name)
