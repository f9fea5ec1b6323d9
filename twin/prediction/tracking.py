"""Follow the modes to a record's end, learning from the record how noisy the sensors and how strong the loads are."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from twin.prediction.smoother import (
    Smoothed,
    ambient_gain,
    amplitudes,
    reading_stencils,
    smooth,
    swing_stencils,
    weighed,
)
from twin.prediction.tail import Tail
from twin.signals.spectra import Complex
from twin_ingest.core.record import Array

DRIFT = (0.05, 0.5)  # a rigid motion is followed as a mode with this share of the first frequency, and this damping
ROUNDS = 16
PROBES = 3  # simulated records, whose misfits show what the real one's should be
SETTLED = 0.1  # a change in the logarithm of a variance
QUIETEST = 1e-4  # a sensor's noise, as a share of its signal
STIFFEST = 1e11  # a mode's own equation outweighs its sensors by no more, or rounding would spoil the fit
SHOWN = 5.0  # times its error, for a mode's motion to tell its frequency
FARTHEST_TUNING = 1.6
CONTRADICTED = 4.0  # deviations, beyond which the record's end overrules a measured frequency or damping
UNUSUAL = 6.0  # times the median size of a load, which is four deviations of a random one
CALM, CALM_STEPS = 4.0, 100  # times the load's share of a mode's power in calm stretches of so many steps


@dataclass(frozen=True, eq=False)
class ModalPath:
    exponents: Complex  # (mode,): free vibration grows by their exponential in a step
    step: float
    path: Array  # (time + 2, mode), from one step before the first sample to one after the last
    end_spread: Array  # (2, mode, cause)
    load: Array  # (mode,): the variance that the white load adds to each displacement
    noise: Array  # (sensor,): the variance of what the modes do not explain
    unsmoothed: Array  # (time, mode): the path with the noise left in, so that the linear model has not bent it
    readings: Array  # (time, sensor): those that the path would give, in gaps too

    @property
    def omega(self) -> Array:
        return np.abs(self.exponents) / self.step

    @property
    def damping(self) -> Array:
        return np.asarray(-self.exponents.real / np.abs(self.exponents))

    @property
    def state(self) -> Array:
        """Displacement and velocity (2, mode) at the last sample."""
        wave = amplitudes(self.exponents, *self.path[-2:])
        return np.stack([wave.real, (wave * self.exponents).real / self.step])

    def held_out_error(self, steps: int, modes: list[int] | slice) -> float:
        """The relative error in some `modes` of a forecast of the last `steps`."""
        wave = amplitudes(self.exponents, *self.path[-steps - 2 : -steps])
        forecast, truth = (wave * np.exp(np.outer(np.arange(steps + 2), self.exponents))).real, self.path[-steps - 2 :]
        return float(np.linalg.norm((forecast - truth)[:, modes]) / np.linalg.norm(truth[:, modes]))

    @property
    def pushes(self) -> Array:
        """Each mode's load as a deflection (time, mode), at every sample but the last."""
        stencils = swing_stencils(self.exponents)
        threes = sliding_window_view(self.path[:-1], 3, axis=0)
        return np.asarray(np.einsum("tml,lm->tm", threes, stencils / stencils.sum(axis=0)))

    def latest_load(self, seconds: float) -> tuple[Array, Array]:
        """Each mode's load in the last `seconds` as a deflection, or 0 if it is usual, and for how long it was not."""
        steps = max(round(seconds / self.step), 1)
        loads = sliding_window_view(self.pushes, steps, axis=0).mean(axis=2)[::-1]
        unusual = np.abs(loads) > UNUSUAL * np.median(np.abs(loads), axis=0)
        return loads[0] * unusual[0], self.step * np.maximum(np.argmin(unusual, axis=0), steps / 2)

    def variance(self, leads: Array) -> Array:
        """Of the forecast (derivative, lead, mode), up to acceleration, `leads` seconds after the last sample."""
        order = np.arange(3)[:, None, None]
        growth = np.exp(np.outer(leads / self.step, self.exponents))
        read = growth * (self.exponents / self.step) ** order

        def carried(spread: Complex, factor: Complex) -> Array:
            size, phase = np.sum(np.abs(spread) ** 2, axis=0), np.sum(spread**2, axis=0)
            return np.asarray((np.abs(factor) ** 2 * size + (factor**2 * phase).real) / 2)

        state = carried(amplitudes(self.exponents, *self.end_spread.swapaxes(1, 2)), read)
        # In steady ambient vibration displacement and velocity are independent. What the state explains fades.
        ambient = np.sqrt(self.load * ambient_gain(self.exponents))
        steady = 1j * ambient * np.stack([self.exponents.conj(), np.abs(self.exponents)]) / self.exponents.imag
        added = carried(steady, (self.exponents / self.step) ** order) - carried(steady, read)
        expected = state + np.maximum(added, 0) + (order == 2) * self.load / self.step**4
        return np.asarray(np.maximum(expected, self._missed(leads) * self.omega ** (2 * order)))

    def _missed(self, leads: Array) -> Array:
        """The mean square error of forecasts from within the record, which shows tones, traffic and misfit too."""
        waves = amplitudes(self.exponents, self.path[:-1], self.path[1:])
        lags = np.unique(np.geomspace(1, len(waves) // 3, 24).astype(int))
        errors = [
            np.mean((self.path[lag + 1 :] - (waves[:-lag] * np.exp(self.exponents * (lag + 1))).real) ** 2, axis=0)
            for lag in lags
        ]
        return np.column_stack([np.interp(leads / self.step, lags, of_mode) for of_mode in np.transpose(errors)])


def track(
    tail: Tail, rows: Array, omega: Array, damping: Array, measured: NDArray[np.bool_], *, tuning: bool = True
) -> ModalPath:
    """`rows` (sensor, mode) is what each sensor reads of each mode.

    The record tunes each mode that it shows clearly; one that was `measured` before, only if it contradicts that.
    Without `tuning` none is, as where vehicles drive the modes at the frequencies of their own bounce.
    """
    elastic, tunable = omega > 0, ~measured
    omega, damping = np.where(elastic, omega, DRIFT[0] * omega[elastic][0]), np.where(elastic, damping, DRIFT[1])
    exponents = stated = omega * tail.step * (-damping + 1j * np.sqrt(1 - damping**2))
    seen, values = np.isfinite(tail.values), np.nan_to_num(tail.values)
    signal, sensors = np.sum(values**2, axis=0) / seen.sum(axis=0), len(rows)
    load = _first_load(signal, rows * omega ** tail.orders[:, None], exponents)
    variances, start = np.r_[0.01 * signal, load], load * ambient_gain(exponents)
    targets = np.random.default_rng(0).standard_normal((1 + PROBES, len(values), sensors + 3 * omega.size))
    targets[0] = 0
    haste, last = np.ones_like(variances), np.zeros_like(variances)
    for round_ in range(ROUNDS + 1):
        stencils = _stencils(tail, rows, exponents)
        variances[:sensors] = np.maximum(variances[:sensors], QUIETEST**2 * signal)
        heard = (1 / variances[:sensors]) @ np.sum(stencils[:sensors] ** 2, axis=1)
        variances[sensors:] = load = np.maximum(variances[sensors:], np.minimum(1 / (STIFFEST * heard + 1e-300), load))
        precision = _precision(seen, variances, np.maximum(start, load * ambient_gain(exponents)))
        targets[0, :, :sensors] = values * precision[:, :sensors]
        found = smooth(stencils, precision, targets * (precision > 0))
        squares = np.sum(found.misfit[..., : variances.size] ** 2, axis=1)
        change = np.log((squares[0] + 1e-3) / (squares[1:].mean(axis=0) + 1e-3))
        if round_ == ROUNDS or (round_ > 3 and np.abs(change).max() < SETTLED):
            break
        haste = np.where(change * last > 0, np.minimum(2 * haste, 16), np.maximum(haste / 4, 1))
        variances, last = variances * np.exp(np.clip(haste * change, -4, 4)), change
        start = np.abs(amplitudes(exponents, *found.path[0, :2])) ** 2
        tuned, doubt = _tuned(stated, found, load, sensors)
        tunable = tunable | ((round_ >= 2) & (np.abs(tuned - stated) > CONTRADICTED * doubt))
        exponents = np.where(tunable & elastic & tuning & np.isfinite(doubt), tuned, exponents)
    direct = rows * ((tail.orders == 0) / np.sqrt(variances[:sensors]))[:, None]
    unsmoothed = found.path[0, 1:-1] + _restored(found, direct)
    path, noise = found.path[0], variances[:sensors]
    return ModalPath(
        exponents, tail.step, path, found.end_spread, load, noise, unsmoothed, weighed(stencils[:sensors], path)
    )


def _restored(found: Smoothed, rows: Array) -> Array:
    """What the misfit of the sensors says of the modes that stand above it. `rows` are in units of their noise."""
    sized = rows * found.path[0].std(axis=0)
    gain = np.linalg.solve(sized.T @ sized + np.eye(rows.shape[1]), sized.T) * found.path[0].std(axis=0)[:, None]
    return np.asarray(found.misfit[0, :, : len(rows)] @ gain.T)


def _first_load(signal: Array, gains: Array, exponents: Complex) -> Array:
    """A load that is white in space as well, and that would explain all that the sensors read."""
    shares = np.abs(swing_stencils(exponents).sum(axis=0) / np.abs(exponents) ** 2) ** 2
    return np.asarray(shares * np.median(signal / (gains**2 @ (shares * ambient_gain(exponents)) + 1e-300)))


def _stencils(tail: Tail, rows: Array, exponents: Complex) -> Array:
    """Each sensor's, each mode's, then two for each mode that hold its first state to a likely size."""
    readings = reading_stencils(exponents, tail.step, tail.block)[tail.orders] * rows[:, None]
    first = amplitudes(exponents, *np.eye(3)[:2, :, None])
    own = np.stack([swing_stencils(exponents), first.real, first.imag])
    each = own[:, None] * np.eye(exponents.size)[:, None]
    return np.concatenate([readings, each.reshape(-1, 3, exponents.size)])


def _precision(seen: NDArray[np.bool_], variances: Array, start: Array) -> Array:
    times, sensors = seen.shape
    precision = np.tile(np.r_[variances, start, start] ** -0.5, (times, 1))
    precision[:, :sensors] *= seen
    precision[1:, variances.size :] = 0
    return precision


def _tuned(stated: Complex, found: Smoothed, load: Array, sensors: int) -> tuple[Complex, Array]:
    """Exponents from each path's curvature and balance of energy, with a deviation that is infinite for a faint one."""
    pushes, swings = (
        np.abs(uniform_filter1d(series**2, CALM_STEPS, axis=0)) + 1e-300
        for series in (found.misfit[0, :, sensors : sensors + load.size], found.path[0, 1:-1])
    )
    driven = pushes / swings  # while a blow or a lorry drives a mode, its path tells nothing
    weights = np.minimum(1, CALM * np.quantile(driven, 0.1, axis=0) / driven) ** 2
    before, now, after = (np.sqrt(weights) * found.path[0, lag : lag + len(pushes)] for lag in range(3))
    regressors = np.stack([now, after - before], axis=-1).swapaxes(0, 1)
    cosine, fading = (np.linalg.pinv(regressors) @ (after + before).T[..., None])[..., 0].T
    angle = np.arccos(np.clip(cosine / (2 * np.sqrt(np.maximum(1 - fading**2, 0.1))), -0.97, 1))
    angle = np.clip(angle, stated.imag / FARTHEST_TUNING, stated.imag * FARTHEST_TUNING)
    power, fed = np.mean(now**2, axis=0), load * np.mean(weights * pushes, axis=0) / pushes.mean(axis=0)
    decay = np.clip(fed / (4 * np.sin(angle) ** 2 * power + 1e-300) - fading, 1e-4 * angle, 0.3 * angle)
    doubt = np.sqrt(fed / (len(now) * power + 1e-300)) / (2 * np.sin(angle))
    shown = power > SHOWN**2 * np.mean(found.path[1:] ** 2, axis=(0, 1))
    return -decay + 1j * angle, np.where(shown, doubt, np.inf)
