"""Where the equations are enforced: Gauss points, crowded wherever the load changes abruptly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twin_models.mechanics.member import Array
from twin_models.mechanics.space import gauss
from twin_models.spinn.problem import Problem, on_grid

PANEL = 8  # points between two breaks
MOST_CUTS = {2: 64, 3: 12}  # along one axis, by the number of axes


@dataclass(frozen=True, eq=False)
class Rule:
    """Points in [0, 1], with weights that add up to 1."""

    points: Array
    weights: Array


def gauss_rule(count: float, cuts: Sequence[float] = (), density: float = 1.0) -> Rule:
    """At least `density` × `count` points. They crowd at the ends, where features vary fastest, and at the `cuts`."""
    breaks = (1 - np.cos(np.linspace(0, np.pi, math.ceil(density * count / PANEL) + 1))) / 2
    if cuts:
        places = np.linspace(0, len(cuts) - 1, round(density * (len(cuts) - 1)) + 1)
        breaks = np.union1d(breaks, np.interp(places, np.arange(len(cuts)), cuts))
    return Rule(*gauss(breaks))


def even_rule(count: int) -> Rule:
    return Rule(np.linspace(0, 1, count), np.full(count, 1 / count))


def load_cuts(problem: Problem) -> list[list[float]]:
    """For each axis, the breaks in [0, 1] that bisection needs until the load is smooth between them."""
    return [_cuts(problem, axis) if problem.load else [] for axis in range(len(problem.spans))]


def _cuts(problem: Problem, axis: int) -> list[float]:
    assert problem.load is not None
    axes = [span * gauss_rule(48).points for span in problem.spans]
    breaks, cuts, peak = np.linspace(0, 1, 9), set[float](), 0.0
    while True:
        points = np.linspace(breaks[:-1], breaks[1:], PANEL + 1, axis=1)
        axes[axis] = problem.spans[axis] * points.ravel()
        load = np.moveaxis(on_grid(problem.load, axes), axis, 0).reshape(*points.shape, -1)
        peak = max(peak, np.abs(load).max())
        rough = np.abs(np.diff(load, PANEL, axis=1)).max((1, 2)) * np.diff(breaks) > 1e-4 * peak
        finer = cuts.union(points[rough, :: PANEL // 2].ravel())
        if not rough.any() or len(finer) > MOST_CUTS[len(axes)]:
            return sorted(cuts)
        breaks, cuts = np.union1d(breaks, list(finer)), finer
