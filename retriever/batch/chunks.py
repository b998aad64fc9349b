"""Check an input's rows, and cut them into the chunks that are normalized together."""

from collections.abc import Iterator
from dataclasses import dataclass

from retriever.batch.read_ahead import Gatherer
from retriever.errors import RetrieverError
from retriever.io.tables import Row, Stream
from retriever.runtime import limits
from retriever.runtime.progress import progress

CHUNK_ROWS = 2048
_CHUNK_CHARACTERS = 2**22
_CHUNK_CANDIDATES = 2**15
# How long a row from a slow pipe waits for others.
_PATIENCE_SECONDS = 0.05


def rows_at_once(top_k: int | None) -> int:
    return max(1, min(CHUNK_ROWS, _CHUNK_CANDIDATES // (top_k or 1)))


@dataclass
class Census:
    """What a pass over an input has seen."""

    rows: int = 0
    digest: int = 0


class Input:
    """A file is read through at once, so that a fault in its last row shows before any slow work."""

    def __init__(self, table: Stream) -> None:
        self.table, self._census = table, Census()
        if not table.rows.live:
            with progress("Checking", None, "rows") as advance:
                for _ in self._checked(self._census):
                    advance(1)

    @property
    def count(self) -> int | None:
        return None if self.table.rows.live else self._census.rows

    def chunks(self, most: int) -> Iterator[list[Row]]:
        """Of up to `most` rows, and fewer if they are large or slow to come. An empty input gives one empty chunk."""

        def weigh(row: Row) -> int:
            return max(-(-_CHUNK_CHARACTERS // most), sum(map(len, row.cells)) + 8 * len(row.cells))

        full = most * -(-_CHUNK_CHARACTERS // most)
        rows = self._checked(census := Census())
        if self.table.rows.live:
            gatherer = Gatherer(rows, weigh, full)
            yield gatherer.take(_PATIENCE_SECONDS)
            yield from iter(lambda: gatherer.take(_PATIENCE_SECONDS), [])
            return
        chunk: list[Row] = []
        weight = 0
        for row in rows:
            if weight >= full:
                yield chunk
                chunk, weight = [], 0
            chunk.append(row)
            weight += weigh(row)
        if census != self._census:
            raise RetrieverError(f"{self.table.name} changed while it was read. Run this again once it is complete.")
        yield chunk

    def _checked(self, census: Census) -> Iterator[Row]:
        at = self.table.positions["text"]
        for row in self.table.rows:
            if len(row.cells[at]) > limits.MAX_TEXT_CHARACTERS:
                raise RetrieverError(
                    f"{self.table.name}, line {row.line}: the text has {len(row.cells[at]):,} characters, and "
                    f"{limits.MAX_TEXT_CHARACTERS:,} is the most. Give each finding a row, or choose another "
                    "--text-column."
                )
            census.rows, census.digest = census.rows + 1, hash((census.digest, row.cells))
            yield row
