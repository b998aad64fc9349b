"""Beam search over many sources at once."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from retriever.align.summarize.network import DecoderState, EncodedSources, PointerGenerator
from retriever.align.summarize.settings import Settings
from retriever.align.summarize.vocabulary import PAD, SOURCE, START, STOP, UNKNOWN


class Hypothesis(NamedTuple):
    """A draft as word ids. `stopped` is False if it was cut off before the network wrote a stop."""

    score: float  # The mean log-probability of its steps.
    ids: list[int]
    stopped: bool


@torch.no_grad()
def beam_search(network: PointerGenerator, sources: Sequence[list[int]], settings: Settings) -> list[Hypothesis]:
    """Find each source's best draft. A search ends when `beams` drafts have stopped, or at `max_draft` words."""
    beams = settings.beams
    memory, state = network.eval().read(network.padded(sources))
    state = DecoderState(*(part.expand(-1, beams, -1).contiguous() for part in state))
    written = memory.ids.new_full((len(sources), beams, 1), START)
    totals = torch.full((len(sources), beams), -torch.inf, device=written.device)
    totals[:, 0] = 0  # The beams are all the same at first, so only one is live.
    searching = list(range(len(sources)))
    ended: list[list[Hypothesis]] = [[] for _ in sources]
    for length in range(1, settings.max_draft + 1):
        state = network.step(memory, state, network.embed(written[..., -1]))
        scores = _allowed(network.distribution(memory, state).log(), written[..., 1:], settings) + totals[..., None]
        stops = scores[..., STOP].clone()
        scores[..., STOP] = -torch.inf
        best, choices = scores.flatten(1).topk(beams)
        # A hypothesis ends where stopping would have won a place in the beam.
        least = torch.cat([best, stops], 1).topk(beams).values[:, -1:]
        for row, beam in ((stops >= least) & stops.isfinite()).nonzero().tolist():
            ids = written[row, beam, 1:].tolist()
            ended[searching[row]].append(Hypothesis(float(stops[row, beam]) / length, ids, stopped=True))
        going = []
        for row, (source, live) in enumerate(zip(searching, best[:, 0].isfinite().tolist(), strict=True)):
            if live and len(ended[source]) < beams:
                going.append(row)
            elif not ended[source]:  # Every word that could come next is ruled out.
                ids = written[row, 0, 1:].tolist()
                ended[source].append(Hypothesis(float(totals[row, 0]) / max(1, len(ids)), ids, stopped=False))
        rows = written.new_tensor(going)
        parents = rows[:, None], choices[rows] // scores.shape[-1]
        written = torch.cat([written[parents], choices[rows, :, None] % scores.shape[-1]], -1)
        state, totals = DecoderState(*(part[parents] for part in state)), best[rows]
        if len(going) < len(searching):
            memory, searching = EncodedSources(*(part[rows] for part in memory)), [searching[row] for row in going]
        if not searching:
            break
    for row, source in enumerate(searching):
        if not ended[source]:
            ids = written[row, 0, 1:].tolist()
            ended[source].append(Hypothesis(float(totals[row, 0]) / len(ids), ids, stopped=False))
    return [max(found) for found in ended]


def _allowed(scores: Tensor, written: Tensor, settings: Settings) -> Tensor:
    """Rule out the special tokens, an early stop, and any word that would repeat a run of `no_repeat` words."""
    length, run = written.shape[-1], settings.no_repeat
    scores[..., [PAD, UNKNOWN, START, SOURCE]] = -torch.inf
    if length < settings.min_draft:
        scores[..., STOP] = -torch.inf
    if 0 < run <= length:
        runs = written.unfold(-1, run, 1)
        again = (runs[..., :-1] == written[:, :, None, length - run + 1 :]).all(-1)
        scores.scatter_(-1, runs[..., -1].where(again, PAD), -torch.inf)
    return scores
