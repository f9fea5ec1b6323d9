"""From one event to the convoys that explain it, if any do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import expit

from twin.traffic.axles import FAINT, ConvoyFit, as_axles, closest_joined, fewest_axles, on_grid, refined
from twin.traffic.cosines import Cosines
from twin.traffic.explanation import PRICE, Explanation, settled, tuned
from twin.traffic.grouping import LONGEST_VEHICLE, SAME_SPEED, apart, is_train, together
from twin.traffic.influence import Convoy
from twin.traffic.scatter import Scatter
from twin.traffic.search import FASTEST, SPEED_STEP, best_guess, fastest_shown, slow_part
from twin_ingest.core.record import Array

MOST_CONVOYS = 5
ROUNDS = 6  # of the search for a better explanation
UNUSUAL = 0.1  # of the slow readings, in rms: a misfit at which other explanations are tried, whatever the scatter
MISSING = FAINT / 2  # of the slow readings, in rms: no vehicle that could be weighed is missing from a closer fit
MEETING = 0.6  # of the speed of the one convoy that two which meet at midspan pass for
ONE_SHAPE = 0.05  # of the slow readings, in rms
TRAVELS = 1 / 3  # of the change of shape that the axles would cause: the least that the readings must show
TEMPERED = 4.0  # of a cost, that makes a rival less likely by e. It would be 2 if the errors were truly Gaussian.
FEW_PLACES = 2  # sensors at so few places along the deck, for each vehicle, may fit as well at quite another speed
RIVAL_SPEEDS = 1.15 ** np.arange(-4, 7)


@dataclass(frozen=True, eq=False)
class Crossing:
    cosines: Cosines
    scatter: Scatter
    fit: ConvoyFit
    misfit: float  # the rms of the slow residual, as a share of the slow readings
    rival_spread: float  # of the weights and speeds, relative, over other speeds and counts of axles that fit too
    reversed_odds: float  # the probability that the direction is the other one


def explain(cosines: Cosines, guess: Convoy) -> Crossing | None:
    if _stands(cosines, guess) or not guess.forces.any():
        return None
    if not (convoys := apart(as_axles(cosines, on_grid(cosines, Scatter.around(cosines, [guess]), [guess])[0]))):
        return None
    best = tuned(cosines, _searched(cosines, settled(cosines, convoys)))
    fit = fewest_axles(cosines, best.scatter, best.fit)
    if len(vehicles := together(apart(fit.convoys))) != len(fit.convoys) or len(fit.convoys) < len(best.fit.convoys):
        best = tuned(cosines, settled(cosines, vehicles, best.scatter.sizes))
        fit = fewest_axles(cosines, best.scatter, best.fit)
    full, (likelier, doubt) = best.fit, _or_an_axle_fewer(cosines, Explanation(best.scatter, fit))
    scatter, fit = likelier.scatter, likelier.fit
    left = misfit(cosines, scatter, fit)
    if any(abs(convoy.speed) >= FASTEST for convoy in fit.convoys) or not _travels(cosines, fit):
        return None  # a load that stands and swells, as a gust does, passes for one that is infinitely fast
    spread, odds = _rivals(cosines, scatter, fit) if cosines.places <= FEW_PLACES * len(fit.convoys) else (0.0, 0.0)
    # Fewer axles leave the speed less freedom than the record does.
    lost = np.subtract(*(min(block[0, 0] for block in each.blocks()) for each in (full, fit)))
    return Crossing(cosines, scatter, fit, left, float(np.sqrt(spread**2 + doubt + max(lost, 0))), odds)


def _searched(cosines: Cosines, best: Explanation, rounds: int = ROUNDS) -> Explanation:
    """The search starts again from an alternative that is better and new. One that is only better is polish."""
    known = best.fit.convoys
    for convoys in filter(None, _alternatives(cosines, best) if rounds else ()):
        if (other := settled(cosines, convoys, best.scatter.sizes)).cost < best.cost - 1:
            best = other
            if not _same_courses(best.fit.convoys, known):
                return _searched(cosines, best, rounds - 1)
    return best


def _same_courses(convoys: Sequence[Convoy], others: Sequence[Convoy]) -> bool:
    new, known = (np.array(sorted((one.speed, bool(one.quickening)) for one in each)) for each in (convoys, others))
    return new.shape == known.shape and np.allclose(new, known, rtol=SAME_SPEED)


def _or_an_axle_fewer(cosines: Cosines, found: Explanation) -> tuple[Explanation, float]:
    """The likelier, and the relative variance of weight and speed that the other adds.

    On a short deck, a vehicle may pass for a faster and heavier one with an axle more.
    """
    (convoy, *others), fit = found.fit.convoys, found.fit
    if others or convoy.forces.size < 3 or is_train(convoy):
        return found, 0.0
    joined = fewest_axles(cosines, found.scatter, refined(cosines, found.scatter, [closest_joined(convoy)]))
    same_speed = np.log(joined.convoys[0].speed / convoy.speed) ** 2 < fit.covariance[0, 0]
    if same_speed or not found.may_yield_to(joined.convoys, joined.chi_square):
        return found, 0.0
    other = tuned(cosines, settled(cosines, joined.convoys, found.scatter.sizes))
    odds = expit(-abs(other.cost - found.cost) / TEMPERED)
    return min(found, other, key=lambda one: one.cost), odds * np.log(other.fit.convoys[0].speed / convoy.speed) ** 2


def misfit(cosines: Cosines, scatter: Scatter, fit: ConvoyFit) -> float:
    """Under a long load the readings keep one shape, so a wrong one would pass for errors of gain."""
    residual = scatter.unexplained(
        fit.residual, less_gains=all(one.behind[-1] < LONGEST_VEHICLE for one in fit.convoys)
    )
    # The slow cosines of a brief event reach resonance, where the deck would magnify the least error in the load.
    magnified = np.abs(cosines.gain[:, :1]).clip(1)
    left, whole = (np.linalg.norm(slow_part(cosines, values) / magnified) for values in (residual, cosines.measured))
    return float(left / whole)


def _stands(cosines: Cosines, guess: Convoy) -> bool:
    """Whether the readings keep one shape as they swell and fade. Such a load passes for the fastest convoy."""
    one_shape = cosines.places > 1 and _change_of_shape(cosines, cosines.measured) < ONE_SHAPE
    return bool(one_shape and abs(guess.speed) * SPEED_STEP**2 > fastest_shown(cosines))


def _travels(cosines: Cosines, fit: ConvoyFit) -> bool:
    """Whether the readings change shape as the axles would make them. A load that is put down passes for a train."""
    shown, expected = (_change_of_shape(cosines, cosines.measured.ravel() - less) for less in (0.0, fit.residual))
    return cosines.places == 1 or shown > TRAVELS * expected


def _change_of_shape(cosines: Cosines, values: Array) -> float:
    """The rms of the slow part that no one shape holds, over that of the part that one does."""
    strengths = np.linalg.svd(slow_part(cosines, values), compute_uv=False)
    return float(np.linalg.norm(strengths[1:]) / strengths[0])


def _afresh(cosines: Cosines, best: Explanation, convoys: Sequence[Convoy]) -> list[Convoy]:
    """Vehicles from the grid, sought from these speeds and lanes. None, if they are the `best` again or hopeless."""
    if not all(convoy.forces.any() for convoy in convoys):
        return []
    loads, chi_square = on_grid(cosines, best.scatter, convoys)
    found = apart(as_axles(cosines, loads))
    axles, known = (sum(one.times.size for one in each) for each in (found, best.fit.convoys))
    same = _same_courses(found, best.fit.convoys) and abs(axles - known) <= SAME_SPEED * known
    return found if not same and best.may_yield_to(found, chi_square) else []


def _regrouped(cosines: Cosines, best: Explanation, convoys: Sequence[Convoy]) -> list[Convoy]:
    """Some of the `best`'s own axles, fitted as these convoys. None, if that is hopeless."""
    fit = refined(cosines, best.scatter, convoys)
    return fit.convoys if best.may_yield_to(fit.convoys, fit.chi_square) else []


def _alternatives(cosines: Cosines, best: Explanation) -> Iterator[list[Convoy]]:
    """Two that meet; one that brakes or gathers speed; one more; one as several; fewer; slower; the same afresh."""
    afresh, regrouped = partial(_afresh, cosines, best), partial(_regrouped, cosines, best)
    fitted = sorted(best.fit.convoys, key=lambda convoy: -convoy.forces.sum())
    first, *others = convoys = [replace(convoy, quickening=0.0) for convoy in fitted]
    left, one_train = misfit(cosines, best.scatter, best.fit), not others and is_train(first)
    too_long = any(one.behind[-1] > LONGEST_VEHICLE for one in convoys)  # so many axles can hide a wrong speed
    suspect = best.suspect or left > (MISSING if too_long else UNUSUAL)
    lacks_one = suspect and left > MISSING and len(convoys) < min(MOST_CONVOYS, cosines.places)
    if any(convoy.quickening for convoy in fitted):
        yield regrouped(convoys)
    if lacks_one and not others:
        guess = best_guess(cosines, cosines.measured).convoy
        yield afresh([_sped(guess, MEETING * way) for way in (1, -1)])
    oncoming = [convoy for convoy in others if convoy.speed * first.speed < 0]
    if cosines.places > FEW_PLACES and (lacks_one or len(oncoming) < len(others)):
        yield afresh([replace(first, quickening=fitted[0].quickening or 1e-6, moment=first.times.mean()), *oncoming])
    lacks_one &= abs(first.speed) < FASTEST
    if lacks_one and (more := best_guess(cosines, best.fit.residual)).explained * left**2 > MISSING**2:
        yield afresh([*convoys, more.convoy])
    if one_train and len(parts := apart(convoys, trains_too=True)) <= MOST_CONVOYS:
        yield regrouped(parts)
    if others:
        yield from (way(convoys[:-1]) for way in (regrouped, afresh))
    if len(others) > 1:
        yield afresh(convoys[:2])
    if cosines.places == 1 and not others:
        yield from (afresh([_sped(first, -by)]) for by in (0.75, 1))
    if suspect or cosines.places == 1 or cosines.event.open_end:  # a slower vehicle may do with fewer axles
        yield from (afresh([_sped(one, by) for one in convoys]) for by in (0.7, 0.4))
    if suspect:  # a train's ends, which give the first guess, are a small part of it
        yield afresh(convoys)
        yield from (afresh([_sped(first, by)]) for by in (2, 1.4) if one_train)
    for cut in 1 + np.argsort(-np.diff(first.times))[:2] if lacks_one else ():
        yield regrouped([first.only(slice(cut)), first.only(slice(cut, None)), *others])


def _sped(convoy: Convoy, factor: float) -> Convoy:
    """The readings show weight over speed far better than either."""
    return replace(convoy, speed=convoy.speed * factor, forces=convoy.forces * abs(factor))


def _rivals(cosines: Cosines, scatter: Scatter, fit: ConvoyFit) -> tuple[float, float]:
    """The rms by which other speeds that fit would change the weight, and the probability of the other direction."""
    main = max(fit.convoys, key=lambda convoy: convoy.forces.sum())
    others, factors = [convoy for convoy in fit.convoys if convoy is not main], np.r_[RIVAL_SPEEDS, -RIVAL_SPEEDS]
    tried = [on_grid(cosines, scatter, [*others, _sped(main, factor)], steps=1) for factor in factors]
    axles = np.array([sum(convoy.times.size for convoy in as_axles(cosines, found)) for found, _ in tried])
    costs = [chi_square for _, chi_square in tried] + PRICE * axles
    odds = np.exp((costs.min() - costs) / TEMPERED)
    odds /= odds.sum()
    return float(np.sqrt(odds @ (np.abs(factors) - 1) ** 2)), float(odds[factors < 0].sum())
