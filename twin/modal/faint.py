"""A mode that the blind search may miss, sought in the ringing after crossings, where a model says what to look for."""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from twin.modal.candidate import DAMPING_RANGE
from twin.modal.free_poles import FINEST
from twin.modal.pauses import Crossings
from twin.modal.resonance import Resonance
from twin.modal.ringing import fit_ringing
from twin.signals.spectra import Complex
from twin_ingest.core.record import Array

DAMPINGS = (0.005, 0.01, 0.02, 0.04)
LEAST_EVIDENCE = 20.0  # twice the log likelihood ratio, which noise gives in under one record of 1,000
SURE = 2.0  # deviations by which its decay rate lies within those of a mode
ROUNDING = 1e-9  # of a sensor's range: what is left of readings with neither noise nor ringing


def faint_mode(crossings: Crossings, band: Array, shape: Array, beside: Sequence[Resonance] = ()) -> Resonance | None:
    """The mode of about this `shape` that rings within a `band` of ω once each sag has gone, `beside` any others."""
    readings, heard, rate = crossings.readings, crossings.heard, crossings.rate
    if band[1] > 0.9 * np.pi * rate or not (pauses := list(crossings.pauses(float(band.mean())))):
        return None
    time = np.arange(max(pause.stop - pause.start for pause in pauses)) / rate
    values, within = np.zeros((len(pauses), time.size, heard.sum())), np.zeros((len(pauses), time.size))
    for number, pause in enumerate(pauses):
        own = slice(pause.stop - pause.start)
        values[number, own], within[number, own] = _without(beside, time[own], readings[pause]), 1
    noise, shape = np.sqrt(np.square(values).sum((0, 1)) / within.sum()), shape[heard]
    if (noise <= ROUNDING * np.ptp(readings, axis=0)).any() or not shape.any():
        return None
    signal = values / noise @ (shape / noise) / np.linalg.norm(shape / noise)  # (pause, time)

    poles, powers = _scanned(signal, within, time, band)
    ringing = fit_ringing(signal, within, rate, poles[powers.argmax()])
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
