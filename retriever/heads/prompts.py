"""The prompts and answers of a language model, in the format of Portelli et al."""

import sys
from collections.abc import Sequence
from typing import Any

Tokens = tuple[int, ...]


class Prompts:
    """Causal models read `INPUT: {mention}\\nMEANING:`, and sequence-to-sequence models `normalize: {mention}`."""

    def __init__(self, tokenizer: Any, config: Any, max_tokens: int) -> None:
        self.causal = not config.is_encoder_decoder
        self.end: int = tokenizer.eos_token_id
        self._tokenizer, self._opening = tokenizer, "INPUT:" if self.causal else "normalize:"
        self._before = [] if tokenizer.bos_token_id is None else [tokenizer.bos_token_id]
        # Alone, the closing words would get a leading space from some tokenizers.
        opening, closed = self._split([self._opening, f"{self._opening}\nMEANING:"])
        self._after: list[int] = closed[len(opening) :] if self.causal else [self.end]
        positions = getattr(config, "max_position_embeddings", None) or sys.maxsize
        room = positions - len(self._before) - len(opening) - len(self._after)
        self._max_tokens = min(max_tokens, room // 2 if self.causal else room)
        self._longest_start = len(opening) + self._max_tokens

    def encode_texts(self, texts: Sequence[str]) -> list[Tokens]:
        """Tokenize the prompt for each mention. A long mention is truncated, and the end of the prompt is kept."""
        split = self._split([f"{self._opening} {text}" for text in texts])
        return [(*self._before, *ids[: self._longest_start], *self._after) for ids in split]

    def cuts(self, text: str) -> bool:
        """Whether the mention would be truncated."""
        return len(self._split([f"{self._opening} {text}"])[0]) > self._longest_start

    def encode_names(self, names: Sequence[str]) -> list[Tokens]:
        """Tokenize concept names as answers, each with the end token."""
        split = self._split([f" {name}" if self.causal else name for name in names])
        return [(*ids[: self._max_tokens], self.end) for ids in split]

    def decode(self, answer: Tokens) -> str:
        """Turn an answer's tokens back into text."""
        text: str = self._tokenizer.decode(answer, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        return text.strip()

    def _split(self, texts: list[str]) -> list[list[int]]:
        # "</s>" in a user's text is text.
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        ids: list[list[int]] = self._tokenizer(texts, **options)["input_ids"]
        return ids
