"""Each mode by itself: a spatial filter parts it from its neighbours, then its peak and its shape are measured."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from twin.identification.model import FAINT
from twin.identification.pairing import TOLERANCE, Pairing, assurance
from twin.identification.peaks import FEWEST_CYCLES, Peak
from twin.identification.resonance import FEWEST_BINS, Periodogram, Resonance, find_resonance
from twin.identification.spectra import Complex, Spectra
from twin_ingest.record import Array

WIDEST = 0.45  # half of a band, as a share of its frequency
STRETCHES = 16  # of the record, in each of which a mode's frequency is followed
LEAK = 0.001  # the share of a neighbour's power through the filter at which the band stops short of it


@dataclass(frozen=True, eq=False)
class MeasuredMode:
    index: int  # among the member's elastic modes
    resonance: Resonance
    shape: Array  # (sensor,), in the units of the spectra
    covariance: Array  # of the shape, whose size is arbitrary
    bins: int  # that the shape rests on
    scale: Array  # (sensor,): what turns a model's shape into those units
    course: Array | None  # ln of its frequency in each stretch of the record, if that is long enough


def separate(pairing: Pairing, peaks: list[Peak], spectra: Spectra) -> list[MeasuredMode]:
    """Every mode that the record shows. With three sensors or more, that includes those with no peak of their own."""
    member = pairing.prediction
    places = np.array([pairing.pairs[i].omega if i in pairing.pairs else omega for i, omega in enumerate(member.omega)])
    strangers = [peak for peak in peaks if peak not in pairing.pairs.values()]
    modes = []
    for index, omega in enumerate(places):
        scale = spectra.scale(1.01 * omega) / 1.01**spectra.orders
        seen = (member.visibility[index] * (scale != 0)).max() > FAINT and omega > FEWEST_CYCLES * spectra.step
        if not seen or (index not in pairing.pairs and np.count_nonzero(scale) < 3):
            continue
        shapes = member.shapes * scale
        others = [(places[other], shapes[other]) for other in range(len(places)) if other != index]
        others += [
            (peak.omega, peak.shape * np.linalg.norm(shapes[index]))
            for peak in strangers
            if abs(peak.omega / omega - 1) > TOLERANCE
        ]
        mode = _measure(spectra, index, omega, shapes[index], others, scale)
        if mode and _is_like(mode, omega, shapes[index], paired=index in pairing.pairs):
            modes.append(mode)
    shapes_agree = len(modes) > 1 and np.count_nonzero(spectra.tops) > 2
    if not (shapes_agree or any(mode.resonance.certain for mode in modes)):
        return []
    if all(mode.resonance.random for mode in modes):
        return modes
    # One smooth peak makes the record a decay, in which other modes' tails never average out.
    return [replace(mode, covariance=mode.covariance * mode.bins / 2, course=None) for mode in modes]


def _is_like(mode: MeasuredMode, omega: float, shape: Array, *, paired: bool) -> bool:
    """A mode with no peak of its own must be closer to the member's, in shape and in frequency."""
    blur = np.trace(mode.covariance) / (mode.shape @ mode.shape)
    near = paired or abs(mode.resonance.band.omega / omega - 1) < TOLERANCE / 2
    return bool(near and assurance(mode.shape, shape) > (0.5 if paired else 0.9) - min(3 * blur, 0.2))


def _measure(
    spectra: Spectra, index: int, omega: float, shape: Array, others: list[tuple[float, Array]], scale: Array
) -> MeasuredMode | None:
    reach = max(WIDEST * omega, FEWEST_BINS * spectra.step)
    first, last = max(omega - reach, 3 * spectra.step), min(omega + reach, spectra.tops[scale != 0].min())
    bins = np.arange(int(first / spectra.step), int(last / spectra.step))
    bins = bins[spectra.usable[bins]]
    if len(bins) < FEWEST_BINS:
        return None
    frequencies = bins.astype(float) * spectra.step
    order = np.median(spectra.orders[scale != 0])
    values = spectra.values[:, bins] * (scale != 0)[:, None]
    if (spectra.orders != order).any():  # sensors of different kinds must vary alike across the band
        values *= (omega / frequencies) ** (spectra.orders - order)[:, None]
    weights = _spatial_filter(values, frequencies / omega - 1, shape)
    for place, other in others:
        if np.abs(weights @ other) ** 2 > LEAK * (weights @ shape) ** 2:
            limit = (omega + place) / 2
            first, last = (max(first, limit), last) if place < omega else (first, min(last, limit))
    course = _course(weights @ values, bins, round(omega / spectra.step))
    inside = slice(*np.searchsorted(frequencies, [first, last]))
    frequencies, values = frequencies[inside], values[:, inside]
    response = weights @ values
    power, spread = np.abs(response) ** 2, _spread(response)
    periodogram = Periodogram(frequencies, power, spectra.step, spectra.coverage, 2 * order, spread)
    resonance = find_resonance(periodogram, omega, TOLERANCE)
    if resonance is None:
        return None
    width = resonance.band.damping * resonance.band.omega
    if min(resonance.band.omega - first, last - resonance.band.omega) < 1.5 * width:
        return None
    detuning = (frequencies - resonance.band.omega) / max(width, spectra.step)
    return MeasuredMode(index, resonance, *_shape(values, response, detuning), scale, course)


def _spatial_filter(values: Complex, offsets: Array, shape: Array) -> Array:
    """Weights that pass `shape` and the least of all else. `offsets` are the bins' distances from its frequency."""
    # Each bin counts by how weak the mode is there: the flanks carry as much information as the peak.
    worth = (offsets**2 + 0.015**2) / (1 + (offsets / 0.15) ** 2)
    covariance = ((values * worth) @ values.conj().T).real / worth.sum()
    unit, identity = shape / np.linalg.norm(shape), np.eye(len(shape))
    # Without this loading, a slightly wrong gain would let the filter cancel the mode itself.
    loading = 0.3 + 0.02 / (unit @ np.linalg.solve(covariance + identity, unit))
    weights = np.linalg.solve(covariance + loading * identity, unit)
    return np.asarray(weights / (weights @ unit))


def _spread(response: Complex) -> float:
    """Near 1 for a steady signal, and for a brief one about the share of the record that it lasts."""
    envelope = fft.ifft(response, 4 * STRETCHES * fft.next_fast_len(len(response) // (4 * STRETCHES) + 1))
    energy = np.square(np.abs(envelope)).reshape(4 * STRETCHES, -1).sum(1)
    return float(energy.mean() ** 2 / (np.square(energy).mean() or 1))


def _course(response: Complex, bins: np.ndarray, centre: int) -> Array | None:
    """The mean rate at which the mode's phase turns in each stretch, as a share of the `centre` bin's."""
    if (reach := centre // 10) < 2 * STRETCHES:
        return None
    line, near = np.zeros(4 * STRETCHES * (reach // STRETCHES + 1), complex), np.abs(bins - centre) < reach
    line[bins[near] - centre] = response[near]
    envelope = np.fft.ifft(line).reshape(STRETCHES, -1)
    energy = np.square(np.abs(envelope)).sum(1)
    if np.quantile(energy, 0.25) < 0.02 * energy.mean():  # in the quiet stretches, noise would be heard
        return None
    return np.asarray(np.angle((envelope[:, 1:] * envelope[:, :-1].conj()).sum(1)) * len(line) / (2 * np.pi * centre))


def _shape(values: Complex, response: Complex, detuning: Array) -> tuple[Array, Array, int]:
    """Each sensor's regression on the mode, with its covariance and the number of bins.

    The peak counts for the mode and its flanks against, so that noise and other modes' tails cancel.
    """
    near = np.abs(detuning) < 8
    values, response, contrast = values[:, near], response[near], 1 / (1 + (detuning[near] / 2) ** 2)
    smooth = np.linalg.qr(np.vander(detuning[near], 2))[0]  # in a decay, other modes' tails are smooth here
    values, response = (part - part @ smooth @ smooth.T for part in (values, response))
    instrument = (contrast - contrast.mean()) * response.conj()
    instrument /= (instrument @ response).real
    shape = (values @ instrument).real
    errors = (values - np.outer(shape, response)) * np.abs(instrument)
    covariance = (errors @ errors.conj().T).real / 2
    # Few bins say little about which sensors err together.
    covariance += np.diag(np.diag(covariance)) * min(1, len(shape) / near.sum())
    return shape, covariance, int(near.sum())
