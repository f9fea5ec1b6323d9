"""Gauss-Newton multiple shooting: train a closure's output layer so that free paths follow a record.

The state at every sample is an unknown, so one Runge-Kutta step from all of them at once linearises the whole path.
"""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from twin_models.neusa.closure import Closure, as_inputs, as_state
from twin_models.neusa.errors import DivergenceError
from twin_models.neusa.linear import Oscillators
from twin_models.neusa.runge_kutta import rk4

STEP_ANGLE = 0.12  # radians of the strongest mode in a step; the others may take three times that
ITERATIONS = 6
NOISE_FLOOR = 1e-4  # of the range: what the integrator can be trusted to


@dataclass(frozen=True)
class Shot:
    """A closure and the path along which it explains a record."""

    closure: Closure
    path: Tensor  # (time, input)
    offset: Tensor  # (mode,)
    noise: Tensor  # (mode,)
    families: Tensor  # (feature,)
    prior: Tensor  # (feature, mode): the deviation expected of each output weight
    spread: Tensor  # (input + weight, any): a square root of the covariance of last state and weights


def shoot(oscillators: Oscillators, shot: Shot, record: Tensor, step: float, spans: int) -> Shot:
    """Fit the record (time, mode) with `spans` free paths, each from a state of its own."""
    for _ in range(ITERATIONS):
        previous, shot = shot, _improve(oscillators, shot, record, step, spans)
        moved = (shot.path - previous.path)[:, : record.shape[1]].square().mean(0).sqrt()
        if (moved < 0.2 * shot.noise).all():
            break
    return shot


def spread_under(prior: Tensor, oscillators: Oscillators, shot: Shot, record: Tensor, step: float) -> Tensor:
    """The spread of a converged shot, had its weights this prior."""
    return _improve(oscillators, replace(shot, prior=prior, families=0 * shot.families), record, step, 1).spread


def sensitivities(oscillators: Oscillators, closure: Closure, path: Tensor, step: float) -> Tensor:
    """Linearise about paths (time, span, input) that need not obey the equation.

    The last axis of the result holds the change that makes them obey it, then the derivatives by each span's first
    state, then those by the output weights.
    """
    inputs, modes = path.shape[-1], len(closure.modes)
    identity = torch.eye(inputs, dtype=path.dtype, device=path.device)
    linear = as_inputs(oscillators.slope(as_state(identity), path.new_zeros(()))).T
    steps = math.ceil(float(oscillators.omega[0].maximum(oscillators.omega.max() / 3)) * step / STEP_ANGLE)
    features: list[Tensor] = []

    def slope(carried: Tensor) -> Tensor:
        """Columns: the state, its derivatives by the state before, and by the force at each stage."""
        stage = 1 + inputs + len(features) * modes
        features.append(closure.features(carried[..., 0]))
        rate = linear @ carried
        rate[..., modes:, 0] += features[-1] @ closure.output
        rate[..., modes:, 1:] += closure.jacobian(carried[..., 0]) @ carried[..., 1:]
        rate[..., modes:, stage : stage + modes] += identity[:modes, :modes]
        return rate

    carried = path.new_zeros(*path[1:].shape, 1 + inputs + 4 * steps * modes)
    carried[..., 0], carried[..., 1 : 1 + inputs] = path[:-1], identity
    reached, by_state, by_force = rk4(slope, carried, step, steps).split([1, inputs, 4 * steps * modes], -1)
    result = path.new_zeros(*path.shape, 1 + inputs + closure.output.numel())
    result[0, ..., 1 : 1 + inputs] = identity
    result[1:, ..., 0] = reached[..., 0] - path[1:]
    by_force = by_force.unflatten(-1, (-1, modes))
    result[1:, ..., 1 + inputs :] = torch.einsum("tsigm,gtsf->tsifm", by_force, torch.stack(features)).flatten(-2)
    rows = result.unbind()
    for before, after, transition in zip(rows, rows[1:], by_state.contiguous(), strict=False):
        after.baddbmm_(transition, before)
    return result


def _improve(oscillators: Oscillators, shot: Shot, record: Tensor, step: float, spans: int) -> Shot:
    """One Gauss-Newton step. Axes run (span, time, input, ...); the first few samples may belong to no span."""
    closure, inputs, modes = shot.closure, shot.path.shape[1], record.shape[1]
    skipped = len(record) % spans
    path, seen = (series[skipped:].reshape(spans, -1, series.shape[1]) for series in (shot.path, record))
    linearised = sensitivities(oscillators, closure, path.transpose(0, 1), step).transpose(0, 1)
    gap, by_start, by_weight = linearised.split([1, inputs, closure.output.numel()], -1)
    unweighted = path + gap[..., 0] - by_weight @ closure.output.ravel()

    by_offset = torch.eye(modes, dtype=seen.dtype, device=seen.device).expand(*seen.shape, -1)
    misfit = seen - unweighted[..., :modes]
    rows = torch.cat([by_start[:, :, :modes], by_weight[:, :, :modes], by_offset, misfit[..., None]], -1)
    columns, start_by_column, start_root = _eliminate((rows / shot.noise[:, None]).flatten(1, 2), inputs)
    unknowns, root, prior = regress(columns, shot.prior, shot.families, closure.scale[:modes])
    output, offset = unknowns.split([prior.numel(), modes])
    starts = start_by_column[..., -1] - start_by_column[..., :-1] @ unknowns

    path = unweighted + by_weight @ output + torch.einsum("stij,sj->sti", by_start, starts)
    noise = (seen - offset - path[..., :modes]).square().mean((0, 1)).sqrt()
    spread = torch.block_diag(by_start[-1, -1] @ start_root[-1], root[:-modes])
    spread[:inputs, inputs:] = by_weight[-1, -1] @ root[:-modes] - by_start[-1, -1] @ start_by_column[-1, :, :-1] @ root
    return Shot(
        closure=replace(closure, output=output.view_as(prior)),
        path=torch.cat([shot.path[:skipped], path.flatten(0, 1)]),
        offset=offset,
        noise=noise.clamp(min=NOISE_FLOOR * closure.scale[:modes]),
        families=shot.families,
        prior=prior,
        spread=spread,
    )


def _eliminate(rows: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Project out each span's own unknowns, the first columns of rows (span, row, column).

    Returns what is left of the other columns, their fits by those unknowns, and a root of the unknowns' covariance.
    """
    q, r = torch.linalg.qr(rows[..., :count])
    explained = q.mT @ rows[..., count:]
    root = torch.linalg.solve_triangular(r, torch.eye(count, dtype=r.dtype, device=r.device), upper=True)
    return (rows[..., count:] - q @ explained).flatten(0, 1), root @ explained, root


def regress(columns: Tensor, prior: Tensor, families: Tensor, offset_prior: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Bayesian least squares of the last column on the others: weights, then offsets. Rows have unit noise.

    Each family's prior is set by MacKay's evidence rule, so that one which the record does not ask for fades away;
    family 0 keeps its own. Returns the unknowns, a square root of their covariance, and the new prior.
    """
    gram = columns.T @ columns
    members = (families == families.unique()[:, None]).to(gram.dtype)
    identity = torch.eye(len(gram) - 1, dtype=gram.dtype, device=gram.device)
    for _ in range(6):
        deviations = torch.cat([prior.ravel(), offset_prior])
        precision = gram[:-1, :-1] * deviations * deviations[:, None]
        factor, failed = torch.linalg.cholesky_ex(precision + identity * (1 + 1e-14 * precision.diagonal().sum()))
        if failed or not gram.isfinite().all():
            raise DivergenceError("the closure's fit diverged")
        root = torch.linalg.solve_triangular(factor.T, identity, upper=True)
        scaled = root @ (root.T @ (deviations * gram[:-1, -1]))
        determined = (1 - root.square().sum(1))[: prior.numel()].view_as(prior)
        growth = members @ scaled[: prior.numel()].view_as(prior).square() / (members @ determined).clamp(min=1e-9)
        prior = torch.where(families[:, None] > 0, prior * (members.T @ growth).sqrt().clamp(0.3, 3), prior)
    return deviations * scaled, deviations[:, None] * root, prior
