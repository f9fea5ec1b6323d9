"""A trial curve for one peak, fitted to a periodogram by Whittle's likelihood.

Its power is height × (2ζ)² (ω/ωr)^tilt / |1 − (ω/ωr)² + 2iζ ω/ωr|² + floor. A `curve` holds these five parameters.
"""

from dataclasses import dataclass

import numpy as np

from twin_ingest.record import Array

DAMPING_RANGE = (1e-4, 0.12)

HEIGHT, CENTRE, DAMPING, TILT, FLOOR = range(5)  # all but the tilt as logarithms


@dataclass(frozen=True, eq=False)
class Groups:
    """Means over groups of a periodogram's bins."""

    omega: Array
    power: Array
    counts: Array  # of independent bins


def curve_power(curve: Array, omega: Array) -> tuple[Array, float, Array]:
    """The resonance's power, the floor, and the derivatives of their sum: (frequency, parameter)."""
    logs = np.log(omega) - curve[CENTRE]
    squares, damping = np.exp(2 * logs), 4 * np.exp(2 * curve[DAMPING])
    denominator = (1 - squares) ** 2 + damping * squares
    signal, floor = np.exp(curve[HEIGHT] + curve[TILT] * logs) * damping / denominator, np.exp(curve[FLOOR])
    by_centre = squares * (2 * damping - 4 * (1 - squares)) / denominator - curve[TILT]
    by_damping = 2 - 2 * damping * squares / denominator
    return signal, floor, np.array([signal, signal * by_centre, signal * by_damping, signal * logs, floor + 0 * logs]).T


def expected_power(curve: Array, groups: Groups) -> Array:
    signal, floor, _ = curve_power(curve, groups.omega)
    return np.asarray(signal + floor)


def group_variance(signal: Array, floor: float, groups: Groups, share: float | Array) -> Array:
    """Of each group, where that `share` of the signal is random and the rest is a deterministic decay."""
    random = floor + share * signal
    return np.asarray(random * (random + 2 * (1 - share) * signal) / groups.counts)


def deviance(groups: Groups, expected: Array) -> float:
    ratios = np.maximum(groups.power / expected, 1e-12)
    return float(2 * groups.counts @ (ratios - 1 - np.log(ratios)))


def fit_curve(curve: Array, groups: Groups, tilt: float, *, share: float, steps: int = 20) -> Array:
    """Fisher scoring, with steps no longer than the curve stays near linear over."""
    prior = np.array([1e-6, 0, 1e-3, 1 / 6**2, 1e-3])  # only the tilt is drawn to a value; the rest steady the steps
    for _ in range(steps):
        signal, floor, slopes = curve_power(curve, groups.omega)
        weighted = slopes.T / group_variance(signal, floor, groups, share)
        pull = weighted @ (groups.power - signal - floor)
        pull[TILT] += prior[TILT] * (tilt - curve[TILT])
        step = np.linalg.solve(weighted @ slopes + np.diag(prior), pull)
        step[FLOOR] = np.log(np.clip(1 + step[FLOOR], 0.3, 3))  # the floor acts linearly, and may go to nothing
        farthest_shift = max(np.exp(curve[DAMPING]), 0.2 * np.diff(groups.omega).min() / groups.omega[0])
        longest = np.array([1, farthest_shift, 0.5, 4, np.inf])
        curve = curve + step / max(1, np.abs(step / longest).max())
        curve[DAMPING] = np.clip(curve[DAMPING], np.log(DAMPING_RANGE[0] / 2), np.log(2 * DAMPING_RANGE[1]))
        if abs(step @ pull) < 0.02:
            break
    return curve


def centre_variance(slopes: Array, variance: Array) -> float:
    columns = np.c_[slopes[:, :FLOOR], np.ones(len(variance))] / np.sqrt(variance)[:, None]
    sizes = np.linalg.norm(columns, axis=0)
    return float(np.square(np.linalg.pinv(columns / sizes)[CENTRE] / sizes[CENTRE]).sum())
