"""One step under a network: integrate it, fit it to the physics and data along its own path, and repeat."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from twin_models.neusa.collocation import Collocation
from twin_models.neusa.network import HiddenLayer, Network, fit_network
from twin_models.neusa.problem import Observations, Problem

PASSES = 25  # at most
PATIENCE = 4  # passes without a better loss
SWEEPS = 2  # of the implicit method, for each fit


@dataclass(frozen=True)
class Boundary:
    """Where one step ends and the next starts."""

    time: float
    state: Tensor  # diagonal
    remainder: Tensor


@dataclass(frozen=True)
class Step:
    start: Boundary
    end: Boundary
    integrator: Collocation
    network: Network
    path: Tensor  # (stage, mode)
    forces: Tensor  # the network's output, which drives the path
    passes: int
    training_error: float  # the relative change of the state that the remaining loss could cause
    step_error: float  # the same for the physics residual at the step's ends, which training does not see

    def state(self, time: float) -> Tensor:
        """(derivative, mode)"""
        free, forced = self.integrator.influence(time - self.start.time)
        return self.integrator.linear.state(free * self.start.state + (forced * self.forces).sum(0))


class Stepper:
    """Takes one step from `start`. Its methods return None if they do not converge, as when the step is too long."""

    def __init__(self, problem: Problem, start: Boundary, integrator: Collocation, tolerance: float) -> None:
        self.problem, self.start, self.integrator, self.tolerance = problem, start, integrator, tolerance
        self._effect = problem.effect(integrator.length)
        self._with_data = _data_loss(problem.observations, start, integrator)
        self._unforced = integrator.unforced(start.state)
        self._guess = integrator.path(self._unforced, start.remainder.expand(integrator.stages, -1))

    def train(self, hidden: HiddenLayer) -> Step | None:
        path, best, best_pass = self._guess, math.inf, 0
        targets = self._with_data(self.problem.remainder(path))
        for passes in range(1, PASSES + 1):
            if not math.isfinite(path.norm() + targets.norm()) or passes > best_pass + PATIENCE:
                break
            network = fit_network(hidden, path, targets, self.tolerance)
            for _ in range(SWEEPS):
                forces = network(path)
                path = self.integrator.path(self._unforced, forces)
            physics = self.problem.remainder(path)
            targets = self._with_data(physics)
            loss = self._change(targets - forces, path)
            if loss <= self.tolerance:
                return self._step(network, path, forces, physics, passes)
            if loss < best:
                best, best_pass = loss, passes
        return None

    def follow(self, network: Network) -> Step | None:
        """Integrate a network that is trained already."""
        forces = network(self._guess)
        for _ in range(SWEEPS * PASSES):
            path = self.integrator.path(self._unforced, forces)
            driving, forces = forces, network(path)
            if self._change(forces - driving, path) <= self.tolerance:
                return self._step(network, path, driving, self.problem.remainder(path), 0)
        return None

    def _step(self, network: Network, path: Tensor, forces: Tensor, physics: Tensor, passes: int) -> Step:
        integrator = self.integrator
        state = integrator.end(self.start.state, forces)
        remainder = self.problem.remainder(integrator.linear.coefficients(state))
        end = Boundary(self.start.time + integrator.length, state, remainder)
        at_ends = (integrator.at_ends(physics) - torch.stack([self.start.remainder, remainder])).abs().amax(0)
        # Between the stages the residual swings like a Legendre polynomial, whose integral is this much smaller.
        missed = self._change(at_ends.expand_as(path), path) / integrator.stages**2
        loss = self._change(self._with_data(physics) - forces, path)
        return Step(self.start, end, integrator, network, path, forces, passes, loss, missed)

    def _change(self, residual: Tensor, path: Tensor) -> float:
        """The relative change of the state that a residual force (stage, mode) could cause."""
        size = path.norm().clamp(min=1e-300) / math.sqrt(len(path))
        return float(self.integrator.quadrature @ (residual * self._effect).norm(dim=1) / size)


def _data_loss(
    observations: Observations | None, start: Boundary, integrator: Collocation
) -> Callable[[Tensor], Tensor]:
    """From the physics' forces to those that minimise both losses. The readings are linear in the forces.

    Data move only the network's output bias. A correction that varied within the step would be no function of the
    state, and would make the field unstable.
    """
    seen = observations and observations.between(start.time, start.time + integrator.length)
    if seen is None or not len(seen.times):
        return lambda physics: physics
    times, which = seen.times.unique(return_inverse=True)
    free, forced = (torch.stack(parts) for parts in zip(*map(integrator.influence, times.tolist()), strict=True))
    unforced = (seen.rows * integrator.linear.coefficients(free * start.state)[which]).sum(1)
    readings = seen.rows[:, None] * integrator.linear.coefficients(forced)[which]  # (observation, stage, mode)
    left, sizes, right = torch.linalg.svd(readings.sum(1), full_matrices=False)
    gain = left * (sizes / (sizes**2 + integrator.length / seen.weight)) @ right
    return lambda physics: physics + (seen.values - unforced - readings.flatten(1) @ physics.ravel()) @ gain
