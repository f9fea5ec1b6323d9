"""An evolution equation in a basis, with any measurements of its solution."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from twin_models.neusa.bases import ModeBasis, SpectralBasis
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

    basis: SpectralBasis | ModeBasis
    linear: LinearPart
    remainder: Callable[[Tensor], Tensor]
    start: Tensor  # (derivative, mode): the coefficients, and for oscillators their rates too
    duration: float
    observations: Observations | None = None

    def moments(self, times: Tensor) -> list[float]:
        """The times at which a solution is wanted, checked."""
        moments: list[float] = times.tolist()
        if not moments or moments != sorted(moments) or not 0 <= moments[0] <= moments[-1] <= self.duration:
            raise ValueError(f"the times must rise, from 0 or later to {self.duration:g} at most")
        return moments

    def effect(self, step: float) -> Tensor:
        """The lasting change of each coefficient from a unit impulse spread over a step."""
        rates = self.linear.rates
        surviving = 1 / (1 - rates.real.clamp(max=0) * step)
        return surviving / (rates.abs() + 1 / self.duration) if rates.is_complex() else surviving

    def basis_error(self, coefficients: Tensor) -> float:
        """The largest share of the finest modes in coefficients (time, mode), which suggests what the basis omits."""
        finest = coefficients[:, self.basis.finest].norm(dim=1)
        return float((finest / coefficients.norm(dim=1).clamp(min=1e-300)).max())


@dataclass(frozen=True)
class Solution:
    """The errors are estimates, relative to the solution."""

    states: Tensor  # (derivative, time, mode)
    time_error: float  # from training and time steps
    basis_error: float
    windows: int

    @property
    def error(self) -> float:
        return self.time_error + self.basis_error
