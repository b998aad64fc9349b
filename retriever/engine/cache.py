"""The answers to recent texts, so that a text that comes again in a stream is not worked out again."""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace

from retriever.engine.result import Result
from retriever.engine.stages.read import Query
from retriever.language.context import split_context

_MOST_BYTES = 32 * 2**20


@dataclass(frozen=True, slots=True)
class Answer:
    """A query's result, as it is shared by all the texts that make that query."""

    result: Result  # Without its text.
    likeness: float | None  # The lexical similarity to the nearest entry, if the learned ranker answered.

    def result_for(self, text: str) -> Result:
        """The result for one text, with dicts of its own, so that no change by a caller reaches later answers."""
        candidates = tuple([replace(each, details={**each.details}) for each in self.result.candidates])
        parts = tuple([Answer(part, None).result_for(split_context(text)[0]) for part in self.result.parts])
        return replace(self.result, text=text, details={**self.result.details}, candidates=candidates, parts=parts)


class ResultCache:
    """Answers by their query and the options of the call. The least recently used one is dropped first."""

    def __init__(self) -> None:
        self._answers: OrderedDict[tuple[Hashable, Query], Answer] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, options: Hashable, queries: Iterable[Query]) -> dict[Query, Answer]:
        with self._lock:
            found = {query: answer for query in queries if (answer := self._answers.get((options, query)))}
            for query in found:
                self._answers.move_to_end((options, query))
        return found

    def put(self, options: Hashable, answers: Mapping[Query, Answer]) -> None:
        with self._lock:
            for query, answer in answers.items():
                if (options, query) not in self._answers:
                    self._answers[options, query] = answer
                    self._bytes += _size(query, answer)
            while self._bytes > _MOST_BYTES:
                (_, query), answer = self._answers.popitem(last=False)
                self._bytes -= _size(query, answer)

    def clear(self) -> None:
        with self._lock:
            self._answers.clear()
            self._bytes = 0


def _size(query: Query, answer: Answer) -> int:
    """Roughly how many bytes an answer takes."""
    candidates = answer.result.candidates
    return 500 + len(query.folded) + sum(350 + 2 * len(c.matched_text) + 100 * len(c.details) for c in candidates)
