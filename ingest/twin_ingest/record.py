"""Samples in memory, whether they came from a file or from the store."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Channel:
    """Finite samples at strictly increasing times. A missing sample is absent, never filled."""

    time: Array  # seconds on the record's clock
    values: Array
    unit: str | None = None  # as the file spells it, where it states one

    @property
    def rate(self) -> float:
        """Samples a second between gaps, or 0 for fewer than two samples."""
        steps = np.diff(self.time)
        if not steps.size:
            return 0.0
        # The mean sees through rounded timestamps; the median says which steps are gaps.
        return float(1 / steps[steps < 1.75 * np.median(steps)].mean())

    def between(self, start: float, end: float) -> "Channel":
        """The samples from `start` up to, but without, `end`."""
        first, last = np.searchsorted(self.time, [start, end])
        return Channel(self.time[first:last], self.values[first:last], self.unit)


@dataclass(frozen=True, eq=False)
class Record:
    """Channels by column name, each in its sensor's own unit and at its own times."""

    channels: Mapping[str, Channel]
    source: str = "the record"  # what messages call it
    origin: datetime | None = None  # the UTC moment of time 0, where the clock has dates
