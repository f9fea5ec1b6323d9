"""What the sensors themselves read, to set beside the estimated response."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from twin.health.tallies import Envelope
from twin.readings import sensor_readings
from twin.structure import Sensor, Structure
from twin_ingest.record import Channel, Record

MOVED = 0.1  # a sensor agrees if it moves by this share of the largest of its kind
FEWEST_STRAY = 3  # samples; fewer are a spike


def departures(structure: Structure, record: Record, tare: Mapping[str, float]) -> dict[Sensor, Channel]:
    """How far each sensor of motion is from rest, in SI, against Unix time."""
    readings, found = sensor_readings(structure, record), {}
    for sensor in structure.sensors:
        if sensor.senses_motion and (one := readings.get(sensor.id)) and one.values.size:
            zeroed = sensor.zero is not None and sensor.measures != "acceleration"
            rest = tare[sensor.id] if sensor.id in tare else 0.0 if zeroed else np.median(one.values)
            found[sensor] = Channel(origin_of(record) + one.time, np.abs(one.values - rest))
    return found


def agreement(moved: Mapping[Sensor, Channel], start: float, end: float) -> str:
    kinds = defaultdict(list)
    for sensor, channel in moved.items():
        kinds[sensor.measures].append(channel.between(start, end).values.max(initial=0))
    agreeing = sum(size > MOVED * max(sizes) for sizes in kinds.values() for size in sizes)
    return f"{agreeing} of {len(moved)} sensors moved with it."


def strays(
    structure: Structure, moved: Mapping[Sensor, Channel], envelopes: Mapping[str, Envelope], start: float, end: float
) -> dict[str, tuple[float, float]]:
    """By sensor id: when it first and last read beyond a limit, and over twice what the sensors together show."""
    limits = {"displacement": structure.limits.deflection, "acceleration": structure.limits.acceleration}
    found = {}
    for sensor, channel in moved.items():
        if (limit := limits.get(sensor.measures)) and sensor.measures in envelopes:
            during = channel.between(start, end)
            beyond = during.time[during.values > max(limit, 2 * envelopes[sensor.measures].largest)]
            if beyond.size >= FEWEST_STRAY:
                found[sensor.id] = float(beyond[0]), float(beyond[-1])
    return found


def origin_of(record: Record) -> float:
    return record.origin.timestamp() if record.origin else 0.0
