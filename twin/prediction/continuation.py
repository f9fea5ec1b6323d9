"""A record continued in the basis of the modes: linearly, and with a closure network where that forecasts better."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from twin.core.device import Device, torch_device
from twin.forces import FieldEstimator
from twin.prediction.bounce import coming_bounce
from twin.prediction.drift import Drift, dephased
from twin.prediction.learned import Learned
from twin.prediction.model import Model
from twin.prediction.motion import Motion, as_learned
from twin.prediction.tail import Tail, level_over, tail_of
from twin.prediction.tracking import ModalPath, track
from twin.structure import NormalModes
from twin_ingest.core.record import Array, Record

if TYPE_CHECKING:
    from twin_models.neusa.closure_fit import ClosureFit

HIGHEST_ANGLE = 0.9 * np.pi  # of a mode in one step
FIRST_DAMPING = 0.02  # where none is known, until the record corrects it
LOPSIDED = 0.25  # the most of its amplitude by which a swing's middle is from rest
LATEST_PERIODS, LATEST_LEAK = 3, 0.05  # a level over so few periods holds up to this share of the vibration
MOVING = 1 / 3  # of its speed: a vehicle whose deviation is less surely moves, and a rough course is better than none
GROWTH = 10.0  # the most that a load which has only just come is taken to grow, as a deviation
LINEAR_ENOUGH = 0.005  # a relative error of the linear forecast that leaves nothing to learn


@dataclass(frozen=True, eq=False)
class ModalForecast:
    """Each mode's displacement, velocity and acceleration (3, time, mode) after the record, about its rest."""

    time: Array
    mean: Array
    variance: Array
    linear: Array
    network_share: float
    notes: tuple[str, ...]


class Continuation:
    """The modes' state at a record's end and, with `learning`, any closure that the record teaches."""

    def __init__(
        self,
        model: Model,
        record: Record,
        *,
        tare: Mapping[str, float] | None = None,
        learning: bool = True,
        device: Device = "auto",
    ) -> None:
        self.estimator, self._device = FieldEstimator(model.structure, model.identification), device
        every = self.estimator.modes
        self.period = float(2 * np.pi / every.omega[every.rigid])
        self.readings = self.estimator.readings(record, tare)
        self.tail = tail_of(self.readings.traces, self.period, record.source)
        vehicles = self.estimator.vehicles(self.readings, model.damping(every, FIRST_DAMPING), self.tail.span[0])
        steady = [replace(one, bounces=None) for one in vehicles.passages]  # the modes show the bounce as a load
        self.vehicles = replace(vehicles, passages=steady, tolerance=MOVING)
        if self.vehicles.response:  # the modes then follow what the vehicles do not explain
            self.tail = tail_of(self.vehicles.taken_off(self.readings.traces), self.period, record.source)
        self.modes = _followed(every, self.tail)
        self.rows = self.modes.rows(self.tail.sensors)
        oscillators = _oscillators(model, self.modes, self.tail.step)
        self.track = track(self.tail, self.rows, *oscillators, tuning=not self.vehicles.response)
        if np.isnan(self.tail.values).any():
            self.tail = self.tail.relevelled(self.track.readings)
            self.track = track(self.tail, self.rows, *oscillators, tuning=not self.vehicles.response)
        taught = _learn(self.track, self.tail.unbroken(self.period), self.modes, device) if learning else None
        self._fit = taught[0] if taught else None
        self.model = replace(model, learned=taught[1] if taught else None)
        self.rest = np.zeros(self.modes.omega.size)  # from the standing level; a lopsided swing is not centred on rest
        if self._fit:
            self.rest[list(self._fit.closure.modes)] = self._fit.offset.cpu().numpy()

    @property
    def shows_own_zero(self) -> bool:
        """Whether the closure's rest is a better zero than the sensors': theirs is a guess, and no load stands."""
        if not self._fit:
            return False
        if not self.tail.sees_standing_load:
            return True
        direct, chosen = self.tail.orders == 0, list(self._fit.closure.modes)
        rows = self.rows[direct][:, chosen]
        standing = np.abs(self.tail.level[direct] + rows @ self.rest[chosen])
        amplitude = np.abs(rows) @ self._fit.closure.scale[: len(chosen)].cpu().numpy()
        return bool(self.readings.from_rest and np.median(standing / amplitude.clip(1e-30)) < LOPSIDED)

    def ahead(self, count: int) -> ModalForecast:
        """The next `count` samples, at the record's rate."""
        tail, fit = self.tail, self._fit
        leads = (np.arange(count) + (tail.block + 1) / 2) / tail.rate  # from the middle of the last block
        variance = self.track.variance(leads)
        arrived, since = self._arrival
        linear, motion = self._swing(leads, self.track.state - [arrived, 0 * arrived], None)
        drift = Drift(self.track, leads)
        mean, doubt = linear, drift.linear_doubt()
        if fit and (learned := self.model.learned):
            chosen, start = list(learned.modes), self.track.state
            start[:, chosen] = fit.state.cpu().numpy()
            mean, motion = self._swing(leads, start, learned)
            own = fit.deviation(int(leads[-1] / tail.step) + 2).cpu().numpy()[(leads / tail.step).astype(int) + 1]
            cut = learned.held_out_error / learned.linear_error
            variance[..., chosen] = np.maximum(cut**2 * variance[..., chosen], own.swapaxes(0, 1) ** 2)
            doubt[:, chosen] = drift.closure_doubt(cut)[:, chosen]
            if not tail.sees_standing_load:  # no sensor confirms the rest that the closure found
                variance[0] += self.rest**2
        variance += dephased(mean, self.track.omega, doubt)
        linear[0] += arrived
        variance[0] += self._unsettled() ** 2 + (arrived * (1 + leads[:, None] / since).clip(max=GROWTH)) ** 2
        time = tail.end + np.arange(1, count + 1) / tail.rate
        return ModalForecast(time, mean, variance, linear, motion.network_share, (*self._notes(), *motion.notes()))

    @property
    def _follows_a_vehicle(self) -> bool:
        return bool(self.vehicles.response and self.vehicles.response.on_deck_at(self.tail.end))

    @cached_property
    def _bounce(self) -> Callable[[Array], Array] | None:
        """The force on each mode, at times from the middle of the last block."""
        response, time = self.vehicles.response, self.tail.time
        if not (response and (convoys := response.on_deck_at(self.tail.end))):
            return None
        coming = coming_bounce(response.deck.influence.modal, convoys, time[:-1], self.track.pushes)
        count = self.modes.omega.size
        return lambda leads: np.pad(coming(time[-1] + leads), ((0, 0), (0, count)))[:, :count] * self.modes.omega**2

    @cached_property
    def _arrival(self) -> tuple[Array, Array]:
        """A new load that is not followed, as in a vehicle's first metres. It stays, and may grow as it has so far."""
        arrived, since = self.track.latest_load(self.period / 4)
        return arrived * (not (self._fit or self._follows_a_vehicle)), since

    def _unsettled(self) -> Array:
        """How far each mode's latest level is from the standing one, as when a load has only just come or gone."""
        time, path = self.tail.time, self.track.path[1:-1]
        latest = (time[-1] - LATEST_PERIODS * self.period, time[-1])
        moved = level_over(latest, time, path) - level_over(self.tail.span, time, path)
        return np.asarray(np.maximum(np.abs(moved) - LATEST_LEAK * path[time >= latest[0]].std(axis=0), 0))

    def _swing(self, leads: Array, start: Array, learned: Learned | None) -> tuple[Array, Motion]:
        motion = Motion(*as_learned(self.track.omega, self.track.damping, learned), learned, self._device, start)
        return motion.advance(np.r_[0, leads], self._bounce).path[:, 1:], motion

    def _notes(self) -> Iterator[str]:
        rigid, seconds = self.modes.rigid, len(self.tail.values) * self.tail.step
        strongest = rigid + np.argmax(np.var(self.track.path[:, rigid:], axis=0))
        measured, modelled = (omega[strongest] / (2 * np.pi) for omega in (self.track.omega, self.modes.omega))
        yield (
            f"Follows the lowest {self.modes.omega.size} modes through the last {seconds:.3g} s. The strongest, "
            f"mode {strongest + 1 - rigid}, swings at {measured:.4g} Hz with "
            f"{self.track.damping[strongest]:.2%} damping; the model has {modelled:.4g} Hz."
        )
        if self._follows_a_vehicle:
            yield "The vehicles on the span drive on. Behind one that is entering, the band allows for more axles."
        elif self._arrival[0][rigid]:
            yield "A load came or went as the record ended. It is held as it was then, and the band allows for change."
        yield "A load that has stood for a while stays. The band covers loads like the recent ones, and no new event."


def _followed(modes: NormalModes, tail: Tail) -> NormalModes:
    most = modes.rigid + modes.model.member.mode_counts.followed
    count = min(most, int(np.count_nonzero(modes.omega * tail.step < HIGHEST_ANGLE)))
    return modes.lowest(count)


def _oscillators(model: Model, modes: NormalModes, step: float) -> tuple[Array, Array, NDArray[np.bool_]]:
    """Frequencies and dampings, as measured where they were, and which those are."""
    omega, damping, found = modes.omega.copy(), model.damping(modes, FIRST_DAMPING), model.identification
    measured = np.zeros(omega.size, bool)
    for mode in found.modes if found else ():
        index, frequency = modes.rigid + mode.order - 1, 2 * np.pi * mode.frequency_hz
        if index < omega.size and frequency * step < HIGHEST_ANGLE:
            omega[index], measured[index] = frequency, True
    return omega, damping, measured


def _learn(linear: ModalPath, since: slice, modes: NormalModes, device: Device) -> "tuple[ClosureFit, Learned] | None":
    """A closure, if one with hidden units clearly beats the linear forecast on samples that it was not trained on."""
    import torch

    from twin_models.neusa.closure_fit import HELD_OUT, MARGIN, fit_closure
    from twin_models.neusa.linear import Oscillators

    if linear.held_out_error(round(HELD_OUT * len(linear.unsmoothed)), slice(modes.rigid, None)) < LINEAR_ENOUGH:
        return None
    elastic = linear.unsmoothed[since] * (modes.omega > 0)
    omega, damping, path = (
        torch.as_tensor(array, device=torch_device(device)) for array in (linear.omega, linear.damping, elastic)
    )
    fit = fit_closure(Oscillators(omega, damping), path, linear.step)
    if fit is None or not len(fit.closure.bias):
        return None
    steps = round(HELD_OUT * len(fit.decay.record)) * fit.decay.block
    errors = fit.held_out_error, linear.held_out_error(steps, list(fit.closure.modes))
    if errors[0] > MARGIN * errors[1]:
        return None
    return fit, Learned.of(fit.closure, modes, linear.omega, linear.damping, errors)
