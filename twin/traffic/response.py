"""What the vehicles that were found do to the deck, at any time: also between samples, and after the record's end."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import fft

from twin.traffic.axles import SEEN
from twin.traffic.deck import Deck
from twin.traffic.grouping import AXLE_GAP
from twin.traffic.influence import Convoy, Lines
from twin.traffic.passages import Passage
from twin.traffic.vehicles import WHEELBASE
from twin_ingest.core.record import Array

DECAY = 6.0  # the ringing after a crossing is followed until it has fallen by e to this power
LONGEST_RINGING = 60.0  # s: the damping is raised so that it ends by then
STEPS = 16  # to a period of the highest mode
HOP = 1.3  # the dynamic load of an axle with its hop, over the bounce that the fit sees
HALF_TRACK = 0.9  # m from the middle of an axle, where its load is taken to act, to its wheels
RESOLVED = 0.01  # of the strongest combination of influence lines: the sensors do not follow weaker ones
UNSEEN_AXLES = 3.0  # the deviation of what follows, in first axles: the first bears at least a seventh of a lorry
UNSEEN_COACHES = 400.0  # m for which a train's load per metre so far is the deviation
WAVERING = 0.5  # m/s²: the deviation of the acceleration with which a vehicle drives on
AT_ONCE = 1_000_000  # axles by times by columns


class VehicleResponse:
    """Of their axles, with any bounce that the fit has shown. `damping` is that of the deck's modes."""

    def __init__(self, deck: Deck, passages: Sequence[Passage], damping: Array | float) -> None:
        self.deck, self.passages, omega = deck, passages, deck.modes.omega
        self._damping = np.maximum(damping, DECAY / (omega * LONGEST_RINGING))
        self._ringing = float(DECAY / (self._damping * omega).min())
        self._vibrations = [self._vibration(passage) for passage in passages]

    def on_deck_at(self, time: float) -> list[Convoy]:
        stays = ((one.convoy, *one.convoy.stay(self.deck.length)) for one in self.passages)
        return [convoy for convoy, start, end in stays if start < time < end]

    @cached_property
    def deepest_sag(self) -> float:
        """Under any one of them at a crawl, in the deck's lowest modes."""
        deck = self.deck
        shapes = deck.modes.observe("displacement", deck.model.geometry.stations(20, 6))
        stays = ((one.convoy, np.linspace(*one.convoy.stay(deck.length), 200)) for one in self.passages)
        return max(float(np.abs(deck.influence.modal.total(*stay) @ shapes.T).max()) for stay in stays)

    def acts(self, time: Array) -> np.ndarray:
        """Whether, at each of some rising times, a vehicle is on the deck or it still rings."""
        acting = np.zeros(time.size, bool)
        for start, step, motion in self._vibrations:
            acting[slice(*np.searchsorted(time, [start, start + step * motion.shape[1]]))] = True
        return acting

    def reading(self, sensor_id: str, order: int, time: Array) -> Array:
        """Of a sensor that reads the `order`th derivative of a position."""
        influence = self.deck.influence.of(self._column(sensor_id))
        values, lines = self._modal(time, order, influence.shapes), influence.static
        for passage, rows in self._on_deck(time) if order == 0 else ():
            values[rows] += passage.gains.get(sensor_id, 1.0) * passage.total(lines, time[rows])
        return values[:, 0]

    def fields(self, points: Array, time: Array) -> dict[str, Array]:
        """Each of the model's, and the accelerations: (time, point)."""
        names = self.deck.model.fields
        shapes = np.vstack([self.deck.modes.observe(name, points) for name in names])
        values = self._modal(time, 0, shapes)
        for passage, rows in self._on_deck(time):
            lines = self.deck.field_lines(points, passage.convoy.lane)
            for axles in _batches(passage.convoy, values[rows].size):
                values[rows] += passage.total(lines, time[rows], axles)
        of_field = dict(zip(names, np.vsplit(shapes, len(names)), strict=True))
        return dict(zip(names, np.hsplit(values, len(names)), strict=True)) | {
            name: self._modal(time, 2, of_field[moving]) for name, moving in self.deck.model.accelerations.items()
        }

    def variance(self, name: str, points: Array, time: Array, *, watched: bool) -> Array:
        """From each axle's force, bounce, place and lane. Where sensors `watched`, only what they cannot follow."""
        variance, fields = np.zeros((time.size, len(points))), self.deck.model.fields
        for passage, rows in self._on_deck(time) if name in fields else ():
            lines, first = self.deck.field_lines(points, passage.convoy.lane), fields.index(name) * len(points)
            lines = replace(lines, values=lines.values[..., first : first + len(points)])
            lines = self._unresolved(lines, passage) if watched else lines
            variance[rows] += self._variance(lines, passage, time[rows], np.inf if watched else time[0])
        return variance

    def reading_variance(self, sensor_id: str, order: int, time: Array) -> Array:
        """The same of a `reading` after the record's end."""
        variance, lines = np.zeros(time.size), self.deck.influence.of(self._column(sensor_id)).static
        for passage, rows in self._on_deck(time) if order == 0 else ():
            variance[rows] += self._variance(lines, passage, time[rows], time[0])[:, 0]
        return variance

    def doubt_after(self, time: float) -> float:
        """Relative: bounce goes on shaking the deck."""
        ahead = [one for one in self.passages if one.convoy.stay(self.deck.length)[1] > time]
        return max((HOP * one.bounce for one in ahead), default=0.0)

    def unseen_after(self, time: float) -> "VehicleResponse":
        """One deviation of the axles that may yet enter behind the vehicles that are entering at that time."""
        following = [replace(one, convoy=_unseen(one, self.deck.length, time)) for one in self.passages]
        unseen = [one for one in following if "partial" in one.vehicle.marks and one.convoy.times.size]
        return VehicleResponse(self.deck, unseen, self._damping)

    def _column(self, sensor_id: str) -> np.ndarray:
        return np.array([[sensor.id for sensor in self.deck.sensors].index(sensor_id)])

    def _variance(self, lines: Lines, passage: Passage, time: Array, seen_until: float) -> Array:
        convoy, vehicle, variance = passage.convoy, passage.vehicle, np.zeros((time.size, lines.values.shape[2]))
        forces = np.hypot([axle.force_std for axle in vehicle.axles], HOP * passage.bounce * convoy.forces)
        aside = np.hypot(vehicle.lane_std or 0.0, min(HALF_TRACK, np.ptp(self.deck.lanes) / 10))
        delays = passage.place_std / abs(convoy.speed)
        lag = WAVERING / 2 * (time - seen_until).clip(0) * (time - vehicle.time) / abs(convoy.speed)
        for axles in _batches(convoy, variance.size):
            part = convoy.only(axles)
            here = lines.under(part, time)
            variance += np.tensordot(forces[axles] ** 2, here**2, 1)
            # The lesser side gives the slope. The instant at which a shear jumps does not change its peak.
            moved = ((replace(part, times=part.times + way * delays[axles]), time - way * lag) for way in (1, -1))
            change = np.minimum(*((lines.under(*other) - here) ** 2 for other in moved))
            if aside:
                change += (lines.under(replace(part, lane=part.lane + aside), time) - here) ** 2
            variance += np.tensordot(part.forces**2, change, 1)
        return variance

    def _unresolved(self, lines: Lines, passage: Passage) -> Lines:
        """Less the best that the sensors can say of them for a load at an unknown place in those lanes."""
        static = self.deck.influence.of(np.array([self.deck.weighing[name] for name in passage.gains])).static
        read = static.values[np.isin(static.lanes, lines.lanes)].reshape(-1, len(passage.gains))
        directions, strengths, _ = np.linalg.svd(read / np.abs(static.values).max(axis=(0, 1)), full_matrices=False)
        seen, flat = directions[:, strengths > RESOLVED * strengths[0]], lines.values.reshape(len(read), -1)
        return replace(lines, values=(flat - seen @ (seen.T @ flat)).reshape(lines.values.shape))

    def _on_deck(self, time: Array) -> Iterator[tuple[Passage, slice]]:
        for passage in self.passages:
            first, stop = np.searchsorted(time, passage.convoy.stay(self.deck.length))
            if stop > first:
                yield passage, slice(first, stop)

    def _modal(self, time: Array, order: int, shapes: Array) -> Array:
        """What vibration adds to the static displacement, or the whole velocity or acceleration: (time, row)."""
        values = np.zeros((time.size, len(shapes)))
        for start, step, motion in self._vibrations:
            rows = slice(*np.searchsorted(time, [start, start + step * (motion.shape[1] - 1.001)]))
            if rows.stop > rows.start:
                left, share = np.divmod((time[rows] - start) / step, 1)
                before, after = (motion[order].take(left.astype(int) + shift, axis=0) for shift in (0, 1))
                values[rows] += (before + share[:, None] * (after - before)) @ shapes.T
        return values

    def _vibration(self, passage: Passage) -> tuple[float, float, Array]:
        """The start and step of a grid of times, and on it each mode's motion: (order, time, mode)."""
        (start, end), omega = passage.convoy.stay(self.deck.length), self.deck.modes.omega
        step = 2 * np.pi / omega[-1] / STEPS
        count = fft.next_fast_len(int((end - start + self._ringing) / step), real=True)
        loaded = start + step * np.arange(int((end - start) / step) + 1)
        modal, batches = self.deck.influence.modal, _batches(passage.convoy, loaded.size * omega.size)
        static = sum(passage.total(modal, loaded, axles) for axles in batches)
        rate = 2j * np.pi * fft.rfftfreq(count, step)[:, None]
        gain = 1 / (1 + 2 * self._damping * rate / omega + (rate / omega) ** 2)
        spectra = np.array([gain - 1, rate * gain, rate**2 * gain]) * fft.rfft(np.asarray(static), count, axis=0)
        return start, step, fft.irfft(spectra, count, axis=1).astype(np.float32)


def _unseen(passage: Passage, length: float, time: float) -> Convoy:
    """A load along the metres behind its last axle, less the part that the sensors would have shown by then."""
    convoy, train = passage.convoy, passage.vehicle.kind == "train"
    times = convoy.times[-1] + np.arange(0.5, UNSEEN_COACHES if train else AXLE_GAP) / abs(convoy.speed)
    times = times[times > time + SEEN * length / 2 / abs(convoy.speed)]
    if train:
        forces = np.full(times.size, convoy.forces.sum() / convoy.behind[-1])
    else:  # axles may be anywhere, so the rms of what has entered is the root of the chance that they have
        first_axle = convoy.forces[convoy.behind < WHEELBASE].sum()  # which a brief event may show as two
        forces = UNSEEN_AXLES * first_axle * np.diff(np.sqrt(np.arange(times.size + 1) / AXLE_GAP))
    return Convoy(convoy.speed, convoy.lane, times, forces)


def _batches(convoy: Convoy, size: int) -> Iterator[slice]:
    step = max(AT_ONCE // max(size, 1), 1)
    return (slice(first, first + step) for first in range(0, convoy.times.size, step))
