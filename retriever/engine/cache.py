"""The answers to recent texts, so that a text that comes again in a stream is not worked out again."""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace

from retriever.engine.result import Result

_MOST_BYTES = 32 * 2**20

Key = tuple[str, bool]  # All of a text that counts: its folded form, and whether it is written as an abbreviation.


@dataclass(frozen=True, slots=True)
class Answer:
    result: Result  # Without its text.
    likeness: float | None  # The lexical similarity to the nearest entry, if the learned ranker answered.

    def given_for(self, text: str) -> Result:
        """A copy with dicts of its own, so that what a caller does to it reaches no later answer."""
        candidates = tuple([replace(each, details={**each.details}) for each in self.result.candidates])
        return replace(self.result, text=text, details={**self.result.details}, candidates=candidates)


class Memory:
    """It forgets the answer that was last asked for longest ago. `settings` are all else that an answer depends on."""

    def __init__(self) -> None:
        self._answers: OrderedDict[tuple[Hashable, Key], Answer] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def recall(self, settings: Hashable, keys: Iterable[Key]) -> dict[Key, Answer]:
        with self._lock:
            found = {key: answer for key in keys if (answer := self._answers.get((settings, key)))}
            for key in found:
                self._answers.move_to_end((settings, key))
        return found

    def keep(self, settings: Hashable, answers: Mapping[Key, Answer]) -> None:
        with self._lock:
            for key, answer in answers.items():
                if (settings, key) not in self._answers:
                    self._answers[settings, key] = answer
                    self._bytes += _size(key, answer)
            while self._bytes > _MOST_BYTES:
                (_, key), answer = self._answers.popitem(last=False)
                self._bytes -= _size(key, answer)

    def clear(self) -> None:
        with self._lock:
            self._answers.clear()
            self._bytes = 0


def _size(key: Key, answer: Answer) -> int:
    """Roughly the bytes that it holds on to."""
    candidates = answer.result.candidates
    return 500 + len(key[0]) + sum(350 + 2 * len(c.matched_text) + 100 * len(c.details) for c in candidates)
