"""One sensor's samples at exact times, as they travel from a payload to the store."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from twin_ingest.errors import InputError
from twin_ingest.record import Array, Channel, Record
from twin_ingest.settings import Source

Times = NDArray[np.int64]  # nanoseconds since 1970, UTC

SECOND = 10**9
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def nanoseconds(moment: datetime) -> int:
    since_epoch = (moment - EPOCH) // timedelta(microseconds=1) * 1000
    return max(-(2**62), min(since_epoch, 2**62))  # so that datetime.min and max can stand for "all"


def moment(time: int) -> datetime:
    return EPOCH + timedelta(microseconds=int(time) // 1000)


def ticks(start: int, rate: float, count: int) -> Times:
    return start + np.rint(np.arange(count) * (SECOND / rate)).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Stream:
    """All that ingest knows of a sensor."""

    structure: str
    sensor: str
    column: str  # its name in a record
    unit: str
    to_si: Callable[[str], tuple[float, float]]  # a unit's scale and offset, or a ValueError
    slow: bool = False  # a thermometer, for which timestamps in whole seconds will do
    source: Source | None = None

    def own_unit(self, values: Array, scale: float = 1.0, offset: float = 0.0) -> Array:
        """Values in the sensor's unit, from values that `scale` and `offset` would take to SI."""
        own_scale, own_offset = self.to_si(self.unit)
        if (scale, offset) == (own_scale, own_offset):
            return values
        return (values * scale + offset - own_offset) / own_scale


@dataclass(frozen=True, eq=False)
class Block:
    """Finite values in the sensor's own unit, in the order of their times."""

    time: Times
    values: Array
    rate: float | None = None  # where the sensor states one

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, which: slice | NDArray[np.bool_] | NDArray[np.intp]) -> "Block":
        return Block(self.time[which], self.values[which], self.rate)

    def pieces(self, size: int) -> Iterator["Block"]:
        return (self[first : first + size] for first in range(0, len(self), size))

    def between(self, start: int, end: int) -> "Block":
        return self[slice(*np.searchsorted(self.time, [start, end]))]

    def channel(self, origin: int) -> Channel:
        return Channel((self.time - origin) / SECOND, self.values)


def joined(blocks: Sequence[Block]) -> Block:
    """The samples of all blocks by time, and by block where times are equal; with the highest stated rate."""
    if len(blocks) <= 1:
        return blocks[0] if blocks else Block(np.empty(0, np.int64), np.empty(0))
    rate = max(block.rate or 0 for block in blocks) or None
    whole = Block(np.concatenate([b.time for b in blocks]), np.concatenate([b.values for b in blocks]), rate)
    return whole if (whole.time[1:] >= whole.time[:-1]).all() else whole[np.argsort(whole.time, kind="stable")]


def record_blocks(record: Record, streams: Sequence[Stream]) -> dict[Stream, Block]:
    """The columns of a dated record that belong to these streams."""
    if record.origin is None:
        raise InputError(f"{record.source}: its times have no date; say when it began with --start")
    blocks = {}
    for stream in streams:
        if (channel := record.channels.get(stream.column)) is not None and channel.time.size:
            time = nanoseconds(record.origin) + np.rint(channel.time * SECOND).astype(np.int64)
            blocks[stream] = Block(time, np.asarray(channel.values, np.float64), channel.rate or None)
    if not blocks:
        columns = ", ".join(stream.column for stream in streams)
        raise InputError(f"{record.source}: has none of the columns {columns}; set each sensor's column to its name")
    return blocks
