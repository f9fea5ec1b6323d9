"""What a baseline learns about one stiffness, and how later results compare with it. Nothing is learned afterwards."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from twin.health.series import (
    DAY,
    FEWEST_IN_MEDIAN,
    HOUR,
    YEAR,
    Series,
    last_few,
    lasting,
    trailing_count,
    trailing_median,
)
from twin.health.thermal import Thermal, fit_thermal, robust_scatter
from twin_ingest.errors import NoAnswerError
from twin_ingest.record import Array

FEWEST_RESULTS = 10
SIGMAS = 4.0  # how far a median must stand out from its scatter in the baseline
LONGEST_SMOOTHING = 8 * DAY
MEDIAN_SCATTER = 1.2533  # a median's standard error over a mean's
WILD = 0.05  # a result this much too low, and beyond the scatter, is a wild one
MOST_IN_A_ROW = 12
SETTLING = 2  # thermal lags after an outage, until the member's temperature is known again


class Reference(BaseModel):
    """Scatters are relative standard deviations."""

    model_config = ConfigDict(frozen=True)

    stiffness: float  # the baseline's median
    thermal: Thermal | None  # None if the baseline has too few temperatures
    span: float  # seconds that each median covers
    scatter: float  # of one result
    median_scatter: float
    in_a_row: int = FEWEST_IN_MEDIAN  # results that must show a sudden loss

    @property
    def memory(self) -> float:
        """Seconds after which a result no longer bears on a comparison."""
        return self.span + (12 * self.thermal.lag if self.thermal else 0.0)

    @property
    def description(self) -> str:
        scatter = f"One result scatters by {self.scatter:.2%}, and medians cover {self.span / HOUR:.3g} h."
        if not (thermal := self.thermal):
            return f"Without temperatures, weather cannot be told from damage. {scatter}"
        frost = "; no frost was seen"
        if thermal.frost_slope:
            frost = f", and rises by a further {thermal.frost_slope:.2%} per K below {thermal.knee:g} °C"
        return (
            f"From {thermal.coldest:.1f} to {thermal.warmest:.1f} °C, stiffness changes by {thermal.slope:+.3%} per K "
            f"with a lag of {thermal.lag / HOUR:g} h{frost}. {scatter}"
        )


@dataclass(frozen=True, eq=False)
class Comparison:
    """A series against its reference. Changes are relative, and each row uses only rows up to its own."""

    time: Array
    single: Array  # the change that each result shows at equal temperature; NaN if it lacks one
    change: Array  # the trailing median of that
    least: Array  # bounds on the median, which part where the temperature is unknown or new to the baseline
    most: Array
    noise: Array  # the smallest change that stands out from the scatter
    corrected: Array  # `change` where it rests on results with a temperature, else NaN
    recent: Array  # the most that any of the last few results allows
    alone: Array  # the smallest change, of either sign, that each result allows by itself

    def detectable_loss(self, threshold: float) -> Array:
        """The smallest lasting loss that would raise an alarm, given scatter and weather."""
        return np.asarray(np.maximum(threshold, self.noise) + self.most - self.change)

    def sudden(self, loss: float) -> NDArray[np.bool_]:
        """Where the last few results have all lost so much."""
        return np.asarray(self.recent < -np.maximum(loss, self.noise))

    def estimate(self, sudden_loss: float) -> Array:
        """The corrected median, or a sudden loss, which the median shows only half a day later."""
        return np.where(self.sudden(sudden_loss), np.minimum(self.recent, self.change), self.corrected)


def learn(series: Series, *, threshold: float, persistence: float) -> Reference:
    """Learn from a baseline's results. Noisy ones get a longer median, until it can show `threshold`."""
    if series.time.size < FEWEST_RESULTS:
        raise NoAnswerError(
            f"a baseline needs at least {FEWEST_RESULTS} results, and this one has {series.time.size}; lengthen it"
        )
    stiffness = float(np.median(series.stiffness))
    relative = Series(series.time, series.stiffness / stiffness, series.temperature)
    has_temperature = np.count_nonzero(~np.isnan(series.temperature)) >= FEWEST_RESULTS
    thermal = fit_thermal(relative) if has_temperature else None
    misfit = relative.stiffness / (thermal.expected(thermal.core(relative)) if thermal else 1.0) - 1
    scatter = robust_scatter(misfit[~np.isnan(misfit)])
    step = float(np.median(np.diff(series.time)))
    span = max(2 * persistence, 4.5 * step)
    while SIGMAS * MEDIAN_SCATTER * scatter * np.sqrt(step / span) > threshold and 2 * span <= LONGEST_SMOOTHING:
        span *= 2
    medians = np.where(np.isnan(misfit), np.nan, trailing_median(series.time, misfit, span))
    frost = thermal.frost(thermal.core(relative)) if thermal and thermal.frost_slope else np.zeros_like(misfit)
    median_scatter = _root_mean_square(medians[frost == 0])
    if thermal and thermal.frost_slope:
        thermal = _with_frost_error(thermal, series.time, frost, medians, median_scatter)
    return Reference(
        stiffness=stiffness,
        thermal=thermal,
        span=span,
        scatter=scatter,
        median_scatter=median_scatter,
        in_a_row=_in_a_row(misfit, scatter, step),
    )


def compare(reference: Reference, series: Series) -> Comparison:
    time, span = series.time, reference.span
    single, least, most, known = _each_result(reference, series)
    count = trailing_count(time, known, span)
    usable = count >= FEWEST_IN_MEDIAN

    def median(values: Array) -> Array:
        """Of the results with a temperature; failing that of all in the span; failing that of the last few."""
        found = trailing_median(time, values + known, span)
        if not usable[FEWEST_IN_MEDIAN:].all():
            found = np.where(usable, found, trailing_median(time, values, span))
        sparse = np.isnan(found)
        found[sparse] = np.median(last_few(values)[sparse], axis=1)
        return found

    count = np.maximum(np.where(usable, count, trailing_count(time, single, span)), FEWEST_IN_MEDIAN)
    noise = SIGMAS * np.maximum(reference.median_scatter, MEDIAN_SCATTER * reference.scatter / np.sqrt(count))
    change = median(single)
    corrected = np.where(usable, change, np.nan)
    recent = last_few(most, reference.in_a_row).max(axis=1)
    alone = np.clip(0, least, most)
    return Comparison(time, single + known, change, median(least), median(most), noise, corrected, recent, alone)


def _in_a_row(misfit: Array, scatter: float, step: float) -> int:
    """So many that the baseline's wild results would line up by chance less than once a century."""
    wild = np.mean(misfit < -max(WILD, SIGMAS * scatter))
    return next((run for run in range(FEWEST_IN_MEDIAN, MOST_IN_A_ROW) if wild**run < step / YEAR / 100), MOST_IN_A_ROW)


def _each_result(reference: Reference, series: Series) -> tuple[Array, Array, Array, Array]:
    """Each result's change, its two bounds, and 0 where it is corrected or NaN where it lacks a temperature."""
    relative = series.stiffness / reference.stiffness
    if not (thermal := reference.thermal):
        return relative - 1, relative - 1, relative - 1, np.zeros_like(relative)
    core = thermal.core(series)
    blind = np.isnan(core) | _stuck(thermal, series) | _unsettled(thermal, series, max(reference.span, DAY))
    expected = thermal.expected(core)
    softer, stiffer = thermal.doubt(core)
    # With no thermometer, any weather of a temperate year is possible.
    seasons = np.linspace(min(thermal.coldest, -10), max(thermal.warmest, 35))
    margins = thermal.doubt(seasons)
    softest = np.where(blind, (thermal.expected(seasons) - margins[0]).min(), expected - softer)
    stiffest = np.where(blind, (thermal.expected(seasons) + margins[1]).max(), expected + stiffer)
    change, least, most = (
        relative / np.maximum(of, 1e-3) - 1 for of in (np.where(blind, 1, expected), stiffest, softest)
    )
    return change, least, most, np.where(blind, np.nan, 0.0)


def _stuck(thermal: Thermal, series: Series) -> NDArray[np.bool_]:
    """Where a thermometer that saw weather during the baseline has stopped moving."""
    still = np.ptp(last_few(series.temperature), axis=1) == 0
    return lasting(series.time, still, 9 * HOUR) & (thermal.warmest - thermal.coldest > 5)


def _unsettled(thermal: Thermal, series: Series, outage: float) -> NDArray[np.bool_]:
    """Where the member still lags behind weather that went unrecorded for longer than `outage`."""
    read = np.concatenate([series.time[:1], series.time[~np.isnan(series.temperature)]])
    resumed = np.concatenate([[-np.inf], read[1:][np.diff(read) > outage]])
    since = series.time - resumed[np.searchsorted(resumed, series.time, side="right") - 1]
    return np.asarray(since < SETTLING * thermal.lag)


def _with_frost_error(thermal: Thermal, time: Array, frost: Array, medians: Array, mild_scatter: float) -> Thermal:
    """Frost is less regular than warmth, and a few days of it say little about the next spell."""
    frozen = frost > 0
    excess = np.sqrt(max(_root_mean_square(medians[frozen]) ** 2 - mild_scatter**2, 0))
    days = np.unique(time[frozen] // DAY).size
    error = SIGMAS * excess / _root_mean_square(frost[frozen]) + 2 * thermal.frost_slope / days
    return thermal.model_copy(update={"frost_error": float(error)})


def _root_mean_square(values: Array) -> float:
    values = values[~np.isnan(values)]
    return float(np.sqrt(np.mean(values**2))) if values.size else 0.0
