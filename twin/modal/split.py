"""Two modes of one shape that merge into a broad double hump, as those of a tuned damper do. No filter parts them.

Their power is height r^tilt |P(z)|² / |P(a) P(b)|² + floor, where each P is a pair of poles, and the zero z lies
between the modes a and b.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from twin.core.batching import in_step
from twin.modal import whittle
from twin.modal.bands import Band
from twin.modal.candidate import ModeCandidate, room
from twin.modal.course import course_of
from twin.modal.cross_spectra import Channels
from twin.modal.free_poles import STEADY
from twin.modal.peaks import Peak
from twin.modal.periodogram import Periodogram
from twin.modal.steady import FALSE_MODES, MISFIT, REACHES, SINUSOID, band_round, candidate_of
from twin.modal.whittle import CENTRE, DAMPING, FLOOR, HEIGHT, TILT, Fits, Fitting
from twin_ingest.core.record import Array

ASIDE = 4.0  # deviations, as far as which a pole's likelihood must fall as a normal one's does


def split_modes(channels: Channels, peaks: Sequence[Peak], modes: Sequence[Peak]) -> list[ModeCandidate]:
    """Of `peaks` that are none of the `modes`, those that no single resonance fits and a pair of them does."""
    bands = [Band(channels, peak, band_round(channels, peak, REACHES[0], room(peak, modes))) for peak in peaks]
    singles = in_step(lambda band: whittle.fit(Fitting(Periodogram(band, [band.bins], modes), 15)), bands)
    found: list[ModeCandidate] = []
    for band, single in zip(bands, singles, strict=True):
        used, deviance = np.count_nonzero(single.groups.counts), single.deviance[0]
        misfits = used > 18 and chdtri(used - 5, FALSE_MODES) < deviance < single.smooth_deviance[0]
        if misfits and not any(mode.band.start < band.peak.centre < mode.band.stop for mode in found):
            found += _pair(band, single)
    return found


def _pair(band: Band, single: Fits) -> list[ModeCandidate]:
    from scipy.optimize import least_squares  # slow to import, and seldom needed

    bins, power, counts, _, neighbours = (each[single.groups.counts > 0] for each in single.groups)
    curve, energy = single.curves[0], power @ counts / band.channels.spectra.coverage

    def poles(at: Array, centre: float, damping: float) -> Array:
        squares = np.exp(2 * (np.log(at) - centre))
        return np.asarray((1 - squares) ** 2 + 4 * np.exp(2 * damping) * squares)

    def resonant(own: Array, at: Array) -> Array:
        lower, upper, lower_damping, upper_damping, between, zero_damping, height, tilt, _ = own
        zero = poles(at, lower + between * (upper - lower), zero_damping)
        size = np.exp(height + tilt * (np.log(at) - curve[CENTRE]))
        return np.asarray(size * zero / (poles(at, lower, lower_damping) * poles(at, upper, upper_damping)))

    def residuals(own: Array) -> Array:
        """Their squares add up to Whittle's deviance."""
        ratios = power / (resonant(own, bins) + np.exp(own[-1]) + neighbours)
        return np.asarray(np.sign(ratios - 1) * np.sqrt(2 * counts * np.abs(ratios - 1 - np.log(ratios))))

    centre, damping, width = curve[CENTRE], curve[DAMPING], np.exp(curve[DAMPING])
    height = curve[HEIGHT] + np.log(4 * width**2)
    start = np.r_[centre - 0.7 * width, centre + 0.7 * width, damping - 0.7, damping - 0.7, 0.5, damping, height]
    start = np.r_[start, curve[[TILT, FLOOR]]]
    reach = np.array([3 * width, 3 * width, 5, 5, 0.5, 3, 10, 10, 10])
    fit = least_squares(residuals, start, bounds=(start - reach, start + reach), x_scale=reach, max_nfev=40)
    if 2 * fit.cost > 1.2 * chdtri(len(bins) - len(start), MISFIT):
        return []
    slopes = np.asarray(fit.jac)
    variances = np.diag(np.linalg.inv(slopes.T @ slopes + np.diag(reach**-2))).copy()

    def rise(pole: int, by: float) -> float:
        """Of the deviance, with this pole held aside and all else fitted again."""
        place, free = fit.x[pole] + by, np.arange(len(start)) != pole

        def held(others: Array) -> Array:
            return residuals(np.insert(others, pole, place))

        bounds = (start - reach)[free], (start + reach)[free]
        again = least_squares(held, fit.x[free], bounds=bounds, x_scale=reach[free], ftol=1e-3)
        return float(2 * (again.cost - fit.cost))

    # The zero can make up for much of a pole's move, so the deviance rises more slowly than its curvature says.
    for pole, std in enumerate(np.sqrt(variances[:2])):
        variances[pole] *= ASIDE**2 / np.clip(min(rise(pole, -ASIDE * std), rise(pole, ASIDE * std)), 1, ASIDE**2)
    pair = []
    for place, spread in zip(fit.x[:4].reshape(2, 2).T, variances[:4].reshape(2, 2).T, strict=True):
        (at, ratio), floor = np.exp(place), np.exp(fit.x[-1])
        own = replace(band.peak, centre=at, half_width=at * ratio, height=float(resonant(fit.x, at)), floor=floor)
        # A mode whose frequency steps within the record has two humps too, but each moves for part of the time only.
        unevenness = course_of((band._replace(peak=own), np.r_[np.log(own.height), place, curve[TILT:]])).fitful
        if SINUSOID < unevenness < STEADY:
            evidence = single.smooth_deviance[0] / 2 - fit.cost
            pair.append(candidate_of(own, np.r_[0, spread], 0.0, evidence, band.bins, energy))
    return [mode for mode in pair if mode] if len(pair) == 2 and all(pair) else []
