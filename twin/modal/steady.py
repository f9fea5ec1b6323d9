"""Peaks under a steady random load: each is parted from the rest, fitted, and tested against a smooth spectrum."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from twin.core.batching import in_step
from twin.modal import whittle
from twin.modal.bands import Band
from twin.modal.candidate import FEWEST_BINS, WIDEST_BAND, ModeCandidate, is_plausible, pull_of_vehicles, room
from twin.modal.course import course_of
from twin.modal.cross_spectra import Channels
from twin.modal.parting import parted
from twin.modal.peaks import Peak
from twin.modal.periodogram import Periodogram
from twin.modal.whittle import CENTRE, DAMPING, FLOOR, HEIGHT, Fitting
from twin_ingest.core.record import Array

REACHES = (40, 12, 5)  # of a band on either side, in half-widths of its peak: the widest that the curve fits is used
MISFIT = 0.002  # the chance below which a curve does not fit
HUMP = 13  # times its misfit, that a curve must gain on a smooth spectrum
SINUSOID = 0.54  # the unevenness of motion below which a peak is a line in the load
FALSE_MODES = 1e-5  # the chance that noise at one place passes for a mode


@dataclass(frozen=True, eq=False)
class SteadyPeak:
    """A peak as if its load were steady."""

    mode: ModeCandidate | None
    unevenness: float  # of that load in truth


def read_steady(channels: Channels, peaks: Sequence[Peak], modes: Sequence[Peak] | None = None) -> list[SteadyPeak]:
    """Each band stops short of the neighbours that its filter lets through.

    They are the `modes`, whose flanks are then allowed for. Until those are known, any of the peaks may be one.
    """
    neighbours, modes = peaks if modes is None else modes, modes or []

    def first_fits(peaks: Sequence[Peak], steps: int) -> list[tuple[Peak, Array]]:
        return in_step(lambda peak: _first_fit(channels, peak, room(peak, neighbours), modes, steps), peaks)

    rough = first_fits(peaks, 5)
    peaks = parted(channels, [peak for peak, _ in rough])
    if any(peak.centre != before.centre for peak, (before, _) in zip(peaks, rough, strict=True)):
        rough = first_fits(peaks, 2)
    else:
        rough = [(peak, curve) for peak, (_, curve) in zip(peaks, rough, strict=True)]
    return in_step(lambda one: _read(channels, *one, room(one[0], neighbours), modes), rough)


def _first_fit(
    channels: Channels, peak: Peak, space: tuple[float, float], modes: Sequence[Peak], steps: int
) -> tuple[Peak, Array]:
    """The peak where a rough fit places it, and its curve."""
    band = band_round(channels, peak, 10, space)
    curve = whittle.fit(Fitting(Periodogram(Band(channels, peak, band), [band], modes), steps)).curves[0]
    return _placed(peak, curve, band) or peak, curve


def _read(
    channels: Channels, rough: Peak, start: Array, space: tuple[float, float], modes: Sequence[Peak]
) -> SteadyPeak:
    bands = [band_round(channels, rough, reach, space) for reach in REACHES]
    fits = whittle.fit(Fitting(Periodogram(Band(channels, rough, bands[0]), bands, modes), 15, start))
    freedom = np.maximum((fits.groups.counts > 0).sum(1) - 5, 1)
    misfit = np.maximum(fits.deviance - chdtri(freedom, MISFIT), 0)
    choice = next((number for number, own in enumerate(misfit) if own == 0), len(bands) - 1)
    if not (peak := _placed(rough, fits.curves[choice], bands[choice])):
        return SteadyPeak(None, max(course_of((Band(channels, rough, bands[-1]), whittle.curve_of(rough)))[:2]))
    uneven, fitful, drift, epoch = course_of((Band(channels, peak, bands[max(choice, 1)]), fits.curves[choice]))
    # An uneven load leaves fewer independent bins than there seem to be.
    inflation = np.maximum(fits.deviance / chdtri(freedom, 0.2), max(uneven * channels.spectra.coverage, 1))
    # Any hump is more like the curve than a smooth spectrum is, so what the curve misses counts against it.
    evidence = ((fits.smooth_deviance - fits.deviance - HUMP * misfit) / inflation).max()
    # What the curve misses beyond chance is no noise, and does not average out.
    variances = fits.variances[choice] * (inflation[choice] + misfit[choice] / 3)
    variances[CENTRE] += (pull_of_vehicles(peak, max(uneven, fitful)) / peak.centre) ** 2
    energy = fits.groups.power[choice] @ fits.groups.counts[choice] / channels.spectra.coverage
    mode = candidate_of(peak, variances, drift, evidence, bands[choice], energy)
    return SteadyPeak(replace(mode, epoch=epoch) if mode and fitful > SINUSOID else None, max(uneven, fitful))


def band_round(channels: Channels, peak: Peak, half_widths: float, space: tuple[float, float]) -> slice:
    reach = max(min(half_widths * max(peak.half_width, 1), WIDEST_BAND * peak.centre), FEWEST_BINS)
    low, high = peak.centre - min(reach, space[0] / 2), peak.centre + min(reach, space[1] / 2)
    return slice(max(round(low), 3), min(round(high) + 1, channels.bins))


def _placed(peak: Peak, curve: Array, band: slice) -> Peak | None:
    """The peak as the curve has it, if the band holds that."""
    height, centre, damping, floor = np.exp(curve[[HEIGHT, CENTRE, DAMPING, FLOOR]]).tolist()
    if min(centre - band.start, band.stop - 1 - centre) < max(damping * centre, 2):
        return None
    return replace(peak, centre=centre, half_width=damping * centre, height=height, floor=floor)


def candidate_of(
    peak: Peak, variances: Array, shift: float, evidence: float, band: slice, energy: float
) -> ModeCandidate | None:
    # The filter has two ways to fit chance for each further signal, and the curve has three.
    least = chdtri(2 * peak.rank + 1, FALSE_MODES)
    if not (is_plausible(peak) and peak.height > peak.floor and evidence > least):
        return None
    # Random load lets the phase wander, and a peak narrower than a bin or two could hide that.
    wander = (2 * np.pi * peak.half_width + 3) / (2 * np.pi) ** 2
    centre_std = np.sqrt(max(variances[CENTRE] * peak.centre**2, wander))
    # A drift is itself a misfit, so it is judged against the deviation that the peak would have without one.
    drift = 2 * shift * (abs(shift) > 4 * 2 * min(centre_std, 1.5 * np.sqrt(wander)))
    return ModeCandidate(peak, centre_std, peak.half_width * np.sqrt(variances[DAMPING]), drift, evidence, band, energy)
