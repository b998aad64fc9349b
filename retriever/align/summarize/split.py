"""Split documents so that near-identical guides, as drugs of one class have, stay on one side."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import xxhash
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import CountVectorizer

from retriever.align.summarize.settings import Settings
from retriever.errors import RetrieverError
from retriever.language.folding import fold
from retriever.runtime.messages import counted

_RUN = 3
_GUIDES_AT_ONCE = 256


def near_identical(guides: Sequence[str], others: Sequence[str], share: float) -> sparse.csr_array:
    """Mark each guide and other that have at least `share` of the shorter one's three-word runs in common."""
    runs = sparse.csr_array(CountVectorizer(analyzer=_runs, binary=True).fit_transform([*guides, *others]))
    sizes, columns = np.diff(runs.indptr), runs[len(guides) :].T.tocsr()
    blocks = []
    for start in range(0, len(guides), _GUIDES_AT_ONCE):
        rows = slice(start, min(start + _GUIDES_AT_ONCE, len(guides)))
        shorter = np.minimum(sizes[rows, None], sizes[len(guides) :])
        blocks.append(sparse.csr_array((runs[rows] @ columns).toarray() >= share * shorter))
    return sparse.csr_array(sparse.vstack(blocks))


def _runs(text: str) -> list[str]:
    """Every run of three words. A shorter text is one run."""
    words = re.findall(r"\w+", fold(text))
    return [" ".join(words[at : at + _RUN]) for at in range(max(1, len(words) - _RUN + 1))]


def group_guides(guides: Mapping[str, str], share: float) -> dict[str, int]:
    """Number each document's group. A chain of near-identical guides is one group."""
    documents = sorted(guides)
    texts = [guides[document] for document in documents]
    _, groups = connected_components(near_identical(texts, texts, share), directed=False)
    return dict(zip(documents, groups.tolist(), strict=True))


def split_groups(groups: Mapping[str, int], settings: Settings) -> dict[str, list[str]]:
    """Assign whole groups to `train`, `validation` and `test`, going only by the documents' ids and the seed."""
    members: dict[int, list[str]] = {}
    for document in sorted(groups):
        members.setdefault(groups[document], []).append(document)
    shares = {"test": settings.test, "validation": settings.validation}
    wanted = {side: max(1, round(share * len(groups))) for side, share in shares.items() if share}
    sides: dict[str, list[str]] = {"train": [], "validation": [], "test": []}
    for documents in sorted(
        members.values(), key=lambda ids: xxhash.xxh64_digest(f"{settings.seed} {ids[0]}".encode())
    ):
        # One class of drugs must not be most of what is measured.
        fitting = (
            side for side, most in wanted.items() if len(documents) <= min(most - len(sides[side]), max(1, most // 3))
        )
        sides[next(fitting, "train")] += documents
    if not all(sides[side] for side in ("train", *wanted)):
        sizes = Counter(groups.values())
        raise RetrieverError(
            f"The pairs have {counted(len(groups), 'document')} in {counted(len(sizes), 'group')} of near-identical "
            f"guides (the largest has {max(sizes.values()):,}), too few to hold some out. Add documents, or raise "
            f"near_identical (now {settings.near_identical:g}) with --set."
        )
    return sides
