"""The vectors of texts, for callers who cluster, plot or search by themselves."""

from collections.abc import Iterable

import numpy as np

from retriever.datasets.example import as_text
from retriever.datasets.given import is_frame
from retriever.encoders.encoder import Vectors
from retriever.engine.bundle import IndexBundle
from retriever.errors import RetrieverError
from retriever.index.encoding import encode_all
from retriever.language.folding import fold


def vectors_of(bundle: IndexBundle, texts: Iterable[str | None]) -> Vectors:
    """A unit vector for each folded text, and zeros for an empty one."""
    if bundle.stored.generates:
        raise RetrieverError("This index has a generative head, which makes no vectors.")
    if is_frame(texts):
        raise RetrieverError('Give one column of texts, such as table["text"], not a whole table.')
    folded = [fold(as_text(text, "A text")) for text in texts]
    vectors = np.zeros((len(folded), bundle.stored.weights.settings["dimension"]), dtype=np.float32)
    if rows := [at for at, text in enumerate(folded) if text]:
        vectors[rows] = encode_all([folded[at] for at in rows], bundle.encoder)
    return vectors
