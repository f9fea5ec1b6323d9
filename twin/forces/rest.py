"""Each sensor's level at rest: what it reads while the member is least deflected, with the vibration averaged out."""

from collections.abc import Sequence

import numpy as np

from twin.forces.basis import Basis
from twin.forces.traces import Mask, Trace
from twin_ingest.record import Array
from twin_models.mechanics.statics import uniform_load

PERIODS = 4  # of the first mode in each average


def levels_at_rest(basis: Basis, traces: Sequence[Trace]) -> dict[str, float]:
    static = [trace for trace in traces if not trace.order]
    if not any(trace.needs_tare for trace in static):
        return {}
    start, end = min(trace.channel.time[0] for trace in static), max(trace.channel.time[-1] for trace in static)
    step = max(PERIODS / basis.first / 2, 2 / min(trace.rate for trace in static))
    # Numbering only the steps that hold samples keeps a long silence from costing memory.
    steps = np.unique(np.concatenate([np.unique((trace.channel.time - start) // step) for trace in static]))
    levels = np.array([_averages(trace, start, step, steps) for trace in static])
    resting = _resting(basis, static, levels) if end - start > 3 * step else np.zeros(steps.size, bool)
    return {
        trace.sensor.id: _level(trace, level[resting])
        for trace, level in zip(static, levels, strict=True)
        if trace.needs_tare
    }


def _averages(trace: Trace, start: float, step: float, steps: Array) -> Array:
    """Means under a Hann window over each two steps; NaN where samples are missing."""
    number, phase = np.divmod((trace.channel.time - start) / step, 1)
    index, rising = np.searchsorted(steps, number).clip(max=steps.size - 1), np.sin(np.pi / 2 * phase) ** 2

    def total(values: Array | float) -> Array:
        first, second = (np.bincount(index, values * weight, steps.size) for weight in (rising, 1 - rising))
        return np.asarray(first + np.r_[second[1:], 0])

    weights = total(1.0)
    return np.asarray(total(trace.channel.values) / np.where(weights > 0.8 * np.median(weights), weights, np.nan))


def _resting(basis: Basis, traces: Sequence[Trace], levels: Array) -> Mask:
    """Imposed loads push down, so rest is the top of the range of sag, give or take its scatter."""
    sag = _sag(basis, traces, levels)
    known = sag[np.isfinite(sag)]
    if known.size < 2:
        return np.isfinite(sag)
    least, most = np.quantile(known, [0.05, 0.95])
    scatter = np.quantile(np.abs(np.diff(known)), 0.25) / 0.45  # a standard deviation, if it is noise
    return np.asarray(sag <= least + max(min(5 * scatter, most - least), 0.03 * (most - least)))


def _sag(basis: Basis, traces: Sequence[Trace], levels: Array) -> Array:
    """The measured load where there is one; else how far the readings have moved the way that weight moves them."""
    loads = np.array([not trace.sensor.senses_motion for trace in traces])
    if loads.any():
        return np.asarray(np.abs(levels[loads]).sum(axis=0))
    elastic = slice(basis.modes.rigid, basis.hertz.size)
    rows = np.array([basis.rows[trace.sensor.id][elastic] for trace in traces]) / basis.modes.omega[elastic] ** 2
    weighed = rows @ (uniform_load(basis.modes.space) @ basis.modes.vectors)[elastic]
    kinds = np.array([trace.sensor.measures for trace in traces])
    reach = np.array([np.sum(rows[kinds == kind] ** 2) for kind in kinds]) + np.finfo(float).tiny
    complete = np.isfinite(levels).mean(axis=1) > 0.5
    return np.asarray((weighed / reach)[complete] @ levels[complete])


def _level(trace: Trace, resting: Array) -> float:
    known = resting[np.isfinite(resting)]
    return float(np.median(known) if known.size else trace.channel.values.mean())
