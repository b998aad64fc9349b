from random import Random

import numpy as np
from samples import word

from retriever.encoders.distilling import Pieces
from retriever.encoders.static import StaticEncoder, whole_text_tokenizer


def test_fitting_recovers_the_neighbours_that_the_pieces_alone_miss(bert):
    random, tokenizer = np.random.default_rng(0), whole_text_tokenizer(bert)
    true, noise = random.normal(size=(2, tokenizer.get_vocab_size(), 200)).astype(np.float32)
    teacher, start = StaticEncoder(tokenizer, true), (true + 2 * noise) / 30
    texts = [word(Random(number)) for number in range(700)]
    fitted = Pieces(tokenizer, start).distilled(texts[:600], teacher.encode(texts[:600]))

    def agreement(encoder):
        ours, theirs = encoder.encode(texts[600:]), teacher.encode(texts[600:])
        ours, theirs = ours - ours.mean(axis=0), theirs - theirs.mean(axis=0)
        return np.corrcoef((ours @ ours.T)[np.triu_indices(100, 1)], (theirs @ theirs.T)[np.triu_indices(100, 1)])[0, 1]

    assert fitted.table.shape[1] == 128
    assert agreement(StaticEncoder(tokenizer, start)) < agreement(fitted) > 0.98
