"""The end of a record on an even clock, as vibration about each sensor's latest level."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from twin.forces.clock import distance, resampled
from twin.forces.traces import Trace
from twin.structure import Sensor
from twin_ingest.errors import NoAnswerError
from twin_ingest.record import Array

MOST_STEPS = 2400
FINEST_ANGLE = 0.13  # radians of the first mode in a step; finer samples are averaged in blocks
LEVEL_PERIODS = 8
FEWEST_PERIODS = 2
FEWEST_SAMPLES = 2.5  # to a period of the first mode


@dataclass(frozen=True, eq=False, kw_only=True)
class Tail:
    sensors: tuple[Sensor, ...]
    orders: NDArray[np.int64]  # of the derivative in time that each reads
    values: Array  # (time, sensor): means of `block` samples, NaN where there are none
    level: Array  # (sensor,)
    end: float  # the time of the last sample
    rate: float  # of the samples
    block: int

    @property
    def step(self) -> float:
        return self.block / self.rate


def tail_of(traces: Sequence[Trace], period: float, source: str) -> Tail:
    """`period` is that of the first mode."""
    traces = [trace for trace in traces if trace.sensor.senses_motion and trace.rate * period >= FEWEST_SAMPLES]
    if not traces:
        raise NoAnswerError(
            f"{source}: no sensor follows the first mode, near {1 / period:.3g} Hz; "
            f"sample at {4 / period:.3g} Hz or more"
        )
    rate, end = max(trace.rate for trace in traces), max(trace.channel.time[-1] + trace.delay for trace in traces)
    block = max(1, int(FINEST_ANGLE * rate * period / (2 * np.pi)))
    held = round((end - min(trace.channel.time[0] for trace in traces)) * rate) + 1
    grid = end - np.arange(block * min(MOST_STEPS, held // block))[::-1] / rate
    needed = max(16, FEWEST_PERIODS * period * rate / block)
    columns = {trace: readings_at(trace, grid).reshape(-1, block).mean(axis=1) for trace in traces if grid.size}
    kept = [trace for trace, means in columns.items() if np.isfinite(means).sum() >= needed and np.nanstd(means)]
    if not kept:
        raise NoAnswerError(
            f"{source}: ends with too few samples of motion; a forecast needs the last {needed * block / rate:.3g} s"
        )
    values = np.column_stack([columns[trace] for trace in kept])
    level = latest_level(grid[block // 2 :: block], values, period)
    sensors, orders = tuple(trace.sensor for trace in kept), np.array([trace.order for trace in kept])
    return Tail(sensors=sensors, orders=orders, values=values - level, level=level, end=end, rate=rate, block=block)


def latest_level(time: Array, values: Array, period: float) -> Array:
    """The mean of `values` (time, column) over the last periods, tapered so that vibration does not leak in."""
    age = (time[-1] - time) / min(LEVEL_PERIODS * period, time[-1] - time[0])
    weights = (np.sin(np.pi * np.minimum(age, 1)) ** 2 + 1e-9)[:, None] * np.isfinite(values)
    return np.asarray(np.sum(weights * np.nan_to_num(values), axis=0) / np.maximum(weights.sum(axis=0), 1e-300))


def readings_at(trace: Trace, time: Array) -> Array:
    """A sensor's readings at other times, and NaN in its gaps and beyond its ends."""
    step = 1 / trace.rate
    near = trace.channel.between(time[0] - 4 * step, time[-1] + 4 * step)
    if near.time.size < 2:
        return np.full(time.size, np.nan)
    sampled = (distance(time, near.time) < 0.75 * step) & (np.abs(time.clip(*near.time[[0, -1]]) - time) < 0.05 * step)
    return np.where(sampled, resampled(near.time, near.values, time, step), np.nan)
