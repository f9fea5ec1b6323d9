"""Sizing up one peak: where its band ends, how much each bin is worth, and a seed for the SPINN's lag features."""

from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.special import chdtri

from twin.identification.trial_curve import (
    CENTRE,
    DAMPING,
    DAMPING_RANGE,
    FLOOR,
    HEIGHT,
    TILT,
    Groups,
    centre_variance,
    curve_power,
    deviance,
    expected_power,
    fit_curve,
    group_variance,
)
from twin_ingest.record import Array
from twin_models.spinn.recorded.problem import Band

GROUPS = 48
HALF_WIDTHS = (40, 12, 4)  # of the band, in ζω: the widest that the curve fits is used
FEWEST_BINS = 10  # on each side
UNRESOLVED = 8  # decay times in a record, below which a peak is only a bin or two wide
LEAST_EVIDENCE = 30.0  # twice the log likelihood ratio against no peak
CLEAN_DECAY = 0.03  # the most of its power that may be random
FEWEST_GROUPS = 8  # to fit the curve's five parameters to


@dataclass(frozen=True, eq=False)
class Periodogram:
    omega: Array  # of each bin; masked bins are absent
    power: Array
    step: float
    coverage: float
    tilt: float  # what the kind of sensor gives under white load
    spread: float  # the share of the record over which its energy lies


@dataclass(frozen=True, eq=False)
class Resonance:
    band: Band
    variance: float  # of ln ω²
    random: bool  # driven by random load, and not a free decay
    certain: bool  # it is no chance lobe in the spectrum of a brief load


def find_resonance(data: Periodogram, near: float, reach: float) -> Resonance | None:
    """The resonance within `reach` (a share) of `near`, if the periodogram shows one."""
    if (curve := _first_guess(data, near, reach)) is None:
        return None
    for half_width in HALF_WIDTHS:
        groups = _grouped(data, curve, half_width)
        if len(groups.omega) < FEWEST_GROUPS:
            return None
        curve = fit_curve(curve, groups, data.tilt, share=1.0)
        freedom = len(groups.omega) - len(curve)
        if deviance(groups, expected_power(curve, groups)) < 1.2 * chdtri(freedom, 0.002):
            break
    placed = (
        abs(np.exp(curve[CENTRE]) - near) < reach * near + data.step
        and groups.omega[1] < np.exp(curve[CENTRE]) < groups.omega[-2]
    )
    share = _random_share(curve, groups)
    if share < 1:
        curve = fit_curve(curve, groups, data.tilt, share=share)
    plausible = DAMPING_RANGE[0] < np.exp(curve[DAMPING]) < DAMPING_RANGE[1] and curve[HEIGHT] > curve[FLOOR]
    if not (placed and plausible and (evidence := _evidence(curve, groups)) > LEAST_EVIDENCE):
        return None
    # A brief load has few independent bins and many lobes, and only a true decay follows the curve closely.
    certain = share < CLEAN_DECAY or evidence * min(2 * data.spread, 1) ** 2 > LEAST_EVIDENCE
    return Resonance(*_band(curve, groups, share, 2 * np.pi / data.step), random=share == 1, certain=certain)


def _first_guess(data: Periodogram, near: float, reach: float) -> Array | None:
    """The best of a grid of dampings, at the highest place."""
    window = np.flatnonzero(np.abs(data.omega - near) <= reach * near + data.step)
    if len(data.omega) < FEWEST_GROUPS or not window.size:
        return None
    smoothing = np.hanning(3 + 2 * min(int(0.006 * near / data.step), (len(data.omega) - 3) // 2))[1:-1]
    size = fft.next_fast_len(len(data.power) + len(smoothing))  # both grow with the record, so no direct sum
    smooth = fft.irfft(fft.rfft(data.power, size) * fft.rfft(smoothing, size), size)[len(smoothing) // 2 :]
    top = data.omega[window[np.argmax(smooth[window])]]
    groups = _grouped(data, np.array([0, np.log(top), np.log(0.006), 0, 0]), 12)
    floor = groups.power.min() / 2 + 1e-12 * groups.power.max()
    centres = top + data.step * np.array([-0.4, -0.2, -0.05, 0.05, 0.2, 0.4])[:, None, None]
    dampings = np.geomspace(4e-4, 0.06, 12)[:, None]
    lines = 1 / (1 + ((groups.omega / centres - 1) / dampings) ** 2)
    heights = (groups.power - floor) @ groups.counts / (lines @ groups.counts)
    expected = heights[..., None] * lines + floor
    misfit = (groups.power / expected + np.log(expected)) @ groups.counts
    centre, damping = np.unravel_index(np.argmin(misfit), misfit.shape)
    logs = np.log([heights[centre, damping], centres[centre, 0, 0], dampings[damping, 0]])
    return fit_curve(np.r_[logs, data.tilt, np.log(floor)], groups, data.tilt, share=1.0, steps=4)


def _grouped(data: Periodogram, curve: Array, half_width: float) -> Groups:
    """Means over groups of bins that are narrow at the peak and widen down its flanks."""
    centre, width = np.exp(curve[CENTRE]), np.exp(curve[CENTRE] + curve[DAMPING])
    half_band = max(half_width * width, FEWEST_BINS * data.step)
    width = max(width, data.step)
    reach = np.arcsinh(half_band / width)
    edges = np.unique(np.searchsorted(data.omega, centre + width * np.sinh(np.linspace(-reach, reach, GROUPS + 1))))
    counts = np.diff(edges)
    omega, power = (np.add.reduceat(column[: edges[-1]], edges[:-1]) / counts for column in (data.omega, data.power))
    return Groups(omega, power, counts * data.coverage)


def _random_share(curve: Array, groups: Groups) -> float:
    """1, unless the peak is far smoother than random load could leave it. Then it is a decay, and worth more."""
    signal, floor, _ = curve_power(curve, groups.omega)
    misfit, loud = (groups.power - signal - floor) ** 2, signal > 10 * floor
    freedom = np.count_nonzero(loud) - 4
    if freedom < 3 or (misfit / group_variance(signal, floor, groups, 1.0))[loud].sum() > chdtri(freedom, 1 - 1e-5):
        return 1.0
    shares = np.geomspace(1e-5, 0.5, 25)
    variances = group_variance(signal, floor, groups, shares[:, None])
    return float(shares[np.argmin((misfit / variances + np.log(variances)).sum(1))])


def _evidence(curve: Array, groups: Groups) -> float:
    """How much better the curve fits than a power law, which has no peak."""
    logs = np.log(groups.omega / groups.omega.mean())
    laws = np.exp(np.linspace(-12, 12, 13)[:, None] * logs)
    laws *= (groups.power / laws @ groups.counts / groups.counts.sum())[:, None]
    return min(deviance(groups, law) for law in laws) - deviance(groups, expected_power(curve, groups))


def _band(curve: Array, groups: Groups, share: float, duration: float) -> tuple[Band, float]:
    """What the SPINN is given of the peak, and the variance of its ln ω²."""
    signal, floor, slopes = curve_power(curve, groups.omega)
    variance = group_variance(signal, floor, groups, share)
    freedom = len(variance) - len(curve)
    # Scatter beyond what chance gives means that the load or the damping is not as the curve assumes.
    variance *= max(1.0, ((groups.power - signal - floor) ** 2 / variance).sum() / chdtri(freedom, 0.2))
    if share < 1:  # what the curve misses of a decay is smooth, and does not average out as noise does
        errors = (groups.power - signal - floor) / np.sqrt(variance)
        memory = np.clip(errors[1:] @ errors[:-1] / (errors @ errors), 0, 0.9)
        variance *= (1 + memory) / (1 - memory)
    height, omega, damping = np.exp(curve[:TILT])
    # Random load lets the phase wander, and a peak narrower than a bin or two could hide that.
    decays = damping * omega * duration
    frequency_variance = 4 * max(centre_variance(slopes, variance), share * (decays + 3) / (omega * duration) ** 2)

    def padded(values: Array, fill: float) -> Array:
        return np.pad(values, (0, GROUPS - len(values)), constant_values=fill)

    band = Band(
        omega=omega,
        damping=damping,
        frequencies=padded(groups.omega / omega, 1),
        power=padded(groups.power / height, 0),
        weights=padded(height / np.sqrt(variance), 0),
        load=padded((groups.omega / omega) ** curve[TILT], 1),
        floor=floor / height,
        slack=np.sqrt(frequency_variance) * (decays < UNRESOLVED),
    )
    return band, frequency_variance
