"""Least squares for convoys: first with a load at every step of a grid, which needs no count, and then axle by axle."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import softmax

from twin.traffic.cosines import Cosines
from twin.traffic.influence import Convoy
from twin.traffic.scatter import Scatter
from twin.traffic.search import FASTEST
from twin_ingest.core.record import Array
from twin_models.core.gauss_newton import Quadratic, descend

COURSE = 3  # parameters: the log speed, the lane as a share of the width, and the share of speed gained over the deck
NEARLY_STOPS = 0.02  # of the square of its speed in the middle: the least that a convoy has anywhere on the deck
GRID = (1.0, 1 / 20, 160)  # its step is at most so many metres and such a share of the deck, in at most so many steps
SEEN = 0.9  # of half the deck: an axle that never comes so near the middle within an event is not sought
STRIDE = 0.25  # the most by which one step changes a parameter of the course
SETTLED = 0.01  # the same, once the grid has done what it can
STALLED = 0.99  # of the last step's misfit
NUDGE = 1e-4  # of the width, for a slope
MOST_STEPS, DAMPING = 10, 1e-3
FAINT = 0.04  # of the heaviest axle: a lighter one is an error of the fit, or a car that cannot be weighed beside it
GROUPS = np.array([0, 0.65, 1.1])  # m: the rms distance of one, two and three close axles from their middle
WIDEST_GROUP = GROUPS[-1]
DISTINCT = 3.0  # deviations by which an axle's force must differ from 0; or it is joined to its neighbour


class _Placed(NamedTuple):
    convoys: list[Convoy]
    residual: Array
    slopes: Array  # (parameter, value)


@dataclass(frozen=True, eq=False)
class ConvoyFit:
    """The parameters of each convoy in turn are those of its course, its axles' forces, and their times."""

    convoys: list[Convoy]
    residual: Array
    slopes: Array  # (parameter, value)
    covariance: Array
    chi_square: float

    def blocks(self) -> list[Array]:
        """The covariance of each convoy's own parameters."""
        ends = np.cumsum([0, *(COURSE + 2 * convoy.forces.size for convoy in self.convoys)])
        return [self.covariance[first:stop, first:stop] for first, stop in pairwise(ends)]


def forces_of(convoy: Convoy) -> slice:
    """Among its own parameters."""
    return slice(COURSE, COURSE + convoy.forces.size)


def grid_step(cosines: Cosines, convoy: Convoy) -> float:
    """In seconds."""
    return max(min(GRID[0], GRID[1] * cosines.lines.length) / abs(convoy.speed), cosines.duration / GRID[2])


def on_grid(
    cosines: Cosines, scatter: Scatter, convoys: Sequence[Convoy], *, steps: int = MOST_STEPS
) -> tuple[list[Convoy], float]:
    """The convoys with the forces, none negative, that fit best, and their χ². Speeds and lanes move after one step."""
    measured, weight = scatter.white(cosines.measured.ravel()), sum(convoy.forces.sum() for convoy in convoys)
    misfit = np.inf
    for step in range(steps):
        grids = [_grid(cosines, convoy) for convoy in convoys]
        columns = weight * scatter.white(np.vstack([cosines.of_axles(grid) for grid in grids]))
        slopes = scatter.white(cosines.of(np.vstack([_changes(cosines, one)[:COURSE] for one in convoys]))) * bool(step)
        # Speeds and lanes are eliminated, and a ridge holds the forces that the event hardly sees.
        damped = np.linalg.inv(slopes @ slopes.T + np.eye(len(slopes)) / STRIDE**2)
        both = np.vstack([columns, measured])
        coupling = both @ slopes.T
        normal = both @ both.T - coupling @ damped @ coupling.T + np.eye(len(both))
        factor = np.linalg.cholesky(normal + 1e-13 * np.diag(normal.diagonal())).T
        earlier, (shares, misfit) = misfit, nnls(factor[:, :-1], factor[:, -1], maxiter=30 * len(factor))
        moves = (damped @ (coupling[-1] - shares @ coupling[:-1])).reshape(-1, COURSE)
        parts = np.split(weight * shares, np.cumsum([grid.times.size for grid in grids]))
        convoys = [
            _moved(cosines, replace(grid, forces=forces).only(forces > 0), move)
            for grid, forces, move in zip(grids, parts, moves, strict=False)
            if forces.any()
        ]
        if not convoys or (step and np.abs(moves).max() < SETTLED) or (step > 1 and misfit > STALLED * earlier):
            break
    return list(convoys), misfit**2


def as_axles(cosines: Cosines, convoys: Sequence[Convoy]) -> list[Convoy]:
    """Forces at two neighbouring steps of the grid are one axle between them. Faint ones are left out."""
    joined = []
    for convoy in convoys:
        numbers = np.arange(convoy.times.size)
        starts = np.diff(convoy.times, prepend=-np.inf) > 1.5 * grid_step(cosines, convoy)
        joined.append(_joined(convoy, np.cumsum((numbers - np.maximum.accumulate(numbers * starts)) % 2 == 0) - 1))
    faint = FAINT * max((convoy.forces.max() for convoy in joined), default=0)
    return [convoy.only(convoy.forces >= faint) for convoy in joined if convoy.forces.max() >= faint]


def refined(cosines: Cosines, scatter: Scatter, convoys: Sequence[Convoy], *, rigid: bool = False) -> ConvoyFit:
    """By least squares. A `rigid` convoy keeps its spacings and its shares of load."""
    fits: list[tuple[_Placed, Array, Array, float]] = []

    def linearised(point: _Placed) -> Quadratic[_Placed]:
        freedom = _freedom(cosines, point.convoys, rigid)
        design, white = freedom.T @ scatter.white(point.slopes), scatter.white(point.residual)
        normal = design @ design.T + np.eye(len(design))
        fits.append((point, freedom, normal, float(white @ white)))

        def trial(step: Array) -> tuple[_Placed, float]:
            stepped = _placed(cosines, _stepped(cosines, point.convoys, freedom @ step, rigid))
            return stepped, float(np.sum(scatter.white(stepped.residual) ** 2))

        return Quadratic.of_one(fits[-1][-1], -design @ white, normal, trial)

    start = _placed(cosines, [_moved(cosines, convoy, np.zeros(COURSE)) for convoy in convoys])
    descend(linearised, start, steps=MOST_STEPS, absolute=0.2, relative=5e-4, damping=DAMPING, last_step=False)
    (convoys, residual, slopes), freedom, normal, chi_square = fits[-1]
    return ConvoyFit(convoys, residual, freedom.T @ slopes, freedom @ np.linalg.inv(normal) @ freedom.T, chi_square)


def fewest_axles(cosines: Cosines, scatter: Scatter, fit: ConvoyFit) -> ConvoyFit:
    """Axles that the sensors cannot tell from their neighbours are joined, for as long as the fit hardly suffers."""
    while True:
        seen = [convoy.forces * (_approach(cosines, convoy) >= 1 - SEEN) for convoy in fit.convoys]
        shown = [forces > FAINT * max(map(max, seen)) for forces in seen]
        if not all(map(all, shown)) and any(map(any, shown)):
            kept = [convoy.only(axles) for convoy, axles in zip(fit.convoys, shown, strict=True) if axles.any()]
            fit = refined(cosines, scatter, kept)
            continue
        simpler = [_without_weakest(cosines, *each) for each in zip(fit.convoys, fit.blocks(), strict=True)]
        if not (lost := sum(c.forces.size for c in fit.convoys) - sum(c.forces.size for c in simpler)):
            return fit
        tried = refined(cosines, scatter, simpler)
        if tried.chi_square > fit.chi_square + lost * DISTINCT**2:
            return fit
        fit = tried


def closest_joined(convoy: Convoy) -> Convoy:
    """With its two closest axles as one."""
    numbers = np.arange(convoy.times.size)
    return _joined(convoy, numbers - (numbers > np.diff(convoy.times).argmin()))


def group_widths(cosines: Cosines, scatter: Scatter, fit: ConvoyFit) -> list[Array]:
    """The expected rms distance, in metres, of the true axles from each fitted one, which may be two or three."""
    fitted, white, widths = scatter.directions(fit.slopes), scatter.white(fit.residual), []
    for convoy in fit.convoys:
        times = convoy.times + WIDEST_GROUP / abs(convoy.speed) * np.array([[0], [1], [-1]])
        now, later, sooner = cosines.of_axles(replace(convoy, times=times.ravel())).reshape(*times.shape, -1)
        spreading = convoy.forces[:, None] * scatter.white((later + sooner) / 2 - now)
        spreading -= spreading @ fitted @ fitted.T
        shares = (GROUPS / WIDEST_GROUP) ** 2  # of that spreading, for each kind of group
        odds = softmax(np.outer(spreading @ white, shares) - np.outer(np.sum(spreading**2, axis=1), shares**2) / 2, 1)
        widths.append(np.sqrt(odds @ GROUPS**2))
    return widths


def _approach(cosines: Cosines, convoy: Convoy) -> Array:
    """The share of the way from an end of the deck to its middle that each axle is at, at best, within the event."""
    beyond = np.abs(convoy.times - cosines.duration / 2) - cosines.duration / 2
    return np.asarray(1 - 2 * beyond.clip(0) * abs(convoy.speed) / cosines.lines.length)


def _without_weakest(cosines: Cosines, convoy: Convoy, covariance: Array) -> Convoy:
    """Each indistinct axle that is weaker than its nearest neighbour, and than that one's other neighbour, joins it.

    One that has hardly been on the deck brings only as much of its force as the sensors have felt.
    """
    count = convoy.forces.size
    distinct = convoy.forces / np.sqrt(covariance.diagonal()[forces_of(convoy)])
    gaps = np.diff(convoy.times, prepend=-np.inf, append=np.inf)
    starts, taken = np.ones(count, bool), np.zeros(count + 2, bool)
    for axle in np.argsort(distinct)[: min(np.count_nonzero(distinct < DISTINCT), count - 1)]:
        later = axle + (gaps[axle + 1] < gaps[axle])
        if not taken[max(later - 2, 0) : later + 2].any():
            starts[later], taken[later - 1 : later + 1] = False, True
    felt, groups = _approach(cosines, convoy).clip(1e-3) ** 2, np.cumsum(starts) - 1
    felt /= np.maximum.reduceat(felt, np.flatnonzero(starts))[groups]
    return _joined(replace(convoy, forces=convoy.forces * felt), groups)


def _joined(convoy: Convoy, groups: np.ndarray) -> Convoy:
    forces = np.bincount(groups, convoy.forces).astype(float)
    return replace(convoy, times=np.bincount(groups, convoy.forces * convoy.times) / forces, forces=forces)


def _grid(cosines: Cosines, convoy: Convoy) -> Convoy:
    """Axles that cross within the event, or at an open end are on the deck for some of it."""
    half, event = cosines.lines.length / abs(convoy.speed) / 2, cosines.event
    first, last = (-SEEN * half if is_open else 0.8 * half for is_open in (event.open_start, event.open_end))
    step, middle = grid_step(cosines, convoy), (first + cosines.duration - last) / 2
    reach = max(int((middle - first) / step), 1)
    times = middle + step * np.arange(-reach, reach + 1)
    return replace(convoy, times=times, forces=np.zeros(times.size))


def _moved(cosines: Cosines, convoy: Convoy, course: Array) -> Convoy:
    """By a step in its course. Its speed is then that of the moment at which its middle passes."""
    log_speed, across, gained = course.clip(-STRIDE, STRIDE).tolist()
    lanes, length, speed = cosines.lines.lanes, cosines.lines.length, convoy.speed * math.exp(log_speed)
    lane, quickening, moment = min(max(convoy.lane + across * (lanes[-1] - lanes[0]), lanes[0]), lanes[-1]), 0.0, 0.0
    if convoy.quickening:
        quickening, moment = convoy.quickening + gained * abs(convoy.speed) / length, float(convoy.times.mean())
        factor = max(1 + quickening * (moment - convoy.moment), NEARLY_STOPS**0.5)
        speed, quickening = speed * factor, quickening / factor
        most = (1 - NEARLY_STOPS) / (length / abs(speed) + np.ptp(convoy.times))
        quickening = min(max(quickening, -most), most)
    return Convoy(min(max(speed, -FASTEST), FASTEST), lane, convoy.times, convoy.forces, quickening, moment)


def _placed(cosines: Cosines, convoys: list[Convoy]) -> _Placed:
    slopes = cosines.of(np.concatenate([_changes(cosines, convoy) for convoy in convoys]))
    forces = np.concatenate([part for convoy in convoys for part in ([0] * COURSE, convoy.forces, 0 * convoy.times)])
    return _Placed(convoys, cosines.measured.ravel() - forces @ slopes, slopes)


def _changes(cosines: Cosines, convoy: Convoy) -> Array:
    """Of the lines, by each parameter: (parameter, time, column)."""
    lines, past, forces = cosines.lines, convoy.past_middle(cosines.time), convoy.forces
    nudge = cosines.time[0] * convoy.speed  # half the model's step, so that a kink is never missed
    now, further, nearer = lines.at(lines.length / 2 + past + np.array([0, nudge, -nudge])[:, None, None], convoy.lane)
    per_metre, since = (further - nearer) * (forces[:, None, None] / (2 * nudge)), convoy.times - convoy.moment
    course = np.zeros((COURSE, *now.shape[1:]))
    course[0] = np.einsum("at,atc->tc", past, per_metre)
    if width := lines.lanes[-1] - lines.lanes[0]:
        aside = lines.at(lines.length / 2 + past, convoy.lane + NUDGE * width)
        course[1] = forces @ (aside - now).swapaxes(0, 1) / NUDGE
    if convoy.quickening:
        ahead = convoy.speed * ((cosines.time - convoy.moment) ** 2 - since[:, None] ** 2) / 2
        course[2] = np.einsum("at,atc->tc", ahead * abs(convoy.speed) / lines.length, per_metre)
    return np.concatenate([course, now, per_metre * (-convoy.speed * (1 + convoy.quickening * since))[:, None, None]])


def _freedom(cosines: Cosines, convoys: Sequence[Convoy], rigid: bool) -> Array:
    """(parameter, unknown), for unknowns with a wide prior deviation of 1."""
    if rigid:
        (convoy,) = convoys
        zeros, lag = 0 * convoy.forces, convoy.times - convoy.times.mean()
        columns = (
            [1, 0, 0, *zeros, *-lag],
            [0, 1, 0, *zeros, *zeros],
            [0, 0, 0, *convoy.forces, *zeros],
            [0, 0, 0, *zeros, *zeros + 1],
        )
        return np.transpose(columns)
    scales: list[float] = []
    for one in convoys:
        scales += [1, 1, bool(one.quickening)]
        scales += [2 * one.forces.max()] * one.forces.size + [3 * grid_step(cosines, one)] * one.forces.size
    return np.diag(scales)[:, np.flatnonzero(scales)]


def _stepped(cosines: Cosines, convoys: Sequence[Convoy], step: Array, rigid: bool) -> list[Convoy]:
    stepped = []
    for convoy in convoys:
        end = COURSE + 2 * convoy.forces.size
        course, (forces, times), step = step[:COURSE], step[COURSE:end].reshape(2, -1), step[end:]
        forces, times = np.maximum(convoy.forces + forces, 0.1 * convoy.forces), convoy.times + times
        moved = _moved(cosines, convoy, course)
        if rigid:
            times = times.mean() + (convoy.times - convoy.times.mean()) * convoy.speed / moved.speed
        order = times.argsort()
        stepped.append(replace(moved, times=times[order], forces=forces[order]))
    return stepped
