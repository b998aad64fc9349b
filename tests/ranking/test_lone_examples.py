import numpy as np
import pytest
from samples import ontology_of

from retriever import Normalizer
from retriever.encoders.onnx_backend import OnnxEncoder

# A random model puts all texts close together, so these vectors are given.
VECTORS = {
    "belly cramp": (1, 0, 0),
    "belly cramps": (0.96, 0.28, 0),
    "belly colic": (0.8, 0.6, 0),
    "bell": (0.5, 0.866, 0),
}


@pytest.fixture
def build(bert, index, monkeypatch):
    """`index` has had the model converted, which checks its true vectors."""

    def encode(_, texts):
        return np.pad(np.float32([VECTORS.get(text, (0, 0, 1)) for text in texts]).reshape(-1, 3), ((0, 0), (0, 29)))

    monkeypatch.setattr(OnnxEncoder, "encode", encode)
    return lambda examples, **names: Normalizer.build(ontology_of(**{"B": "dyslexia"} | names), examples, model=bert)


@pytest.mark.parametrize(
    ("names", "others", "winner", "flags"),
    [
        ({"A": "belly cramps"}, [], "A", ("overruled_example",)),
        ({"A": "belly cramp"}, [], "A", ("examples_contradict_term",)),
        ({"A": "gripes"}, [("belly cramps", "A")] * 2, "A", ("overruled_example",)),
        ({"A": "belly cramps"}, [("belly cramp", "B")], "B", ()),  # It is not alone.
        ({"A": "belly cramps"}, [("belly colic", "B")], "B", ()),  # Its concept has another example that is near.
        ({"A": "gripes"}, [("belly cramps", "A")], "B", ()),  # The rival is as lone.
        ({"A": "bell"}, [], "B", ()),  # Nothing else is near.
    ],
)
def test_a_lone_example_loses_only_if_everything_contradicts_it(build, names, others, winner, flags):
    (result,) = build([("belly cramp", "B"), *others], **names).normalize("belly cramp")
    assert (result.concept_id, result.flags, result.decision) == (winner, flags, "review" if flags else "auto")


def test_an_example_that_was_added_since_the_build_wins(build, tmp_path):
    normalizer = build([], A="belly cramps")
    normalizer.add_examples([("belly cramp", "B")])
    normalizer.save(tmp_path / "index")
    (result,) = Normalizer.load(tmp_path / "index").normalize("belly cramp")
    assert (result.concept_id, result.decision) == ("B", "auto")


def test_a_concept_keeps_the_only_entry_that_is_searched(build):
    normalizer = build([("belly cramp", "B"), *[("belly cramps", "A")] * 2], A="gripes")
    assert normalizer.normalize("belly cramp", sources="example")[0].concept_id == "B"
