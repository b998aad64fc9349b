"""Check an input's rows, and cut them into the chunks that are normalized together."""

from collections.abc import Iterator
from dataclasses import dataclass

from retriever.batch.read_ahead import ReadAhead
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
    """Return the number of rows in a chunk, which is smaller if each row gets many candidates."""
    return max(1, min(CHUNK_ROWS, _CHUNK_CANDIDATES // (top_k or 1)))


@dataclass
class _Fingerprint:
    """The number of rows in an input and a hash of their cells, to notice a change between two readings."""

    rows: int = 0
    digest: int = 0


class Input:
    """The rows to normalize. A file is read through at once, so that a bad last row shows before any slow work."""

    def __init__(self, table: Stream) -> None:
        self.table, self._fingerprint = table, _Fingerprint()
        if not table.rows.live:
            with progress("Checking", None, "rows") as advance:
                for _ in self._checked(self._fingerprint):
                    advance(1)

    @property
    def count(self) -> int | None:
        """The number of rows, or None for a live pipe."""
        return None if self.table.rows.live else self._fingerprint.rows

    def chunks(self, most: int) -> Iterator[list[Row]]:
        """Yield chunks of `most` rows, or fewer if they are large or slow to come. No rows give one empty chunk."""

        def weigh(row: Row) -> int:
            return max(-(-_CHUNK_CHARACTERS // most), sum(map(len, row.cells)) + 8 * len(row.cells))

        full = most * -(-_CHUNK_CHARACTERS // most)
        rows = self._checked(fingerprint := _Fingerprint())
        if self.table.rows.live:
            arrivals = ReadAhead(rows, weigh, full)
            yield arrivals.take(_PATIENCE_SECONDS)
            yield from iter(lambda: arrivals.take(_PATIENCE_SECONDS), [])
            return
        chunk: list[Row] = []
        weight = 0
        for row in rows:
            if weight >= full:
                yield chunk
                chunk, weight = [], 0
            chunk.append(row)
            weight += weigh(row)
        if fingerprint != self._fingerprint:
            raise RetrieverError(f"{self.table.name} changed while it was read. Run this again once it is complete.")
        yield chunk

    def _checked(self, fingerprint: _Fingerprint) -> Iterator[Row]:
        at = self.table.positions["text"]
        for row in self.table.rows:
            if len(row.cells[at]) > limits.MAX_TEXT_CHARACTERS:
                raise RetrieverError(
                    f"{self.table.name}, line {row.line}: the text has {len(row.cells[at]):,} characters, and "
                    f"{limits.MAX_TEXT_CHARACTERS:,} is the most. Give each finding a row, or choose another "
                    "--text-column."
                )
            fingerprint.rows, fingerprint.digest = fingerprint.rows + 1, hash((fingerprint.digest, row.cells))
            yield row
