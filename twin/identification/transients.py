"""A short record of a crossing, a pull or some blows is read where no load acts.

One load's spectrum has lobes and nulls that shift the peaks or hide them. What follows it is a clean free decay.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from twin.member import TIME_DERIVATIVES
from twin.structure import Sensor
from twin_ingest.record import Channel

MOST_PERIODS = 400  # a longer record holds enough loads, or enough ambient vibration, to even them out
SMOOTHING = 2  # periods, twice over
MEMORY = 16  # samples from which the next is foretold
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


def between_blows(channels: Mapping[str, Channel], period: float) -> dict[str, Channel]:
    """The longest pause after a blow. Repeated blows would put a comb of lines on every peak."""
    channel = max(channels.values(), key=lambda each: len(each.time))
    time, steps = channel.time, np.diff(channel.time)
    if len(time) < 20 * MEMORY or time[-1] - time[0] > MOST_PERIODS * period or steps.max() > 2 * steps.min():
        return dict(channels)
    # A blow is what the samples before it cannot foretell.
    recent = sliding_window_view(channel.values - channel.values.mean(), MEMORY + 1)
    products = recent.T @ recent
    surprise = np.square(recent @ np.r_[-np.linalg.lstsq(products[:-1, :-1], products[:-1, -1])[0], 1])
    struck = np.flatnonzero(surprise > max(200 * np.median(surprise), surprise.max() / 30))
    if not struck.size or surprise[struck].sum() < surprise.sum() / 3:
        return dict(channels)
    after, before = time[MEMORY + struck], np.r_[time[MEMORY + struck[1:]], time[-1]]
    longest = np.argmax(before - after)
    # An anti-alias filter rings before a blow too.
    start, end = after[longest], before[longest] - MEMORY * steps.min() / 2
    ringing, blows = channel.between(start, end).values, np.count_nonzero(before - after > period)
    if end - start < 4 * period or 3 * blows * ringing.var() * len(ringing) < channel.values.var() * len(time):
        return dict(channels)
    return {name: each.between(start, end) for name, each in channels.items()}
