import tomllib
from pathlib import Path

import pytest
import spacy
from spacy.tokens import Doc

from retriever import spacy_component


def pipeline(index, entities=(), **config):
    nlp = spacy.blank("en")
    if entities:
        nlp.add_pipe("entity_ruler").add_patterns([{"label": label, "pattern": text} for text, label in entities])
    nlp.add_pipe("retriever", config={"index": str(index), **config})
    return nlp


def found(spans):
    return [(span.text, span.kb_id_, span._.status) for span in spans]


def test_the_entry_point_names_the_factory():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    module, _, name = project["entry-points"]["spacy_factories"]["retriever"].partition(":")
    assert (module, name) == (spacy_component.__name__, spacy_component.make_component.__name__)


def test_it_finds_mentions_and_a_saved_doc_keeps_them(findings_index):
    nlp = pipeline(findings_index)
    doc = Doc(nlp.vocab).from_bytes(nlp("No fever. A long, narrow face.").to_bytes())
    assert found(doc.ents) == [("fever", "fever", "absent"), ("long, narrow face", "long", "present")]
    assert [span._.concept_name for span in doc.spans["retriever"]] == ["Fever", "Long face", "Narrow face"]


def test_it_links_the_entities_of_an_earlier_component(findings_index):
    nlp = pipeline(findings_index, [("WD", "DISEASE"), ("Boston", "CITY")], labels=["DISEASE"])
    doc = nlp("Fever in Boston. Wilson disease (WD) runs on. No WD here.")
    assert found(doc.ents) == [("Boston", "", None), ("WD", "wilson", "present"), ("WD", "wilson", "absent")]
    assert [span.label_ for span in doc.ents] == ["CITY", "DISEASE", "DISEASE"]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_several_processes_give_the_same_mentions(findings_index):
    nlp, texts = pipeline(findings_index), ["No fever.", "", "A rash."] * 2
    alone = [found(nlp(text).ents) for text in texts]
    assert [len(own) for own in alone] == [1, 0, 1] * 2
    assert [found(doc.ents) for doc in nlp.pipe(texts, n_process=2, batch_size=2)] == alone
