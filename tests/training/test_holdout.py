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
    return examples, data.corpora[0].mentions, data.exams[0][0] if data.exams else []


def test_whole_documents_are_held_out(corpus):
    examples, trained, questions = split(corpus)
    document = {example.text: example.document for example in examples}
    assert (len(trained), len(questions)) == (216, 24)
    assert not {document[item.text] for item in trained} & {document[question.text] for question in questions}
    assert [q.seen for q in questions] == [q.gold <= {item.concept for item in trained} for q in questions]


def test_without_documents_no_text_is_on_both_sides(corpus):
    _, trained, questions = split(corpus, lambda examples: [replace(e, document="") for e in examples for _ in "12"])
    assert len(questions) == 48
    assert not {item.text for item in trained} & {question.text for question in questions}


def test_a_few_examples_or_one_document_are_all_trained_on(corpus):
    for change, count in ((lambda rows: rows[:30], 30), (lambda rows: [replace(e, document="d") for e in rows], 240)):
        _, trained, questions = split(corpus, change)
        assert (len(trained), questions) == (count, [])


def test_a_held_out_synonym_is_hidden_from_every_ontology(corpus):
    data = pretraining_data([Ontology.load(corpus / "terms.csv") for _ in "12"], Recipe())
    held = {question.text for questions, _ in data.exams for question in questions}
    assert len(held) >= 20
    assert not held & {item.text for each in data.corpora for item in each.items}
