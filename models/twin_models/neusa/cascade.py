"""D-NeuSA: one network for each time window, each window starting from the last one's end."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from torch import Tensor

from twin_models.neusa.collocation import Collocation
from twin_models.neusa.errors import DivergenceError
from twin_models.neusa.network import HiddenLayer
from twin_models.neusa.problem import Problem
from twin_models.neusa.window import Boundary, Window, train_window

FIRST_LEVEL = 12  # a window of level n lasts duration / √2ⁿ, so that integrators can be used again
LAST_LEVEL = 40
EASY_PASSES = 8


@dataclass(frozen=True, kw_only=True)
class Settings:
    windows: int | None = None  # equal ones, and one is plain NeuSA; None fits their lengths to the tolerance
    steps: int = 1  # in each window
    stages: int = 8  # in each step
    tolerance: float = 1e-7  # relative, for each window
    seed: int = 0


DEFAULTS = Settings()


@dataclass(frozen=True)
class Solution:
    states: Tensor  # (derivative, time, mode)
    time_error: float  # estimated, relative: from training and time steps
    basis_error: float  # estimated, relative: the largest share of the fastest tenth of the modes
    windows: int

    @property
    def error(self) -> float:
        return self.time_error + self.basis_error


def solve(
    problem: Problem,
    times: Tensor,
    settings: Settings = DEFAULTS,
    *,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Solution:
    """The states at rising `times`. Each network is dropped once it has served, so memory does not grow with them."""
    moments = times.tolist()
    if not moments or moments != sorted(moments) or not 0 <= moments[0] <= moments[-1] <= problem.duration:
        raise ValueError(f"the times must rise, from 0 or later to {problem.duration:g} at most")
    states = problem.start.new_empty(len(problem.start), len(moments), problem.start.shape[1])
    done, training, stepping = 0, 0.0, []
    for window in cascade(problem, settings):
        while done < len(moments) and moments[done] <= window.end.time + 1e-12 * problem.duration:
            states[:, done] = window.state(moments[done])
            done += 1
        training += window.training_error
        stepping.append(window.step_error)
        progress(window.end.time / problem.duration)
    return Solution(states, training + math.hypot(*stepping), _basis_error(problem, states[0]), len(stepping))


def cascade(problem: Problem, settings: Settings = DEFAULTS) -> Iterator[Window]:
    """Train the windows in turn."""
    hidden = HiddenLayer.drawn(settings.steps * settings.stages, settings.seed, problem.start.device)
    start = Boundary(0.0, problem.linear.diagonalise(problem.start), problem.remainder(problem.start[0]))

    @lru_cache(3)
    def integrator(length: float) -> Collocation:
        return Collocation(problem.linear, length, stages=settings.stages, steps=settings.steps)

    def train(start: Boundary, length: float) -> Window | None:
        return train_window(problem, start, integrator(length), hidden, settings.tolerance / 10)

    if settings.windows is None:
        yield from _fitted_windows(train, start, problem.duration, settings)
        return
    for _ in range(settings.windows):
        window = train(start, problem.duration / settings.windows)
        if window is None or not window.step_error < 1:
            raise DivergenceError(f"the window from t = {start.time:.6g} diverged: use more windows, or let them adapt")
        yield window
        start = window.end


def _fitted_windows(
    train: Callable[[Boundary, float], Window | None], start: Boundary, duration: float, settings: Settings
) -> Iterator[Window]:
    level, wait = FIRST_LEVEL, 0
    while start.time < duration * (1 - 1e-12):
        window = train(start, min(duration / 2 ** (level / 2), duration - start.time))
        if window is None or not window.step_error <= settings.tolerance:
            level, wait = level + 1, 8
            if level > LAST_LEVEL:
                raise DivergenceError(f"the solution diverges near t = {start.time:.6g}: no window is short enough")
            continue
        yield window
        start, wait = window.end, wait - 1
        longer_error = window.step_error * 2 ** ((settings.stages + 1) / 2)
        if wait < 0 and longer_error < settings.tolerance and window.passes <= EASY_PASSES * settings.steps:
            level = max(0, level - 1)


def _basis_error(problem: Problem, coefficients: Tensor) -> float:
    speeds = problem.linear.rates.abs()
    fastest = speeds.topk(len(speeds) // 10).indices
    return float((coefficients[:, fastest].norm(dim=1) / coefficients.norm(dim=1).clamp(min=1e-300)).max())
