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
    model: Any
    prompts: Prompts
    by_tokens: Mapping[Tokens, list[int]]  # The places of the concepts whose names are spelled so.
    by_name: Mapping[str, list[int]]
    tree: Tree
    beams: int
    lock: threading.Lock  # The tokenizer changes its own settings on each call.
    constrained: bool = True

    @classmethod
    def of(cls, model: Any, prompts: Prompts, names: Sequence[str], beams: int) -> "Generator":
        """`names` are the concepts' folded names, in the order of the ids."""
        by_tokens: dict[Tokens, list[int]] = {}
        by_name: dict[str, list[int]] = {}
        for place, (name, tokens) in enumerate(zip(names, prompts.answers(names), strict=True)):
            by_tokens.setdefault(tokens, []).append(place)
            by_name.setdefault(name, []).append(place)
        return cls(model, prompts, by_tokens, by_name, prefix_tree(by_tokens), beams, threading.Lock())

    def unconstrained(self) -> "Generator":
        return replace(self, constrained=False)

    def cuts(self, text: str) -> bool:
        with self.lock:
            return self.prompts.cuts(text)

    def among(self, concepts: NDArray[np.bool_]) -> "Generator":
        kept = {tokens: [place for place in own if concepts[place]] for tokens, own in self.by_tokens.items()}
        by_tokens = {tokens: places for tokens, places in kept.items() if places}
        return replace(self, by_tokens=by_tokens, tree=prefix_tree(by_tokens))

    def guess(self, texts: Sequence[str], vectors: Vectors, top_k: int) -> list[Guesses]:
        with self.lock:
            questions = self.prompts.questions(texts)
            found = self._search(questions, self.beams, top_k)
            if self.constrained and top_k > self.beams:
                # A wider search may find a better first answer, so it only fills the places that are left.
                for question, more in self._search(questions, top_k, top_k).items():
                    had, least = {beam.tokens for beam in found[question]}, found[question][-1].log_chance
                    others = (beam for beam in more if beam.tokens not in had)
                    found[question] += [b._replace(log_chance=min(b.log_chance, least - 1e-6)) for b in others]
            return [self._guesses(found[question], top_k) for question in questions]

    def _search(self, questions: Sequence[Tokens], width: int, top_k: int) -> dict[Tokens, list[Beam]]:
        tree, longest = self.tree if self.constrained else None, max(map(len, self.by_tokens))
        search = BeamSearch(self.model, self.prompts.end, tree, width, top_k, longest)
        by_length: dict[int, list[Tokens]] = defaultdict(list)
        for question in dict.fromkeys(questions):
            by_length[len(question)].append(question)
        size = max(1, _BEAMS_AT_ONCE[self.model.device.type] // width)
        batches = (group[at : at + size] for group in by_length.values() for at in range(0, len(group), size))
        return {question: beams for batch in batches for question, beams in zip(batch, search.run(batch), strict=True)}

    def _guesses(self, beams: Sequence[Beam], top_k: int) -> Guesses:
        """Concepts that share a name share its probability. A free first answer that names none is a miss."""
        chances: dict[int, float] = {}
        for beam in beams:
            places = self.by_tokens.get(beam.tokens) or self.by_name.get(fold(self.prompts.read(beam.tokens)), [])
            if not places and not chances:
                return Guesses(other=self.prompts.read(beam.tokens))
            most = min(chances.values(), default=1.0)
            for place in places:
                chances.setdefault(place, min(math.exp(beam.log_chance) / len(places), most))
        return Guesses(list(chances)[:top_k], list(chances.values())[:top_k])
