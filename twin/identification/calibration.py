"""Faults that show only beside other sensors: a wrong sign, scale or clock, or readings that fit no mode."""

from statistics import median_low

import numpy as np
from numpy.typing import NDArray

from twin.identification.model import Model
from twin.identification.pairing import Pairing
from twin.identification.spectra import Complex, Spectra
from twin.result import SensorFinding
from twin_ingest.record import Array

WRONG_SCALE = 1.35  # smaller errors are left to the SPINN, which fits every gain
WRONG_SHAPE = 0.3  # rms, as a share of each mode's largest reading

Mask = NDArray[np.bool_]


def calibrate(pairing: Pairing, model: Model, spectra: Spectra) -> list[SensorFinding]:
    """Compare each sensor's share of the clean peaks with what the other sensors and the model say."""
    member = pairing.prediction
    apart = np.abs(np.log(member.omega[:, None] / member.omega)) + np.eye(len(member.omega)) > 0.04
    modes = [mode for mode, peak in pairing.pairs.items() if peak.purity > 0.85 and apart[mode].all()]
    if not modes or np.count_nonzero(spectra.tops) < 2:
        return []
    peaks = [pairing.pairs[mode] for mode in modes]
    omega = np.array([peak.omega for peak in peaks])
    measured = np.array([np.sqrt(peak.power) * peak.shape for peak in peaks])  # (peak, sensor), in units of noise
    expected = member.shapes[modes] * spectra.scale(omega)
    visibility = member.visibility[modes] * (expected != 0)
    telling = (visibility > 0.25) & (np.abs(measured) > 2.5)
    ratios = np.where(telling, measured / np.where(telling, expected, 1), 1)
    amplitudes, scales = _sizes(np.abs(ratios), telling)
    phases, signs, delays = _timing(ratios / np.abs(ratios), telling * visibility**2, omega)
    scales = np.where(np.abs(np.log(scales)) > np.log(WRONG_SCALE), scales, 1)
    implied = (amplitudes * phases)[:, None] * signs * scales * np.exp(-1j * np.outer(omega, delays))
    largest = np.abs(implied * member.peaks[modes] * spectra.scale(omega))
    loud = (largest > 8) & telling.any(1)[:, None]
    errors = np.abs(measured - implied * expected) / np.where(loud, largest, np.inf)
    unrelated = np.square(errors).sum(0) > WRONG_SHAPE**2 * loud.sum(0)
    unrelated |= ~telling.any(0) & (
        _noisier_than_its_kind(model, spectra) | (np.abs(implied * expected) * loud * (visibility > 0.25) > 8).any(0)
    )
    findings = []
    for index, sensor in enumerate(model.sensors):
        if unrelated[index]:
            findings.append(SensorFinding(id=sensor.id, fault="unrelated", used=False))
            continue
        if signs[index] < 0:
            findings.append(SensorFinding(id=sensor.id, fault="inverted", used=True, gain=-1))
        if scales[index] != 1:
            findings.append(SensorFinding(id=sensor.id, fault="scale", used=True, gain=scales[index]))
        if delays[index]:
            findings.append(SensorFinding(id=sensor.id, fault="clock", used=True, delay=delays[index]))
    return findings


def _noisier_than_its_kind(model: Model, spectra: Spectra) -> Mask:
    kinds = np.array([sensor.measures for sensor in model.sensors])
    alike = (kinds[:, None] == kinds) & (spectra.tops > 0)
    return np.asarray(
        (spectra.tops > 0)
        & (10 * spectra.sensitivity < _median(np.tile(spectra.sensitivity, (len(kinds), 1)), alike, 1))
    )


def _median(values: Array, valid: Mask, axis: int) -> Array:
    """Of the valid entries, or 0 where there are none."""
    counts = np.expand_dims(valid.sum(axis), axis)
    ranked = np.sort(np.where(valid, values, np.inf), axis)
    middle = np.take_along_axis(ranked, np.maximum(counts - 1, 0) // 2, axis) + np.take_along_axis(
        ranked, counts // 2, axis
    )
    return np.where(counts > 0, middle / 2, 0.0).squeeze(axis)


def _sizes(ratios: Array, telling: Mask) -> tuple[Array, Array]:
    """Each peak's amplitude and each sensor's scale, by median polish, so that the majority is taken as right."""
    logs, scales = np.log(ratios), np.zeros(ratios.shape[1])
    for _ in range(3):
        amplitudes = _median(logs - scales, telling, 1)
        scales = _median(logs - amplitudes[:, None], telling, 0)
    return np.exp(amplitudes), np.exp(scales)


def _timing(turns: Complex, weights: Array, omega: Array) -> tuple[Complex, Array, Array]:
    """Each peak's phase, and each sensor's sign and delay against the majority."""
    # At half of the longest period, a delay looks like a change of sign.
    trials = np.linspace(-0.4, 0.4, 1601) * 2 * np.pi / omega.min()
    undo = np.exp(1j * np.outer(trials, omega))
    reference = np.argmax(np.sqrt(weights).sum(0) + (weights > 0).sum(0))
    phases = turns[:, reference] * (weights[:, reference] > 0)
    for _ in range(2):
        against = weights * turns * phases.conj()[:, None]
        agreement = (undo @ against).real / np.maximum(np.abs(against).sum(0), 1e-300)  # (trial, sensor)
        best = np.argmax(np.abs(agreement) - 0.05 * np.abs(trials / trials[-1])[:, None], 0)
        signs, delays = np.where(agreement[best, np.arange(len(best))] < 0, -1.0, 1.0), trials[best]
        phases = np.exp(1j * np.angle((weights * turns * signs * undo[best].T).sum(1)))
    heard = weights.any(0)
    usual_sign, usual_delay = np.sign(signs[heard].sum()) or signs[heard][0], median_low(delays[heard])
    delays = delays - usual_delay
    matters = np.abs(delays) * (omega[:, None] * (weights > 0)).max(0) > 0.5
    phases = phases * usual_sign * np.exp(-1j * omega * usual_delay)
    return phases, np.where(heard, signs * usual_sign, 1.0), np.where(matters, delays, 0.0)
