"""A mode that the blind search may miss, sought in the ringing after crossings, where a model says what to look for.

Only what follows each load is read, since a vehicle's own bounce and hop end when it leaves.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from twin.modal.candidate import DAMPING_RANGE
from twin.modal.free_poles import FINEST
from twin.modal.resonance import Resonance
from twin.modal.ringing import fit_ringing
from twin.signals.spectra import Complex
from twin.signals.usable import from_rest
from twin_ingest.core.record import Array, Channel

DAMPINGS = (0.005, 0.01, 0.02, 0.04)
CYCLES = (20, 150)  # of the mode: the fewest that must follow a load, and the most that are read
MOST_PAUSES = 16  # those after the largest sags are read
GONE = 0.1  # of a sag
LEAST_EVIDENCE = 20.0  # twice the log likelihood ratio, which noise gives in under one record of 1,000
SURE = 2.0  # deviations by which its decay rate lies within those of a mode
ROUNDING = 1e-9  # of a sensor's range: what is left of readings with neither noise nor ringing


class Sag(NamedTuple):
    """How crossings show. Arrays and channels are in the order of the shapes."""

    channels: Sequence[Channel | None]  # None for a sensor that does not see it
    weights: Array  # that add the readings up to it
    omega: float  # of the first mode, roughly


def faint_mode(sag: Sag, band: Array, shape: Array, beside: Sequence[Resonance] = ()) -> Resonance | None:
    """The mode of about this `shape` that rings within a `band` of ω once each sag has gone, `beside` any others."""
    channels, omega = sag.channels, float(band.mean())
    if (fullest := max(filter(None, channels), key=lambda one: one.time.size, default=None)) is None:
        return None
    heard = np.array([one is not None and np.array_equal(one.time, fullest.time) for one in channels])
    if heard.sum() < 3 or band[1] > 0.9 * np.pi * fullest.rate:
        return None
    readings = np.column_stack([one.values for one, used in zip(channels, heard, strict=True) if one and used])
    if not (pauses := list(_pauses(Channel(fullest.time, readings @ sag.weights[heard]), sag.omega, omega))):
        return None
    time = np.arange(max(pause.stop - pause.start for pause in pauses)) / fullest.rate
    values, within = np.zeros((len(pauses), time.size, heard.sum())), np.zeros((len(pauses), time.size))
    for number, pause in enumerate(pauses):
        own = slice(pause.stop - pause.start)
        values[number, own], within[number, own] = _without(beside, time[own], readings[pause]), 1
    noise, shape = np.sqrt(np.square(values).sum((0, 1)) / within.sum()), shape[heard]
    if (noise <= ROUNDING * np.ptp(readings, axis=0)).any() or not shape.any():
        return None
    signal = values / noise @ (shape / noise) / np.linalg.norm(shape / noise)  # (pause, time)

    poles, powers = _scanned(signal, within, time, band)
    ringing = fit_ringing(signal, within, fullest.rate, poles[powers.argmax()])
    pole, margin = ringing.pole, SURE * ringing.decay_std
    # A machine's tone lasts out the longest pause, and the tail of a sag is gone within a cycle.
    dies_away = max(margin, 1 / time[-1]) < -pole.real < DAMPING_RANGE[1] * abs(pole) - margin
    if not (ringing.evidence > LEAST_EVIDENCE and dies_away and band[0] < abs(pole) < band[1]):
        return None
    waves = _waves(pole, time) * within[..., None]
    wave = (waves @ np.linalg.pinv(waves.mT @ waves) @ (waves.mT @ signal[..., None]))[..., 0]
    doubt = np.sqrt(1 + LEAST_EVIDENCE / ringing.evidence)  # near the noise, the likelihood's tails are heavy
    measured, variance = np.zeros((2, heard.size))
    measured[heard], variance[heard] = np.tensordot(wave / np.linalg.norm(wave), values), noise**2
    return Resonance(
        omega=abs(pole),
        omega_std=float(np.hypot(doubt * ringing.omega_std, FINEST * pole.real)),
        damping=-pole.real / abs(pole),
        damping_std=doubt * ringing.decay_std / abs(pole),
        shape=measured.astype(complex),
        shape_covariance=np.diag(variance),
        heard=heard,
        amplitude=float(within.sum() ** -0.5),
        evidence=ringing.evidence,
        rings=ringing.is_free,
        drift=0.0,
    )


def _pauses(motion: Channel, first: float, omega: float) -> Iterator[slice]:
    """The unbroken samples from when each sag has gone until the next one comes."""
    time, rate, period = motion.time, motion.rate, 2 * np.pi / omega
    sag = uniform_filter1d(motion.values, width := max(round(rate * 2 * np.pi / first), 1))
    if time.size <= 2 * width or np.ptp(sag[width:-width]) <= np.abs(motion.values - sag).max():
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


def _without(modes: Sequence[Resonance], time: Array, values: Array) -> Array:
    """Less a straight line and the ringing of these modes, whose poles may be slightly off."""
    waves = [time**0, *(wave for mode in modes for wave in _waves(mode.omega * (1j - mode.damping), time).T)]
    known = np.linalg.qr(np.column_stack([*waves, *(time * waves)]))[0]
    return np.asarray(values - known @ (known.T @ values))


def _waves(pole: complex, time: Array) -> Array:
    return np.asarray(np.exp(pole * time)[:, None].view(float))


def _scanned(signal: Array, within: Array, time: Array, band: Array) -> tuple[Complex, Array]:
    """Poles in the `band`, and the power that a decay at each explains."""
    count, rates = fft.next_fast_len(4 * time.size), band.mean() * np.array(DAMPINGS)[:, None]
    omegas, envelopes = 2 * np.pi * fft.rfftfreq(count, time[1]), np.exp(-rates * time)
    near = (omegas > band[0]) & (omegas < band[1])
    matches = np.abs(fft.rfft(envelopes * signal[:, None], count)[..., near]) ** 2  # (pause, damping, frequency)
    return (1j * omegas[near] - rates).ravel(), (2 * matches / (within @ envelopes.T**2)[..., None]).sum(0).ravel()
