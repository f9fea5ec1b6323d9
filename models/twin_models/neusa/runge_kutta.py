"""The classical Runge-Kutta method of order four."""

from collections.abc import Callable

from torch import Tensor


def rk4(slope: Callable[[Tensor], Tensor], state: Tensor, duration: float, steps: int = 1) -> Tensor:
    step = duration / steps
    for _ in range(steps):
        first = slope(state)
        second = slope(state.add(first, alpha=step / 2))
        third = slope(state.add(second, alpha=step / 2))
        fourth = slope(state.add(third, alpha=step))
        state = state.add((first + fourth).add(second + third, alpha=2), alpha=step / 6)
    return state
