import pytest
from releases import ATHENA, UMLS, meddra, write_files

from retriever import Concept, Normalizer, Ontology, RetrieverError


@pytest.mark.parametrize("search", ["exact", "ann"])
@pytest.mark.parametrize("ranker", ["learned", "cosine"])
def test_it_applies_before_top_k(index, search, ranker):
    near = [Concept(f"n{n}", f"rash {n}") for n in range(300)]
    far = [
        Concept("a", "zzz", parents=("g",)),
        Concept("b", "qqq", parents=("a", "c")),
        Concept("c", "www", parents=("b",)),
    ]
    normalizer = Normalizer.build(Ontology([*near, *far]), [("rash 7", "n7")], model=index, search=search)
    (result,) = normalizer.normalize("rash 7", top_k=5, ranker=ranker, restrict={"subtree": "g"})
    assert (sorted(c.concept_id for c in result.candidates), "outside_restriction" in result.flags) == (
        ["a", "b", "c"],
        True,
    )
    assert {
        c.concept_id for c in normalizer.normalize("rash", top_k=5, restrict={"subtree": ["WWW", "n1"]})[0].candidates
    } == {"b", "c", "n1"}


def test_it_settles_a_shared_name_and_names_what_it_cannot_find(index):
    normalizer = Normalizer.load(index)
    assert normalizer.normalize("cold")[0].flags == ("shared_name",)
    (cold,) = normalizer.normalize("cold", restrict={"subtree": "General"})
    assert (cold.concept_name, cold.flags, cold.decision) == ("Chills", (), "auto")
    for options, message in (
        ({"restrict": {"subtree": "Hedache"}}, "near matches: 'Headache'"),
        ({"restrict": {"domain": "Drug"}}, "have no domain"),
        ({"restrict": {"colour": "red"}}, "some of subtree"),
        ({"restrict": {"subtree": "Rash"}, "sources": ["synonym"]}, "no entries"),
    ):
        with pytest.raises(RetrieverError, match=message):
            normalizer.normalize("cold", **options)


@pytest.mark.parametrize(
    ("files", "options", "expected"),
    [
        (ATHENA, ("--domain", "observation", "--domain", "Measurement"), {"3", "4"}),
        (ATHENA, ("--vocabulary", "STD", "--class", "Disorder", "--subtree", "Disease"), {"1", "2", "6"}),
        (UMLS, ("--vocabulary", "BBB", "--class", "T184"), {"C9000001"}),
        (meddra("9.0", {"1001": ("Rash", 1, {}), "1002": ("Cough", 2, {})}), ("--class", "SOC 2"), {"1002"}),
    ],
)
def test_by_class_domain_and_vocabulary(run, index, files, options, expected):
    run("build-index", write_files("release", files), "--model", index, "-o", "i")
    lines = run("normalize", "--index", "i", "pain", "--top-k", 9, *options).stdout.splitlines()
    assert {line.split("\t")[1] for line in lines[1:]} == expected
    assert "It has" in run("normalize", "--index", "i", "pain", "--class", "nothing", status=2).stderr
