"""Sizing up one peak: where its band ends, how much each bin is worth, and a seed for the SPINN's lag features.

A trial curve, height × (ω/ωr)^tilt / |1 − (ω/ωr)² + 2iζ ω/ωr|² + floor, is fitted by Whittle's likelihood.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from twin_ingest.record import Array
from twin_models.spinn.recorded.problem import Band

GROUPS = 48
HALF_WIDTHS = (40, 12, 4)  # of the band, in ζω: the widest that the curve fits is used
FEWEST_BINS = 10  # on each side
UNRESOLVED = 8  # decay times in a record, below which a peak is only a bin or two wide
LEAST_EVIDENCE = 30.0  # twice the log likelihood ratio against no peak
DAMPING_RANGE = (1e-4, 0.12)

HEIGHT, CENTRE, DAMPING, TILT, FLOOR = range(5)  # all but the tilt as logarithms


@dataclass(frozen=True, eq=False)
class Periodogram:
    omega: Array  # of each bin; masked bins are absent
    power: Array
    step: float
    coverage: float
    tilt: float  # what the kind of sensor gives under white load


@dataclass(frozen=True, eq=False)
class Resonance:
    band: Band
    variance: float  # of ln ω²
    random: bool  # driven by random load, and not a free decay


@dataclass(frozen=True, eq=False)
class _Groups:
    omega: Array
    power: Array
    counts: Array  # of independent bins


def find_resonance(data: Periodogram, near: float, reach: float) -> Resonance | None:
    """The resonance within `reach` (a share) of `near`, if the periodogram shows one."""
    if (curve := _first_guess(data, near, reach)) is None:
        return None
    for half_width in HALF_WIDTHS:
        groups = _grouped(data, curve, half_width)
        if len(groups.omega) < 8:
            return None
        curve = _fit(curve, groups, data.tilt, share=1.0)
        freedom = len(groups.omega) - len(curve)
        if _deviance(groups, _expected(curve, groups)) < 1.2 * chdtri(freedom, 0.002):
            break
    placed = (
        abs(np.exp(curve[CENTRE]) - near) < reach * near + data.step
        and groups.omega[1] < np.exp(curve[CENTRE]) < groups.omega[-2]
    )
    share = _random_share(curve, groups)
    if share < 1:
        curve = _fit(curve, groups, data.tilt, share=share)
    plausible = DAMPING_RANGE[0] < np.exp(curve[DAMPING]) < DAMPING_RANGE[1] and curve[HEIGHT] > curve[FLOOR]
    if not (placed and plausible and _evidence(curve, groups) > LEAST_EVIDENCE):
        return None
    return _resonance(curve, groups, share, 2 * np.pi / data.step)


def _first_guess(data: Periodogram, near: float, reach: float) -> Array | None:
    """The best of a grid of dampings, at the highest place."""
    window = np.flatnonzero(np.abs(data.omega - near) <= reach * near + data.step)
    if len(data.omega) < 8 or not window.size:
        return None
    smoothing = np.hanning(3 + 2 * min(int(0.006 * near / data.step), (len(data.omega) - 3) // 2))[1:-1]
    top = data.omega[window[np.argmax(np.convolve(data.power, smoothing, "same")[window])]]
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
    return _fit(np.r_[logs, data.tilt, np.log(floor)], groups, data.tilt, share=1.0, steps=4)


def _grouped(data: Periodogram, curve: Array, half_width: float) -> _Groups:
    """Means over groups of bins that are narrow at the peak and widen down its flanks."""
    centre, width = np.exp(curve[CENTRE]), np.exp(curve[CENTRE] + curve[DAMPING])
    reach = np.arcsinh(max(half_width * width, FEWEST_BINS * data.step) / (width := max(width, data.step)))
    edges = np.unique(np.searchsorted(data.omega, centre + width * np.sinh(np.linspace(-reach, reach, GROUPS + 1))))
    counts = np.diff(edges)
    omega, power = (np.add.reduceat(column[: edges[-1]], edges[:-1]) / counts for column in (data.omega, data.power))
    return _Groups(omega, power, counts * data.coverage)


def _curve(curve: Array, omega: Array) -> tuple[Array, float, Array]:
    """The resonance's power, the floor, and the derivatives of their sum: (frequency, parameter)."""
    logs = np.log(omega) - curve[CENTRE]
    squares, damping = np.exp(2 * logs), 4 * np.exp(2 * curve[DAMPING])
    denominator = (1 - squares) ** 2 + damping * squares
    signal, floor = np.exp(curve[HEIGHT] + curve[TILT] * logs) * damping / denominator, np.exp(curve[FLOOR])
    by_centre = squares * (2 * damping - 4 * (1 - squares)) / denominator - curve[TILT]
    by_damping = 2 - 2 * damping * squares / denominator
    return signal, floor, np.array([signal, signal * by_centre, signal * by_damping, signal * logs, floor + 0 * logs]).T


def _expected(curve: Array, groups: _Groups) -> Array:
    signal, floor, _ = _curve(curve, groups.omega)
    return np.asarray(signal + floor)


def _variance(signal: Array, floor: float, groups: _Groups, share: float | Array) -> Array:
    """Of each group, where that `share` of the signal is random and the rest is a deterministic decay."""
    random = floor + share * signal
    return np.asarray(random * (random + 2 * (1 - share) * signal) / groups.counts)


def _deviance(groups: _Groups, expected: Array) -> float:
    ratios = np.maximum(groups.power / expected, 1e-12)
    return float(2 * groups.counts @ (ratios - 1 - np.log(ratios)))


def _fit(curve: Array, groups: _Groups, tilt: float, *, share: float, steps: int = 20) -> Array:
    """Fisher scoring, with steps no longer than the curve stays near linear over."""
    prior = np.array([1e-6, 0, 1e-3, 1 / 6**2, 1e-3])  # only the tilt is drawn to a value; the rest is damping
    for _ in range(steps):
        signal, floor, slopes = _curve(curve, groups.omega)
        weighted = slopes.T / _variance(signal, floor, groups, share)
        pull = weighted @ (groups.power - signal - floor)
        pull[TILT] += prior[TILT] * (tilt - curve[TILT])
        step = np.linalg.solve(weighted @ slopes + np.diag(prior), pull)
        step[FLOOR] = np.log(np.clip(1 + step[FLOOR], 0.3, 3))  # the floor acts linearly, and may go to nothing
        longest = np.array(
            [1, max(np.exp(curve[DAMPING]), 0.2 * np.diff(groups.omega).min() / groups.omega[0]), 0.5, 4, np.inf]
        )
        curve = curve + step / max(1, np.abs(step / longest).max())
        curve[DAMPING] = np.clip(curve[DAMPING], np.log(DAMPING_RANGE[0] / 2), np.log(2 * DAMPING_RANGE[1]))
        if abs(step @ pull) < 0.02:
            break
    return curve


def _random_share(curve: Array, groups: _Groups) -> float:
    """1, unless the peak is far smoother than random load could leave it. Then it is a decay, and worth more."""
    signal, floor, _ = _curve(curve, groups.omega)
    misfit, loud = (groups.power - signal - floor) ** 2, signal > 10 * floor
    freedom = np.count_nonzero(loud) - 4
    if freedom < 3 or (misfit / _variance(signal, floor, groups, 1.0))[loud].sum() > chdtri(freedom, 1 - 1e-5):
        return 1.0
    shares = np.geomspace(1e-5, 0.5, 25)
    variances = _variance(signal, floor, groups, shares[:, None])
    return float(shares[np.argmin((misfit / variances + np.log(variances)).sum(1))])


def _evidence(curve: Array, groups: _Groups) -> float:
    """How much better the curve fits than a power law, which has no peak."""
    logs = np.log(groups.omega / groups.omega.mean())
    laws = np.exp(np.linspace(-12, 12, 13)[:, None] * logs)
    laws *= (groups.power / laws @ groups.counts / groups.counts.sum())[:, None]
    return min(_deviance(groups, law) for law in laws) - _deviance(groups, _expected(curve, groups))


def _resonance(curve: Array, groups: _Groups, share: float, duration: float) -> Resonance:
    signal, floor, slopes = _curve(curve, groups.omega)
    variance = _variance(signal, floor, groups, share)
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
    frequency_variance = 4 * max(_centre_variance(slopes, variance), share * (decays + 3) / (omega * duration) ** 2)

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
    return Resonance(band, frequency_variance, random=share == 1)


def _centre_variance(slopes: Array, variance: Array) -> float:
    columns = np.c_[slopes[:, :FLOOR], np.ones(len(variance))] / np.sqrt(variance)[:, None]
    sizes = np.linalg.norm(columns, axis=0)
    return float(np.square(np.linalg.pinv(columns / sizes)[CENTRE] / sizes[CENTRE]).sum())
