"""Train one window: integrate the network, fit it to the physics and data along its own path, and repeat."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from twin_models.neusa.collocation import Collocation
from twin_models.neusa.network import HiddenLayer, Network, fit_network
from twin_models.neusa.problem import Observations, Problem

PASSES = 25  # for each step of the window, at most
SWEEPS = 2
PATIENCE = 4  # passes for each step without a better loss


@dataclass(frozen=True)
class Boundary:
    """Where one window ends and the next starts."""

    time: float
    state: Tensor  # diagonal
    remainder: Tensor


@dataclass(frozen=True)
class Window:
    start: Boundary
    end: Boundary
    network: Network
    forces: Tensor  # the network's output at the integrator's stages
    integrator: Collocation
    passes: int
    training_error: float  # relative change of the state that the remaining loss could cause
    step_error: float  # the same for the physics residual at the steps' ends, which training does not see

    def state(self, time: float) -> Tensor:
        """(derivative, mode)"""
        free, forced = self.integrator.influence(time - self.start.time)
        return self.integrator.linear.state(free * self.start.state + (forced * self.forces).sum(0))


def train_window(
    problem: Problem, start: Boundary, integrator: Collocation, hidden: HiddenLayer, tolerance: float
) -> Window | None:
    """None if the training does not converge, as in a window that is too long."""
    effect = _effect(problem, integrator)
    with_data = _data_loss(problem.observations, start, integrator)
    forces = start.remainder.expand(len(integrator.quadrature), -1)
    path = integrator.path(start.state, forces)
    targets = with_data(problem.remainder(path))
    best, best_pass = math.inf, 0
    for passes in range(1, PASSES * integrator.steps):
        if not math.isfinite(path.norm() + targets.norm()) or passes > best_pass + PATIENCE * integrator.steps:
            return None
        network = fit_network(hidden, path, targets)
        for _ in range(SWEEPS):
            forces = network(path)
            path = integrator.path(start.state, forces)
        physics = problem.remainder(path)
        targets = with_data(physics)
        size = path.norm().clamp(min=1e-300) / math.sqrt(len(path))
        loss = float(integrator.quadrature @ ((targets - forces) * effect).norm(dim=1) / size)
        if loss <= tolerance:
            state = integrator.end(start.state, forces)
            remainder = problem.remainder(problem.linear.coefficients(state))
            jumps = integrator.jumps(start.remainder, physics, remainder)
            # Between the stages the residual swings like a Legendre polynomial, whose integral is this small.
            missed = float((jumps * effect).norm(dim=1).max() / size) * integrator.step / integrator.stages**2
            end = Boundary(start.time + integrator.length, state, remainder)
            return Window(start, end, network, forces, integrator, passes, loss, missed)
        if loss < best:
            best, best_pass = loss, passes
    return None


def _effect(problem: Problem, integrator: Collocation) -> Tensor:
    """The lasting change of each coefficient from a unit impulse spread over a step."""
    rates = problem.linear.rates
    surviving = 1 / (1 - rates.real.clamp(max=0) * integrator.step)
    return surviving / (rates.abs() + 1 / problem.duration) if rates.is_complex() else surviving


def _data_loss(
    observations: Observations | None, start: Boundary, integrator: Collocation
) -> Callable[[Tensor], Tensor]:
    """From the physics' forces to those that minimise both losses. The readings are linear in the forces."""
    seen = observations and observations.between(start.time, start.time + integrator.length)
    if seen is None or not len(seen.times):
        return lambda physics: physics
    times, which = seen.times.unique(return_inverse=True)
    free, forced = (torch.stack(parts) for parts in zip(*map(integrator.influence, times.tolist()), strict=True))
    unforced = (seen.rows * integrator.linear.coefficients(free * start.state)[which]).sum(1)
    readings = seen.rows[:, None] * integrator.linear.coefficients(forced)[which]  # (observation, stage, mode)
    spread = (readings / integrator.quadrature[:, None]).flatten(1)
    readings = readings.flatten(1)
    system = readings @ spread.T + torch.diag(torch.ones_like(unforced) / seen.weight)
    gain = torch.linalg.solve(system, spread)
    return lambda physics: physics + ((seen.values - unforced - readings @ physics.ravel()) @ gain).view_as(physics)
