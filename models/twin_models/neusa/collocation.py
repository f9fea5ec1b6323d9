"""Exponential Gauss collocation: a Runge-Kutta method of order 2 × stages that is exact for the linear part.

The force is the polynomial through its values at the stages, and the linear part's response to that is a sum of φ
functions.
"""

import math

import numpy as np
import torch
from torch import Tensor

from twin_models.neusa.linear import LinearPart, phi_functions


class Collocation:
    """`steps` equal steps over a window. Forces have the axes (step × stage, mode), and states are diagonal."""

    def __init__(self, linear: LinearPart, length: float, *, stages: int, steps: int) -> None:
        self.linear, self.length, self.stages, self.steps = linear, length, stages, steps
        self.step = length / steps
        roots, weights = np.polynomial.legendre.leggauss(stages)
        nodes = (roots + 1) / 2
        like = linear.rates.real
        self.quadrature = like.new_tensor(weights * self.step / 2).repeat(steps)
        self._to_powers = like.new_tensor(np.linalg.inv(np.vander(nodes, increasing=True)))
        self._to_ends = torch.stack([self._to_powers[0], self._to_powers.sum(0)])
        self._carry, self._gather = self._response(1.0)
        self._free = linear.rates.new_empty(stages, len(like))
        self._forced = like.new_empty(stages, stages, len(like))
        for stage, node in enumerate(nodes):
            self._free[stage], forced = self._response(node)
            self._forced[:, stage] = linear.coefficients(forced)

    def path(self, start: Tensor, forces: Tensor) -> Tensor:
        """The coefficients at the stages."""
        starts = self._starts(start, forces, self.steps)
        path = self.linear.coefficients(self._free * starts[:, None]).contiguous()
        for weights, force in zip(self._forced, forces.unflatten(0, (self.steps, -1)).unbind(1), strict=True):
            path.addcmul_(weights, force[:, None])
        return path.flatten(0, 1)

    def end(self, start: Tensor, forces: Tensor) -> Tensor:
        return self._starts(start, forces, self.steps + 1)[-1]

    def influence(self, time: float) -> tuple[Tensor, Tensor]:
        """What the first state (mode) and each force (step × stage, mode) add to the state at a time in the window."""
        whole = min(int(time / self.step), self.steps - 1)
        free, forced = self._response(time / self.step - whole)
        parts = [forced, forced.new_zeros((self.steps - 1 - whole) * self.stages, len(free))]
        for _ in range(whole):
            parts.insert(0, free * self._gather)
            free = free * self._carry
        return free, torch.cat(parts)

    def jumps(self, first: Tensor, forces: Tensor, last: Tensor) -> Tensor:
        """How far the steps' polynomials miss each other, and the given forces at the window's ends."""
        before, after = (self._to_ends @ forces.unflatten(0, (self.steps, -1))).unbind(1)
        return torch.cat([before, last[None]]) - torch.cat([first[None], after])

    def _starts(self, start: Tensor, forces: Tensor, count: int) -> Tensor:
        starts = [start]
        for force in forces.split(self.stages)[: count - 1]:
            starts.append(self._carry * starts[-1] + (self._gather * force).sum(0))
        return torch.stack(starts)

    def _response(self, fraction: float) -> tuple[Tensor, Tensor]:
        phi = phi_functions(self.linear.rates * (fraction * self.step), self.stages)
        integrals = [math.factorial(power) * fraction ** (power + 1) * self.step for power in range(self.stages)]
        weights = self._to_powers.T * self._to_powers.new_tensor(integrals)
        return phi[0], weights.to(phi.dtype) @ phi[1:]
