"""The pointer-generator of See, Liu and Manning (2017).

Shapes: B sources of S words. K is the beams of a search, or the steps of a known target.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from retriever.align.summarize.settings import Settings
from retriever.align.summarize.vocabulary import PAD, START, UNKNOWN

# The log-probability of what can be neither written nor copied stays finite, and so does its gradient.
_TINY = 1e-30


class EncodedSources(NamedTuple):
    """What the decoder needs to know about a batch of sources."""

    ids: Tensor  # B, S
    padding: Tensor  # B, 1, S: minus infinity at padding, else 0.
    states: Tensor  # B, S, 2 hidden
    keys: Tensor  # B, 1, S, attention. Doubled: see `step`.
    # The states as the decoder's input takes them. Mixing these in each step is much less work than mixing `states`.
    feeds: Tensor  # B, S, embedding


class DecoderState(NamedTuple):
    """The decoder's state after a step. Each tensor has the shape B, K and a width."""

    given: Tensor  # The step's input.
    hidden: Tensor
    cell: Tensor
    attention: Tensor
    coverage: Tensor  # The sum of the attention of the earlier steps.


class Encoder(nn.Module):
    """A bidirectional LSTM whose states are not affected by padding."""

    def __init__(self, embedding: int, hidden: int) -> None:
        super().__init__()
        self.forwards = nn.LSTM(embedding, hidden, batch_first=True)
        self.backwards = nn.LSTM(embedding, hidden, batch_first=True)

    def forward(self, embedded: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The state at each word, the last hidden state and the last cell, each with both directions joined."""
        places = torch.arange(embedded.shape[1], device=embedded.device)
        rows = torch.arange(len(lengths), device=embedded.device)[:, None]
        mirrored = (lengths[:, None] - 1 - places) % embedded.shape[1]
        ahead, ahead_hidden, ahead_cell = _run_lstm(self.forwards, embedded, lengths)
        back, back_hidden, back_cell = _run_lstm(self.backwards, embedded[rows, mirrored], lengths)
        return (
            torch.cat([ahead, back[rows, mirrored]], -1),
            torch.cat([ahead_hidden, back_hidden], -1),
            torch.cat([ahead_cell, back_cell], -1),
        )


def _run_lstm(lstm: nn.LSTM, embedded: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Run an LSTM, pausing where a row ends to take its last state. Packing would miss the CPU's fused kernel."""
    ends = torch.unique(lengths)
    outputs: list[Tensor] = []
    states: list[tuple[Tensor, Tensor]] = []
    for start, end in pairwise([0, *ends.tolist()]):
        output, state = lstm(embedded[:, start:end], states[-1] if states else None)
        outputs.append(output)
        states.append(state)
    own = torch.searchsorted(ends, lengths), torch.arange(len(lengths), device=lengths.device)
    hidden, cell = (torch.cat(kind)[own] for kind in zip(*states, strict=True))
    return torch.cat(outputs, 1), hidden, cell


class PointerGenerator(nn.Module):
    """At each step it either writes a word of its vocabulary or copies one from the source."""

    def __init__(self, words: int, settings: Settings) -> None:
        super().__init__()
        embedding, hidden, attention = settings.embedding, settings.hidden, settings.attention
        self.words, self.coverage_weight = words, settings.coverage_weight
        self.covers = settings.coverage_epochs > 0
        self.precision = torch.float32  # Of the layer over the vocabulary, while the loss is computed.
        self.embedding = nn.Embedding(words, embedding)
        self.dropout = nn.Dropout(settings.dropout)
        self.encoder = Encoder(embedding, hidden)
        self.first_hidden, self.first_cell = nn.Linear(2 * hidden, hidden), nn.Linear(2 * hidden, hidden)
        self.from_word, self.from_context = (
            nn.Linear(embedding, embedding),
            nn.Linear(2 * hidden, embedding, bias=False),
        )
        self.decoder = nn.LSTMCell(embedding, hidden)
        self.key, self.query = nn.Linear(2 * hidden, attention, bias=False), nn.Linear(2 * hidden, attention)
        self.energy = nn.Linear(attention, 1, bias=False)
        # Zero, so that turning coverage on changes nothing at first.
        self.from_coverage = nn.Parameter(torch.zeros(attention))
        self.output, self.to_words = nn.Linear(3 * hidden, hidden), nn.Linear(hidden, words)
        self.switch = nn.Linear(4 * hidden + embedding, 1)
        if settings.init == "published":
            self._start_as_published()

    def _start_as_published(self) -> None:
        for lstm in (self.encoder, self.decoder):
            for parameter in lstm.parameters():
                nn.init.uniform_(parameter, -0.02, 0.02)
        for layer in (self.embedding, self.first_hidden, self.first_cell, self.to_words):
            for parameter in layer.parameters():
                nn.init.trunc_normal_(parameter, std=1e-4, a=-2e-4, b=2e-4)

    def padded(self, rows: Sequence[list[int]]) -> Tensor:
        width = max(map(len, rows))
        return torch.tensor([row + [PAD] * (width - len(row)) for row in rows], device=self.from_coverage.device)

    def embed(self, ids: Tensor) -> Tensor:
        embedded: Tensor = self.dropout(self.embedding(ids.masked_fill(ids >= self.words, UNKNOWN)))
        return embedded

    def read(self, source: Tensor) -> tuple[EncodedSources, DecoderState]:
        """Encode the sources, and make the decoder's state before its first step, with K = 1."""
        states, hidden, cell = self.encoder(self.embed(source), (source != PAD).sum(1))
        padding = torch.where(source == PAD, -torch.inf, 0.0)[:, None]
        memory = EncodedSources(source, padding, states, 2 * self.key(states)[:, None], self.from_context(states))
        hidden, cell = self.first_hidden(hidden).relu()[:, None], self.first_cell(cell).relu()[:, None]
        nothing = torch.zeros_like(padding)
        return memory, DecoderState(torch.zeros_like(memory.feeds[:, :1]), hidden, cell, nothing, nothing)

    def step(self, memory: EncodedSources, before: DecoderState, embedded: Tensor) -> DecoderState:
        """Advance the decoder by one word, given as its embedding."""
        given = self.from_word(embedded) + before.attention @ memory.feeds
        flat = self.decoder(given.flatten(0, 1), (before.hidden.flatten(0, 1), before.cell.flatten(0, 1)))
        hidden, cell = (part.view_as(before.hidden) for part in flat)
        # tanh(x) is 2 sigmoid(2x) - 1, and the softmax ignores the 1. On some CPUs torch's sigmoid is much the faster.
        features = memory.keys + 2 * self.query(torch.cat([cell, hidden], -1))[:, :, None]
        coverage = before.coverage
        if self.covers:
            coverage = coverage + before.attention
            features = features.addcmul_(coverage[..., None], 2 * self.from_coverage)
        attention = (2 * self.energy(features.sigmoid_())[..., 0] + memory.padding).softmax(-1)
        return DecoderState(given, hidden, cell, attention, coverage)

    def _choices(self, memory: EncodedSources, state: DecoderState) -> tuple[Tensor, Tensor]:
        """The input of the vocabulary's layer, and the logit of writing a word rather than copying one."""
        context = state.attention @ memory.states
        output = self.dropout(self.output(torch.cat([state.hidden, context], -1)))
        return output, self.switch(torch.cat([context, state.cell, state.hidden, state.given], -1))

    def distribution(self, memory: EncodedSources, state: DecoderState) -> Tensor:
        """The probability of each word of the vocabulary, and then of each temporary id."""
        output, switch = self._choices(memory, state)
        written = switch.sigmoid() * self.to_words(output).softmax(-1)
        written = functional.pad(written, (0, max(0, int(memory.ids.max()) + 1 - self.words)))
        places = memory.ids[:, None].expand_as(state.attention)
        return written.scatter_add(-1, places, (-switch).sigmoid() * state.attention)

    def losses(self, source: Tensor, target: Tensor) -> Tensor:
        """Each pair's loss, as the mean over the steps of its target."""
        memory, state = self.read(source)
        steps = []
        for embedded in torch.split(self.embed(functional.pad(target[:, :-1], (1, 0), value=START)), 1, 1):
            steps.append(state := self.step(memory, state, embedded))
        state = DecoderState(*(torch.cat(parts, 1) for parts in zip(*steps, strict=True)))
        # Only the gold word's probability is needed, so the whole distribution is never put together.
        real = target != PAD
        output, switch = (part[real] for part in self._choices(memory, state))
        gold, switch = target[real], switch[:, 0]
        with torch.autocast(output.device.type, self.precision, enabled=self.precision != torch.float32):
            logits = self.to_words(output)
        written = -functional.cross_entropy(logits.float(), gold.clamp(max=self.words - 1), reduction="none")
        written = written.masked_fill(gold >= self.words, -torch.inf)
        copied = ((state.attention * (source[:, None] == target[..., None])).sum(-1)[real] + _TINY).log()
        losses = -torch.logaddexp(functional.logsigmoid(switch) + written, functional.logsigmoid(-switch) + copied)
        if self.covers:
            losses = losses + self.coverage_weight * torch.minimum(state.attention, state.coverage).sum(-1)[real]
        return losses.new_zeros(target.shape).masked_scatter(real, losses).sum(1) / real.sum(1)

    def forward(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        return self.losses(*batch).mean()
