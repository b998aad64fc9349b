"""How a mention and a concept's name are put to a language model, as in Portelli et al."""

from collections.abc import Sequence
from typing import Any

Tokens = tuple[int, ...]


class Prompts:
    """Causal models read `INPUT: {mention}\\nMEANING:`, and sequence-to-sequence models `normalize: {mention}`."""

    def __init__(self, tokenizer: Any, config: Any, max_tokens: int) -> None:
        self.causal = not config.is_encoder_decoder
        self.end: int = tokenizer.eos_token_id
        self._tokenizer, self._max_tokens = tokenizer, max_tokens
        self._before = [] if tokenizer.bos_token_id is None else [tokenizer.bos_token_id]
        self._after: list[int] = self._split(["\nMEANING:"])[0] if self.causal else [self.end]

    def questions(self, texts: Sequence[str]) -> list[Tokens]:
        """A long mention is cut, and what follows it stays."""
        opening = "INPUT:" if self.causal else "normalize:"
        most = len(self._split([opening])[0]) + self._max_tokens
        return [(*self._before, *ids[:most], *self._after) for ids in self._split([f"{opening} {t}" for t in texts])]

    def answers(self, names: Sequence[str]) -> list[Tokens]:
        split = self._split([f" {name}" if self.causal else name for name in names])
        return [(*ids[: self._max_tokens], self.end) for ids in split]

    def read(self, answer: Tokens) -> str:
        text: str = self._tokenizer.decode(answer, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        return text.strip()

    def _split(self, texts: list[str]) -> list[list[int]]:
        # "</s>" in a user's text is text.
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        ids: list[list[int]] = self._tokenizer(texts, **options)["input_ids"]
        return ids
