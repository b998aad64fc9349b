"""Properties of the parsers: what is written is read back, and damage never ends in a traceback."""

import gzip
import json
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st
from releases import ATHENA, SAVINGS, UMLS, atom, write_files, zipped

from retriever import Ontology, RetrieverError
from retriever.datasets.table import Layout, read_coded
from retriever.io.tables import TableOptions

names = st.lists(
    st.text("aé头 '\"\\,;$#<&()0", min_size=1).map(lambda text: f"x{text}".strip()), min_size=1, max_size=4
)
savings = st.sampled_from(list(SAVINGS.values()))


def files_of(texts):
    header = ATHENA["CONCEPT.csv"].partition("\n")[0]
    return {
        "MRCONSO.RRF": "".join(atom(f"C{n:07}", text) for n, text in enumerate(texts)),
        "CONCEPT.csv": "\n".join([header, *(f"{n}\t{text}\tD\tV\tC\tS\t1\t1\t2\t" for n, text in enumerate(texts))]),
        "graphs.json": json.dumps({"graphs": [{"nodes": [{"id": f"X:{n}", "lbl": t} for n, t in enumerate(texts)]}]}),
        "thesaurus.nt": "".join(
            f"<urn:{n}> <http://www.w3.org/2004/02/skos/core#prefLabel> {json.dumps(t)} .\n"
            for n, t in enumerate(texts)
        ),
        "pubtator.txt": "1|t|x\n" + "".join(f"1\t0\t1\t{text}\tT\tD1\n" for text in texts),
        "brat.ann": "".join(f"TT{n}\t1 0 1\t{text}\n" for n, text in enumerate(texts)),
        "numbered.tsv": "".join(f"7\t{text}\n" for text in texts),
    }


def read(path):
    if path.name.split(".")[0] not in ("pubtator", "brat", "numbered"):
        return [concept.name for concept in Ontology.load(path)]
    layout = Layout(TableOptions(header=False), "2", "1") if "numbered" in path.name else Layout()
    table = read_coded(path, layout)
    return [table.cell(row, "text") for row in table.rows]


@given(names, savings)
def test_any_names_are_read_back(texts, saving):
    with TemporaryDirectory() as folder:
        for name, text in files_of(texts).items():
            assert read(write_files(folder, {name: text}, saving) / name) == texts, name


SAMPLES = {name: text.encode() for name, text in files_of(["Head pain (HP)", "HP é"]).items()}
SAMPLES |= {"MRCONSO.RRF": UMLS["META/MRCONSO.RRF"].encode(), "CONCEPT.csv": ATHENA["CONCEPT.csv"].encode()}
SAMPLES["a.owl"] = (
    b'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://www.w3.org/2000/01/rdf-schema#">'
    b'<Class rdf:about="urn:a"><label>a</label><subClassOf rdf:resource="urn:b"/></Class></rdf:RDF>'
)
edits = st.tuples(
    st.floats(0, 1), st.integers(0, 9), st.sampled_from([b"", b"|", b"\t", b"\n", b'"', b"\xff", b"\0", b"[", b"1"])
)


@settings(max_examples=400)
@given(
    st.sampled_from(list(SAMPLES)), st.sampled_from(["plain", "gzip", "zip"]), st.lists(edits, min_size=1, max_size=3)
)
def test_a_damaged_file_is_read_or_refused_with_its_name(name, packing, changes):
    with TemporaryDirectory() as scratch:
        path = (
            write_files(
                Path(scratch, name.split(".")[0]), {name: SAMPLES[name]}, gzip.compress if packing == "gzip" else bytes
            )
            / name
        )
        path = zipped(path.parent) if packing == "zip" else path
        data = bytearray(path.read_bytes())
        for where, cut, added in changes:
            data[int(where * len(data)) : int(where * len(data)) + cut] = added
        path.write_bytes(data)
        message = path.stem
        try:
            read(path)
        except RetrieverError as error:
            message = str(error)
        assert path.stem in message
