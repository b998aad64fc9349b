import pytest
from samples import ontology_of

from retriever import Concept, Ontology, RetrieverError, Synonym
from retriever.datasets.coding import code_examples
from retriever.datasets.example import Example, as_examples
from retriever.ontology.concept import Obsolete
from retriever.ontology.labels import Labels

LABELS = Labels(
    Ontology(
        [
            Concept(
                "C:1", "Asthenia", (Synonym("weak", code="L1"), Synonym("cold"), Synonym("ALL")), ("G",), ("C:10",)
            ),
            Concept("C:2", "Chills", (Synonym("cold"), Synonym("asthenia"), Synonym("all"))),
            Concept("C:3", "CD4+ count"),
        ],
        obsolete=[
            Obsolete("O:1", "old", ("O:2",)),
            Obsolete("O:2", "older", ("C:2",)),
            Obsolete("O:3", "split", consider=("C:1", "C:2")),
            Obsolete("O:4", "loop", ("O:4",)),
        ],
    )
)


@pytest.mark.parametrize(
    ("label", "concept_id"),
    [
        ("C:1", "C:1"),
        (" C:10 ", "C:1"),
        ("L1", "C:1"),
        ("asthenia", "C:1"),
        ("WEAK", "C:1"),
        ("ALL", "C:1"),
        ("all", "C:2"),
        ("O:1", "C:2"),
    ],
)
def test_what_a_label_may_be(label, concept_id):
    assert LABELS.resolve(label).concept_id == concept_id


@pytest.mark.parametrize(
    ("label", "reason"),
    [
        ("cold", "several concepts (C:1 'Asthenia', C:2 'Chills')"),
        ("O:3", "obsolete; consider C:1 'Asthenia', C:2"),
        ("O:4", "obsolete"),
        ("Split", "obsolete; consider"),
        ("G", "never an answer"),
        ("Chils", "near matches: 'Chills' (C:2)"),
        ("c:3x", "near matches: C:3 (CD4+ count)"),
    ],
)
def test_why_a_label_does_not_resolve(label, reason):
    assert LABELS.resolve(label) is None
    assert reason in LABELS.explain(label)


def test_several_labels_and_composite_mentions():
    examples = as_examples([("a|b", "C:1|C:2"), ("c", "C:1+C:10"), ("d|e", "CD4+ count"), ("f", "CD4+ count|C:2")])
    assert [(coded.text, coded.concept_id) for coded in code_examples(examples, LABELS)] == [
        ("a", "C:1"), ("b", "C:2"), ("c", "C:1"), ("d|e", "C:3"), ("f", "C:3"), ("f", "C:2"),
    ]  # fmt: skip


def test_each_unused_example_is_reported_without_its_text(caplog):
    rows = [
        ("fine", "C:1"),
        ("secret", "Chils"),
        ("", "C:1"),
        ("secret", ""),
        ("secret", "Chils"),
        ("x|y|z", "C:1|C:2"),
    ]
    examples = [Example(text, label, file="coded.csv", line=line) for line, (text, label) in enumerate(rows, 2)]
    assert [coded.text for coded in code_examples(examples, LABELS)] == ["fine"]
    assert "coded.csv, lines 3, 6: 'Chils' is not in the ontology; near matches: 'Chills'" in caplog.text
    assert "no text (coded.csv, line 4)" in caplog.text
    assert "no label (coded.csv, line 5)" in caplog.text
    assert "or fewer (coded.csv, line 7)" in caplog.text
    assert "secret" not in caplog.text


def test_examples_that_mostly_miss_the_ontology_are_an_error():
    with pytest.raises(RetrieverError, match=r"(?s)1 of 1 example do not fit.*near matches: 'Asthenia'"):
        code_examples(as_examples([("weak knees", "Astenia")]), Labels(ontology_of(A="Asthenia")))


@pytest.mark.parametrize(
    ("text", "label", "expected"),
    [
        ("a|b|c", "C:1|C:2|C:1", [("a", "C:1"), ("b", "C:2"), ("c", "C:1")]),
        ("a|b", "C:1|C:1", [("a", "C:1"), ("b", "C:1")]),
        ("a|b", "C:1+C:2|C:3", [("a", "C:1"), ("a", "C:2"), ("b", "C:3")]),
        ("a|b|c", "C:1+C:2|C:3", []),
        ("a", "C:1+C:99", [("a", "C:1")]),
        ("a", "CD8+ chills", []),
    ],
)
def test_parts_go_to_the_labels_in_their_place(text, label, expected):
    coded = code_examples(as_examples([("fine", "C:1"), (text, label)]), LABELS)
    assert [(item.text, item.concept_id) for item in coded[1:]] == expected


def test_an_example_has_the_limit_of_a_query():
    assert len(code_examples([Example("a" * 100_000, "C:1")], LABELS)) == 1
    with pytest.raises(RetrieverError, match=r"coded\.csv, line 7: .* up to 100,000 characters"):
        code_examples([Example("a" * 100_001, "C:1", file="coded.csv", line=7)], LABELS)


def test_a_long_chain_of_replacements_that_fork_and_join():
    chain = [Obsolete(f"{side}{n}", "old", (f"a{n + 1}", f"b{n + 1}")) for n in range(2000) for side in "ab"]
    target = Labels(Ontology([Concept("a2000", "Rash")], obsolete=chain)).resolve("a0")
    assert (target.concept_id, target.replaces_obsolete) == ("a2000", True)
