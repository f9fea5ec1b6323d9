"""Learn a closure from a record of free vibration, and keep it only if it forecasts held-out samples better."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from twin_models.neusa.closure import Closure, as_inputs, as_state, untrained_closure
from twin_models.neusa.errors import DivergenceError
from twin_models.neusa.free_decay import FreeDecay, free_decay, smooth_derivatives
from twin_models.neusa.linear import Oscillators
from twin_models.neusa.modal import Response, respond
from twin_models.neusa.shooting import NOISE_FLOOR, Shot, regress, sensitivities, shoot

HELD_OUT = 0.25  # the record's last part
MARGIN = 0.7  # a richer model must cut the held-out error to this
UNEXPLAINED = 0.03  # a larger misfit beyond the noise means a load, which no closure explains
CHUNK = 500  # steps linearised at once


@dataclass(frozen=True)
class ClosureFit:
    """A closure that beat the linear model, with the state to forecast from. Axes of modes follow `closure.modes`."""

    closure: Closure
    state: Tensor  # (2, mode) at the record's last sample, about rest
    offset: Tensor  # (mode,): the record's level at rest
    held_out_error: float  # relative to the held-out samples
    linear_error: float
    decay: FreeDecay
    shot: Shot

    def deviation(self, count: int) -> Tensor:
        """One deviation (time, 3, mode) of the forecast a, a' and a'', at the last sample and those after it."""
        block = self.decay.block
        coarse = _deviation(self.decay, self.shot, count // block + 3)
        place = (torch.arange(count, dtype=coarse.dtype, device=coarse.device) + (block - 1) / 2) / block
        return coarse[place.long()].lerp(coarse[place.long() + 1], place.frac()[:, None, None])


@dataclass(frozen=True)
class _Trial:
    shot: Shot
    forecast: Response
    error: float


def fit_closure(oscillators: Oscillators, record: Tensor, step: float) -> ClosureFit | None:
    """Fit noisy modal displacements (time, mode), `step` apart. None means that `oscillators` alone are as good."""
    decay = free_decay(oscillators, record, step)
    if decay is None:
        return None
    trained = round(len(decay.record) * (1 - HELD_OUT))
    network, noise = _start(decay, trained)
    skip = _first_features(network, network.path.shape[1])
    linear, *richer = (_try(decay, start) for start in (replace(skip, prior=1e-12 * skip.prior), skip, network))
    best = linear
    for trial in richer:
        if trial is not None and (best is None or trial.error < MARGIN * best.error):
            best = trial
    if best is None or linear is None or best is linear:
        return None
    if best.shot.noise.norm() > 1.5 * noise.norm() + UNEXPLAINED * decay.record.std(0).norm():
        return None
    try:
        shot = _finish(decay, best)
        onward = _forecast(decay, shot, decay.block, 1 / (2 * decay.block))  # from the last block's middle to its end
    except DivergenceError:
        return None
    end = torch.stack([onward.displacement[-1], onward.velocity[-1]])
    return ClosureFit(replace(shot.closure, modes=decay.modes), end, shot.offset, best.error, linear.error, decay, shot)


def _start(decay: FreeDecay, count: int) -> tuple[Shot, Tensor]:
    """Regress the force that the linear model lacks, read from smoothed derivatives, on the network's features."""
    record, oscillators = decay.record[:count], decay.oscillators
    offset, modes = record.mean(0), record.shape[1]
    smooth = smooth_derivatives(record - offset, oscillators.omega, decay.step)
    path = as_inputs(smooth[:2])
    closure, families = untrained_closure(tuple(range(modes)), path.abs().amax(0))
    force = oscillators.omega**2 * closure.scale[:modes]
    prior = torch.cat([torch.ones_like(closure.scale), 0.1 / closure.weight.norm(dim=0)])[:, None] * force
    lacking = smooth[2] - oscillators.slope(smooth[:2], record.new_zeros(()))[1]
    features = torch.cat([closure.features(path), record.new_ones(count, 1)], 1)
    rows = torch.kron(features, torch.eye(modes, dtype=record.dtype, device=record.device))
    columns = torch.cat([rows, lacking.reshape(-1, 1)], 1) / (0.1 * force).repeat(count)[:, None]
    output = regress(columns, prior, families, force)[0][:-modes].view_as(prior)
    noise = (record - offset - smooth[0]).std(0).clamp(min=NOISE_FLOOR * closure.scale[:modes])
    return Shot(replace(closure, output=output), path, offset, noise, families, prior, record.new_zeros(0, 0)), noise


def _first_features(shot: Shot, count: int) -> Shot:
    """The linear skip alone: another frequency and damping, and nothing more."""
    closure = shot.closure
    closure = replace(closure, weight=closure.weight[:, :0], bias=closure.bias[:0], output=0 * closure.output[:count])
    return replace(shot, closure=closure, families=shot.families[:count], prior=shot.prior[:count])


def _try(decay: FreeDecay, shot: Shot) -> _Trial | None:
    """Shoot over spans that grow from a period to all the training samples, then forecast the rest."""
    record, held_out = decay.record.split([len(shot.path), len(decay.record) - len(shot.path)])
    spans = max(1, round(len(record) / decay.period))
    try:
        for fewer in range(math.ceil(math.log(spans, 4)) + 1):
            shot = shoot(decay.oscillators, shot, record, decay.step, math.ceil(spans / 4**fewer))
        forecast = _forecast(decay, shot, len(held_out) + 1)
    except DivergenceError:
        return None
    error = (held_out - shot.offset - forecast.displacement[1:]).norm() / (held_out - held_out.mean(0)).norm()
    return _Trial(shot, forecast, float(error))


def _finish(decay: FreeDecay, trial: _Trial) -> Shot:
    """Train on the held-out samples too, and widen the uncertainty by as much as they showed it to be too narrow."""
    shot, forecast = trial.shot, trial.forecast
    held_out = decay.record[len(shot.path) :]
    missed = (held_out - shot.offset - forecast.displacement[1:]).square().mean(0) - shot.noise**2
    expected = _deviation(decay, shot, len(held_out) + 1)[1:, 0].square().mean(0)
    widening = (missed.sum() / expected.sum()).clamp(min=1).sqrt()
    path = torch.cat([shot.path, torch.cat([forecast.displacement, forecast.velocity], 1)[1:]])
    shot = shoot(decay.oscillators, replace(shot, path=path), decay.record, decay.step, 1)
    return replace(shot, spread=widening * shot.spread)


def _forecast(decay: FreeDecay, shot: Shot, count: int, steps: float = 1.0) -> Response:
    force = shot.path.new_zeros(count, len(decay.modes))
    return respond(decay.oscillators, force, steps * decay.step, start=shot.path[-1].view(2, -1), closure=shot.closure)


def _deviation(decay: FreeDecay, shot: Shot, count: int) -> Tensor:
    """Carry the uncertainty of the last state and the weights along the forecast."""
    forecast, closure = _forecast(decay, shot, count), shot.closure
    path = torch.cat([forecast.displacement, forecast.velocity], 1)
    state, weights = shot.spread.split([len(closure.scale), closure.output.numel()])
    parts = []
    for first in range(0, count, CHUNK):
        piece = path[first : first + CHUNK + 1]
        carried = sensitivities(decay.oscillators, closure, piece[:, None], decay.step)[:, 0, :, 1:]
        states = carried @ torch.cat([state, weights])  # (time, input, cause)
        forces = closure.jacobian(piece) @ states
        forces += (closure.features(piece) @ weights.view(len(closure.output), -1)).view_as(forces)
        motion = as_state(states.mT)
        parts.append(torch.cat([motion, decay.oscillators.slope(motion, forces.mT)[1:]]).norm(dim=2)[:, :CHUNK])
        state = states[-1]
    return torch.cat(parts, 1).transpose(0, 1)
