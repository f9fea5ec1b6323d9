"""How the axles' loads swing about their means: as any lorry's may, and then as one crossing shows that they did.

A body on its springs is an oscillator that the road drives at random. Its frequency and damping are unknown, and so is
whether the axles swing together or each by itself. The spectra of a grid of them are averaged by their likelihoods.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from twin_ingest.core.record import Array

USUAL = 1.7  # Hz, about which a laden body bounces
SWAY = 0.015  # of the usual spectral density: what the deck's sag and long waves in the road add below it
FREQUENCIES = np.geomspace(1.2, 4.0, 10)  # Hz: from air springs to stiff leaf springs
DAMPINGS = np.array([0.0, 0.2])  # of leaf springs that friction has locked, and of dampers
BESIDES = 0.15  # of the usual bounce: the pitch, roll and hop that one oscillator leaves out


class Bounce(NamedTuple):
    """The deviation of each cosine but the constant one, in a bounce whose rms is 1."""

    own: Array  # of each axle by itself
    shared: Array  # of all together

    def by_axle(self, axles: int) -> Array:
        """A row for each, and a last one for all together."""
        return np.array([*[self.own] * axles, self.shared])


def usual_bounce(hertz: Array) -> Bounce:
    ratio = hertz[1:] / USUAL
    density = (ratio**4 / (1 + ratio**6) + SWAY) / (USUAL * 1.05)  # it integrates to 1
    return Bounce(*[np.sqrt(density * hertz[1] / 2)] * 2)


def shown_bounce(hertz: Array, swings: Array, residual: Array) -> Bounce:
    """`swings` (axle, cosine, value) are the responses to each cosine in each axle's load, at the size of the bounce.

    Their values and those of the `residual` are in deviations of every other error.
    """
    usual = usual_bounce(hertz).own ** 2
    spectra = np.vstack([_oscillators(hertz), 2 * usual])
    likelihoods = [_log_likelihoods(spectra, each, residual) for each in (swings, swings.sum(axis=0, keepdims=True))]
    return Bounce(*np.sqrt(softmax(likelihoods) @ spectra + BESIDES**2 * usual))


def _oscillators(hertz: Array) -> Array:
    """The variance of each cosine: (oscillator, cosine). No peak is narrower than the cosines can show."""
    ratio = hertz[1:] / FREQUENCIES[:, None]
    damping = np.hypot(DAMPINGS[:, None, None], ratio[:, :1] / 2)
    density = ratio**4 / ((1 - ratio**2) ** 2 + (2 * damping * ratio) ** 2) / (1 + ratio**2)
    area = np.pi / 4 * (1 + 2 * damping) / (2 * damping * (1 + damping))
    return np.asarray(density * ratio[:, :1] / area).reshape(-1, hertz.size - 1)


def _log_likelihoods(spectra: Array, swings: Array, residual: Array) -> Array:
    """The last pivot of each bordered matrix is what that spectrum leaves of the residual."""
    rows = np.vstack([*swings, residual])
    count = len(rows) - 1
    bordered = np.repeat((rows @ rows.T)[None], len(spectra), axis=0)
    variances = np.tile(spectra, len(swings))
    bordered[:, range(count), range(count)] += 1 / variances
    pivots = np.linalg.diagonal(np.linalg.cholesky(bordered)) ** 2
    return np.asarray(-(pivots[:, -1] + np.log(pivots[:, :-1] * variances).sum(axis=1)) / 2)
