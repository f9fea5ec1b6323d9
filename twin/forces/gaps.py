"""Across a gap, the filters are fed what the neighbours of a sensor imply, and the weights learn how sure that is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twin.forces.clock import distance, on_grid
from twin.readings.traces import Trace
from twin.signals.screening import Mask, runs
from twin_ingest.core.record import Array

NEIGHBOURS = 6
LEAST_PRESENT = 0.8  # of the time, for a neighbour
FEWEST_SHARED = 100  # samples from which to learn how neighbours move together


@dataclass(frozen=True, eq=False)
class Filled:
    grid: Array
    values: Array  # (trace, time)
    silent: Mask  # (time,): a gap in all sensors of motion, which leaves them consistent
    missing: Mask  # (trace, time): any other gap
    doubt: Array  # (trace, time): the share of its power that gaps may have spoiled
    to_edge: Array  # (time,): periods of the first mode to the nearest end or silence


def fill(traces: Sequence[Trace], grid: Array, first: float) -> Filled:
    """The traces on an even `grid`. `first` is the frequency of the first mode."""
    values, missing = map(np.array, zip(*(on_grid(trace, grid) for trace in traces), strict=True))
    orders = np.array([trace.order for trace in traces])
    moving = np.array([trace.sensor.senses_motion for trace in traces])
    silent, direct = np.asarray(missing[moving].all(axis=0)), moving & (orders == 0)
    missing &= ~silent
    unexplained = missing.astype(float)
    values[direct], unexplained[direct] = _bridged(values[direct], missing[direct])
    to_edge = distance(grid, np.r_[grid[0], grid[silent], grid[-1]]) * first
    return Filled(grid, values, silent, missing, _doubt(orders, unexplained, grid * first, to_edge), to_edge)


def by_block(series: Array | Mask, block: int) -> Array:
    """Means over each block, with blocks first, of series whose last axis is time."""
    starts = np.arange(0, series.shape[-1], block)
    if not series.any():  # as most records have no gap
        return np.zeros((starts.size, *series.shape[:-1]))
    return np.asarray((np.add.reduceat(series, starts, -1, float) / np.diff(starts, append=series.shape[-1])).T)


def _doubt(orders: Array, unexplained: Array, periods: Array, to_edge: Array) -> Array:
    doubt, mixed = 4 * unexplained, np.ptp(orders) > 0
    for n in np.flatnonzero(orders):
        if mixed or unexplained[n].any():  # an integral is wrong for about a period around a gap
            near = np.minimum(distance(periods, periods[unexplained[n] > 0]), to_edge if mixed else np.inf)
            doubt[n] = np.exp(-2 * near)
    return doubt


def _bridged(values: Array, missing: Mask) -> tuple[Array, Array]:
    """The `values`, (trace, time), whose gaps are straight lines, with each line bent as its neighbours bend.

    Also the share of a trace's power that this leaves unexplained at each time: 0 at a sample, and up to 1 in a gap.
    """
    bent, unexplained = values.copy(), missing.astype(float)
    if not missing.any():
        return bent, unexplained
    centred = values - values.mean(axis=1, keepdims=True)
    centred /= (size := np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-300))
    likeness = np.abs(centred @ centred.T) * (missing.mean(axis=1) < 1 - LEAST_PRESENT)
    np.fill_diagonal(likeness, 2.0)
    for trace in np.flatnonzero(missing.any(axis=1)):
        group = np.argsort(-likeness[trace])[: min(1 + NEIGHBOURS, np.count_nonzero(likeness[trace]))]  # itself first
        shared = centred[group][:, ~missing[group].any(axis=0)]
        if shared.shape[1] < FEWEST_SHARED:
            continue
        products = shared @ shared.T + 1e-12 * np.eye(group.size)
        for start, stop in runs(missing[trace]):
            gap = slice(max(start - 1, 0), stop + 1)  # with the sample on either side
            heard = np.flatnonzero(~missing[group, gap].any(axis=1))
            slopes = np.linalg.solve(products[np.ix_(heard, heard)], products[heard, 0])
            guess = slopes @ centred[group[heard], gap] * size[trace]
            bent[trace, gap] += guess - np.linspace(guess[0], guess[-1], guess.size)
            if start > 0 and stop < missing.shape[1]:  # else the line is held at one end only
                unexplained[trace, start:stop] = 1 - slopes @ products[heard, 0] / products[0, 0]
    return bent, unexplained
