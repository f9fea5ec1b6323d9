"""The readings that can be believed: corrected as the identification found, and without spikes or stuck samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, median_filter

from twin.member import TIME_DERIVATIVES
from twin.readings import sensor_readings
from twin.result import SensorFinding
from twin.structure import Sensor, Structure
from twin_ingest.record import Array, Channel, Record

Mask = NDArray[np.bool_]

FEWEST_SAMPLES = 8
SPIKE = 8  # times the usual change from one sample to the next
NEIGHBOURHOOD = 32  # samples


@dataclass(frozen=True, eq=False)
class Trace:
    sensor: Sensor
    channel: Channel  # in SI, positive down
    rate: float
    delay: float = 0.0  # already taken from its times

    @property
    def order(self) -> int:
        """How often the reading must be integrated to give a position."""
        return TIME_DERIVATIVES.get(self.sensor.measures, 0)

    @property
    def needs_tare(self) -> bool:
        return not self.order and self.sensor.zero is None

    def tared_by(self, tare: Mapping[str, float]) -> bool:
        return self.needs_tare and self.sensor.id in tare

    def shifted(self, *, level: float = 0.0, gain: float = 1.0, delay: float = 0.0) -> "Trace":
        channel = Channel(self.channel.time - delay, (self.channel.values - level) / gain)
        return replace(self, channel=channel, delay=self.delay + delay)


def sound_traces(structure: Structure, record: Record, period: float) -> tuple[list[Trace], list[str]]:
    """The traces of motion and force, and a sentence on each fault. `period` is that of the first mode."""
    readings = sensor_readings(structure, record)
    sensors = [sensor for sensor in structure.sensors if sensor.measures != "temperature"]
    moving = {sensor.id: readings[sensor.id] for sensor in sensors if sensor.senses_motion and sensor.id in readings}
    traces, notes = [], []
    for sensor in sensors:
        channel = readings.get(sensor.id)
        if channel is None or channel.time.size < FEWEST_SAMPLES:
            notes.append(f"Sensor {sensor.id} has too few samples and was left out.")
            continue
        spoiled = np.zeros(channel.time.size, bool)
        if sensor.senses_motion:  # a load may well be steady, or a blow
            spoiled = _stuck(sensor.id, moving, period) | _spikes(channel.values)
        if np.count_nonzero(~spoiled) < FEWEST_SAMPLES:
            notes.append(f"Sensor {sensor.id} is dead and was left out.")
            continue
        rate = channel.rate
        if spoiled.any():
            notes.append(f"Sensor {sensor.id}: {spoiled.sum():,} spiked, clipped or stuck samples were left out.")
            channel = Channel(channel.time[~spoiled], channel.values[~spoiled])
        traces.append(Trace(sensor, channel, rate))
    return traces, notes


def corrected(traces: Sequence[Trace], findings: Sequence[SensorFinding]) -> tuple[list[Trace], list[str]]:
    kept, notes = {trace.sensor.id: trace for trace in traces}, []
    for finding in findings:
        if finding.id not in kept:
            continue
        if not finding.used:
            del kept[finding.id]
            notes.append(f"Sensor {finding.id} was left out, as in the identification ({finding.fault}).")
        elif (finding.gain, finding.delay) != (1, 0):
            kept[finding.id] = kept[finding.id].shifted(gain=finding.gain, delay=finding.delay)
            notes.append(f"Sensor {finding.id} was corrected, as in the identification ({finding.fault}).")
    return list(kept.values()), notes


def _resolution(changes: Array) -> float:
    return float(changes.min(where=changes > 0, initial=np.inf))


def _spikes(values: Array) -> Mask:
    changes = np.abs(np.diff(values))
    groups = np.pad(changes, (0, -values.size % NEIGHBOURHOOD + 1), "symmetric").reshape(-1, NEIGHBOURHOOD)
    usual = maximum_filter1d(np.sort(groups)[:, 3 * NEIGHBOURHOOD // 4], 3).clip(_resolution(changes))
    threshold = SPIKE * np.repeat(usual, NEIGHBOURHOOD)[: values.size]
    if not (changes > threshold[1:] / 2).any():
        return np.zeros(values.size, bool)
    return np.asarray(np.abs(values - median_filter(values, 7, mode="mirror")) > threshold)


def _stuck(name: str, moving: Mapping[str, Channel], period: float) -> Mask:
    """Runs of equal samples that neither a coarse resolution nor a structure standing still explains."""
    time, values = moving[name].time, moving[name].values
    changes = np.abs(np.diff(values))
    if not changes.any():
        return np.ones(values.size, bool)
    first, last = np.flatnonzero(np.diff(changes == 0, prepend=False, append=False)).reshape(-1, 2).T
    around = np.r_[0, changes, 0]
    abrupt = (last - first >= 2) & (np.maximum(around[first], around[last + 1]) > 8 * _resolution(changes))
    first, last = first[abrupt], last[abrupt]
    marks = np.zeros(values.size + 1, int)
    if first.size:
        unexplained = time[last] - time[first] < period
        for other in moving.values():
            moves = other.time[1:][np.diff(other.values) != 0]
            unexplained |= np.diff(np.searchsorted(moves, [time[first + 1], time[last]]), axis=0)[0] > 0
        marks[first[unexplained]] += 1
        marks[last[unexplained] + 1] -= 1
    return np.cumsum(marks[:-1]) > 0
