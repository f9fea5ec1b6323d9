"""Better spatial filters for peaks whose places and widths are roughly known."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from twin.core.batching import in_step
from twin.modal.candidate import FEWEST_BINS, WIDEST_BAND
from twin.modal.cross_spectra import Cells, Channels, contrasts, loaded, refocused
from twin.modal.peaks import Peak, is_among
from twin.signals.arrays import fetch, kernel, put, xp
from twin.signals.spectra import Complex

BLURRED = 60  # times their decay rate, under which the squared distance of two poles leaves their shapes mixed
RIVAL = 4.0  # times less contrast than a mode, within which a combination may still hold some of it
REACH = (4, 12)  # the least and most of the band on either side, in half-widths
SPENT = 0.75  # modes in the band to each channel, which leaves some for the flanks of those beyond it


class _Cluster(NamedTuple):
    """Peaks that overlap, as one line in some cells."""

    cells: Cells
    first: int
    last: int
    centre: float
    half_width: float
    floor: float  # as a share of the lowest height
    lowest: Peak


def parted(channels: Channels, peaks: Sequence[Peak]) -> list[Peak]:
    """In the same order. Peaks that overlap and differ in shape are parted together."""
    if channels.count == 1:
        return list(peaks)
    clusters: list[list[Peak]] = []
    for peak in sorted(peaks, key=lambda peak: peak.centre):
        if clusters and peak.is_near(clusters[-1][-1]) and not is_among(peak, clusters[-1]):
            clusters[-1].append(peak)
        else:
            clusters.append([peak])
    found = in_step(partial(_with_filters, channels, peaks), clusters)
    better = {old: new for pair in zip(clusters, found, strict=True) for old, new in zip(*pair, strict=True)}
    return [better[peak] for peak in peaks]


def _with_filters(channels: Channels, every: Sequence[Peak], peaks: list[Peak]) -> list[Peak]:
    centre, cells = (peaks[0].centre + peaks[-1].centre) / 2, channels.cells
    width = max(peaks[-1].centre - centre + sum(peak.half_width for peak in peaks) / len(peaks), 0.5)
    # Each mode in the band takes one channel to keep out, so among many the band is narrower.
    beyond = sorted(abs(peak.centre - centre) for peak in every)[max(int(SPENT * channels.count), len(peaks)) :]
    widths = float(np.clip(min(beyond, default=np.inf) / width, *REACH))
    reach = max(min(widths * width, WIDEST_BAND * centre), FEWEST_BINS)
    first, last = cells.edges[:-1].searchsorted([max(centre - reach, 3), centre + reach]).tolist()
    if last - first < 4:
        return peaks
    floor = min(peak.floor / peak.height for peak in peaks)
    own, shape, ratios, weights, shapes = _likeliest(_Cluster(cells, first, last, centre, width, floor, peaks[0]))
    if len(peaks) == 1:
        return [replace(peaks[0], weights=own, shape=shape)]
    # A neighbour may have as much contrast as the cluster's own modes, and is then parted from them too.
    least = ratios[_holding(peaks, weights, shapes)].min()
    weights, shapes = weights[ratios >= least / RIVAL], shapes[ratios >= least / RIVAL]
    brevity = np.clip(np.sqrt(least), 1, widths / 2)  # short lags tell the most, where noise allows
    low, high = cells.edges[[first, last]]
    (responses,) = fetch(put(weights.conj()) @ channels.clear[:, low:high])
    poles, mixing = _poles(responses, np.arange(low, high) - centre, max(width * brevity, 2))
    weights, shapes = np.linalg.pinv(mixing).conj() @ weights, mixing.T @ shapes
    kept = _holding(peaks, weights, shapes)
    poles, weights, shapes = poles[kept], weights[kept], shapes[kept]
    return [
        replace(peak, centre=centre + np.clip(pole.imag, -width, width), weights=own * size, shape=shape / size)
        for peak, pole, own, shape, size in zip(
            peaks, poles, weights, shapes, np.linalg.norm(shapes, axis=1), strict=True
        )
    ]


def _holding(peaks: Sequence[Peak], weights: Complex, shapes: Complex) -> np.ndarray:
    """The indices, in order, of the combinations along which most of the peaks lie: one for each peak."""
    shares = np.sum([(weights.conj() @ peak.shape * (shapes @ peak.weights.conj())).real for peak in peaks], axis=0)
    return np.sort(np.argsort(-shares)[: len(peaks)])


@kernel(lambda one: (len(one.lowest.weights), 100 * len(one.lowest.weights) ** 2))
def _likeliest(clusters: list[_Cluster]) -> Iterable[tuple[np.ndarray, ...]]:
    """The filter and shape that carry on from the lowest peak's, and all the `contrasts`.

    They are the most likely ones: each bin counts against them by how weak the modes are there.
    """
    length = max(one.last - one.first for one in clusters)
    (low, counts), high = np.zeros((2, len(clusters), length)), np.ones((len(clusters), length))
    for number, (cells, first, last, *_) in enumerate(clusters):
        own = number, slice(last - first)
        low[own], high[own], counts[own] = (
            cells.edges[first:last],
            cells.edges[first + 1 : last + 1],
            cells.counts[first:last],
        )
    centre, width, floor = np.array([(one.centre + 0.5, one.half_width, one.floor) for one in clusters]).T[..., None]
    line = (np.arctan((high - centre) / width) - np.arctan((low - centre) / width)) * width / (high - low)
    faint = 1 / (floor + line)
    shares = put(np.stack([each / (np.vecdot(each, counts)[:, None] + 1e-300) for each in (line, faint)], 1) + 0j)
    sums = [one.cells.sums[one.first : one.last] for one in clusters]
    means = xp.stack(
        [share[:, : len(own)] @ own.reshape(len(own), -1) for share, own in zip(shares, sums, strict=True)]
    )
    means = means.reshape(len(clusters), 2, *sums[0].shape[1:])
    bins = np.vecdot(faint, counts) ** 2 / (np.vecdot(faint**2, counts) + 1e-300)
    found = contrasts(means[:, 0], loaded(means[:, 1], put(bins[:, None])))
    focus = refocused(put([one.lowest.weights for one in clusters]), put([one.lowest.shape for one in clusters]), found)
    return zip(*fetch(*focus, *found), strict=True)


def _poles(responses: Complex, offsets: np.ndarray, width: float) -> tuple[Complex, Complex]:
    """Modes that overlap are alike in contrast, so their filters mix them. Their poles tell them apart.

    Weights with no pole on the causal side pick the modes' residues out of the spectrum, as positive lags do.
    Gives the poles, lowest first, and how much of each the responses hold: (response, mode).
    """
    causal = 1 / (width - 1j * offsets)
    first, second = (responses * each @ responses.conj().T for each in (causal * causal, causal * causal * causal))
    roots, mixing = np.linalg.eig(second @ np.linalg.pinv(first))
    poles = width - 1 / roots
    if len(poles) == 2 and abs(np.diff(poles)[0]) ** 2 < BLURRED * np.abs(poles.real).mean():
        # The record hardly tells these two apart, and it helps to take their loads for independent.
        weighted = responses * np.abs(causal) ** 2
        along = np.exp(-1j * np.angle(np.diff(poles)[0])) * (width + 1j * offsets) * causal
        whitening = np.linalg.inv(root := np.linalg.cholesky(weighted @ responses.conj().T))
        directions = np.linalg.eigh(whitening @ (weighted * along.real) @ responses.conj().T @ whitening.conj().T)[1]
        mixing = root @ directions
        unmixing = np.linalg.inv(mixing)
        poles = width - np.divide(*(np.diag(unmixing @ each @ unmixing.conj().T) for each in (first, second)))
    return poles[order := np.argsort(poles.imag)], mixing[:, order]
