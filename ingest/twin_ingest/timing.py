"""What the starts and arrivals of a sensor's blocks show of its rate and its clock."""

from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise

import numpy as np

from twin_ingest.block import SECOND, nanoseconds
from twin_ingest.record import Array
from twin_ingest.series import Series
from twin_ingest.writer import GAP

SHORTEST_SPAN = 300 * SECOND
FEWEST_BLOCKS = 32  # which are read however long ago they began
LONGER = 6  # times as far back, to see past an outage
PARTS = 8  # of the span, between which a slope must hold
STEADY = 0.001  # slopes that differ by less are the same
SEAM = GAP - 1  # periods: a block may start this far from where the last one ended, and still continue it

_BLOCKS = """SELECT (first - ?3) / 1e9, (last - ?3) / 1e9, (id - last) / 1e9, count, conflicts, rate FROM blocks
    WHERE series = ?1 AND first < ?3 AND first >= min(?2, (SELECT min(first) FROM
        (SELECT first FROM blocks WHERE series = ?1 AND first < ?3 ORDER BY first DESC LIMIT ?4))) ORDER BY first"""


@dataclass(frozen=True)
class Timing:
    """A lag is a block's arrival less the date of its last sample: its delay, plus how late the sensor's clock is."""

    rate: float  # Hz, as the samples are timed; 0 if unknown
    span: float  # seconds of the sensor's time that were looked at
    slip: float  # seconds left between blocks for each second in them; negative where they overlap
    least_lag: float  # seconds, among the newest blocks
    drift: float | None  # seconds of lag gained each second, or None if that is not steady


def timing_of(series: Series, span: tuple[datetime, datetime] | None) -> Timing | None:
    """Of the newest blocks, or of those that begin in a span, which is lengthened into the past if it is short."""
    start, end = map(nanoseconds, span) if span else [(series.last or 0) + 1] * 2
    length = max(end - start, SHORTEST_SPAN)
    timing = _timing(series, end - length, end)
    if span and timing and timing.drift is None and (longer := _timing(series, end - LONGER * length, end)):
        return replace(timing, span=longer.span, drift=longer.drift)
    return timing


def _timing(series: Series, start: int, end: int) -> Timing | None:
    rows = series.journal.execute(_BLOCKS, series.id, start, end, FEWEST_BLOCKS).fetchall()
    if not rows:
        return None
    first, last, lag, count, conflicts, rates = np.array(rows, float).T
    in_blocks = np.isfinite(rates)
    return Timing(
        rate=float(np.median(rates[in_blocks])) if in_blocks.any() else _mean_rate(first, count),
        span=float(last[-1] - first[0]),
        slip=_slip(first, last, count + conflicts, conflicts, rates) if in_blocks.all() else 0.0,
        least_lag=float(lag[-max(1, lag.size // PARTS) :].min()),
        drift=_steady_slope(last, lag),
    )


def _mean_rate(first: Array, count: Array) -> float:
    """Of samples that each bring their own time, without the gaps."""
    if first.size < 2:
        return 0.0
    steps = np.diff(first) / count[:-1]
    regular = steps < GAP * np.median(steps)
    return float(1 / np.average(steps[regular], weights=count[:-1][regular]))


def _slip(first: Array, last: Array, sent: Array, conflicts: Array, rates: Array) -> float:
    """Nothing unless most blocks are alike and miss the end of the one before, as scattered gaps do not."""
    seams = (first[1:] - last[:-1]) * rates[1:] - 1 - conflicts[1:]  # periods
    alike = np.mean(np.abs(sent / np.median(sent) - 1) < 0.1) > 0.75
    joined = seams < 0.9 * sent[1:]  # else a block was lost, or the logger paused
    if not (alike and joined.any() and abs(np.median(seams[joined])) > SEAM):
        return 0.0
    return _steady_slope(np.cumsum((sent / rates)[1:][joined]), np.cumsum((seams / rates[1:])[joined])) or 0.0


def _steady_slope(time: Array, offset: Array) -> float | None:
    """Along the least offsets, since waiting only adds to one. A single step or hump does not count."""
    if time.size < PARTS:
        return None
    edges = np.arange(PARTS + 1) * time.size // PARTS
    least = [start + offset[start:end].argmin() for start, end in pairwise(edges)]
    slopes = np.sort(np.diff(offset[least]) / np.diff(time[least]).clip(1e-9))[1:-1]
    slope = float(slopes.mean())
    return slope if np.abs(slopes - slope).max() <= max(abs(slope) / 2, STEADY) else None
