"""One sensor's rows in the journal."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from twin_ingest.block import SECOND, Block, Stream, joined, ticks
from twin_ingest.journal import Journal
from twin_ingest.rollups import Buckets

RATE_MEMORY = 30.0  # seconds
BLOCK_COLUMNS = "blocks.first, rate, scale, offset, times, data"
_UNSEEN: tuple[Any, ...] = (None, None, None, None, 0, None)


def stored_block(stream: Stream, row: Sequence[Any]) -> Block:
    first, rate, scale, offset, times, data = row
    values = stream.own_unit(np.frombuffer(data, "<f8"), scale, offset)
    return Block(np.frombuffer(times, "<i8") if times else ticks(first, rate, len(values)), values, rate)


def fading(since: int, now: int) -> float:
    return math.exp(min(0, since - now) / SECOND / RATE_MEMORY)


class Series:
    """Valid within one transaction."""

    def __init__(self, journal: Journal, stream: Stream) -> None:
        self.journal, self.stream = journal, stream
        self._load()

    def _load(self) -> None:
        row: tuple[Any, ...] | None = self.journal.execute(
            "SELECT id, first, last, step, longest, pruned FROM series WHERE structure = ? AND sensor = ?",
            self.stream.structure,
            self.stream.sensor,
        ).fetchone()
        self.id, self.first, self.last, self.step, self.longest, self.pruned = row or _UNSEEN

    def has_lost(self, start: int, end: int) -> bool:
        """Whether retention may have removed samples of this span."""
        return self.pruned is not None and start <= self.pruned and end > self.first

    def read(self, start: int, end: int) -> Block:
        rows = self.journal.execute(
            f"SELECT {BLOCK_COLUMNS} FROM blocks WHERE series = ? AND first >= ? AND first < ? AND last >= ?",
            *(self.id, start - self.longest, end, start),
        )
        return joined([stored_block(self.stream, row) for row in rows]).between(start, end)

    def gaps(self, start: int, end: int) -> list[tuple[int, int]]:
        """The gaps, open or closed, that start within the span, and the one before it."""
        return self.journal.execute(
            """SELECT start, end FROM gaps WHERE series = ?1 AND start <= ?3
               AND start >= coalesce((SELECT max(start) FROM gaps WHERE series = ?1 AND start < ?2), ?2)""",
            *(self.id, start, end),
        ).fetchall()

    def buckets(self, width: int, start: int, end: int) -> Buckets:
        rows = self.journal.execute(
            """SELECT start, minimum, maximum, total, count FROM rollups
               WHERE series = ? AND width = ? AND start > ? AND start < ?""",
            *(self.id, width, start - width, end),
        )
        return Buckets.of_rows(rows.fetchall())
