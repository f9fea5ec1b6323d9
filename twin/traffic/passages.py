"""A record's events, cut to a size that can be fitted, and the vehicles in each with their deviations."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from twin.traffic.axles import DISTINCT, forces_of, group_widths
from twin.traffic.cosines import BAND, Cosines
from twin.traffic.crossing import Crossing, explain
from twin.traffic.events import Event, find_events, white_noise
from twin.traffic.grouping import AXLE_GAP, COACH_GAP, LONGEST_VEHICLE, as_train, follows, is_train
from twin.traffic.influence import Convoy, Influence, Lines
from twin.traffic.search import best_guess
from twin.traffic.vehicles import Mark, Signature, Unexplained, Vehicle, WeighedAxle, possible_vehicles
from twin_ingest.core.record import Array, Channel

LONGEST_GAP = 0.1  # s, or three samples: a sensor with a longer gap takes no part in that event
BRIEFEST = 2  # periods of the first mode: a briefer event is vibration that a record's end has cut off
PLAIN = 0.8  # of a long event's power, that the first guess must explain for it to be fitted as one
HOPELESS = 0.3  # the same, below which none is fitted
LONG = (12.0, 300.0)  # s: an event that may be cut into pieces, and one that always is
PACES = (12.0, 6.0, 3.0)  # m/s: pieces overlap by enough for a vehicle of one of these speeds
PATIENCE = 2  # pieces in a row that nothing explains, after which the rest of the event is not tried
QUEUE_PACE = 10.0  # m/s: what is as long as a train, and slower, may be a queue of road vehicles
FINEST = 1 / 20  # of the deck: the shortest wave along it that is kept of a slow crossing
UNEXPLAINED = 0.25  # of the slow readings, in rms
WRONG_GAIN, FEWEST_WITNESSES = 0.15, 3  # a sensor so far from at least so many others is left out from then on
ROUGHEST = (0.3, 0.2)  # the bounce, and the misfit, above which a fit is poor
BENT_LINES = 0.025  # the same of the lines' error, in a fit of several vehicles: they may be making up for it
ASTRAY = 1 / 20  # of the deck: the same of the vehicles' distances from their courses, together. One may have stopped.
SIGNATURE_POINTS = 160


@dataclass(frozen=True, eq=False)
class Passage:
    """One vehicle as it was fitted. Its times are the record's, and its deviations leave out the stiffness's."""

    convoy: Convoy
    vehicle: Vehicle
    place_std: Array  # of each axle, in metres
    bounce: float  # the rms of the axles' loads about their means, as a share
    gains: dict[str, float]  # of the sensors that took part, by id: their readings over those of the model
    bounces: tuple[Array, Array] | None  # times, and the share by which each axle's load was then above its mean

    def total(self, lines: Lines, time: Array, axles: slice = slice(None)) -> Array:
        """What some of its axles do to the `lines`, as they bounce: (time, column)."""
        convoy = self.convoy.only(axles)
        if self.bounces is None:
            return lines.total(convoy, time)
        moments, shares = self.bounces
        forces = convoy.forces[:, None] * [1 + np.interp(time, moments, own, 0, 0) for own in shares[axles]]
        return np.asarray((forces.T[:, None] @ lines.under(convoy, time).swapaxes(0, 1))[:, 0])


Weighed = tuple[list[Passage], list[Unexplained]]


class Weighbridge:
    """The sensors of `channels`, which are the columns of `influence`."""

    def __init__(self, influence: Influence, channels: Mapping[str, Channel]) -> None:
        self.influence, self.names, self.channels = influence, list(channels), list(channels.values())
        self.noise = np.array([white_noise(channel) for channel in self.channels])
        self.disagreeing: set[str] = set()

    def events(self, *, tared: bool = False) -> list[Event]:
        return find_events(self.influence, self.channels, self.noise, tared=tared)

    def cosines(self, event: Event, speed: float = np.inf) -> tuple[Cosines, tuple[str, ...]] | None:
        """Of the sensors that have no gap in the event, and their ids."""
        sound = [name not in self.disagreeing for name in self.names]
        if not (used := np.flatnonzero(np.array([_covers(one, event) for one in self.channels]) & sound)).size:
            return None
        channels, event = [self.channels[n] for n in used], replace(event, rest=event.rest[used])
        band = min(BAND, abs(speed) / (FINEST * self.influence.length))
        cosines = Cosines(self.influence.of(used), channels, self.noise[used], event, band)
        return cosines, tuple(self.names[n] for n in used)

    def weigh(self, event: Event) -> Weighed:
        """From lull to lull. Neighbours that may share a vehicle, or that show none, are weighed again as one."""
        edges = [event.start, *event.lulls, event.end]
        parts: list[Weighed] = []
        for span in pairwise(edges):
            hopeless = len(parts) >= PATIENCE and not any(found for found, _ in parts[-PATIENCE:])
            parts.append(([], []) if hopeless else self._unbroken(event.between(*span)))
        cuts = [0, *(n for n in range(1, len(parts)) if _are_apart(parts[n - 1], parts[n])), len(parts)]
        parts = [
            parts[first] if stop == first + 1 else self._unbroken(event.between(edges[first], edges[stop]))
            for first, stop in pairwise(cuts)
        ]
        return [one for part in parts for one in part[0]], [one for part in parts for one in part[1]]

    def _unbroken(self, event: Event) -> Weighed:
        """As a whole or else in pieces, which are made longer for as long as they cut a vehicle short."""
        found: list[Passage] | None = None
        for pace in PACES:
            pieces = list(_pieces(event, (self.influence.length + LONGEST_VEHICLE) / pace / 2))
            if found is None and event.end - event.start < LONG[1]:
                found = self._passages(event, PLAIN if pieces else HOPELESS)
            if found is not None and not (pieces and any("poor_fit" in one.vehicle.marks for one in found)):
                return found, []
            if (parts := self._in_pieces(event, pieces, whole_only=pace > PACES[-1])) is not None:
                break
        if parts and any(one.vehicle.is_weighed for one in parts[0]):
            return parts
        return (found, []) if found else ([], [Unexplained(start=event.start, end=event.end)])

    def _in_pieces(
        self, event: Event, pieces: Sequence[tuple[Event, float, float]], *, whole_only: bool
    ) -> Weighed | None:
        passages: list[Passage] = []
        failed: list[Unexplained] = []
        failures = 0
        for piece, start, end in pieces:
            seen = self._passages(piece, HOPELESS) if failures < PATIENCE else None
            passages += (own := [one for one in seen or () if start <= one.convoy.times.mean() < end])
            stays = (one.convoy.stay(self.influence.length) for one in own if "partial" in one.vehicle.marks)
            if whole_only and any(event.start < on < piece.start or piece.end < off < event.end for on, off in stays):
                return None
            if seen is None:
                since = failed.pop().start if failures else max(start, event.start)
                failed.append(Unexplained(start=since, end=min(end, event.end)))
            failures = failures + 1 if seen is None else 0
        return passages, failed

    def _passages(self, event: Event, least: float) -> list[Passage] | None:
        if event.end - event.start < BRIEFEST * self.influence.period or (seen := self.cosines(event)) is None:
            return None
        if (odd := _odd_one_out(seen[0])) is not None:
            self.disagreeing.add(seen[1][odd])
            return self._passages(event, least)
        if (guess := best_guess(seen[0], seen[0].measured)).explained < least:
            return None
        slow = abs(guess.convoy.speed) < FINEST * self.influence.length * seen[0].hertz[-1]
        cosines, sensors = (slow and self.cosines(event, guess.convoy.speed)) or seen
        if (crossing := explain(cosines, guess.convoy)) is None:
            return None
        errors = crossing.scatter.gain_errors(cosines, crossing.fit.convoys, crossing.fit.residual)
        errors = np.abs(errors - np.median(errors))
        if _stands_out(errors):
            self.disagreeing.add(sensors[errors.argmax()])
            return self._passages(event, least)
        return list(self._vehicles(crossing, sensors)) if crossing.misfit < UNEXPLAINED else None

    def _vehicles(self, crossing: Crossing, sensors: tuple[str, ...]) -> Iterator[Passage]:
        fit, start = crossing.fit, crossing.cosines.event.start
        signature, amplification = self._signature(crossing, sensors)
        errors = crossing.scatter.gain_errors(crossing.cosines, fit.convoys, fit.residual)
        gains = dict(zip(sensors, (1 + errors - errors.mean()).tolist(), strict=True))
        widths = group_widths(crossing.cosines, crossing.scatter, fit)
        bounce, time = crossing.scatter.size("bounce"), start + crossing.cosines.time
        bounces = crossing.scatter.bounces(crossing.cosines, fit.convoys, fit.residual)
        own = np.split(bounces, np.cumsum([convoy.forces.size for convoy in fit.convoys[:-1]]))
        strays = crossing.scatter.strays(crossing.cosines)
        for convoy, covariance, width, shares in zip(fit.convoys, fit.blocks(), widths, own, strict=True):
            vehicle = _vehicle(crossing, convoy, covariance, signature, amplification)
            at_the_ends = self.influence.length / 2 * vehicle.speed_std / abs(convoy.speed)
            centres = convoy.speed**2 * covariance.diagonal()[-convoy.times.size :]
            place_std = np.sqrt(centres + at_the_ends**2 + width**2 + strays**2)
            yield Passage(convoy.shifted(start), vehicle, place_std, bounce, gains, (time, shares))

    def _signature(self, crossing: Crossing, sensors: Sequence[str]) -> tuple[Signature, float]:
        cosines, event = crossing.cosines, crossing.cosines.event
        time, step = np.linspace(0, cosines.duration, SIGNATURE_POINTS, retstep=True)
        static = np.sum([cosines.influence.static.total(convoy, time) for convoy in crossing.fit.convoys], axis=0)
        noise = self.noise[[self.names.index(name) for name in sensors]]
        column = int(np.argmax(np.abs(static).max(axis=0) / noise))
        channel = self.channels[self.names.index(sensors[column])].between(event.start, event.end)
        static, measured = static[:, column], channel.values - event.rest[column]
        peak = static[np.abs(static).argmax()]
        signature = Signature(
            sensor=sensors[column],
            start=event.start,
            step=step,
            measured=_rounded(np.interp(event.start + time, channel.time, measured)),
            static=_rounded(static),
        )
        # Noise raises the largest of many samples by about two deviations.
        return signature, float((measured / peak).max() - 2 * noise[column] / abs(peak))


def _vehicle(crossing: Crossing, convoy: Convoy, covariance: Array, signature: Signature, dynamic: float) -> Vehicle:
    cosines, weight, spread = crossing.cosines, convoy.forces.sum(), crossing.rival_spread
    forces, width = covariance[forces_of(convoy), forces_of(convoy)], float(np.ptp(cosines.lines.lanes))
    # What the fit leaves unexplained of the other vehicles may have been laid on this one.
    borrowed = crossing.misfit * (sum(other.forces.sum() for other in crossing.fit.convoys) - weight)
    # The misfit of a lorry is mostly its bounce, which the covariance holds. A train's averages out.
    misfit = crossing.misfit * (crossing.misfit > ROUGHEST[1] or is_train(convoy))
    share = np.linalg.norm([spread, borrowed / weight, misfit])
    rows = zip(convoy.forces, np.sqrt(forces.diagonal() + (share * convoy.forces) ** 2), convoy.behind, strict=True)
    axles = tuple(WeighedAxle(force=force, force_std=std, behind=back) for force, std, back in rows)
    marks = _marks(crossing, convoy, axles, lost=weight < DISTINCT * np.sqrt(forces.sum() + borrowed**2))
    return Vehicle(
        time=cosines.event.start + convoy.stay(cosines.lines.length)[0],
        speed=convoy.speed,
        speed_std=abs(convoy.speed) * np.sqrt(covariance[0, 0] + share**2),
        weight=weight,
        weight_std=np.sqrt(forces.sum() + (share * weight) ** 2),
        axles=axles,
        lane=convoy.lane if width else None,
        lane_std=width * np.sqrt(covariance[1, 1]) if width else None,
        kind="train" if is_train(convoy) else "vehicle",
        amplification=dynamic if len(crossing.fit.convoys) == 1 and "partial" not in marks else None,
        marks=marks,
        signature=signature,
    )


def _marks(crossing: Crossing, convoy: Convoy, axles: Sequence[WeighedAxle], *, lost: bool) -> tuple[Mark, ...]:
    """A vehicle that is `lost` weighs little more than the errors of the fit."""
    cosines, pace = crossing.cosines, abs(convoy.speed)
    enters, leaves = convoy.stay(cosines.lines.length)
    stays = np.array([other.stay(cosines.lines.length) for other in crossing.fit.convoys])
    too_long = convoy.behind[-1] > LONGEST_VEHICLE and not is_train(convoy)
    rough = crossing.scatter.size("bounce") > ROUGHEST[0] or crossing.misfit > ROUGHEST[1]
    astray = len(stays) * crossing.scatter.strays(cosines) > ASTRAY * cosines.lines.length
    bent = len(stays) > 1 and crossing.scatter.size("lines") > BENT_LINES
    marks: dict[Mark, bool] = {
        "overlapped": int(np.sum((stays[:, 0] < leaves) & (stays[:, 1] > enters))) > 1,
        "partial": _is_cut_short(crossing, convoy),
        "direction_unsure": crossing.reversed_odds > 0.02,
        "poor_fit": lost or too_long or rough or astray or bent,
        "queue": len(possible_vehicles(axles, pace)) > 1 and (pace < QUEUE_PACE or not is_train(convoy)),
    }
    return tuple(mark for mark, applies in marks.items() if applies)


def _is_cut_short(crossing: Crossing, convoy: Convoy) -> bool:
    """Whether the event may hold only part of it, or of a train whose bogies it may be."""
    cosines, event, row = crossing.cosines, crossing.cosines.event, as_train(convoy, crossing.fit.convoys)
    first, last, gap = (row[0], row[-1], COACH_GAP) if row else (convoy, convoy, AXLE_GAP)
    enters, leaves = last.stay(cosines.lines.length)
    no_more_axles = min(leaves, enters + np.ptp(last.times) + gap / abs(last.speed))
    began_before = first.stay(cosines.lines.length)[0] < 0
    return bool((event.open_start and began_before) or (event.open_end and no_more_axles > cosines.duration))


def _are_apart(before: Weighed, after: Weighed) -> bool:
    """Whether a lull lies between vehicles. It may be part of another load, or a gap in a train on a short span."""
    weighed = any(one.vehicle.is_weighed for one in before[0] + after[0])
    return weighed and not any(follows(one.convoy, other.convoy) for one in before[0] for other in after[0])


def _odd_one_out(cosines: Cosines) -> int | None:
    """In one lane, the area under each sensor's readings is the same multiple of that under its influence line."""
    lines, event = cosines.influence.static.values, cosines.event
    areas = lines[0].mean(axis=0)
    telling = np.flatnonzero(np.abs(areas) > np.abs(lines[0]).mean(axis=0) / 2)
    if len(lines) > 1 or telling.size <= FEWEST_WITNESSES or event.open_start or event.open_end:
        return None
    multiples = cosines.readings[0, telling] / areas[telling]
    errors = np.abs(multiples / (np.median(multiples) or np.inf) - 1)
    return int(telling[errors.argmax()]) if _stands_out(errors) else None


def _stands_out(errors: Array) -> bool:
    return bool(errors.size > FEWEST_WITNESSES and errors.max() > max(WRONG_GAIN, 3 * np.sort(errors)[-2]))


def _covers(channel: Channel, event: Event) -> bool:
    first, stop = np.searchsorted(channel.time, [event.start, event.end])
    gaps = np.diff(np.r_[event.start, channel.time[first:stop], event.end])
    return bool(stop - first >= 8 and gaps.max() <= max(LONGEST_GAP, 3.5 / channel.rate))


def _pieces(event: Event, margin: float) -> Iterator[tuple[Event, float, float]]:
    """Overlapping pieces, each with the times between which the vehicles that pass the middle are its own."""
    if event.end - event.start <= max(LONG[0], 4 * margin):
        return
    edges = np.linspace(event.start, event.end, round((event.end - event.start) / (2 * margin)) + 1)
    for start, end in pairwise([-np.inf, *edges[1:-1], np.inf]):
        first, last = max(start - margin, event.start), min(end + margin, event.end)
        opens = event.open_start or first > event.start, event.open_end or last < event.end
        yield Event(first, last, event.rest, *opens), start, end


def _rounded(values: Array) -> tuple[float, ...]:
    return tuple(float(f"{value:.4g}") for value in values)
