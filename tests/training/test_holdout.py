from dataclasses import replace

from retriever import Ontology
from retriever.contrastive.recipe import Recipe
from retriever.datasets.coding import code_examples
from retriever.datasets.table import Layout, read_examples
from retriever.ontology.labels import Labels
from retriever.training.holdout import fine_tuning_data, pretraining_data


def split(corpus, change=lambda examples: examples):
    ontology = Ontology.load(corpus / "terms.csv")
    examples = change(read_examples([corpus / "train.csv"], Layout()))
    data = fine_tuning_data(ontology, code_examples(examples, Labels(ontology)), Recipe())
    return examples, data.corpora[0].mentions, data.validation_sets[0][0] if data.validation_sets else []


def test_whole_documents_are_held_out(corpus):
    examples, trained, held_out = split(corpus)
    document = {example.text: example.document for example in examples}
    assert (len(trained), len(held_out)) == (216, 24)
    assert not {document[item.text] for item in trained} & {document[query.text] for query in held_out}
    assert [q.seen for q in held_out] == [q.gold <= {item.concept for item in trained} for q in held_out]


def test_without_documents_no_text_is_on_both_sides(corpus):
    _, trained, held_out = split(corpus, lambda examples: [replace(e, document="") for e in examples for _ in "12"])
    assert len(held_out) == 48
    assert not {item.text for item in trained} & {query.text for query in held_out}


def test_a_few_examples_or_one_document_are_all_trained_on(corpus):
    for change, count in ((lambda rows: rows[:30], 30), (lambda rows: [replace(e, document="d") for e in rows], 240)):
        _, trained, held_out = split(corpus, change)
        assert (len(trained), held_out) == (count, [])


def test_a_held_out_synonym_is_hidden_from_every_ontology(corpus):
    data = pretraining_data([Ontology.load(corpus / "terms.csv") for _ in "12"], Recipe())
    held = {query.text for held_out, _ in data.validation_sets for query in held_out}
    assert len(held) >= 20
    assert not held & {item.text for each in data.corpora for item in each.items}
