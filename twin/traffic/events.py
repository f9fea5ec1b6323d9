"""The stretches of a record in which something heavy moves: the readings change, and not by vibration alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from twin.signals.screening import runs
from twin.traffic.influence import Influence
from twin_ingest.core.record import Array, Channel

STEPS = 4  # to a period of the first mode
LOOK = 1.0  # s over which a change is measured, or two periods if those are longer
CLEAR, LONGER = 8.0, 5  # where no change is so many times the least, it is measured over so many times as long
OVER_NOISE = 5.0  # a change, over what it is in the quietest fifth of the record
BUSY = 15.0  # times the white noise: a quietest fifth that changes by more, and by more than it vibrates, is loaded
OVER_VIBRATION = 0.5  # an event's largest change, over the rms of the vibration during it
ONSET = 0.004  # of the largest change nearby: an event starts and ends there
RETURNED = 0.15  # of an event's size: a level that is further from where it started is still loaded
LULL = 0.1  # of the lesser peak on either side: a deck that is loaded no more may be empty
LONGEST_HALT = 20.0  # s for which the level may stand still within one event, as under a long train
SILENCE = 2.0  # s without samples, across which no event reaches
MEDIAN_SQUARE = 0.455  # of a standard normal variable


@dataclass(frozen=True, eq=False)
class Event:
    start: float
    end: float
    rest: Array  # each sensor's level without the load
    open_start: bool  # the load may have been on the deck before
    open_end: bool
    lulls: tuple[float, ...] = ()  # at which the deck may be empty between two vehicles

    def between(self, start: float, end: float) -> "Event":
        """From its start or a lull, to a lull or its end."""
        return Event(start, end, self.rest, self.open_start and start == self.start, self.open_end and end == self.end)


def variance_by_bends(values: Array) -> float:
    """That of the white noise in a sample, from second differences."""
    stride = values.size // 3000 + 1
    bends = (values[:-2:stride] - 2 * values[1:-1:stride] + values[2::stride]) ** 2 / 6
    return float(np.median(bends) / MEDIAN_SQUARE or bends.mean()) if bends.size else 0.0  # a converter may be coarse


def white_noise(channel: Channel) -> float:
    """The deviation of one sample."""
    return float(max(np.sqrt(variance_by_bends(channel.values)), 3e-5 * np.ptp(channel.values), 1e-30))


def find_events(influence: Influence, channels: Sequence[Channel], noise: Array, *, tared: bool) -> list[Event]:
    """Channels that are `tared` read 0 at rest, which serves where an event shows no rest."""
    fastest = max(channels, key=lambda channel: channel.time.size)
    step, time = max(influence.period / STEPS, 1 / fastest.rate), fastest.time
    breaks = np.flatnonzero(np.diff(time) > max(SILENCE, 4 * step))
    runs = zip(time[np.r_[0, breaks + 1]], time[np.r_[breaks, -1]], strict=True)
    grids = [np.linspace(first, last, int((last - first) / step) + 1) for first, last in runs]
    found = (_in_run(influence, channels, noise, grid, tared) for grid in grids if grid.size > 4 * STEPS)
    return [event for events in found for event in events]


@dataclass(frozen=True, eq=False)
class _Changes:
    """At one scale of time. The series are of all the sensors together, by their weights."""

    look: int  # steps over which a change is measured
    levels: Array  # (sensor, step), with the vibration averaged out
    change: Array
    vibration: Array  # rms
    least: float  # change that counts

    @classmethod
    def of(cls, means: Array, weights: Array, width: int, look: int) -> "_Changes":
        levels = ndimage.uniform_filter1d(ndimage.uniform_filter1d(means, width), width, origin=width % 2 - 1)
        change = weights @ (ndimage.maximum_filter1d(levels, look) - ndimage.minimum_filter1d(levels, look))
        vibration = weights @ np.abs(means - levels) * np.sqrt(np.pi / 2)
        # Under traffic that never pauses, the quietest fifth is traffic too.
        least = OVER_NOISE * min(np.quantile(change, 0.2), max(np.median(vibration), BUSY))
        return cls(look, levels, change, vibration, float(least) + 1e-300)

    @property
    def clarity(self) -> float:
        return float(self.change.max() / self.least)


def _in_run(influence: Influence, channels: Sequence[Channel], noise: Array, edges: Array, tared: bool) -> list[Event]:
    step, rates = edges[1] - edges[0], np.array([channel.rate for channel in channels])
    means = np.array([_means(channel, edges) for channel in channels])
    # Sensors count by how well they see a load, and the scale is that of their noise in one step.
    scale = noise / np.sqrt(np.maximum(rates * step, 1))
    sight = np.abs(influence.static.values).max(axis=(0, 1)) / scale
    weights = sight / np.linalg.norm(sight) / scale
    width, look = max(round(influence.period / step), 1), round(max(LOOK, 2 * influence.period) / step) | 1
    seen = _Changes.of(means, weights, width, look)
    if 1 < seen.clarity < CLEAR:  # a slow, light vehicle shows better over a longer time
        longer = _Changes.of(means, weights, width * max(LONGER * look // (4 * width), 1), LONGER * look)
        seen = longer if longer.clarity > 2 * seen.clarity else seen
    if seen.clarity <= 1:
        return []
    change, look, levels = seen.change, seen.look, seen.levels
    moving = change > np.maximum(seen.least / 2, ONSET * ndimage.maximum_filter1d(change, 5 * look))
    moving &= change > OVER_VIBRATION * ndimage.uniform_filter1d(seen.vibration, look)
    spans = [(first, stop) for first, stop in runs(moving) if change[first:stop].max() > seen.least]
    # A record may start or end while the load stands still, as it nearly does at the peak of a crossing.
    spans = [(first * (first > look // 2), stop) for first, stop in spans] + [(moving.size, moving.size)]
    events = []
    for first, stop in _until_unloaded(spans, levels * weights[:, None], round(LONGEST_HALT / step), look // 2):
        if first == stop:
            continue
        size = weights @ np.ptp(levels[:, first:stop], axis=1)
        if size > OVER_VIBRATION * seen.vibration[max(first - look, 0) : stop + look].max():
            opens = (first == 0, stop == moving.size)
            rest = _rest(influence, levels[:, first:stop], weights, opens) * (not (tared and all(opens)))
            lulls = _lulls(influence, levels[:, first:stop] - rest[:, None], weights, opens)
            events.append(Event(edges[first], edges[stop], rest, *opens, tuple(edges[first:][lulls] + step / 2)))
    return events


def step_sums(values: Array, bounds: np.ndarray) -> tuple[Array, np.ndarray]:
    """The sum and the number of the values between each two of some indices."""
    sums, counts = np.zeros(bounds.size - 1), np.diff(bounds)
    sums[counts > 0] = np.add.reduceat(values[: bounds[-1]], bounds[:-1][counts > 0])
    return sums, counts


def _means(channel: Channel, edges: Array) -> Array:
    """Between the `edges`, and bridged where there is no sample."""
    sums, counts = step_sums(channel.values, np.searchsorted(channel.time, edges))
    if not (filled := counts > 0).any():
        return np.zeros(len(counts))
    means: Array = sums[filled] / counts[filled]
    return means if filled.all() else np.interp(edges[:-1], edges[:-1][filled], means)


def _until_unloaded(spans: list[tuple[int, int]], levels: Array, halt: int, pause: int) -> list[tuple[int, int]]:
    """Joins the spans of change between which the deck stays loaded, or hardly pauses."""
    joined: list[tuple[int, int]] = []
    for first, stop in spans:
        if joined:
            start, end = joined[-1]
            moved = np.abs(levels[:, start:end] - levels[:, start, None]).sum(axis=0)
            if first - end < (halt if start and moved[-1] > RETURNED * moved.max() else pause):
                joined[-1] = start, stop
                continue
        joined.append((first, stop))
    return joined


def _lulls(influence: Influence, loaded: Array, weights: Array, opens: tuple[bool, bool]) -> list[int]:
    """The emptiest step of each. There are none where an axle can hide from the sensors, as over a pier."""
    sight = np.abs(influence.static.values) @ weights  # (lane, place)
    ends = round(LULL * sight.shape[1])
    if (sight[:, ends:-ends].min(axis=1) < LULL * sight.max(axis=1)).any():
        return []
    load = weights @ np.abs(loaded)
    load += load[[0, -1]][~np.array(opens)].max(initial=0)  # a load that came and stayed leaves the rest unknown
    low = load < LULL * np.minimum(np.maximum.accumulate(load), np.maximum.accumulate(load[::-1])[::-1])
    return [first + int(load[first:stop].argmin()) for first, stop in runs(low)]


def _rest(influence: Influence, levels: Array, weights: Array, opens: tuple[bool, bool]) -> Array:
    """The level at the event's quiet ends, or where it has none, that of its least load."""
    if not all(opens):
        return np.asarray(levels[:, [0, -1]][:, ~np.array(opens)].mean(axis=1))
    sag = (weights**2 * influence.static.values.mean(axis=(0, 1))) @ levels
    return np.asarray(levels[:, sag.argmin()])
