from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

import pytest
from samples import write_rows

from retriever import Concept, Normalizer, Ontology
from retriever.eval.report.charts import in_bin, trade_off
from retriever.eval.report.content import Series, SplitAnswers
from retriever.eval.report.tables import distance

HOSTILE = '<script>x</script><img src="y"> $\\frac$ 头'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.links = Counter(), [], []
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags[tag] += 1
        self.links += [value for name, value in attrs if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.append(data)


def test_the_page_has_every_section_loads_nothing_and_keeps_text_as_text(run, index):
    concepts = [Concept("1", HOSTILE, parents=("g",)), Concept("2", "rash", parents=("g",)), Concept("3", "fever")]
    Normalizer.build(Ontology(concepts), [("hot", "3")], model=index).save("own")
    write_rows("$a^$ & <b.csv", [(HOSTILE, "2"), (HOSTILE, "2"), ("hot", "3"), ("rash", "2"), ("odd", "")])
    run("evaluate", "--index", "own", "$a^$ & <b.csv", "--report", "r.html")
    page = Page("r.html")
    assert (page.tags["svg"], page.tags["h2"], page.tags["script"], page.tags["img"], page.tags["b.csv"]) == (
        4,
        6,
        0,
        0,
        0,
    )
    assert all(link.startswith("#") for link in page.links)
    at = page.texts.index("2: its sibling")
    assert page.texts[at - 3 : at + 2] == ["2", "rash", HOSTILE, "2: its sibling", HOSTILE]
    assert {" 100.0", " 33.3", " 50.0", "$a^$ & <b.csv"} <= set(page.texts)
    assert "must end in .html" in run("evaluate", "--index", "own", "x.csv", "--report", "x.csv", status=2).stderr


def test_the_curves_weigh_a_sample_back():
    def row(gold, rank, confidence, weight):
        subset = "out" if gold == "new" else "in"
        return {"gold": [gold], "rank": rank, "confidence": confidence, "weight": weight, "subset": subset}

    rows = [row("often", 1, 0.9, 3)] * 10 + [row("often", 2, 0.5, 3)] * 5 + [row("new", 1, 0.5, 1)] * 5
    coverage, precision = trade_off(rows)
    assert (coverage.tolist(), precision.tolist()) == ([0.6, 1], [1, 0.7])
    series = Series("m", "ft", "a", "a", [SplitAnswers(rows, Counter(often=19))])
    assert [series.accuracy(in_bin(least)) for least in (0, 1, 5, 20)] == [1, None, pytest.approx(2 / 3), None]


def test_distances_take_the_shortest_way_through_a_common_ancestor():
    parents = {"a": "b", "b": "c", "c": "", "d": "bc", "e": "f", "f": "c", "x": "", "y": "z"}
    ontology = Ontology(Concept(name, name, parents=tuple(own)) for name, own in parents.items())
    assert [distance(ontology, *pair) for pair in ("ab", "ac", "cd", "ad", "ae", "ax", "ay")] == [
        "1: its parent",
        "2: an ancestor",
        "1: its child",
        "2: its sibling",
        "4: 2 up, 2 down",
        "not both in the hierarchy",
        "no common ancestor",
    ]
