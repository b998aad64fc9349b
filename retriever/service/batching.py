"""Answer concurrent requests together. A batch is whatever came during the last one, so a lone query never waits."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import islice
from typing import Generic, TypeVar

# A large request is answered this many texts at a time, so that small ones get their turn between.
_TEXTS_PER_TURN = 512
# Many clients would split into two groups that take turns, and small batches cost more for each text. So after a batch
# of several short requests, the next waits this long at most for their clients to come back.
_SECONDS_FOR_EACH = 0.001
_MOST_SECONDS = 0.025

Text = TypeVar("Text")
Options = TypeVar("Options", bound=Hashable)
Answer = TypeVar("Answer")


@dataclass
class _Request(Generic[Text, Options, Answer]):
    texts: Sequence[Text]
    options: Options
    future: Future[list[Answer]] = field(default_factory=Future)
    answers: list[Answer] = field(default_factory=list)

    def next_texts(self) -> Sequence[Text]:
        return self.texts[len(self.answers) : len(self.answers) + _TEXTS_PER_TURN]


class Batcher(Generic[Text, Options, Answer]):
    """Calls `answer` on one thread, with the texts of all waiting requests that have equal options."""

    def __init__(self, answer: Callable[[list[Text], Options], list[Answer]]) -> None:
        self._answer, self._closed = answer, False
        self._waiting: deque[_Request[Text, Options, Answer]] = deque()
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def submit(self, texts: Sequence[Text], options: Options) -> Future[list[Answer]]:
        """Queue texts, and return a future for their answers."""
        request = _Request[Text, Options, Answer](texts, options)
        request.future.set_running_or_notify_cancel()
        self._queue(request)
        return request.future

    def close(self) -> None:
        """Stop the thread after its current batch."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def _queue(self, request: _Request[Text, Options, Answer]) -> None:
        with self._changed:
            self._waiting.append(request)
            self._changed.notify()

    def _work(self) -> None:
        while True:
            groups: dict[Options, list[_Request[Text, Options, Answer]]] = defaultdict(list)
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed)
                if self._closed:
                    return
                count = 0
                while self._waiting and count < 2 * _TEXTS_PER_TURN:
                    request = self._waiting.popleft()
                    groups[request.options].append(request)
                    count += len(request.next_texts())
            for options, requests in groups.items():
                self._run(options, requests)
            if (answered := sum(map(len, groups.values()))) > 1 and count < _TEXTS_PER_TURN // 4:
                self._wait_for_clients(answered)

    def _wait_for_clients(self, answered: int) -> None:
        """Wait briefly for the clients that were just answered to send their next requests."""
        with self._changed:
            expected = len(self._waiting) + answered
            patience = min(_MOST_SECONDS, _SECONDS_FOR_EACH * expected)
            self._changed.wait_for(lambda: len(self._waiting) >= expected or self._closed, patience)

    def _run(self, options: Options, requests: list[_Request[Text, Options, Answer]]) -> None:
        """Answer the next texts of each request, and queue again any request that has more."""
        try:
            answers = iter(self._answer([text for request in requests for text in request.next_texts()], options))
        except Exception as error:  # noqa: BLE001 (it is raised again where each request waits)
            for request in requests:
                request.future.set_exception(error)
            return
        for request in requests:
            request.answers += list(islice(answers, len(request.next_texts())))
            if request.next_texts():
                self._queue(request)
            else:
                request.future.set_result(request.answers)
