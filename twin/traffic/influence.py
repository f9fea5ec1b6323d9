"""A deck as traffic sees it: influence lines and the lowest modes, tabulated along each lane."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np

from twin_ingest.core.record import Array


@dataclass(frozen=True, eq=False)
class Convoy:
    """Axles that cross together in one lane: a vehicle, or several before they are told apart."""

    speed: float  # negative towards the start of the deck
    lane: float  # across the deck, in metres
    times: Array  # at which each axle passes the middle of the deck, in order
    forces: Array
    quickening: float = 0.0  # its acceleration over its speed, in 1/s. Only one that is not 0 is fitted.
    moment: float = 0.0  # at which it has that speed

    def shifted(self, seconds: float) -> "Convoy":
        return replace(self, times=self.times + seconds, moment=self.moment + seconds)

    def travelled(self, time: Array) -> Array:
        """Since its `moment`. One that brakes does not roll back."""
        if abs(self.quickening) < 1e-8:
            return self.speed * (time - self.moment)
        pace: Array = (1 + self.quickening * (time - self.moment)).clip(0)
        return self.speed * (pace**2 - 1) / (2 * self.quickening)

    def past_middle(self, time: Array) -> Array:
        """(axle, time)"""
        return self.travelled(time) - self.travelled(self.times)[:, None]

    @property
    def behind(self) -> Array:
        """How far each axle is from the first."""
        return np.abs(self.past_middle(self.times[:1])[:, 0])

    def stay(self, length: float) -> tuple[float, float]:
        """When its first axle enters a deck, and when its last one leaves."""
        steady = self.travelled(self.times[[0, -1]]) / self.speed + np.array([-0.5, 0.5]) * length / abs(self.speed)
        enters, leaves = self.moment + 2 * steady / (1 + np.sqrt((1 + 2 * self.quickening * steady).clip(0)))
        return float(enters), float(leaves)

    def only(self, axles: np.ndarray | slice) -> "Convoy":
        return replace(self, times=self.times[axles], forces=self.forces[axles])


@dataclass(frozen=True, eq=False)
class Lines:
    """What 1 N does to each of some columns, at even places along each lane. Between those it is linear."""

    length: float
    lanes: Array  # in order
    values: Array  # (lane, place, column)

    def in_lane(self, lane: float) -> Array:
        return self._along(lane)[0][1:-2]

    def at(self, distances: Array, lane: float) -> Array:
        """With the columns as a last axis, and 0 off the deck."""
        (line, rises), places = self._along(lane), self.values.shape[1]
        place = (distances * ((places - 1) / self.length) + 1).clip(0, places + 1)
        left = place.astype(int)
        values = rises.take(left, axis=0)
        values *= (place - left)[..., None]
        values += line.take(left, axis=0)
        return np.asarray(values)

    def under(self, convoy: Convoy, time: Array) -> Array:
        """For 1 N on each axle: (axle, time, column)."""
        return self.at(self.length / 2 + convoy.past_middle(time), convoy.lane)

    def total(self, convoy: Convoy, time: Array) -> Array:
        """Under the axles' own forces: (time, column)."""
        return np.asarray(convoy.forces @ self.under(convoy, time).swapaxes(0, 1))

    @cached_property
    def _along(self) -> Callable[[float], tuple[Array, Array]]:
        """A lane's padded line and its rise from place to place. A fit asks for the same few many times."""
        return lru_cache(maxsize=4)(partial(_in_lane, self.lanes, np.pad(self.values, ((0, 0), (1, 2), (0, 0)))))


def _in_lane(lanes: Array, values: Array, lane: float) -> tuple[Array, Array]:
    line = values[0]
    if lanes.size > 1:
        left = min(max(int(lanes.searchsorted(lane)) - 1, 0), lanes.size - 2)
        share = (lane - lanes[left]) / (lanes[left + 1] - lanes[left])
        line = (1 - share) * values[left] + share * values[left + 1]
    return line, line[1:] - line[:-1]


@dataclass(frozen=True, eq=False)
class Influence:
    """Of a load on some sensors."""

    static: Lines  # a column for each sensor
    modal: Lines  # the static amplitude of each mode
    shapes: Array  # (sensor, mode): what the sensors read of the modes
    omega: Array

    @property
    def length(self) -> float:
        return self.static.length

    @property
    def period(self) -> float:
        return float(2 * np.pi / self.omega[0])

    def of(self, sensors: np.ndarray) -> "Influence":
        static = replace(self.static, values=self.static.values[..., sensors])
        return replace(self, static=static, shapes=self.shapes[sensors])
