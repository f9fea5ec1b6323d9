"""From samples to envelopes, stresses and the moments near a limit, on the latest identified member."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from twin.forces import ForceEstimator, Forces
from twin.health.quantities import Quantity, quantities
from twin.health.tallies import Envelope
from twin.readings import sensor_readings
from twin.result import Identification
from twin.structure import Structure
from twin_ingest.record import Array, Record

NEAR = 0.8  # an alarm stands while the response comes this near its limit
STRAY = 0.25  # a response that shrinks to this share without one sensor was that sensor's own
MOVED = 0.1  # a sensor agrees if it moves by this share of the largest of its kind
LONGEST_CONTEXT = 120.0


@dataclass(frozen=True, eq=False)
class Approach:
    """The samples at which one field comes near its limit, at its worst point."""

    quantity: Quantity
    time: Array  # Unix seconds
    value: Array
    point: Array  # (time, axis)


@dataclass(frozen=True, eq=False)
class Response:
    seconds: float  # with a known response
    envelopes: dict[str, Envelope]
    stresses: dict[str, Array]  # by detail id
    approaches: list[Approach]
    headroom: float  # by what factor the imposed response could grow before it came near a limit
    notes: tuple[str, ...]
    stray: tuple[str, float] | None = None  # a sensor that alone passed a limit, and when


class Gauge:
    def __init__(self, structure: Structure, identification: Identification | None, tare: dict[str, float]) -> None:
        self.structure, self.points = structure, _grid(structure)
        self._estimator, self._tare = ForceEstimator(structure, identification), tare
        self._quantities = quantities(structure)
        self._notes = () if identification else ("Until a window gave a stiffness, the design value was used.",)
        modes = self._estimator.modes
        self.period = float(2 * np.pi / modes.omega[modes.rigid])
        self.context = min(max(8 * self.period, 5.0), LONGEST_CONTEXT)  # seconds needed on either side

    def measure(self, record: Record, start: float, end: float) -> Response:
        """Between two Unix times within a dated record, leaving out a sensor that alone would pass a limit."""
        response = self._measure(record, start, end)
        exceeded = [one for one in response.approaches if np.abs(one.value).max() > (one.quantity.limit or 0)]
        if not exceeded:
            return response
        name, time = exceeded[0].quantity.field, float(exceeded[0].time[np.abs(exceeded[0].value).argmax()])
        for moved in self._movements(record, time):
            if len(moved) >= 3:
                suspect = max(moved, key=moved.__getitem__)
                column = next(sensor.column for sensor in self.structure.sensors if sensor.id == suspect)
                others = {name: channel for name, channel in record.channels.items() if name != column}
                without = self._measure(replace(record, channels=others), start, end)
                if name in without.envelopes and _size(without, name) < STRAY * _size(response, name):
                    return replace(without, stray=(suspect, time))
        return response

    def agreement(self, record: Record, time: float) -> str:
        shares = [
            size / (max(moved.values()) or 1) for moved in self._movements(record, time) for size in moved.values()
        ]
        return f"{sum(share >= MOVED for share in shares)} of {len(shares)} sensors moved with it."

    def _movements(self, record: Record, time: float) -> list[dict[str, float]]:
        """For each kind of sensor, how far each is from rest around a moment."""
        readings, kinds = sensor_readings(self.structure, record), defaultdict(dict[str, float])
        time -= _origin(record)
        for sensor in self.structure.sensors:
            if sensor.senses_motion and sensor.id in readings:
                near = readings[sensor.id].between(time - self.period, time + self.period).values
                if near.size:
                    floating = sensor.zero is None or sensor.measures == "acceleration"
                    rest = self._tare.get(sensor.id, np.median(readings[sensor.id].values) if floating else 0.0)
                    kinds[sensor.measures][sensor.id] = float(np.abs(near - rest).max())
        return list(kinds.values())

    def _measure(self, record: Record, start: float, end: float) -> Response:
        origin, details, grid = _origin(record), self.structure.details, len(self.points)
        points = np.vstack([self.points, *(detail.position for detail in details)])
        last = max(channel.time[-1] for channel in record.channels.values())
        extremes, stresses, approaches, seconds = defaultdict(list), defaultdict(list), [], 0.0
        for piece in self._estimator.pieces(record, points, tare=self._tare or None):
            rows = slice(*np.searchsorted(piece.time, [start - origin, end - origin]))
            known = ~np.isnan(piece.values["displacement"][rows, 0])
            if not known.any():
                continue
            seconds += known.sum() * float(np.median(np.diff(piece.time))) if piece.time.size > 1 else 0.0
            for quantity in self._quantities:
                values = piece.values[quantity.field][rows, :grid]
                extremes[quantity].append((np.fmin.reduce(values), np.fmax.reduce(values)))
                if self._checks(quantity, piece.from_rest):
                    approaches += self._approach(quantity, piece, rows, extremes[quantity][-1], origin, last)
            for column, detail in enumerate(details, grid):
                moment = piece.values["moment" if self.structure.beam else f"moment_{detail.direction}"][rows, column]
                stresses[detail.id].append(moment[~np.isnan(moment)] / detail.section_modulus)
        if not extremes:
            return Response(0.0, {}, {}, [], 0.0, ())
        envelopes = {one: _envelope(extremes[one], self._permanent(piece, one)) for one in extremes}
        known_envelopes = {one: envelope for one, envelope in envelopes.items() if np.isfinite(envelope).all()}
        rooms = [
            _room(envelope, one) for one, envelope in known_envelopes.items() if self._checks(one, piece.from_rest)
        ]
        return Response(
            seconds=min(seconds, end - start),
            envelopes={one.field: envelope for one, envelope in known_envelopes.items()},
            stresses={detail: np.concatenate(parts) for detail, parts in stresses.items()},
            approaches=approaches,
            headroom=min(rooms, default=np.inf),
            notes=(*self._notes, *_coverage(piece)),
        )

    @staticmethod
    def _checks(quantity: Quantity, from_rest: bool) -> bool:
        """A zero taken from the record itself could hide a standing load, or invent one."""
        return quantity.limit is not None and (quantity.kind == "acceleration" or not from_rest)

    def _permanent(self, piece: Forces, quantity: Quantity) -> Array:
        return piece.permanent.get(quantity.field, np.zeros(len(piece.points)))[: len(self.points)]

    def _approach(
        self, quantity: Quantity, piece: Forces, rows: slice, extremes: tuple[Array, Array], origin: float, last: float
    ) -> list[Approach]:
        permanent, near, grid = self._permanent(piece, quantity), NEAR * (quantity.limit or 0), len(self.points)
        if not (np.abs(permanent + extremes) > near).any():
            return []
        time, total = piece.time[rows], np.nan_to_num(piece.values[quantity.field][rows, :grid] + permanent)
        # The record's ends are estimated from one side, so only what is sure counts there.
        edge = (time > last - 2 * self.period) | (time < 2 * self.period)
        doubt = 3 * np.nan_to_num(piece.std[quantity.field][rows, :grid][edge], nan=np.inf)
        total[edge] = np.sign(total[edge]) * np.maximum(np.abs(total[edge]) - doubt, 0)
        worst = np.abs(total).argmax(axis=1)
        value = total[np.arange(time.size), worst]
        hot = np.abs(value) > near
        return [Approach(quantity, origin + time[hot], value[hot], self.points[worst[hot]])] if hot.any() else []


def _grid(structure: Structure) -> Array:
    """Even, and on a beam also on both sides of each inner support, where moment and shear peak."""
    if not (beam := structure.beam):
        along = [np.linspace(0, span, 9) for span in structure.member.size]
        return np.stack(np.meshgrid(*along, indexing="ij"), -1).reshape(-1, 2).round(6)
    inner = [support.x for support in beam.supports if 1e-3 < support.x / beam.length < 1 - 1e-3]
    even = [x for x in np.linspace(0, beam.length, 25) if all(abs(x - one) > 1e-3 * beam.length for one in inner)]
    sides = [x + side * 1e-4 * beam.length for x in inner for side in (-1, 1)]
    return np.array(sorted(even + sides)).round(9)[:, None]


def _origin(record: Record) -> float:
    return record.origin.timestamp() if record.origin else 0.0


def _envelope(extremes: list[tuple[Array, Array]], permanent: Array) -> Envelope:
    lows, highs = zip(*extremes, strict=True)
    parts = (np.fmin.reduce(lows), np.fmax.reduce(highs), permanent)
    return Envelope(*([float(f"{value:.5g}") for value in part.tolist()] for part in parts))


def _size(response: Response, name: str) -> float:
    return float(np.abs(response.envelopes[name][:2]).max()) if name in response.envelopes else np.inf


def _room(envelope: Envelope, quantity: Quantity) -> float:
    spare = NEAR * (quantity.limit or 0) - np.abs(envelope.permanent).max()
    return float(spare / max(np.abs(envelope[:2]).max(), 1e-300))


def _coverage(forces: Forces) -> list[str]:
    if not forces.sees_static:
        lowest = float(f"{forces.covers[0][0]:.1g}")
        return [
            f"The sensors saw vibration above about {lowest:g} Hz alone, so standing and slow loads are not included."
        ]
    if forces.from_rest:
        return ["Where no baseline gave a tare, the response is a change from rest, and only acceleration was checked."]
    return []
