"""Stiffness alarms in a table of results, by the code that judges a live site."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from twin.health.changes import Change, find_changes
from twin.health.reference import Comparison, Reference, compare, learn
from twin.health.series import COLDEST, HOTTEST, Series
from twin.health.settings import AlarmSettings
from twin.live.window import iso_time
from twin.units import conversion
from twin_ingest.errors import InputError, NoAnswerError
from twin_ingest.files import read_record
from twin_ingest.record import Array, Channel


@dataclass(frozen=True)
class Trend:
    reference: Reference
    comparison: Comparison
    alarms: list[Change]


def trend(series: Series, *, baseline_until: datetime, settings: AlarmSettings | None = None) -> Trend:
    """Learn a baseline from the rows before `baseline_until`, and judge the rest."""
    settings = settings or AlarmSettings()
    until = baseline_until.replace(tzinfo=baseline_until.tzinfo or UTC).timestamp()
    threshold = settings.stiffness_change
    reference = learn(series[series.time < until], threshold=threshold, persistence=settings.persistence)
    if series.time[-1] < until:
        raise NoAnswerError(f"the last result, at {iso_time(series.time[-1])}, is in the baseline; end that earlier")
    comparison = compare(reference, series)
    alarms = find_changes(comparison, settings, threshold=threshold, after=np.nextafter(until, -np.inf))
    return Trend(reference, comparison, alarms)


def read_series(path: str | Path) -> Series:
    """Read a table of time, stiffness or frequency, and perhaps temperature."""
    record = read_record(path)
    if record.origin is None:
        raise InputError(f"{path}: its first column has no dates; write times such as 2025-01-31T12:00:00Z")
    stiffness = record.find("stiffness")
    if (measured := stiffness or record.find("frequency")) is None:
        raise InputError(f'{path}: has no values in a column "stiffness" or "frequency"; give one of these headings')
    time = record.origin.timestamp() + measured.time
    if (wrong := np.flatnonzero(measured.values <= 0)).size:
        value, moment = measured.values[wrong[0]], iso_time(time[wrong[0]])
        raise InputError(f"{path}: at {moment} the result is {value:g}; leave a missing result blank")
    temperature = np.full(time.size, np.nan)
    if thermometer := record.find("temperature"):
        _, rows, readings = np.intersect1d(measured.time, thermometer.time, assume_unique=True, return_indices=True)
        temperature[rows] = _celsius(thermometer, path)[readings]
    if (wrong := np.flatnonzero((temperature < COLDEST) | (temperature > HOTTEST))).size:
        value, moment = temperature[wrong[0]], iso_time(time[wrong[0]])
        raise InputError(f"{path}: at {moment} the temperature is {value:g} °C; write it in °C, or leave it blank")
    return Series(time, measured.values if stiffness else measured.values**2, temperature)


def _celsius(thermometer: Channel, path: str | Path) -> Array:
    if thermometer.unit in (None, "C", "°C", "degC"):
        return thermometer.values
    try:
        scale, offset = conversion(thermometer.unit, "degC")
    except ValueError as error:
        raise InputError(f"{path}: column temperature: {error}") from None
    return scale * thermometer.values + offset
