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
SCAN = {2: (16384, 128), 3: (2048, 32)}  # likewise: points along and across an axis that is searched for narrow loads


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
    along, across = SCAN[len(problem.spans)]

    def load_at(points: Array) -> Array:
        """(*points, place across)."""
        assert problem.load is not None
        axes = [span * (np.arange(across) + 0.5) / across for span in problem.spans]
        axes[axis] = problem.spans[axis] * points.ravel()
        return np.moveaxis(on_grid(problem.load, axes), axis, 0).reshape(*points.shape, -1)

    scan = np.linspace(0, 1, along + 1)
    load = load_at(scan)
    peak = max(load.max(), -load.min())
    jumps = scan[1:-1][np.abs(np.diff(load, 2, axis=0)).max(1) > 0.01 * peak]  # which a wide panel may step over
    breaks, cuts = np.linspace(0, 1, 9), set[float]()
    while True:
        points, widths = np.linspace(breaks[:-1], breaks[1:], PANEL + 1, axis=1), np.diff(breaks)
        rough = np.abs(np.diff(load_at(points), PANEL, axis=1)).max((1, 2)) * widths > 1e-4 * peak
        rough |= (np.histogram(jumps, breaks)[0] > 0) & (widths > PANEL / along)
        finer = cuts.union(points[rough, :: PANEL // 2].ravel())
        if not rough.any() or len(finer) > MOST_CUTS[len(problem.spans)]:
            return sorted(cuts)
        breaks, cuts = np.union1d(breaks, list(finer)), finer
