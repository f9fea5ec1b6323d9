"""Sensors whose clocks disagree. A small offset is measured well enough to correct; a large one is only found."""

from statistics import median_low

import numpy as np

from twin.identification.model import VISIBLE, Model
from twin.identification.pairing import Pairing
from twin.identification.spectra import Complex, Spectra
from twin.result import SensorFinding
from twin_ingest.record import Array

CORRECTABLE = 0.4  # of the longest period; at half of it, a delay looks like a change of sign
FEWEST_CYCLES_TO_SHIFT = 300  # of a mode in the record, so that enough bins round its peak show a delay


def far_off_clocks(pairing: Pairing, model: Model, spectra: Spectra) -> list[SensorFinding]:
    """Sensors that follow the majority across a peak only once they are shifted by more than can be corrected."""
    member = pairing.prediction
    late: dict[int, float] = {}
    for mode, peak in sorted(pairing.pairs.items()):
        centre = round(peak.omega / spectra.step)
        visibility = member.visibility[mode] * (spectra.tops > 1.05 * peak.omega)
        heard = np.flatnonzero(visibility > VISIBLE)
        if len(heard) < 2 or centre < FEWEST_CYCLES_TO_SHIFT:
            continue
        values = spectra.values[:, centre - centre // 20 : centre + centre // 20]
        turns = np.exp(1j * np.angle(values[heard] * values[np.argmax(visibility)].conj()))
        if (np.abs(turns.mean(1)) > 0.5).all():
            continue
        coherence = np.abs(np.fft.ifft(turns, 4 * turns.shape[1])) * 4
        shifted = (coherence.max(1) > 0.75) & (coherence[:, 0] < 0.5)
        delays = shifted * 2 * np.pi * np.fft.fftfreq(coherence.shape[1], spectra.step)[coherence.argmax(1)]
        delays -= median_low(delays)
        longest = CORRECTABLE * 2 * np.pi / member.omega[0]
        late |= {index: delay for index, delay in zip(heard.tolist(), delays, strict=True) if abs(delay) > longest}
    return [SensorFinding(id=model.sensors[i].id, fault="adrift", used=False, delay=delay) for i, delay in late.items()]


def signs_and_delays(turns: Complex, weights: Array, omega: Array) -> tuple[Complex, Array, Array]:
    """Each peak's phase, and each sensor's sign and delay against the majority."""
    trials = np.linspace(-CORRECTABLE, CORRECTABLE, 1601) * 2 * np.pi / omega.min()
    undo = np.exp(1j * np.outer(trials, omega))

    def consensus(reference: int) -> tuple[float, Complex, Array, Array]:
        phases = turns[:, reference] * (weights[:, reference] > 0)
        for _ in range(2):
            against = weights * turns * phases.conj()[:, None]
            agreement = (undo @ against).real / np.maximum(np.abs(against).sum(0), 1e-300)  # (trial, sensor)
            merit = np.abs(agreement) - 0.05 * np.abs(trials / trials[-1])[:, None]
            best = merit.argmax(0)
            signs = np.where(agreement[best, np.arange(len(best))] < 0, -1.0, 1.0)
            phases = np.exp(1j * np.angle((weights * turns * signs * undo[best].T).sum(1)))
        return merit.max(0).sum(), phases, signs, trials[best]

    # The sensor that sees the most may itself be the faulty one.
    references = np.argsort(np.sqrt(weights).sum(0) + (weights > 0).sum(0))[-3:]
    _, phases, signs, delays = max(map(consensus, references), key=lambda found: found[0])
    heard = weights.any(0)
    usual_sign, usual_delay = np.sign(signs[heard].sum()) or signs[heard][0], median_low(delays[heard])
    delays = delays - usual_delay
    matters = np.abs(delays) * (omega[:, None] * (weights > 0)).max(0) > 0.5
    phases = phases * usual_sign * np.exp(-1j * omega * usual_delay)
    return phases, np.where(heard, signs * usual_sign, 1.0), np.where(matters, delays, 0.0)
