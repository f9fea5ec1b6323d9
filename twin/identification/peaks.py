"""Peaks that stand out of a record's spectrum, found with no model in mind."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import gammainccinv

from twin.identification.spectra import Complex, Spectra
from twin_ingest.record import Array

WIDTH = 0.008  # of a band, as a share of its frequency
FEWEST_CYCLES = 8
FALSE_PEAKS = 1e-7  # the chance that a band of noise passes for one
MOST_PEAKS = 30
LEAST_RISE = 1.6  # the factor by which a peak exceeds its background, and the dip before a higher peak
DECAY_RISE = 2.5  # the same, where only the spectrum's smoothness vouches for it
SMOOTHNESS = 0.27  # a tenth of what noise in one bin gives for the squared median bend of ln power


@dataclass(frozen=True, eq=False)
class Peak:
    omega: float
    prominence: float  # ln of its power over the background's
    shape: Complex  # (sensor,), of unit length, in the units of the spectra
    scale: Array  # (sensor,): what turns a model's shape into those units
    power: float  # in each bin, in units of the noise
    remainders: Array  # (sensor,): the rms of all that has not this shape
    low: bool  # it counts only because the spectrum is smooth

    @property
    def remainder(self) -> float:
        """At the median sensor, so that a faulty one does not count."""
        return float(np.median(self.remainders[self.scale != 0] if self.scale.any() else 0))


def smoothed(spectra: Spectra) -> tuple[np.ndarray, Array]:
    """The edges of bands of equal relative width, in bins, and the mean power in each."""
    power = spectra.power()
    edges = np.unique(np.geomspace(2, len(power), round(np.log(len(power) / 2) / WIDTH)).round().astype(int))
    return edges, np.add.reduceat(power, edges[:-1]) / np.diff(edges)


def find_peaks(spectra: Spectra, lowest: float) -> list[Peak]:
    """Those above the circular frequency `lowest`, lowest first."""
    edges, power = smoothed(spectra)
    centres, independent = (edges[:-1] + edges[1:] - 1) / 2, np.maximum(np.diff(edges) * spectra.coverage, 1)
    background = _background(power, centres)
    # Sensors may share their noise, so they are not counted as independent.
    if_random = np.maximum(_by_chance(independent), LEAST_RISE)
    # A decay's spectrum is far smoother than chance leaves one, and its peaks may be low and broad.
    roughness = _background(np.abs(np.diff(np.log(power + 1e-300), 2, prepend=0, append=0)), centres)
    as_if = np.clip(SMOOTHNESS * spectra.coverage**4 / np.maximum(roughness, 0.01) ** 2, 1, None)
    rise = np.minimum(if_random, np.maximum(_by_chance(as_if), DECAY_RISE))
    standing = (power > rise * background) & (centres >= max(FEWEST_CYCLES, lowest / spectra.step))
    standing[-2:] = False
    tops: list[int] = []
    for band in sorted(np.flatnonzero(standing).tolist(), key=lambda band: -power[band]):
        valleys = (power[min(band, top) : max(band, top) + 1].min() for top in tops)
        highest = power[band] == power[band - 1 : band + 2].max()
        if highest and all(power[band] > rise[band] * valley for valley in valleys):
            tops.append(band)
    prominence = np.log(power / background)
    tops = sorted(sorted(tops, key=lambda band: -prominence[band])[:MOST_PEAKS])
    low = power <= if_random * background
    return [_peak(spectra, edges[band - 1], edges[band + 2], prominence[band], low=low[band]) for band in tops]


def _by_chance(bins: Array) -> Array:
    """The most by which a mean of so many bins of noise exceeds its median."""
    return np.asarray(gammainccinv(bins, FALSE_PEAKS) / gammainccinv(bins, 0.5))


def _background(power: Array, centres: Array) -> Array:
    """The median within a quarter of each band's frequency, and over at least 6 bands on each side."""
    reach = round(0.25 / WIDTH)
    windows = sliding_window_view(np.pad(power, reach, "reflect"), 2 * reach + 1)
    own = np.clip(0.25 * centres, 6, reach).round()[:, None]
    ranked = np.sort(np.where(np.abs(np.arange(-reach, reach + 1)) <= own, windows, np.inf), 1)
    return np.take_along_axis(ranked, own.astype(int), 1)[:, 0].clip(1e-300)


def _peak(spectra: Spectra, first: int, last: int, prominence: float, *, low: bool) -> Peak:
    values = spectra.values[:, first:last]
    strengths, shapes = np.linalg.eigh(values @ values.conj().T / (last - first))
    shape = shapes[:, -1]
    response = shape.conj() @ values
    power = np.abs(response) ** 2
    omega = spectra.step * (power @ np.arange(first, last)) / power.sum()
    rest = np.abs(values - np.outer(shape, response)) ** 2
    return Peak(omega, prominence, shape, spectra.scale(omega), strengths[-1], np.sqrt(rest.mean(1)), low)
