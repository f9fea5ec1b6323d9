"""How the axles' loads swing about their means: as any lorry's may, and then as one crossing shows that they did.

A body on its springs is an oscillator that the road drives at random. Its frequency and damping are unknown, and so is
whether the axles swing together or each by itself. The spectra of a grid of them are averaged by their likelihoods.
`hertz` are those of the cosines: the multiples of the first.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from twin_ingest.core.record import Array

USUAL = 1.7  # Hz, about which a laden body bounces
SWAY = 0.015  # of the usual spectral density: what the deck's sag and long waves in the road add below it
BODY_BAND = (1.2, 4.0)  # Hz: from air springs to stiff leaf springs
FREQUENCIES = np.geomspace(*BODY_BAND, 10)
DAMPINGS = np.array([0.0, 0.2])  # of leaf springs that friction has locked, and of dampers
BESIDES = 0.15  # of the usual bounce: the pitch and roll that one oscillator leaves out
HOP, HOP_BAND = 0.5, (8.0, 15.0)  # each axle's hop on its tyres, over the body's bounce, and its frequencies in Hz


class Bounce(NamedTuple):
    """The deviation of each cosine in the loads, for a body whose bounce has an rms of 1."""

    own: Array  # of each axle by itself
    shared: Array  # of all together

    def by_axle(self, axles: int) -> Array:
        """A row for each, and a last one for all together."""
        return np.array([*[self.own] * axles, self.shared])


def usual_bounce(hertz: Array) -> Bounce:
    return _with_hop(hertz, *[_usual(hertz) / 2] * 2)


def background_bounce(hertz: Array) -> Bounce:
    """What is there besides any one oscillator."""
    return _with_hop(hertz, *[BESIDES**2 * _usual(hertz) / 2] * 2)


def shown_bounce(hertz: Array, swings: Array, residual: Array) -> Bounce:
    """`swings` (axle, cosine, value) are the responses to each cosine in each axle's load, at the size of the bounce.

    Their values and those of the `residual` are in deviations of every other error, with the background.
    """
    spectra = np.vstack([_oscillators(hertz), _usual(hertz)])
    likelihoods = [_log_likelihoods(spectra, each, residual) for each in (swings, swings.sum(axis=0, keepdims=True))]
    return Bounce(*np.sqrt(softmax(likelihoods) @ spectra + np.square(background_bounce(hertz))))


def _usual(hertz: Array) -> Array:
    """The variance of each cosine, which add up to 1."""
    ratio = hertz / USUAL
    return np.asarray((ratio**4 / (1 + ratio**6) + SWAY) * ratio[0] / 1.05)


def _with_hop(hertz: Array, own: Array, shared: Array) -> Bounce:
    middle, reach = np.mean(HOP_BAND), np.ptp(HOP_BAND) / 2
    hop = HOP**2 * hertz[0] / (2 * reach) / (1 + ((hertz - middle) / reach) ** 4)
    return Bounce(np.sqrt(own + hop), np.sqrt(shared))


def _oscillators(hertz: Array) -> Array:
    """The same of each: (oscillator, cosine). No peak is narrower than the cosines can show."""
    ratio = hertz / FREQUENCIES[:, None]
    damping = np.hypot(DAMPINGS[:, None, None], ratio[:, :1] / 2)
    density = ratio**2 / ((1 - ratio**2) ** 2 + (2 * damping * ratio) ** 2)  # a road's slope is white, by ISO 8608
    return np.asarray(density * ratio[:, :1] * 4 * damping / np.pi).reshape(-1, hertz.size)


def _log_likelihoods(spectra: Array, swings: Array, residual: Array) -> Array:
    """The last pivot of each bordered matrix is what that spectrum leaves of the residual."""
    rows = np.vstack([*swings, residual])
    count = len(rows) - 1
    bordered = np.repeat((rows @ rows.T)[None], len(spectra), axis=0)
    variances = np.tile(spectra, len(swings))
    bordered[:, range(count), range(count)] += 1 / variances
    pivots = np.linalg.diagonal(np.linalg.cholesky(bordered)) ** 2
    return np.asarray(-(pivots[:, -1] + np.log(pivots[:, :-1] * variances).sum(axis=1)) / 2)
