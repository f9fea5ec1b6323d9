"""Faults that show in the samples themselves. Each function marks samples; none is ever replaced."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from twin.signals.arrays import Tensor, fetch, indices_of, kernel, put, xp
from twin_ingest.core.record import Array, Channel

Mask = NDArray[np.bool_]

LEAP = 8  # times the usual change from one sample to the next, or the resolution
GROUP = 32  # samples that share a usual change
USUAL = 3 * GROUP // 4  # the rank of that change among theirs
WIDEST_SPIKE = 3  # samples


def spikes(channel: Channel) -> Mask:
    """Samples, alone or in twos and threes, that leap out of the signal and fall back.

    A blow or a step is no spike: the signal rings after the one and stays after the other.
    """
    marked = np.zeros(channel.values.size, bool)
    if marked.size > 2 * WIDEST_SPIKE and (at := _leaps(channel.values)).size:
        steps = np.abs(np.diff(channel.time[_mirrored(at[:, None] + _offsets(WIDEST_SPIKE), marked.size - 1)]))
        gaps = steps > 2.5 * steps.min(axis=1, keepdims=True)
        marked[at] = ~(gaps[:, :WIDEST_SPIKE].any(axis=1) & gaps[:, WIDEST_SPIKE:].any(axis=1))
    return marked


@kernel(lambda values: (len(values).bit_length(), len(values)))
def _leaps(series: list[Array]) -> list[NDArray[np.intp]]:
    """Where each series leaps. Fixed groups only find suspects, and each is judged by the samples round it."""
    level = np.empty((len(series), -(-max(map(len, series)) // GROUP) * GROUP + 1))
    for own, samples in zip(level, series, strict=True):
        own[: len(samples)], own[len(samples) :] = samples, samples[-1]
    values, lasts = put(level), put([[len(samples) - 1] for samples in series])
    changes = abs(values[:, 1:] - values[:, :-1])
    largest = xp.sort(changes.reshape(len(series), -1, GROUP))[..., USUAL - 1 :]
    # The smallest change matters only where most samples repeat, and then it is among the largest of its group.
    moves = largest > 0
    resolution = xp.min(xp.where(moves, largest, np.inf), axis=(1, 2))
    resolution = xp.where(moves.sum((1, 2)) > LEAP, resolution, 0.0)[:, None]
    roughly = LEAP / 2 * xp.maximum(largest[..., 1], resolution)
    row, group = indices_of(largest[..., -1] > roughly)
    row, last = row[:, None], lasts[row]
    at = xp.minimum((GROUP * group[:, None] + put(np.arange(-WIDEST_SPIKE, GROUP + WIDEST_SPIKE))).clip(0), last)
    around = values[row[..., None], _mirrored(at[..., None] + put(_offsets(WIDEST_SPIKE)), last[..., None])]
    leaps = abs(values[row, at] - xp.sort(around)[..., WIDEST_SPIKE])
    suspect, place = indices_of(leaps > roughly[row, at // GROUP])
    row, last, at, leaps = row[suspect], last[suspect], at[suspect, place], leaps[suspect, place]
    nearby = changes[row, _mirrored(at[:, None] + put(_offsets(3 * GROUP // 2)[1:]), last - 1)]
    usual = xp.maximum(xp.sort(nearby.reshape(len(at), 3, GROUP))[..., USUAL], resolution[row[:, 0]])
    row, at, leapt = fetch(row[:, 0], at, (leaps > LEAP * xp.max(usual, axis=1)) & (usual[:, 2] < 4 * usual[:, 0]))
    return np.split(at[leapt], np.searchsorted(row[leapt], range(1, len(series))))


def stuck(channel: Channel, others: Iterable[Channel], *, period: float) -> Mask:
    """Runs of equal samples, as from a dead, frozen or saturated sensor.

    A run is spared if chance or a coarse resolution explains it, or if all `others` stand as still for a `period`.
    """
    time, repeats = channel.time, channel.values[1:] == channel.values[:-1]
    if repeats.all() or not repeats.any():
        return np.full(time.size, repeats.all())
    first, last = runs(repeats).T
    chance = max(int(np.sum(last - first == 1)), 1) / time.size  # that a sample repeats the last
    unlikely = (last - first >= 2) & (time.size * chance ** (last - first) < 0.05)
    first, last = first[unlikely], last[unlikely]
    if not first.size:
        return np.zeros(time.size, bool)
    changes = np.abs(np.diff(channel.values))
    around = np.r_[0, changes, 0]
    abrupt = np.maximum(around[first], around[last + 1]) > LEAP * _resolution_near(changes, first)
    first, last = first[abrupt], last[abrupt]
    unexplained = time[last] - time[first] < period
    for other in others if first.size else ():
        moves = other.time[1:][np.diff(other.values) != 0]
        unexplained |= np.searchsorted(moves, time[last]) > np.searchsorted(moves, time[first + 1])
    marks = np.zeros(time.size + 1, int)
    marks[first[unexplained]] += 1
    marks[last[unexplained] + 1] -= 1
    return np.cumsum(marks[:-1]) > 0


def _offsets(reach: int) -> NDArray[np.intp]:
    return np.arange(-reach, reach + 1)


def _mirrored(indices: Tensor, last: Tensor) -> Tensor:
    """Folded back at 0 and at the `last` index."""
    return last - abs(indices % (2 * last) - last)


def _resolution_near(changes: Array, at: NDArray[np.intp]) -> Array:
    """The smallest change that recurs nearby. A logger that writes four digits resolves less of a larger reading."""
    moves = np.flatnonzero(changes)
    resolution = changes[moves].min() if moves.size > LEAP else 0.0  # nothing, for a channel that hardly ever changes
    if moves.size <= GROUP:
        return np.full(at.size, resolution)
    nearby = np.sort(changes[moves[_mirrored(np.searchsorted(moves, at)[:, None] + _offsets(GROUP), moves.size - 1)]])
    recurs = nearby[:, LEAP:] < 1.001 * nearby[:, :-LEAP]
    smallest = nearby[np.arange(at.size), recurs.argmax(axis=1)]
    return np.where(recurs.any(axis=1), smallest, resolution)


def runs(mask: Mask) -> np.ndarray:
    """The stretches in which it holds: (run, first or stop)."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
