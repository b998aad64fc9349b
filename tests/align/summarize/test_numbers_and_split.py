import random
from dataclasses import replace

import pytest

from retriever.align.summarize.evaluation import nearest_guides
from retriever.align.summarize.numbers import unsupported_numbers
from retriever.align.summarize.pairs import Pair
from retriever.align.summarize.settings import Settings
from retriever.align.summarize.split import group_guides, split_groups
from retriever.align.summarize.vocabulary import SOURCE, STOP, UNKNOWN, Vocabulary
from retriever.align.summarize.words import text_of, words_of
from retriever.errors import RetrieverError


@pytest.mark.parametrize(
    ("draft", "source", "flagged"),
    [
        ("Take 5 mg.", "The dose is 5mg.", []),
        ("Take 5 mg.", "The dose is 25 mg, or 0.5 mg, or 5.1 mg.", ["5 mg"]),
        ("Take 5 mg.", "Give 5 mcg in 5 mL.", ["5 mg"]),
        ("Take 50 micrograms.", "Give 50 µg.", []),
        ("Take 1000 units or 0.5 g.", "1,000 IU or .50 grams", []),
        ("Take 1 unit.", "1,000 units", ["1 unit"]),
        ("Wait three days, then three days.", "Wait 2 days (see 3).", ["three days"]),
        ("Take it 2 times a day.", "twice daily", []),
        ("Wait 2 weeks.", "for 2 to 4 weeks", []),
        ("Wait 2 to 4 weeks.", "a 4-week course of 2 mg", ["2 weeks"]),
        ("Store at 68°F to 77°F (20°C).", "Store at 20° C (68 ºF).", ["77°F"]),
        ("Store at 20°F.", "Store at 20°C.", ["20°F"]),
        ("Below 109 cells.", "below 10⁹ cells", ["109"]),
        ("Call 1-800-FDA-1088.", "Step 1.", ["800", "1088"]),
        ("Someone often has none.", "", []),
    ],
)
def test_numbers_that_the_source_lacks(draft, source, flagged):
    assert unsupported_numbers(draft, source) == flagged


@pytest.mark.parametrize("text", ["Take 0.5 mg, or .25 mg (1,000 IU) at 8:30.", "Below 10⁹/L or 5%, don't use it."])
def test_numbers_survive_being_cut_into_words(text):
    assert text_of(words_of(text)) == text


def test_a_word_of_too_few_groups_is_copied_and_not_learned():
    pairs = [Pair(id, "Use", "", f"Give {drug} daily", f"Take {drug}") for id, drug in zip("abc", "XXY", strict=True)]
    settings = Settings(min_groups=2, max_source=5, max_target=4)
    vocabulary = Vocabulary.learn(pairs, {"a": 0, "b": 0, "c": 1}, settings)
    assert [word.lower() for word in vocabulary.words[5:]] == ["take", "use", "daily", "give"]
    encoded = vocabulary.encode(Pair("d", "Use", "", "ZoLa give zola Pim", "take zola pim"), settings)
    assert (encoded.source, encoded.target) == ([6, SOURCE, 9, 8, 9], [5, 9, UNKNOWN, STOP])
    assert (encoded.copyable, encoded.source_cut, encoded.target_cut) == (["zola"], True, False)
    assert STOP not in vocabulary.encode(Pair("d", "", "", "give", "take take take take"), settings).target


def guides_in_classes():
    """Twenty classes of up to three guides, which differ in the drug's name. All end with the same small print."""
    chance, guides = random.Random(0), {}
    for kind in range(20):
        words = [f"w{chance.randrange(999)}" if at % 12 else "{0}" for at in range(80)]
        for member in range(1 + kind % 3):
            guides[f"{member}-{kind}"] = " ".join([*words, *map(str, range(20))]).format(f"drug{member}{kind}")
    return guides


@pytest.mark.parametrize("seed", range(3))
def test_near_identical_guides_stay_on_one_side(seed):
    guides, settings = guides_in_classes(), Settings(validation=0.25, test=0.25, seed=seed)
    guides["part-5"] = guides["0-5"][:150].upper()
    sides = split_groups(group_guides(guides, settings.near_identical), settings)
    assert sorted(document for side in sides.values() for document in side) == sorted(guides)
    assert [len(side) for side in sides.values()] == [20, 10, 10]
    classes = [{document.partition("-")[2] for document in side} for side in sides.values()]
    assert sum(map(len, classes)) == 20
    backwards = group_guides(dict(reversed(guides.items())), settings.near_identical)
    assert split_groups(backwards, settings) == sides
    assert split_groups(backwards, replace(settings, seed=9)) != sides


def test_one_class_cannot_be_split():
    with pytest.raises(RetrieverError, match="3 documents in 1 group of near-identical guides"):
        split_groups(group_guides(dict.fromkeys("abc", "take it with food"), 0.4), Settings())


def test_the_nearest_guide_is_near_in_heading_and_source():
    rows = [("How to store", "keep cold", "A"), ("How to store", "keep dry", "B"), ("Side effects", "keep dry", "C")]
    train = [Pair("d", heading, "", source, target) for heading, source, target in rows]
    asked = [Pair("e", heading, "", "a dry place", "A") for heading in ("Store", "Side effects")]
    assert nearest_guides(asked, train) == ["B", "C"]
    assert nearest_guides(asked[:1], [replace(pair, target_heading="") for pair in train]) == ["B"]
