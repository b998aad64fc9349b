"""The shorthand and the equivalent words that an index reads texts with. It keeps its own copy of them."""

import json
import zlib
from array import array
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from retriever.index.arrays import open_array, save_arrays
from retriever.index.spelling import BUCKETS, Weights
from retriever.language.folding import fold
from retriever.language.lexicon.lexicon import Shorthand
from retriever.language.lexicon.meanings import Meaning, Thesaurus
from retriever.language.lexicon.shorthand import Expander
from retriever.language.notation import spelled_out
from retriever.language.reading import Reader

_FILE = "glossary.json"


@dataclass(frozen=True)
class Glossary:
    """Two layers of a lexicon. The third, the phrases, become entries."""

    shorthand: Sequence[Shorthand]
    words: Sequence[Sequence[str]]
    native: Collection[str] = ()  # The abbreviations, folded, that the ontology's own terms use.
    weights: Weights = field(default_factory=lambda: meaning_weights({}, 0))

    @classmethod
    def open(cls, folder: Path) -> "Glossary":
        body = json.loads((folder / _FILE).read_bytes())
        shorthand = [Shorthand(text, tuple(senses), exact_case) for text, senses, exact_case in body["shorthand"]]
        return cls(shorthand, body["words"], frozenset(body["native"]), open_array(folder, "weights"))

    def save(self, folder: Path) -> None:
        shorthand = [(row.text, row.senses, row.exact_case) for row in self.shorthand]
        body = {"shorthand": shorthand, "words": self.words, "native": sorted(self.native)}
        (folder / _FILE).write_text(json.dumps(body), encoding="utf-8")
        save_arrays(folder, {"weights": self.weights})

    @cached_property
    def expander(self) -> Expander:
        return Expander(self.shorthand)

    @cached_property
    def thesaurus(self) -> Thesaurus:
        return Thesaurus(self.words)

    @cached_property
    def reader(self) -> Reader:
        return Reader(self.expander, self.thesaurus)

    def meaning(self, text: str) -> Meaning:
        """The meanings in a text as it was written, with its abbreviations spelled out."""
        return self.thesaurus.meaning(spelled_out(self.expander.expand(text).text))

    def meaning_of_entry(self, text: str) -> Meaning:
        """The same, but a lone abbreviation stays as it is, so that only that abbreviation finds it."""
        expansion, folded = self.expander.expand(text), fold(text)
        return self.thesaurus.meaning(spelled_out(folded if expansion.abbreviations == (folded,) else expansion.text))

    def vectors(self, meanings: Iterable[Meaning]) -> csr_array:
        """A sparse unit vector for each text's meanings, in which the rarer ones weigh more."""
        buckets, bounds = array("i"), array("i", [0])
        for meaning in meanings:
            buckets.extend(sorted(set(map(_bucket, meaning))))
            bounds.append(len(buckets))
        columns, owners = np.asarray(buckets), np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
        data = self.weights[columns]
        data /= np.sqrt(np.bincount(owners, data**2))[owners].astype(np.float32)
        return csr_array((data, columns, np.asarray(bounds)), shape=(len(bounds) - 1, BUCKETS))


def meaning_weights(frequencies: Mapping[str, int], terms: int) -> Weights:
    """The inverse document frequency of each hash bucket, given how many of the terms have each meaning."""
    counts = np.zeros(BUCKETS)
    np.add.at(counts, np.fromiter(map(_bucket, frequencies), np.int64), list(frequencies.values()))
    weights: Weights = (np.log((1 + terms) / (1 + counts)) + 1).astype(np.float32)
    return weights


def _bucket(meaning: str) -> int:
    return zlib.crc32(meaning.encode()) % BUCKETS
