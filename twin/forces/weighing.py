"""The best linear estimate of every shape's amplitude, in each block of time and band of frequency.

The amplitudes have two sources: an unknown load that may be anywhere, and each mode's own ringing. The errors have
three: white noise, a misfit in proportion to the signal, and drift. The variance of each source is the most likely
one given the readings, found by multiplicative updates.
"""

from dataclasses import dataclass

import numpy as np

from twin.forces.bands import OVERLAP, Bands
from twin.forces.signals import Signals, with_neighbours
from twin_ingest.record import Array

UPDATES = 8
RESONANCE = 25.0  # how much more power a mode is first taken to have in its own band than the load alone gives it
MISFIT = (3e-4, 1.5e-3, 10.0)  # least, first and greatest rms misfit of a sensor, as a share of its signal
QUIETEST = 0.02  # of the noise read off the spectrum, which an accelerometer's own signal inflates
UNSEEN = 0.3  # no mode is taken to be quieter than this share of what the readings could just detect
INERTIA = 1e-3  # keeps a source that the sensors cannot see at its first value
ABSENT = 1e30  # the noise of a sensor that takes no part


@dataclass(frozen=True, eq=False)
class Weights:
    gain: Array  # (block, band, trace, shape): amplitudes from positions
    prior: Array  # (block, band, shape): variances before the readings
    rows: Array  # (trace, shape)
    misfit: Array  # (trace,): as a share of its signal

    def covariance(self, factors: Array) -> Array:
        """Of the amplitudes' errors, summed over the bands with a factor for each: (block, shape, shape)."""
        blocks, shapes = len(self.gain), self.rows.shape[1]
        prior = self.prior * factors[:, None]
        explained = (self.rows * prior[:, :, None]).reshape(blocks, -1, shapes)
        covariance = -explained.mT @ self.gain.reshape(blocks, -1, shapes)
        covariance[:, range(shapes), range(shapes)] += prior.sum(axis=1)
        return covariance


def weigh(signals: Signals, positions: Array, rows: Array, bands: Bands, hertz: Array) -> Weights:
    """`rows` is what each trace reads of each shape, and `hertz` the frequencies of the shapes that are modes."""
    rows = rows / signals.scale[:, None]
    measured = with_neighbours(positions @ positions.mT / signals.block)  # (block, band, trace, trace)
    power = measured.diagonal(axis1=2, axis2=3)
    flexibility, ringing = _spectra(bands, hertz, rows.shape[1])
    sensitivity = (flexibility * (1 + ringing)) @ rows.T**2
    load = _typical(power + signals.noise, sensitivity, signals)
    signal = np.maximum(power, load * sensitivity)  # a dead sensor misfits by what it should have read
    own = load * flexibility * ringing
    ceiling = 100 * RESONANCE * load * flexibility
    own[..., hertz.size :] = ceiling[..., hertz.size :] = (power * signals.present) @ _inverse(
        rows[:, hertz.size :], rows
    )

    fixed = np.where(signals.present, signals.doubt[:, None] * signal, ABSENT)
    lowest = (np.arange(len(flexibility)) == 0)[:, None]
    loudness, misfit, drift = np.ones_like(power[:, :1]), np.full(len(rows), MISFIT[1] ** 2), signals.noise * lowest
    products = (rows[:, None] * rows).reshape(-1, rows.shape[1])
    weight = signals.share[:, None]  # a wide band holds more independent samples
    first_own, unseen = own, UNSEEN / np.sqrt(signals.block * weight)
    for update in range(UPDATES + 1):
        prior = own + load * flexibility
        expected = (prior.reshape(-1, rows.shape[1]) @ products.T).reshape(measured.shape)
        noise = fixed + loudness * signals.noise + misfit * signal + drift
        expected[..., range(len(rows)), range(len(rows))] += noise
        precision = np.linalg.inv(expected)
        if update == UPDATES:
            break
        # The likelihood's slope for each source is what the readings show of it, less what is now expected.
        both = np.stack([precision @ measured @ precision, precision])
        by_shape = (both.reshape(-1, len(products)) @ products).reshape(2, *prior.shape).clip(0)
        by_trace = both.diagonal(axis1=3, axis2=4).clip(0) * weight
        own = (own * _ratio(own * by_shape, INERTIA)).clip(
            np.minimum(first_own, unseen / (by_shape[1] + 1e-300)), ceiling
        )
        load = load * _ratio(load * (by_shape * flexibility).sum(axis=3, keepdims=True), INERTIA)
        loudness = (loudness * _ratio((by_trace * signals.noise).sum(axis=2, keepdims=True))).clip(QUIETEST)
        misfit = (misfit * _ratio((by_trace * signal).sum(axis=(1, 2)))).clip(MISFIT[0] ** 2, MISFIT[2] ** 2)
        drift = drift * _ratio(by_trace.sum(axis=1))
    gain = (precision.reshape(-1, len(rows)) @ rows).reshape(*power.shape, -1) * prior[:, :, None]
    return Weights(gain, prior, rows, np.sqrt(misfit))


def _spectra(bands: Bands, hertz: Array, shapes: int) -> tuple[Array, Array]:
    """Each shape's relative variance under the unknown load, and that of its ringing over it: (band, shape)."""
    low, high, first = bands.edges[:-1, None], bands.edges[1:, None], hertz[hertz > 0][0]
    middle = np.maximum(np.sqrt(low * high), first)
    rings = hertz <= np.maximum(high * OVERLAP, first)
    resonates = (hertz >= low / OVERLAP) & (hertz <= high * OVERLAP)
    known = ((0, 0), (0, shapes - hertz.size))
    return np.pad((middle / np.maximum(hertz, middle)) ** 4, known), np.pad(
        np.where(resonates, RESONANCE, rings), known
    )


def _typical(power: Array, sensitivity: Array, signals: Signals) -> Array:
    """The median, over the sensors of motion that are present, of the load that would explain each one's power."""
    counted = signals.present & (sensitivity > 1e-9 * sensitivity.max(axis=1, keepdims=True))
    loads = np.sort(np.where(counted, power / sensitivity.clip(1e-300), np.inf))
    median = np.take_along_axis(loads, counted.sum(axis=2, keepdims=True) // 2, axis=2)
    return np.where(np.isfinite(median), median, 0.0)


def _inverse(loaded: Array, rows: Array) -> Array:
    """The variance of each known load for a unit of power in each trace: (trace, load)."""
    reads_it = (loaded != 0) & (np.count_nonzero(rows, axis=1) == 1)[:, None]
    return np.asarray(reads_it / np.where(reads_it, loaded, 1.0) ** 2)


def _ratio(shown_and_expected: Array, inertia: float = 1e-20) -> Array:
    shown, expected = shown_and_expected + inertia
    return np.asarray(shown / expected)
