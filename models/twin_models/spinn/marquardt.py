"""Levenberg-Marquardt on all output layers and physical parameters together, for a whole batch at once."""

from dataclasses import dataclass

import torch
from torch import Tensor

from twin_models.spinn.gram import normal_equations
from twin_models.spinn.loss import Loss, State

LEAST_DAMPING = 1e-14  # the axes can trade scale at no cost, so JᵀJ is singular without some


@dataclass(frozen=True)
class Training:
    state: State
    loss: Tensor  # (batch,)
    converged: Tensor  # (batch,): a further step promised less than the tolerances
    information: Tensor  # (batch, shared, shared): JᵀJ of the shared parameters, with all else eliminated
    steps: int


def train(
    loss: Loss,
    state: State,
    *,
    steps: int = 40,
    damping: float = 1e-6,
    absolute: float = 0.0,
    relative: float = 1e-3,
    uphill: float = 1.0,
    cautious: bool = False,
) -> Training:
    """Each item keeps its own damping, and stops once a step promises under `absolute` + `relative` × its loss.

    A step is taken unless it multiplies the loss by more than `uphill`. A `cautious` item lowers its damping
    slowly once a step has failed, which saves steps at a high rank.
    """
    residuals = loss.residuals(state)
    dampings = state.parameters.new_full(state.parameters.shape[:1], damping)
    easing = torch.full_like(dampings, 0.03)
    converged = torch.zeros_like(dampings, dtype=torch.bool)
    for taken in range(1, steps + 1):  # noqa: B007
        weights = loss.weights(residuals)  # frozen within a step
        value = loss.value(state, residuals, weights)
        hessian, gradient = normal_equations(loss, state, residuals, weights)
        step, information = _solve(hessian, gradient, dampings, loss.shared)
        promised = -(gradient * step).sum((1, 2))
        trial = _moved(state, step)
        trial_residuals = loss.residuals(trial)
        trial_value = loss.value(trial, trial_residuals, weights)
        better = (trial_value < uphill * value) & ~converged  # false where a failed factorisation left NaN
        state = State(
            tuple(_choose(better, *pair) for pair in zip(trial.layers, state.layers, strict=True)),
            _choose(better, trial.parameters, state.parameters),
        )
        residuals = [_choose(better, *pair) for pair in zip(trial_residuals, residuals, strict=True)]
        value = torch.where(better, trial_value, value)
        converged = converged | (promised < absolute + relative * value)
        easing = easing.masked_fill(~better & cautious, 0.3)
        dampings = (dampings * torch.where(better | converged, easing, 30.0)).clamp(min=LEAST_DAMPING)
        if converged.all():
            break
    return Training(state, value, converged, information, taken)


def shared_information(loss: Loss, state: State) -> Tensor:
    """`Training.information` at a state, without a step."""
    residuals = loss.residuals(state)
    hessian, gradient = normal_equations(loss, state, residuals, loss.weights(residuals))
    return _solve(hessian, gradient, gradient.new_full(gradient.shape[:1], LEAST_DAMPING), loss.shared)[1]


def _solve(hessian: Tensor, gradient: Tensor, dampings: Tensor, shared: int) -> tuple[Tensor, Tensor]:
    """The damped step, and the Schur complement through which the parts are eliminated."""
    diagonal = hessian.diagonal(dim1=-2, dim2=-1)
    diagonal += dampings[:, None, None] * diagonal + (diagonal == 0) * 1e-30
    own = hessian.shape[-1] - shared
    factor, failed = torch.linalg.cholesky_ex(hessian[..., :own, :own])
    right = torch.cat([gradient[..., :own, None], hessian[..., :own, own:]], -1)
    half = torch.linalg.solve_triangular(factor, right, upper=False)
    full = torch.cat([gradient[..., own:, None], hessian[..., own:, own:]], -1)
    reduced = (full - half[..., 1:].mT @ half).sum(1)
    shared_step = -torch.linalg.solve_ex(reduced[..., 1:], reduced[..., :1])[0][:, None]
    own_step = -torch.linalg.solve_triangular(factor.mT, half[..., :1] + half[..., 1:] @ shared_step, upper=True)
    step = torch.cat([own_step, shared_step.expand(-1, own_step.shape[1], -1, -1)], 2)[..., 0]
    return step.masked_fill(failed[..., None] > 0, torch.nan), reduced[..., 1:]


def _moved(state: State, step: Tensor) -> State:
    sizes = [layer.shape[2] * layer.shape[3] for layer in state.layers]
    *layers, parameters = step.split([*sizes, state.parameters.shape[2]], -1)
    moved = (layer + change.reshape(layer.shape) for layer, change in zip(state.layers, layers, strict=True))
    return State(tuple(moved), state.parameters + parameters)


def _choose(where: Tensor, chosen: Tensor, otherwise: Tensor) -> Tensor:
    return torch.where(where.view(-1, *[1] * (chosen.ndim - 1)), chosen, otherwise)
