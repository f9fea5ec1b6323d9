"""When a change of stiffness raises an alarm, and when the alarm ends."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from twin.health.reference import Comparison
from twin.health.series import lasting
from twin.health.settings import AlarmSettings

HYSTERESIS = 0.5  # an alarm ends below this share of the threshold


@dataclass(frozen=True)
class Change:
    start: float  # Unix seconds at which the results so far raised it
    end: float | None  # None while it stands
    change: float  # relative: the latest estimate up to its end
    limit: float  # what it had to pass, with its sign


def find_changes(
    comparison: Comparison,
    settings: AlarmSettings,
    *,
    threshold: float,
    after: float = -np.inf,
    standing: Change | None = None,
) -> list[Change]:
    """The alarms in the rows later than `after`. To resume, give the alarm that stood then; it comes first."""
    time, persistence = comparison.time, settings.persistence
    limit = np.maximum(threshold, comparison.noise)
    sudden = comparison.sudden(max(settings.sudden_loss, threshold))
    losses = np.flatnonzero(lasting(time, comparison.most < -limit, persistence) | sudden)
    gains = np.flatnonzero(lasting(time, (comparison.least > limit) & ~sudden, persistence))
    raised = np.union1d(losses, gains)
    recovered = np.flatnonzero(lasting(time, (comparison.least > -HYSTERESIS * limit) & ~sudden, persistence))
    subsided = np.union1d(np.flatnonzero(lasting(time, comparison.most < HYSTERESIS * limit, persistence)), losses)
    estimate = np.where(sudden, comparison.estimate(settings.sudden_loss), comparison.change)
    trusted = sudden | ~np.isnan(comparison.corrected)

    changes: list[Change] = []
    row = int(np.searchsorted(time, after, side="right"))
    while True:
        if standing is None:
            if (row := _next(raised, row, time.size)) == time.size:
                return changes
            sign = -1 if row in losses else 1
            standing = Change(float(time[row]), None, float(estimate[row]), float(sign * limit[row]))
        last = _next(recovered if standing.limit < 0 else subsided, row, time.size)
        stands = last == time.size
        seen = estimate[row : last + 1][trusted[row : last + 1]]
        latest = float(seen[-1]) if seen.size else standing.change
        changes.append(replace(standing, end=None if stands else float(time[last]), change=latest))
        if stands:
            return changes
        row, standing = last, None


def _next(rows: NDArray[np.intp], first: int, none: int) -> int:
    place = np.searchsorted(rows, first)
    return int(rows[place]) if place < rows.size else none
