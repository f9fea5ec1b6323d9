"""An evolution equation in a basis, with any measurements of its solution."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from twin_models.neusa.linear import LinearPart


@dataclass(frozen=True)
class Observations:
    """The data loss: weight · Σ (row · a(time) − value)², beside the physics loss ∫ |network − remainder|² dt."""

    times: Tensor  # (observation,), after zero
    rows: Tensor  # (observation, mode), such as `basis.at(points)`
    values: Tensor  # (observation,)
    weight: float = 1.0

    def between(self, start: float, end: float) -> "Observations":
        """Those in (start, end], on a clock that begins at `start`."""
        inside = (self.times > start) & (self.times <= end)
        return Observations(self.times[inside] - start, self.rows[inside], self.values[inside], self.weight)


@dataclass(frozen=True)
class Problem:
    """The linear part is known to the integrator; networks learn `remainder`, which maps (..., mode) to the same."""

    linear: LinearPart
    remainder: Callable[[Tensor], Tensor]
    start: Tensor  # (derivative, mode): the coefficients, and for oscillators their rates too
    duration: float
    observations: Observations | None = None
