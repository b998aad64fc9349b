"""A language model that writes a concept's name."""

import math
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from retriever.encoders.encoder import Vectors
from retriever.heads.beams import Beam, BeamSearch, Tree, prefix_tree
from retriever.heads.prompts import Prompts, Tokens
from retriever.heads.scorer import Guesses
from retriever.language.folding import fold

_BEAMS_AT_ONCE = {"cpu": 320, "cuda": 1280, "mps": 320}


@dataclass(frozen=True)
class Generator:
    """Scores concepts by the probability that a language model writes their names."""

    model: Any
    prompts: Prompts
    by_tokens: Mapping[Tokens, list[int]]  # For each name's tokens, the positions of the concepts with that name.
    by_name: Mapping[str, list[int]]
    tree: Tree
    beams: int
    lock: threading.Lock  # The tokenizer changes its own settings on each call.
    constrained: bool = True

    @classmethod
    def of(cls, model: Any, prompts: Prompts, names: Sequence[str], beams: int) -> "Generator":
        """Make a generator for `names`, which are the concepts' folded names in the order of the ids."""
        by_tokens: dict[Tokens, list[int]] = {}
        by_name: dict[str, list[int]] = {}
        for place, (name, tokens) in enumerate(zip(names, prompts.encode_names(names), strict=True)):
            by_tokens.setdefault(tokens, []).append(place)
            by_name.setdefault(name, []).append(place)
        return cls(model, prompts, by_tokens, by_name, prefix_tree(by_tokens), beams, threading.Lock())

    def unconstrained(self) -> "Generator":
        """Return a copy that may write any text, and not only a concept's name."""
        return replace(self, constrained=False)

    def cuts(self, text: str) -> bool:
        """Whether the text is too long for the prompt."""
        with self.lock:
            return self.prompts.cuts(text)

    def among(self, concepts: NDArray[np.bool_]) -> "Generator":
        """Return a copy that writes only the names of the concepts in this mask."""
        kept = {tokens: [place for place in own if concepts[place]] for tokens, own in self.by_tokens.items()}
        by_tokens = {tokens: places for tokens, places in kept.items() if places}
        return replace(self, by_tokens=by_tokens, tree=prefix_tree(by_tokens))

    def guess(self, texts: Sequence[str], vectors: Vectors, top_k: int) -> list[Guesses]:
        """Return each text's most probable concepts, found by beam search. `vectors` is not used."""
        with self.lock:
            encoded = self.prompts.encode_texts(texts)
            found = self._search(encoded, self.beams, top_k)
            if self.constrained and top_k > self.beams:
                # A wider search may find a better first answer, so it only fills the places that are left.
                for prompt, more in self._search(encoded, top_k, top_k).items():
                    known, least = {beam.tokens for beam in found[prompt]}, found[prompt][-1].log_probability
                    others = (beam for beam in more if beam.tokens not in known)
                    found[prompt] += [b._replace(log_probability=min(b.log_probability, least - 1e-6)) for b in others]
            return [self._guesses(found[prompt], top_k) for prompt in encoded]

    def _search(self, prompts: Sequence[Tokens], width: int, top_k: int) -> dict[Tokens, list[Beam]]:
        tree, longest = self.tree if self.constrained else None, max(map(len, self.by_tokens))
        search = BeamSearch(self.model, self.prompts.end, tree, width, top_k, longest)
        by_length: dict[int, list[Tokens]] = defaultdict(list)
        for prompt in dict.fromkeys(prompts):
            by_length[len(prompt)].append(prompt)
        size = max(1, _BEAMS_AT_ONCE[self.model.device.type] // width)
        batches = (group[at : at + size] for group in by_length.values() for at in range(0, len(group), size))
        return {prompt: beams for batch in batches for prompt, beams in zip(batch, search.run(batch), strict=True)}

    def _guesses(self, beams: Sequence[Beam], top_k: int) -> Guesses:
        """Map answers to concepts, which split the probability of a shared name.

        If the best answer names no concept, the text gets no candidates.
        """
        shares: dict[int, float] = {}
        for beam in beams:
            places = self.by_tokens.get(beam.tokens) or self.by_name.get(fold(self.prompts.decode(beam.tokens)), [])
            if not places and not shares:
                return Guesses(other=self.prompts.decode(beam.tokens))
            most = min(shares.values(), default=1.0)
            for place in places:
                shares.setdefault(place, min(math.exp(beam.log_probability) / len(places), most))
        return Guesses(list(shares)[:top_k], list(shares.values())[:top_k])
