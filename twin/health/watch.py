"""Checks the newest samples against the limits, within seconds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from twin.health.exceedances import Exceedances
from twin.health.gauge import Gauge
from twin.health.gauges import Gauges
from twin.health.quantities import quantities
from twin.live.window import utc
from twin.structure import Structure
from twin_ingest.record import Array, Record
from twin_ingest.status import Extent
from twin_ingest.store import Store

FIRST_STRETCH, LONGEST_STRETCH = 60.0, 600.0  # seconds; older samples are checked when they are tallied
LAGGARD = 2.0  # seconds that the check waits for a sensor behind the others


@dataclass
class _Watched:
    until: float = -math.inf  # samples up to here are checked
    reached: dict[str, float] = field(default_factory=dict)  # how far each sensor then had samples
    gauge: Gauge | None = None
    # By column: the level and the excursion from it, and the step between samples, that cannot come near a limit.
    harmless: dict[str, tuple[float, Array]] = field(default_factory=dict)

    def advance(self, latest: Mapping[str, float], end: float) -> float | None:
        """Where a check up to `end` must start, which is earlier if a sensor has caught up; None if nothing is new."""
        reached = {sensor: min(time, end) for sensor, time in latest.items()}
        behind = [was for sensor, time in reached.items() if (was := self.reached.get(sensor, -math.inf)) < time]
        if not behind:
            return None
        stretch = LONGEST_STRETCH if self.gauge else FIRST_STRETCH
        start = max(min(behind), self.until - FIRST_STRETCH, end - stretch)
        self.until, self.reached = max(self.until, end), reached
        return min(start, end)


class Watch:
    """Most of the time a structure is far from its limits, and a look at its raw samples shows that."""

    def __init__(self, samples: Store, gauges: Gauges, exceedances: Exceedances) -> None:
        self._samples, self._gauges, self._exceedances = samples, gauges, exceedances
        self._watched: dict[str, _Watched] = {}

    def checked_until(self, structure_id: str) -> float:
        return self._watched.get(structure_id, _Watched()).until

    def check(self, structure: Structure, extents: Mapping[str, Extent]) -> list[float]:
        """When each new alarm began."""
        latest = {
            one.id: extents[one.id].latest.timestamp()
            for one in structure.sensors
            if one.senses_motion and one.id in extents
        }
        if not latest or all(quantity.limit is None for quantity in quantities(structure)):
            return []
        watched = self._watched.setdefault(structure.id, _Watched())
        end = min(time for time in latest.values() if time >= max(latest.values()) - LAGGARD) + 1e-5
        if (start := watched.advance(latest, end)) is None:
            return []
        gauge = self._gauges.latest(structure)
        read = partial(self._samples.window, structure.id, end=utc(end), sensors=latest)
        if watched.gauge is not gauge:
            watched.gauge, watched.harmless = gauge, {}
        elif _is_harmless(read(utc(start)), watched.harmless):
            return []
        start -= 2 * gauge.period  # the last check could not be sure of its end
        record = read(utc(start - gauge.context))
        response = gauge.measure(record, start, end)
        if response.headroom > 1 and not response.strays:
            watched.harmless = _harmless(record.between(gauge.context, math.inf), response.headroom)
        return self._exceedances.record(structure.id, response, end)


def _harmless(record: Record, factor: float) -> dict[str, tuple[float, Array]]:
    """The response grows in step with the readings, so `factor` times those of a calm record are still harmless."""
    levels = {name: float(np.mean(one.values)) for name, one in record.channels.items() if one.values.size > 1}
    return {
        name: (level, min(factor, 1e6) * _sizes(record.channels[name].values, level)) for name, level in levels.items()
    }


def _is_harmless(record: Record, harmless: dict[str, tuple[float, Array]]) -> bool:
    return all(
        name in harmless and (_sizes(channel.values, harmless[name][0]) <= harmless[name][1]).all()
        for name, channel in record.channels.items()
    )


def _sizes(values: Array, level: float) -> Array:
    return np.array([np.abs(values - level).max(), np.abs(values[1:] - values[:-1]).max(initial=0)])
