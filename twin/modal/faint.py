"""A mode too faint for the blind search, sought in the ringing after crossings, where a model says what to look for.

Only what follows each load is read, since a vehicle's own bounce and hop end when it leaves.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d
from scipy.optimize import least_squares
from scipy.special import chdtri

from twin.modal.free_poles import FINEST
from twin.modal.resonance import Resonance
from twin.signals.spectra import Complex
from twin.signals.usable import from_rest
from twin_ingest.core.record import Array, Channel

SOUGHT = (0.7, 1.15)  # of the expected frequency: as far as restraint, bedding or tension may have moved it
DAMPINGS = (0.005, 0.01, 0.02, 0.04)
CYCLES = (20, 150)  # of the mode: the fewest that must follow a load, and the most that are read
MOST_PAUSES = 16  # those after the largest sags are read
GONE = 0.1  # of a sag
FALSE_MODES = 4e-6  # the chance that noise passes for one pole; for any of those sought it is under 1 in 1,000
DIES_AWAY = 2.0  # deviations by which its decay rate exceeds 0


def faint_mode(channels: Sequence[Channel | None], first: Resonance, omega: float, shape: Array) -> Resonance | None:
    """The mode of about this `shape` that rings near `omega` once each sag has gone, beside the `first`.

    `channels` are in the order of the shapes, with None for a sensor that does not see a sag.
    """
    if (fullest := max(filter(None, channels), key=lambda one: one.time.size, default=None)) is None:
        return None
    heard = first.heard & [one is not None and np.array_equal(one.time, fullest.time) for one in channels]
    if heard.sum() < 3 or SOUGHT[1] * omega > 0.9 * np.pi * fullest.rate:
        return None
    readings = np.column_stack([one.values for one, used in zip(channels, heard, strict=True) if one and used])
    if not (pauses := list(_pauses(Channel(fullest.time, readings @ first.shape.real[heard]), first.omega, omega))):
        return None
    time = np.arange(max(pause.stop - pause.start for pause in pauses)) / fullest.rate
    values, within = np.zeros((len(pauses), time.size, heard.sum())), np.zeros((len(pauses), time.size))
    for number, pause in enumerate(pauses):
        own = slice(pause.stop - pause.start)
        values[number, own], within[number, own] = _without(first, time[own], readings[pause]), 1
    noise, shape = np.sqrt(np.square(values).sum((0, 1)) / within.sum()), shape[heard]
    if not (noise.all() and shape.any()):
        return None
    signal = values / noise @ (shape / noise) / np.linalg.norm(shape / noise)  # (pause, time)

    def ringing(parts: Array) -> Array:
        """Of one pole, at the amplitude and phase that fit each pause."""
        waves = _waves(complex(*parts), time) * within[..., None]
        return np.asarray(waves @ np.linalg.pinv(waves.mT @ waves) @ (waves.mT @ signal[..., None]))[..., 0]

    poles, powers = _scanned(signal, within, time, omega)
    start, bounds = poles[powers.argmax()], ([-omega, 0], [0, np.inf])
    fit = least_squares(lambda parts: (ringing(parts) - signal).ravel(), [start.real, start.imag], bounds=bounds)
    pole, wave, slopes = complex(*fit.x), ringing(fit.x), np.asarray(fit.jac, float)
    level = max(_level_at(pole, wave - signal, within, time), 2 * fit.cost / within.sum())
    gain = np.square(wave).sum() / level
    decay_std, omega_std = np.sqrt(level * np.linalg.pinv(slopes.T @ slopes).diagonal())
    stands_out = gain > chdtri(2 * len(pauses), FALSE_MODES) and -pole.real > DIES_AWAY * decay_std
    if not (stands_out and SOUGHT[0] < abs(pole) / omega < SOUGHT[1]):
        return None
    measured, variance = np.zeros((2, heard.size))
    measured[heard], variance[heard] = np.tensordot(wave / np.linalg.norm(wave), values), level * noise**2
    return Resonance(
        omega=abs(pole),
        omega_std=float(np.hypot(omega_std, FINEST * pole.real)),
        damping=-pole.real / abs(pole),
        damping_std=float(decay_std / abs(pole)),
        shape=measured.astype(complex),
        shape_covariance=np.diag(variance),
        heard=heard,
        amplitude=float(within.sum() ** -0.5),
        evidence=float(gain - 2 * (len(pauses) - 1)),
        rings=True,
        drift=0.0,
    )


def _pauses(motion: Channel, first: float, omega: float) -> Iterator[slice]:
    """The unbroken samples from when each sag has gone until the next one comes."""
    time, rate, period = motion.time, motion.rate, 2 * np.pi / omega
    sag = uniform_filter1d(motion.values, round(rate * 2 * np.pi / first))
    if np.ptp(sag) <= np.abs(motion.values - sag).max():
        return
    away = from_rest(sag)
    between = np.flatnonzero(np.diff(away > 2 * GONE * away.max(), prepend=False, append=False))[1:-1].reshape(-1, 2)
    lulls = np.array([start + away[start:stop].argmin() for start, stop in between], int)
    cuts = [0, *lulls[away[lulls] < GONE * away.max()], time.size]
    stays = np.array([_stay(time[start:stop], away[start:stop]) for start, stop in pairwise(cuts)])
    left = stays[:, 1] + period / 4
    ends = np.minimum(np.append(stays[1:, 0], np.inf), left + CYCLES[1] * period)
    for number in np.argsort(-np.maximum.reduceat(away, cuts[:-1]))[:MOST_PAUSES]:
        pause = slice(*np.searchsorted(time, [left[number], ends[number]]))
        if pause.stop - pause.start >= CYCLES[0] * period * rate and np.diff(time[pause]).max() < 1.5 / rate:
            yield pause


def _stay(time: Array, sag: Array) -> Array:
    """When one load comes and goes. Its sag runs in a straight line while an axle is near either end."""
    deep, shallow = (time[sag >= share * sag.max()][[0, -1]] for share in (2 * GONE, GONE))
    return np.asarray(2 * shallow - deep)


def _without(mode: Resonance, time: Array, values: Array) -> Array:
    """Less a straight line and the ringing of this mode, whose pole may be slightly off."""
    waves = _waves(mode.omega * (1j - mode.damping), time).T
    known = np.linalg.qr(np.column_stack([time**0, time, *waves, *(time * waves)]))[0]
    return np.asarray(values - known @ (known.T @ values))


def _waves(pole: complex, time: Array) -> Array:
    return np.asarray(np.exp(pole * time)[:, None].view(float))


def _level_at(pole: complex, residual: Array, within: Array, time: Array) -> float:
    """The white noise that would pass for such a decay as often as the residual does. Wind may drive the mode."""
    decay = np.exp(pole * time)
    matches = fft.ifft(fft.fft(residual, 2 * time.size) * fft.fft(decay, 2 * time.size).conj())[:, : time.size]
    return float(np.sum(np.abs(matches) ** 2) / np.sum(within @ np.cumsum(np.abs(decay) ** 2)))


def _scanned(signal: Array, within: Array, time: Array, omega: float) -> tuple[Complex, Array]:
    """Poles round `omega`, and the power that a decay at each explains."""
    count, rates = fft.next_fast_len(4 * time.size), omega * np.array(DAMPINGS)[:, None]
    omegas, envelopes = 2 * np.pi * fft.rfftfreq(count, time[1]), np.exp(-rates * time)
    near = (omegas > SOUGHT[0] * omega) & (omegas < SOUGHT[1] * omega)
    matches = np.abs(fft.rfft(envelopes * signal[:, None], count)[..., near]) ** 2  # (pause, damping, frequency)
    return (1j * omegas[near] - rates).ravel(), (2 * matches / (within @ envelopes.T**2)[..., None]).sum(0).ravel()
