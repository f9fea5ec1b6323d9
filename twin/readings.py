"""From a record's columns to each sensor's readings in SI."""

import math
from contextlib import suppress

from twin.structure import SI_UNITS, Sensor, Structure
from twin.units import conversion
from twin_ingest.errors import InputError
from twin_ingest.record import Channel, Record


def sensor_readings(structure: Structure, record: Record) -> dict[str, Channel]:
    """Readings by sensor id: in SI, positive down, less any stated zero. A sensor with no column is absent."""
    _check_columns_differ(structure, record)
    readings = {}
    for sensor in structure.sensors:
        if (channel := record.find(sensor.column)) is not None:
            _check_unit(sensor, channel, record.source)
            scale, offset = sensor.to_si
            sign = -1 if sensor.positive == "up" else 1
            values = sign * scale * channel.values + sign * (offset - (sensor.zero or 0.0))
            readings[sensor.id] = Channel(channel.time, values, SI_UNITS[sensor.measures])
    return readings


def _check_columns_differ(structure: Structure, record: Record) -> None:
    readers: dict[str, str] = {}
    for sensor in structure.sensors:
        if (heading := record.heading(sensor.column)) and readers.setdefault(heading, sensor.id) != sensor.id:
            raise InputError(
                f"{record.source}: sensors {readers[heading]} and {sensor.id} both find the column {heading!r}; "
                "give each a column of its own"
            )


def _check_unit(sensor: Sensor, channel: Channel, source: str) -> None:
    if channel.unit is None:
        return
    with suppress(ValueError):
        stated = conversion(channel.unit, SI_UNITS[sensor.measures])
        if all(math.isclose(one, other, rel_tol=1e-6) for one, other in zip(stated, sensor.to_si, strict=True)):
            return
    raise InputError(
        f'{source}: column "{sensor.column}" is in {channel.unit}, but the structure file gives {sensor.unit} '
        f"for sensor {sensor.id}; correct the one that is wrong"
    )
