"""A short record of one crossing, or of a pull and release, is read from where the load has gone.

One load's spectrum has lobes and nulls that shift the peaks or hide them. What follows it is a clean free decay.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from twin.member import TIME_DERIVATIVES
from twin.structure import Sensor
from twin_ingest.record import Channel

MOST_PERIODS = 400  # a longer record holds enough loads, or enough ambient vibration, to even them out
SMOOTHING = 2  # periods, twice over
GONE = 0.01  # of the load's largest effect


def after_the_load(sensors: Sequence[Sensor], channels: Mapping[str, Channel], period: float) -> dict[str, Channel]:
    """`period` is roughly that of the first mode."""
    still = [sensor.id for sensor in sensors if sensor.measures not in TIME_DERIVATIVES and sensor.id in channels]
    ends = [end for name in still if (end := _end_of_load(channels[name], period)) is not None]
    start = np.median(ends) if 2 * len(ends) > len(still) else -np.inf
    return {name: channel.between(start, np.inf) for name, channel in channels.items()}


def _end_of_load(channel: Channel, period: float) -> float | None:
    time, values = channel.time, channel.values
    if len(time) < 2 or not 10 * SMOOTHING < (time[-1] - time[0]) / period < MOST_PERIODS:
        return None
    slow, width = values, max(min(round(SMOOTHING * period * channel.rate), len(time) // 4), 1)
    for _ in range(2):
        sums = np.cumsum(np.r_[0, slow - values[0]])
        slow = values[0] + (sums[width:] - sums[:-width]) / width
    rest = np.median(slow[-len(slow) // 3 :])
    effect = np.abs(slow - rest)
    if effect.max() < np.abs(values - rest).max() / 3:
        return None
    unrest = np.median(effect[-len(slow) // 3 :])
    last = np.flatnonzero(effect > max(GONE * effect.max(), 6 * unrest)).max(initial=0)
    return float(time[last + width - 1]) if 0 < last < 2 * len(slow) / 3 else None
