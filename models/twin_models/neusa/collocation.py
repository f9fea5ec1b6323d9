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
    """One step. Forces have the axes (stage, mode), and states are diagonal."""

    def __init__(self, linear: LinearPart, length: float, stages: int) -> None:
        self.linear, self.length, self.stages = linear, length, stages
        roots, weights = np.polynomial.legendre.leggauss(stages)
        nodes = (roots + 1) / 2
        like = linear.rates.real
        self.quadrature = like.new_tensor(weights * length / 2)
        self._to_powers = like.new_tensor(np.linalg.inv(np.vander(nodes, increasing=True)))
        self._to_ends = torch.stack([self._to_powers[0], self._to_powers.sum(0)])
        self._carry, self._gather = self.influence(length)
        self._free = linear.rates.new_empty(stages, len(like))
        self._forced = like.new_empty(stages, stages, len(like))
        for stage, node in enumerate(nodes):
            self._free[stage], forced = self.influence(node * length)
            self._forced[:, stage] = linear.coefficients(forced)

    def unforced(self, start: Tensor) -> Tensor:
        """The coefficients at the stages under the linear part alone."""
        return self.linear.coefficients(self._free * start)

    def path(self, unforced: Tensor, forces: Tensor) -> Tensor:
        path = unforced.clone()
        for weights, force in zip(self._forced, forces, strict=True):
            path.addcmul_(weights, force)
        return path

    def end(self, start: Tensor, forces: Tensor) -> Tensor:
        return self._carry * start + (self._gather * forces).sum(0)

    def at_ends(self, forces: Tensor) -> Tensor:
        """The forces' polynomial at the step's start and end."""
        return self._to_ends @ forces

    def influence(self, time: float) -> tuple[Tensor, Tensor]:
        """The factors of the first state (mode) and of the forces (stage, mode) in the state at a time in the step."""
        phi = phi_functions(self.linear.rates * time, self.stages)
        integrals = [math.factorial(power) * (time / self.length) ** power * time for power in range(self.stages)]
        weights = self._to_powers.T * self._to_powers.new_tensor(integrals)
        return phi[0], weights.to(phi.dtype) @ phi[1:]
