"""A second family of modes, with the member's shapes, so near that each peak is two: lateral beside vertical.

The measured frequencies then lie between the two families', and agree with each other. Only the peaks' outlines show
it, so each is fitted by Whittle's likelihood as one resonance and as two, at separations that all the peaks share.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, expit

from twin.identification.vibration import priors
from twin.modal.resonance import Resonance
from twin.signals.arrays import Tensor, fetch, kernel, power_of, put, xp
from twin.signals.spectra import Complex, Spectra
from twin_ingest.core.record import Array
from twin_models.core.gauss_newton import Quadratic, choose, descend

SEPARATIONS = np.append(0, np.geomspace(0.008, 0.09, 6))  # in ln ω; beyond them the two are measured apart
GROUPS, FEWEST_BINS = 40, 96
DISTINCT = 0.5  # the least part of a peak's shape that must be none of its neighbours'
MISFIT = 0.001  # the chance below which two resonances do not explain the outlines either, as under a train's rhythm
# A curve has ln of its height, ln of its upper resonance over its lower, its centre in half-widths, ln of its
# half-width, its tilt, ln of its floor, that one's slope, and ln of its separation over the shared one.
PRIOR_STD = np.array([10, 2, 10, 1, 6, 5, 1.5, 0.2])
BALANCE, CENTRE, FLOOR, STRETCH = 1, 2, 5, 7

_Curves = tuple[Tensor, Tensor, Tensor, Tensor]  # their parameters, the power over theirs, its slopes, and their costs


class _Outline(NamedTuple):
    """The periodogram round one peak, in groups of bins. Each is (..., group)."""

    offsets: Tensor  # in ln ω, from the peak as it was measured
    power: Tensor  # over its largest
    counts: Tensor  # of independent bins
    damping: Tensor


def doublings(spectra: Spectra, peaks: Mapping[Resonance, float], unpaired: Array) -> tuple[Array, Array]:
    """For each way in which the member may be one of two such families: its odds, and its ln ω² less the fitted.

    `peaks` has the fitted ω of each, and `unpaired` the ω of every other mode or resonance.
    """
    bands = {one: band for one in peaks if (band := _band(spectra, one, peaks, unpaired))}
    if not bands:
        return np.empty(0), np.empty(0)
    motions = fetch(*(put(weights) @ spectra.values[:, edges[0] : edges[-1]] for edges, weights in bands.values()))
    outlines = [_outline(spectra, one, bands[one][0], motion) for one, motion in zip(bands, motions, strict=True)]
    curves, costs, volumes = _fitted(np.array(outlines))  # (peak, separation, ...)
    freedom = np.array([[np.count_nonzero(one.counts) - 5] for one in outlines]).clip(1)
    # An uneven load leaves fewer independent bins than there seem to be, which shows in what no curve explains.
    evidence = -(costs / (costs.min(1, keepdims=True) / freedom).clip(1) + volumes) / 2
    # The other family need not show in every peak, so the odds on each one's being two may be low.
    doubled = evidence - evidence[:, :1] + np.log(priors.LOWER_SEEN)
    either = np.logaddexp(doubled, np.log1p(-priors.LOWER_SEEN))
    shown = np.exp(doubled - either) + 1e-100
    fitting = (shown * costs).sum(0) < chdtri((shown * freedom).sum(0).clip(1), MISFIT)
    odds = np.exp(either.sum(0).clip(max=100)) * (1 - (1 - shown).prod(0)) * fitting
    odds *= priors.OTHER_FAMILY * 4 * np.gradient(SEPARATIONS) * (SEPARATIONS > 0)  # above or below, in ln ω²
    omega, damping, fitted = np.array([(one.omega, one.damping, peaks[one]) for one in bands]).T[..., None]
    centres = np.log(omega / fitted) + damping * curves[..., CENTRE]
    each = [centres, curves[..., BALANCE], SEPARATIONS * np.exp(curves[..., STRETCH])]
    (centre, balance, apart), sides = (np.average(one, 0, shown * omega / damping) for one in each), np.c_[[-1, 1]]
    # The sensors were placed for the member's own modes, so these are likelier the stronger.
    return (odds * expit(sides * balance)).ravel(), (2 * centre + sides * apart).ravel()


def _band(
    spectra: Spectra, peak: Resonance, peaks: Iterable[Resonance], unpaired: Array
) -> tuple[np.ndarray, Complex] | None:
    """For a peak under a steady load: the edges of its groups of bins, and a filter that keeps its neighbours out.

    The groups are narrow at the peak, and widen down its flanks.
    """
    reach, width = SEPARATIONS[-1] + 4 * peak.damping, 2 * peak.damping
    offsets = width * np.sinh(np.arcsinh(reach / width) / GROUPS * np.arange(-GROUPS, GROUPS + 1, 2))
    edges = (peak.omega / spectra.step * np.exp(offsets)).round().astype(int)
    near = {one: gap for one in peaks if one is not peak and (gap := abs(np.log(one.omega / peak.omega))) < 1.5 * reach}
    crowded = min(near.values(), default=np.inf) < SEPARATIONS[-1] or any(
        abs(np.log(unpaired / peak.omega)) < 1.5 * reach
    )
    if peak.rings or crowded or edges[-1] - edges[0] < FEWEST_BINS or edges[-1] >= len(spectra.usable):
        return None
    heard = spectra.tops >= edges[-1] * spectra.step
    own, *others = (one.shape * spectra.scale(one.omega) * heard for one in (peak, *near))
    span = np.linalg.qr(np.reshape(others, (-1, len(own))).T)[0]
    weights = own - span @ (own @ span.conj())
    return (edges, weights.conj()) if np.linalg.norm(weights) > DISTINCT * np.linalg.norm(own) else None


def _outline(spectra: Spectra, peak: Resonance, edges: np.ndarray, motion: Complex) -> _Outline:
    bins, usable = np.arange(edges[0], edges[-1]), spectra.usable[edges[0] : edges[-1]]
    firsts = edges[:-1].clip(max=bins[-1]) - bins[0]
    counts, middles, power = np.add.reduceat([usable, usable * bins, usable * power_of(motion)], firsts, 1)
    middles, power = np.where(counts, middles, edges[:-1]) / counts.clip(1), power / counts.clip(1) + 1e-100
    counts *= spectra.coverage * (edges[1:] > edges[:-1])
    offsets = np.log(middles * spectra.step / peak.omega)
    return _Outline(offsets, power / power.max(), counts, np.full(GROUPS, peak.damping))


@kernel(lambda outlines: (None, outlines.size * len(SEPARATIONS) * len(PRIOR_STD) // len(_Outline._fields)))
def _fitted(records: list[Array]) -> Iterable[tuple[Array, Array, Array]]:
    """For each peak and separation: the curve, its deviance with its prior's, and ln of its information."""
    table = np.repeat(np.concatenate(records), len(SEPARATIONS), 0).swapaxes(0, 1)
    start, every = np.zeros((table.shape[1], len(PRIOR_STD))), _Outline(*table)
    start[:, FLOOR] = np.log(np.where(every.counts, every.power, 1).min(1) / 3 + 1e-12)
    every, usual, apart = _Outline(*put(table)), put(start), put(np.resize(SEPARATIONS, (len(start), 1)))
    firmness = put(np.diag(PRIOR_STD**-2))

    def at(curves: Tensor) -> _Curves:
        power, slopes = _curve(curves, every, apart)
        ratios = every.power / power
        deviance = 2 * (every.counts * (ratios - 1 - xp.log(ratios))).sum(1)
        return curves, ratios, slopes, deviance + ((curves - usual) ** 2 @ firmness).sum(1)

    def linearise(point: _Curves) -> Quadratic[_Curves]:
        curves, ratios, slopes, costs = point

        def trial(step: Tensor) -> tuple[_Curves, Tensor]:
            moved = at(curves + step / (xp.max(abs(step), axis=1, keepdims=True) / 1.5).clip(1))
            return moved, moved[-1]

        weighted = slopes * every.counts[:, None]
        gradient = (curves - usual) @ firmness - (weighted @ (ratios - 1)[..., None])[..., 0]
        return Quadratic(costs, gradient, weighted @ slopes.mT + firmness, trial)

    # The stronger of the two starts where the peak was measured, and the weaker on the side that fits it better.
    unit = put(np.eye(len(PRIOR_STD)))
    aside = apart / 2 / every.damping[:, :1] * unit[CENTRE] - 1.5 * xp.sign(apart) * unit[BALANCE]
    above, below = at(usual + aside), at(usual - aside)
    start = choose(above[-1] < below[-1], above, below)
    found = descend(linearise, start, steps=5, absolute=0.5, damping=1e-3, last_step=False)
    results = fetch(found.point[0], found.cost, xp.linalg.slogdet(found.last.hessian)[1])
    ends = np.cumsum([len(own) for own in records])[:-1]
    curves, costs, volumes = (np.split(one.reshape(-1, len(SEPARATIONS), *one.shape[1:]), ends) for one in results)
    return zip(curves, costs, volumes, strict=True)


def _curve(curves: Tensor, outline: _Outline, apart: Tensor) -> tuple[Tensor, Tensor]:
    """The power (curve, group), and its logarithm's derivatives (curve, parameter, group)."""
    height, balance, centre, width, tilt, floor, slope, stretch = curves.T[..., None]
    offsets, across, square = outline.offsets, outline.offsets / outline.offsets[:, -1:], xp.exp(2 * width)
    sides = put(np.array([-0.5, 0.5])[:, None, None])
    places, shares = sides * apart * xp.exp(stretch) / outline.damping, 1 / (1 + xp.exp(-2 * sides * balance))
    distances = offsets / outline.damping - centre - places  # (side, curve, group), in half-widths
    each = (peaks := 1 / (square + distances**2)) * shares * xp.exp(height + tilt * offsets)
    signal, noise, by_place = each.sum(0), xp.exp(floor + slope * across), 2 * each * peaks * distances
    by_balance, by_width = each[1] - signal * shares[1], -2 * square * (each * peaks).sum(0)
    slopes = [signal, by_balance, by_place.sum(0), by_width, signal * offsets, noise, noise * across]
    return signal + noise, xp.stack([*slopes, (by_place * places).sum(0)], axis=1) / (signal + noise)[:, None]
