import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retriever import Ontology, RetrieverError
from retriever.align.reading import read_labels
from retriever.datasets.table import Layout, read_texts
from retriever.io.nesting import MAX_DEPTH, checked_json, checked_turtle

SKOS = "http://www.w3.org/2004/02/skos/core#"
# Each file has its reader, and its text with the number of levels that stand open at the "%s".
FILES = {
    "graphs.json": (Ontology.load, '{"graphs": [{"nodes": [{"id": "A:1", "lbl": "a", "x": %s}]}]}', 5),
    "linked.jsonld": (
        Ontology.load,
        '{"@id": "urn:a", "http://www.w3.org/2004/02/skos/core#prefLabel": "a", "urn:x": %s}',
        1,
    ),
    "label.json": (lambda path: list(read_labels([path])), '{"set_id": "1", "openfda": {"x": %s}}', 2),
    "rows.jsonl": (lambda path: read_texts(path, Layout()).rows, '{"text": "a", "x": %s}', 1),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("start", "end"), [("[", "]"), ('{"urn:x":', "}")])
def test_json_is_read_up_to_the_limit_and_refused_past_it(tmp_path, name, start, end):
    read, text, above = FILES[name]

    def nested(depth):
        (tmp_path / name).write_text(text % (start * (depth - above) + "1" + end * (depth - above)))
        return read(tmp_path / name)

    assert len(nested(MAX_DEPTH)) == 1
    for depth in (MAX_DEPTH + 1, 20_000):
        with pytest.raises(RetrieverError, match=f"{name}.*nested over 100 levels"):
            nested(depth)


@pytest.mark.parametrize(
    ("name", "text", "start", "end"),
    [
        ("a.ttl", f'<urn:a> <{SKOS}prefLabel> "a"; <urn:p> %s1%s .', "<<( <urn:a> <urn:p> ", " )>>"),
        (
            "a.rdf",
            f'<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="{SKOS}"><Concept r:about="urn:a">'
            "<prefLabel>a</prefLabel>%s%s</Concept></r:RDF>",
            "<p><C>",
            "</C></p>",
        ),
    ],
)
def test_the_other_syntaxes_of_rdf_have_the_limit_too(tmp_path, name, text, start, end):
    (path := tmp_path / name).write_text(text % (start * 49, end * 49))
    assert len(Ontology.load(path)) == 1
    path.write_text(text % (start * 101, end * 101))
    with pytest.raises(RetrieverError, match="nested over 100 levels"):
        Ontology.load(path)


@pytest.mark.parametrize("size", [1, 2, 7, 1000])
def test_triples_within_triples_count_wherever_the_text_is_cut(size):
    def pieces(depth):
        text = ("<<( :a :p " * depth + "1" + " )>> # a comment\n" * depth) * 2
        return [text[at : at + size] for at in range(0, len(text), size)]

    assert list(checked_turtle("a", pieces(MAX_DEPTH))) == pieces(MAX_DEPTH)
    with pytest.raises(RetrieverError):
        list(checked_turtle("a", pieces(MAX_DEPTH + 1)))


@given(st.text('"\\[{]a', max_size=12), st.integers(1, 7))
def test_only_brackets_outside_strings_count_wherever_the_text_is_cut(string, size):
    def pieces(depth):
        text = f"[{json.dumps(string)}," * depth + "1" + "]" * depth
        return [text[at : at + size] for at in range(0, len(text), size)]

    assert list(checked_json("a", pieces(MAX_DEPTH))) == pieces(MAX_DEPTH)
    with pytest.raises(RetrieverError):
        list(checked_json("a", pieces(MAX_DEPTH + 1)))
