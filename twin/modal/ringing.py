"""One pole in the pauses between loads, by maximum likelihood.

Each load leaves it ringing at a random amplitude, wind keeps it going, and the sensors add white noise. Read as a free
decay alone, what the wind does would pass for a sharp pole of little damping.
"""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import Bounds, minimize

from twin_ingest.core.record import Array

CYCLES = 2  # over which the signal is averaged once its carrier is taken off, which cancels the carrier's image
# Of the frequency in half-widths, and of ln of the decay rate and of the powers of the ringing, wind and noise.
PRIOR_STD = np.array([10.0, 2, 5, 5, 5])


class Ringing(NamedTuple):
    pole: complex  # in rad/s
    omega_std: float
    decay_std: float
    evidence: float  # twice the log likelihood ratio against noise alone
    is_free: bool  # the loads leave more motion than the wind keeps up


def fit_ringing(signal: Array, within: Array, rate: float, start: complex) -> Ringing:
    """`signal` is (pause, time), and `within` is 1 until each pause ends."""
    block = round(CYCLES * 2 * np.pi * rate / start.imag)
    time = np.arange(signal.shape[1] // block * block) / rate
    slow, counted = (
        each[:, : time.size].reshape(len(signal), -1, block).mean(2).T
        for each in (signal[:, : time.size] * np.exp(-1j * start.imag * time), within)
    )
    counted, time = counted == 1, time[::block]
    slow = slow / np.sqrt(np.mean(np.abs(slow[counted]) ** 2))
    lags = time[:, None] - time

    def parts(own: Array) -> tuple[complex, Array]:
        return start.real * (np.exp(own[1]) - 1j * own[0]), np.exp(own[2:])

    def deviance(own: Array) -> float:
        """A pause is the start of a longer one, so one factor serves them all."""
        pole, (left, wind, noise) = parts(own)
        decay = np.exp(pole * time)
        steady = wind * np.exp(pole.real * np.abs(lags) + 1j * pole.imag * lags)
        factor = np.linalg.cholesky(left * np.outer(decay, decay.conj()) + steady + (noise + 1e-9) * np.eye(time.size))
        terms = np.abs(solve_triangular(factor, slow, lower=True)) ** 2 + 2 * np.log(factor.diagonal().real)[:, None]
        return float(2 * terms[counted].sum() + np.sum(((own - usual) / PRIOR_STD) ** 2))

    usual = np.log([1, 1, np.mean(np.abs(slow[0]) ** 2) + 1e-9, 0.05, 0.5])
    bounds = Bounds(usual - 3 * PRIOR_STD, usual + 3 * PRIOR_STD)
    fit = minimize(deviance, usual, method="L-BFGS-B", bounds=bounds, tol=1e-6)
    pole, (left, wind, _) = parts(fit.x)
    steps, curvature = np.diag([0.02, 0.02, 0.2, 0.2, 0.1]), np.zeros((5, 5))
    for a, b in combinations_with_replacement(range(5), 2):
        corners = [i * j * deviance(fit.x + i * steps[a] + j * steps[b]) for i in (1, -1) for j in (1, -1)]
        curvature[a, b] = curvature[b, a] = sum(corners) / (8 * steps[a, a] * steps[b, b])
    firmness, axes = np.linalg.eigh(curvature)
    std = np.sqrt(axes**2 @ (1 / firmness.clip(PRIOR_STD.max() ** -2)))
    evidence = float(2 * counted.sum() - fit.fun)
    return Ringing(pole + 1j * start.imag, -start.real * std[0], -pole.real * std[1], evidence, bool(left > wind))
