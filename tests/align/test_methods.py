import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from retriever.align import lexical
from retriever.align.document import Document, Section
from retriever.align.embedding import Embedding, chunks
from retriever.align.methods import combined
from retriever.align.pairs import align, choose
from retriever.align.settings import Settings


def sections(*texts):
    return tuple(Section("", text, f"k{at}") for at, text in enumerate(texts))


QUERIES, CANDIDATES = sections("rash rash itch", "gout"), sections("rash pain pain", "itch rash", "milk")


def test_tfidf_is_the_cosine_of_damped_counts():
    texts = [section.text.split() for section in QUERIES + CANDIDATES]

    def vector(text):
        weights = {
            w: (1 + math.log(text.count(w))) * (1 + math.log(6 / (1 + sum(w in t for t in texts)))) for w in text
        }
        return {word: weight / math.hypot(*weights.values()) for word, weight in weights.items()}

    expected = [[sum(x * vector(c).get(w, 0) for w, x in vector(q).items()) for c in texts[2:]] for q in texts[:2]]
    np.testing.assert_allclose(lexical.tfidf(QUERIES, CANDIDATES), expected)


def test_bm25_follows_its_formula():
    texts = [section.text.split() for section in CANDIDATES]

    def score(word, text):
        holders, count = sum(word in other for other in texts), text.count(word)
        return (
            math.log(1 + (3.5 - holders) / (holders + 0.5))
            * count
            * 2.5
            / (count + 1.5 * (0.25 + 0.75 * len(text) / 2))
        )

    expected = [[sum(score(word, text) for word in query.text.split()) for text in texts] for query in QUERIES]
    np.testing.assert_allclose(lexical.bm25(QUERIES, CANDIDATES), expected)


def test_jaccard_is_exact_and_lsh_gives_it_for_the_top_two():
    candidates = sections("a b c d e", "x y", "a b c d", "a q r s t u v", "", "a b c d e f")
    np.testing.assert_allclose(lexical.jaccard(sections("a b c d e"), candidates), [[1, 0, 0.8, 1 / 11, 0, 5 / 6]])
    np.testing.assert_allclose(lexical.lsh(sections("a b c d"), candidates[:5]), [[0.8, 0, 1, 0, 0]])


@pytest.mark.parametrize("scorer", [lexical.tfidf, lexical.bm25, lexical.jaccard, lexical.lsh])
def test_the_first_of_a_tie_wins_and_nothing_shared_is_no_match(scorer):
    tied, alone = choose(scorer, sections("rashes", "gout"), sections("milk", "rash", "rash"))
    assert (tied.best.section.key, tied.second.section.key, alone.best) == ("k1", "k2", None)
    assert next(choose(scorer, sections("?"), sections("!"))).best is None


@pytest.mark.parametrize(
    ("method", "expected"),
    [("tfidf", ["k0", "k0", "k0", "k1", "k1"]), ("tfidf-median", ["k0"] * 5), ("tfidf-average", ["k1"] * 5)],
)
def test_contributions_follow_all_documents(method, expected):
    # The first source is a little nearer in three documents, and the second far nearer in two.
    sources = [("a b x", "a b x y")] * 3 + [("z", "a b")] * 2
    documents = [Document("", "", sections(*texts), sections("a b")) for texts in sources]
    assert [found.pairs[0].best.section.key for found in align(lambda: documents, Settings(method))] == expected


def test_contributions_take_the_best_source_that_a_document_has():
    first = Document("", "", sections("a x y", "a"), sections("a"))
    second = Document("", "", sections("a x y"), sections("a"))
    found = align(lambda: [first, second], Settings("tfidf-average"))
    assert [alignment.pairs[0].best.section.key for alignment in found] == ["k1", "k0"]


@given(st.text("ab. ", min_size=1, max_size=60).map(str.split).filter(bool).map(" ".join), st.integers(1, 9))
def test_chunks_fit_and_hold_all_the_text(text, most):
    def letters(piece):
        return len(piece.replace(" ", ""))

    pieces = chunks(text, letters, most)
    assert max(map(letters, pieces)) <= most
    assert "".join(pieces).replace(" ", "") == text.replace(" ", "")


def test_embedding_reads_far_beyond_the_models_limit(bert):
    filler = "Lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod. " * 5
    wanted = "Keep the bottle cold and dry and out of the sunshine at all times of day."
    embedding = Embedding.open(str(bert), "cpu")
    scores = embedding(sections(wanted), sections(filler, filler + wanted))
    assert embedding.max_tokens <= 62
    assert scores[0, 1] > scores[0, 0]
    assert scores[0, 1] == pytest.approx(1, abs=0.01)


def no_meaning(queries, candidates):
    return np.zeros((len(queries), len(candidates)))


def test_combined_sees_parts_of_words():
    assert combined(no_meaning, sections("thyroid"), sections("anemia", "hypothyroidism")).argmax() == 1


@pytest.mark.parametrize(("second", "expected"), [([0.9, 0.8], [0, 1]), ([0.9, 0.3], [0, 0])])
def test_combined_gives_a_near_tie_to_the_free_source_and_lets_clear_matches_share_one(second, expected):
    scores = combined(lambda *_: np.array([[0.9, 0.3], second]), sections("a", "b"), sections("c", "d"))
    assert scores.argmax(axis=1).tolist() == expected
