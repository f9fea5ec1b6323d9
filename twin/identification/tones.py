"""Machine tones. They pass for sharp modes, but their amplitude is steady where a mode's wanders or dies away."""

from dataclasses import replace

import numpy as np

from twin.identification.peaks import Peak
from twin.identification.spectra import Complex, Spectra

MOST_TONES = 30
BLOCK = 48  # bins over which the background is taken as level
NEAR = np.arange(-5, 6)


def without_steady_tones(spectra: Spectra) -> tuple[Spectra, list[float]]:
    """Subtract each line that a sinusoid explains down to the background. Also returns their frequencies."""
    power, values = spectra.power(), spectra.values
    blocks = power[: len(power) // BLOCK * BLOCK].reshape(-1, BLOCK)
    lines = blocks.argmax(1) + BLOCK * np.arange(len(blocks))
    lines = lines[(power[lines] > 20 * np.median(blocks, 1)) & (lines > 12) & (lines < len(power) - 6)]
    tones = []
    for line in sorted(lines, key=lambda line: -power[line])[:MOST_TONES]:
        near = values[:, line + NEAR]
        offset, amplitudes = _sinusoid(near)
        left = np.square(np.abs(near - np.outer(amplitudes, _kernel(offset - NEAR)))).sum(0)
        background = np.median(power[max(line - BLOCK // 2, 0) : line + BLOCK // 2])
        if left[3:-3].mean() < 5 * background < np.square(np.abs(amplitudes)).sum() / 4:
            values = values - np.outer(amplitudes, _kernel(line + offset - np.arange(len(power))))
            tones.append(float((line + offset) * spectra.step))
    return replace(spectra, values=values), tones


def without_machines(spectra: Spectra, peaks: list[Peak]) -> tuple[Spectra, list[Peak]]:
    """Mask the peaks of machines that change speed, start or stop, and return the other peaks."""
    usable, others = spectra.usable.copy(), []
    for peak in peaks:
        centre = round(peak.omega / spectra.step)
        reach = min(max(16, centre // 70), centre)
        line = peak.shape.conj() @ spectra.values[:, centre - reach : centre + reach + 1]
        # A mode of a short record has no time to wander, so only many cycles can tell.
        if centre > 200 and _is_flat(np.abs(np.fft.ifft(line, 4 * len(line)))):
            usable[centre - reach : centre + reach + 1] = False
        else:
            others.append(peak)
    return replace(spectra, usable=usable), others


def _kernel(offsets: np.ndarray) -> Complex:
    """The transform of a steady sinusoid, at so many bins below it."""
    return np.asarray(np.exp(1j * np.pi * offsets) * np.sinc(offsets))


def _sinusoid(near: Complex) -> tuple[float, Complex]:
    """The offset from the middle bin, and each sensor's amplitude."""
    offset = 0.0
    for reach in (0.7, 0.04, 0.002, 0.0001):
        offsets = offset + np.linspace(-reach, reach, 41)
        kernels = _kernel(offsets[:, None] - NEAR)
        norms = np.square(np.abs(kernels)).sum(1)
        projections = near @ kernels.conj().T
        best = np.argmax(np.square(np.abs(projections)).sum(0) / norms)
        offset = offsets[best]
    return offset, projections[:, best] / norms[best]


def _is_flat(envelope: np.ndarray) -> bool:
    """Whether most of the energy comes at one amplitude. For a mode, random or decaying, under half does."""
    ranked = np.sort(envelope)
    energy = np.cumsum(ranked**2)
    typical = ranked[np.searchsorted(energy, energy[-1] / 2)]
    return bool((envelope[np.abs(envelope / typical - 1) < 0.15] ** 2).sum() > 0.8 * energy[-1])
