"""The periodogram round a peak, averaged in groups of bins that are narrow at the peak and widen down its flanks."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twin.modal.bands import Band, responses
from twin.modal.candidate import leaking
from twin.modal.peaks import Peak
from twin.signals.arrays import Tensor, in_runs, power_of, put, xp

GROUPS = 40
FELT = 0.02  # of a flank: what a neighbour must add to show in some thousands of bins


class Periodogram(NamedTuple):
    band: Band
    parts: Sequence[slice]  # of its bins, each of which is grouped by itself
    modes: Sequence[Peak]  # whose flanks may reach into it


class Groups(NamedTuple):
    """Means over groups of bins: (part, group). A group may have no bins."""

    bins: Tensor  # the mean frequency, in bins
    power: Tensor
    counts: Tensor  # of independent bins
    across: Tensor  # from −1 to 1 over the part
    neighbours: Tensor  # their expected power


def grouped(requests: Sequence[Periodogram]) -> Groups:
    """The parts of all, one after another. Each request has as many."""
    parts = np.array([[(part.start, part.stop) for part in one.parts] for one in requests])
    low, high = parts[..., :1], parts[..., 1:]  # (request, part, 1)
    high = low + (high - low) * (high > low + 1)  # one bin is no better than none
    peaks = np.array([[(one.band.peak.centre, max(one.band.peak.half_width, 1))] for one in requests])
    centre, width = peaks[..., :1], peaks[..., 1:]
    ends = [np.arcsinh((end - centre) / width) for end in (low, high - 1)]
    firsts = centre + width * np.sinh(ends[0] + (ends[1] - ends[0]) / GROUPS * np.arange(GROUPS))
    edges = np.concatenate([np.ceil(firsts - 1e-6).astype(int).clip(low, high), high], -1)
    counts, bins, neighbours = np.diff(edges) * 1.0, (edges[..., :-1] + edges[..., 1:] - 1) / 2, np.zeros(firsts.shape)
    for number, ((channels, peak, _), _, modes) in enumerate(requests):
        if channels.clear is not channels.values:
            usable = channels.spectra.usable
            counts[number], moments = (
                np.diff(np.r_[0, each.cumsum()][edges[number]]) for each in (usable, usable * np.arange(len(usable)))
            )
            bins[number] = moments / counts[number].clip(1)
        for other in leaking(peak, modes, FELT):
            flank = 1 / (1 + ((bins[number] - other.centre) / other.half_width) ** 2)
            neighbours[number] += other.height * peak.passes(other) * flank
    filled, coverage = counts > 0, np.array([one.band.channels.spectra.coverage for one in requests])[:, None, None]
    across = filled * (2 * (bins - low) / (high - 1 - low).clip(1) - 1)
    table = np.array([np.where(filled, bins, centre), counts * coverage, across, neighbours, counts.clip(1), ~filled])
    middles, independent, across, neighbours, sizes, empty = put(table.reshape(len(table), -1, GROUPS))
    bands = [(one.band, own) for one, own in zip(requests, edges, strict=True)]
    sums = xp.concat(in_runs(_summed, bands, lambda one: (one[0].length.bit_length(), 4 * one[0].length)))
    return Groups(middles, (sums / sizes).clip(1e-150) + empty, independent, across, neighbours)


def _summed(requests: list[tuple[Band, NDArray[np.intp]]]) -> Iterable[Tensor]:
    """The power of each band between its edges (part, edge)."""
    bands = [band for band, _ in requests]
    power = power_of(responses(bands, 1 + max(band.length for band in bands)))
    edges = put([(own - band.bins.start).clip(0, band.length) for band, own in requests])
    rows = put(np.arange(len(bands))[:, None, None])
    before = power.cumsum(-1)[rows, edges] - power[rows, edges]
    return list(before[..., 1:] - before[..., :-1])
