"""Stored results as people look at them: raw, corrected for temperature, and as fatigue."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from twin.health.baselines import judged_series
from twin.health.fatigue import Cycles, miner_sum, stress_spectrum
from twin.health.reference import Reference, compare
from twin.health.series import DAY, YEAR
from twin.health.settings import AlarmSettings
from twin.health.tallies import Tally
from twin.live import results
from twin.structure import Detail
from twin_ingest.record import Array


@dataclass(frozen=True, eq=False)
class History:
    """The scheduled windows that gave a stiffness. Without a baseline, the last five are NaN."""

    time: Array  # Unix seconds at each window's end
    stiffness: Array
    std: Array
    temperature: Array  # °C, or NaN
    baseline: Array  # the stiffness of the baseline that the result is judged against
    corrected: Array  # the stiffness in the baseline's middling weather; NaN without a temperature
    single: Array  # each result's relative change at equal temperature
    change: Array  # its trailing median, or a sudden loss: what alarms are judged on
    limit: Array  # the smallest lasting loss that would raise an alarm, given scatter and weather


@dataclass(frozen=True, eq=False)
class Fatigue:
    detail: Detail
    ranges: Array  # Pa, largest first, with the detail's stress factor
    counts: Array
    damage: float  # Miner's sum over the time counted
    counted: float  # seconds
    notes: tuple[str, ...]  # what the stresses leave out

    @property
    def damage_per_year(self) -> float | None:
        """At the rate of the time counted; None until that is a day."""
        return self.damage * YEAR / self.counted if self.counted >= DAY else None


def history(
    stored: results.Series, reference: Reference | None, *, zone: int | None, settings: AlarmSettings, after: float
) -> History:
    """`stored` begins early enough for the medians at `after` to be complete."""
    series = judged_series(stored, zone)
    single = change = limit = np.full(series.time.size, np.nan)
    if reference:
        comparison = compare(reference, series)
        single, change = comparison.single, comparison.estimate(settings.sudden_loss)
        limit = comparison.detectable_loss(settings.threshold(zone))
    rows = np.isin(stored.end, series.time) & (stored.trigger == "schedule")
    std = stored.std[rows] if zone is None or not rows.any() else stored.zone_std[rows, zone]
    level = np.full(series.time.size, reference.stiffness if reference else np.nan)
    corrected = (1 + single) * level
    columns = (series.time, series.stiffness, std, series.temperature, level, corrected, single, change, limit)
    return History(*(column[series.time > after] for column in columns))


def joined(pieces: Sequence[History]) -> History:
    return History(*(np.concatenate([getattr(piece, field.name) for piece in pieces]) for field in fields(History)))


def fatigue(detail: Detail, tally: Tally) -> Fatigue:
    cycles = tally.cycles.get(detail.id)
    ranges, counts = stress_spectrum(cycles or Cycles(closed={}, residue=[]))
    ranges = ranges * detail.stress_factor
    damage = miner_sum(ranges, counts, category=detail.category)
    return Fatigue(detail, ranges, counts, damage, tally.counted if cycles else 0.0, tuple(tally.notes))
