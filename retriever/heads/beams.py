"""Beam search, free or along a prefix tree.

transformers' `generate` reads each prompt once for every beam, and runs every beam until the last has ended. Here a
prompt is read once, and a beam is dropped as soon as it cannot reach the best `top_k`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from retriever.heads.prompts import Tokens

Tree = dict[int, "Tree"]


class Beam(NamedTuple):
    """A partial answer and its log probability."""

    log_probability: float
    tokens: Tokens
    tree: Tree | None  # What may follow. None allows anything.
    row: int  # Its row of the model's last output.


def prefix_tree(answers: Iterable[Tokens]) -> Tree:
    """Arrange token sequences in a tree of nested dicts.

    >>> prefix_tree([(5, 1), (5, 6, 1)])
    {5: {1: {}, 6: {1: {}}}}
    """
    root: Tree = {}
    for answer in answers:
        node = root
        for token in answer:
            node = node.setdefault(token, {})
    return root


@dataclass(frozen=True)
class BeamSearch:
    """Searches for the most probable answers, among those in `tree` or, without one, among all.

    A beam's score is the model's own probability, with no length penalty and no renormalizing along the tree.
    """

    model: Any
    end: int
    tree: Tree | None
    width: int
    top_k: int
    most_tokens: int

    @torch.inference_mode()
    def run(self, prompts: Sequence[Tokens]) -> list[list[Beam]]:
        """Return the best answers to each prompt. The prompts must be of equal length, since nothing is padded."""
        ended: list[list[Beam]] = [[] for _ in prompts]
        live = [[Beam(0.0, (), self.tree, row)] for row in range(len(prompts))]
        decoder = _Decoder(self.model, prompts)
        for step in range(1, self.most_tokens + 1):
            scores = decoder.logits.float().log_softmax(-1).cpu()
            live = [self._advance(beams, scores, done) for beams, done in zip(live, ended, strict=True)]
            if step == self.most_tokens or not any(live):
                break
            flat = [beam for beams in live for beam in beams]
            decoder.follow([beam.row for beam in flat], [beam.tokens[-1] for beam in flat])
            rows = iter(range(len(flat)))
            live = [[beam._replace(row=next(rows)) for beam in beams] for beams in live]
        return [done or beams[:1] for done, beams in zip(ended, live, strict=True)]

    def _advance(self, beams: list[Beam], scores: Tensor, ended: list[Beam]) -> list[Beam]:
        """Extend one prompt's beams by a token. Return those that go on, and add the finished ones to `ended`."""
        grown = []
        for beam in beams:
            allowed = None if beam.tree is None else list(beam.tree)
            own = scores[beam.row] if allowed is None else scores[beam.row, allowed]
            best = own.topk(min(len(own), self.width + 1))
            steps = dict(zip(best.indices.tolist(), best.values.tolist(), strict=True))
            if allowed is not None:
                steps = {allowed[at]: score for at, score in steps.items()}
                if self.end in allowed:
                    steps[self.end] = float(scores[beam.row, self.end])
            for token, score in steps.items():
                below = None if beam.tree is None else beam.tree[token]
                grown.append(Beam(beam.log_probability + score, (*beam.tokens, token), below, beam.row))
        grown.sort(key=_best_first)
        # A free beam can end anywhere, so its end must be among the best steps. A name's end always counts.
        ended += [b for b in (grown[: self.width] if self.tree is None else grown) if b.tokens[-1] == self.end]
        ended[:] = sorted(ended, key=_best_first)[: self.top_k]
        least = ended[-1].log_probability if len(ended) == self.top_k else -torch.inf
        return [beam for beam in grown if beam.tokens[-1] != self.end and beam.log_probability > least][: self.width]


def _best_first(beam: Beam) -> tuple[float, Tokens]:
    return -beam.log_probability, beam.tokens


class _Decoder:
    """A model's state, with a row for each beam, and the logits of each one's next token."""

    def __init__(self, model: Any, prompts: Sequence[Tokens]) -> None:
        self._model = model
        self._cache: Any = None
        self._read: Tensor | None = None
        tokens = torch.tensor(prompts, device=model.device)
        if model.config.is_encoder_decoder:
            self._read = model.get_encoder()(input_ids=tokens).last_hidden_state
            tokens = torch.full_like(tokens[:, :1], model.config.decoder_start_token_id)
        self._run(tokens)

    def follow(self, rows: list[int], tokens: list[int]) -> None:
        """Continue each of these rows with its token, and drop the other rows."""
        chosen = torch.tensor(rows, device=self._model.device)
        self._cache.reorder_cache(chosen)
        self._read = None if self._read is None else self._read[chosen]
        self._run(torch.tensor(tokens, device=chosen.device)[:, None])

    def _run(self, tokens: Tensor) -> None:
        if self._read is None:
            inputs: dict[str, Any] = {"input_ids": tokens, "logits_to_keep": 1}
        else:
            inputs = {"decoder_input_ids": tokens, "encoder_outputs": BaseModelOutput(self._read)}
        output = self._model(**inputs, cache=self._cache, use_cache=True)
        self._cache, self.logits = output.cache, output.logits[:, -1]
