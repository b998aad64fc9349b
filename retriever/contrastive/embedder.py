"""Run a sentence-transformers model for training, with short texts packed into shared rows instead of padded."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Normalize, Pooling
from torch import Tensor

from retriever.encoders.loading import pooling_of, prefix_of
from retriever.errors import RetrieverError

_ROW_TOKENS = 24
_PROBES = ("rash", "my hair is falling out", "a b", "pain in the lower part of my knees")


class Embedder(torch.nn.Module):
    """Turns texts into vectors with gradients. They are not normalized, because CODER's relation loss needs that."""

    def __init__(self, model: SentenceTransformer, max_tokens: int, dtype: torch.dtype) -> None:
        super().__init__()
        if model.transformers_model is None:
            raise RetrieverError("Only a transformer can be trained, and this model has none.")
        self.model = model
        self._prefix = prefix_of(model)
        self._max_tokens = min(max_tokens, model.max_seq_length or max_tokens)
        self._dtype = torch.float32
        self._first_position: int | None = None
        self._first_position = self._find_first_position()
        self._dtype = dtype

    @property
    def packs(self) -> bool:
        """Whether this model's texts can share rows."""
        return self._first_position is not None

    def forward(self, texts: Sequence[str]) -> Tensor:
        tokens = self.model.tokenizer(
            [self._prefix + text for text in texts],
            truncation=True,
            max_length=self._max_tokens,
            return_attention_mask=False,
            return_token_type_ids=False,
        )["input_ids"]
        device = self.model.device
        lengths = torch.tensor([len(ids) for ids in tokens], device=device)
        places = torch.arange(int(lengths.max()), device=device)
        features: dict[str, Any] = {"attention_mask": (places < lengths[:, None]).long()}
        with torch.autocast(device.type, self._dtype, enabled=self._dtype != torch.float32):
            if self._first_position is None:
                pad = self.model.tokenizer.pad_token_id
                padded = [ids + [pad] * (len(places) - len(ids)) for ids in tokens]
                features = self.model[0](features | {"input_ids": torch.tensor(padded, device=device)})
            else:
                features |= self._run_packed(tokens, places, self._first_position)
        features = {
            key: value.float() if key.endswith(("embedding", "embeddings")) else value
            for key, value in features.items()
        }
        for module in list(self.model)[1:]:
            if not isinstance(module, Normalize):
                features = module(features)
        vectors: Tensor = features["sentence_embedding"]
        return vectors

    def _run_packed(self, tokens: list[list[int]], places: Tensor, first_position: int) -> dict[str, Tensor]:
        """Several texts share a row, each with its own positions, and a mask keeps them from seeing each other."""
        network: Any = self.model.transformers_model
        width = max(_ROW_TOKENS, len(places))
        starts = _pack([len(ids) for ids in tokens], width)
        layout = np.zeros((3, (max(starts) // width + 1) * width), dtype=np.int64)
        for number, (start, ids) in enumerate(zip(starts, tokens, strict=True), 1):
            layout[:, start : start + len(ids)] = ids, range(len(ids)), [number] * len(ids)
        input_ids, positions, owners = torch.from_numpy(layout).to(places.device).view(3, -1, width)
        mask = torch.where(owners[:, None, :, None] == owners[:, None, None, :], 0.0, -1e4)
        states = network(
            input_ids=input_ids, attention_mask=mask, position_ids=positions + first_position
        ).last_hidden_state
        # Past a text's end come its neighbours' tokens, which pooling masks out.
        at = (torch.tensor(starts, device=places.device)[:, None] + places).clamp(max=layout.shape[1] - 1)
        states = states.flatten(0, 1).index_select(0, at.flatten()).unflatten(0, at.shape)
        return (
            {"sentence_embedding": network.pooler(states)}
            if pooling_of(self.model) == "pooler"
            else {"token_embeddings": states}
        )

    def _find_first_position(self) -> int | None:
        """Find the model's first position id: 0 for BERT, 2 for RoBERTa and MPNet, None if packing changes vectors."""
        if any(isinstance(module, Pooling) and not module.include_prompt for module in self.model) and self._prefix:
            raise RetrieverError("A model that leaves its prompt out of pooling cannot be trained. Give --pooling.")
        self.eval()
        with torch.no_grad():
            expected = self(_PROBES)
            self.dimension: int = expected.shape[1]
            for first in (0, 2):
                self._first_position = first
                try:
                    if torch.allclose(self(_PROBES), expected, atol=1e-4):
                        return first
                except (RuntimeError, TypeError, ValueError, IndexError, AttributeError):
                    continue
        return None


def _pack(lengths: list[int], width: int) -> list[int]:
    """Place texts in rows of `width` tokens, and return each text's offset in the flattened rows.

    The longest text goes first, and each goes into the fullest row that has room.

    >>> _pack([2, 3, 1, 2], width=4)
    [4, 0, 3, 6]
    """
    starts, rows = [0] * len(lengths), 0
    rows_by_room: dict[int, list[int]] = defaultdict(list)
    for at in sorted(range(len(lengths)), key=lambda at: -lengths[at]):
        room = next((room for room in range(lengths[at], width) if rows_by_room[room]), width)
        if room == width:
            rows_by_room[width].append(rows)
            rows += 1
        row = rows_by_room[room].pop()
        starts[at] = row * width + width - room
        rows_by_room[room - lengths[at]].append(row)
    return starts
