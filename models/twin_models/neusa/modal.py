"""A structure's response in the basis of its modes: the exact linear part, plus a closure network in each window."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from twin_models.neusa.closure import Closure, as_inputs, as_state
from twin_models.neusa.errors import DivergenceError
from twin_models.neusa.linear import Oscillators, drive
from twin_models.threads import threads_for

STEP_ANGLE = 0.06  # radians of the closure's fastest mode in one step
WINDOW_ANGLE = 2.0
WINDOW_STEPS = 128  # at most
PASSES = 30
TOLERANCE = 1e-7
ROUNDING = 1e-12  # of the closure's range: a response that has died away settles no further
RUNAWAY = 1e3  # times the larger of the linear response and the closure's range


@dataclass(frozen=True)
class Response:
    """Modal coordinates (time, mode), and how far to trust them."""

    displacement: Tensor
    velocity: Tensor
    acceleration: Tensor
    closure_force: Tensor
    error: float  # estimated, relative, of the displacement: from the time step alone
    network_share: float  # the size of what the closure changed, over the size of the displacement
    reach: float  # the largest state over the largest that the closure was fitted on; above 1 it extrapolates


def respond(
    oscillators: Oscillators,
    force: Tensor,
    step: float,
    *,
    start: Tensor | None = None,
    closure: Closure | None = None,
    every: int = 1,
) -> Response:
    """Solve a'' + 2ζωa' + ω²a = force + closure(a, a') from `start` (2, mode), or from rest.

    `force` (time, mode) is sampled at 0, step, ... and linear in between. Each `every`-th sample is returned.
    """
    start = force.new_zeros(2, force.shape[1]) if start is None else start
    force = force[: (len(force) - 1) // every * every + 1]
    state = drive(oscillators, start, force, step, every)
    if not state[:, -1].isfinite().all():
        raise DivergenceError("the response is not finite: check the forces and the initial state")
    error = _sampling_error(oscillators, force, step, every)
    closure_force = torch.zeros_like(state[0])
    share = reach = 0.0
    if closure is not None:
        modes = list(closure.modes)
        change, step_error = _closure_response(
            oscillators[modes], closure, start[:, modes], force[:, modes], step, every
        )
        state[..., modes] += change
        inputs = as_inputs(state[..., modes])
        closure_force[:, modes] = closure(inputs)
        error += step_error
        share = _ratio(change[0], state[0])
        reach = float((inputs / closure.scale).abs().max())
    velocity, acceleration = oscillators.slope(state, force[::every] + closure_force)
    return Response(state[0], velocity, acceleration, closure_force, error, share, reach)


def _ratio(part: Tensor, whole: Tensor) -> float:
    return float(part.norm() / whole.norm().clamp(min=1e-300))


def _sampling_error(oscillators: Oscillators, force: Tensor, step: float, every: int) -> float:
    """What straight lines between the samples miss of a smooth force, weighted by each mode's flexibility."""
    flexibility = 1 / (oscillators.omega**2 + (len(force) * step) ** -2)
    before, middle, after = force[:-2:every], force[1:-1:every], force[2::every]
    return _ratio((before - 2 * middle + after).norm(dim=0) * flexibility, middle.norm(dim=0) * flexibility) / 12


def _closure_response(
    oscillators: Oscillators, closure: Closure, start: Tensor, force: Tensor, step: float, every: int
) -> tuple[Tensor, float]:
    """What the closure adds to its modes' states, with the error that a solve at twice the step suggests."""
    angle = float(oscillators.omega.max()) * step
    split = max(1, math.ceil(angle / STEP_ANGLE))
    stride = max(n for n in range(1, every + 1) if every % n == 0 and (n == 1 or n * angle <= STEP_ANGLE))
    if split > 1:
        size = (len(force) - 1) * split + 1
        force = torch.nn.functional.interpolate(force.T[None], size, mode="linear", align_corners=True)[0].T
    linear = drive(oscillators, start, force, step / split, stride)
    with threads_for(len(closure.modes)):
        fine = _cascade(oscillators, closure, linear, step * stride / split)
        coarse = _cascade(oscillators, closure, linear[:, ::2], 2 * step * stride / split)
    # A sharp closure brings the order down from four to two, so divide by 2² − 1.
    error = _ratio(fine[0, ::2] - coarse[0], (linear + fine)[0, ::2]) / 3
    return fine[:, :: every * split // stride], error


def _cascade(oscillators: Oscillators, closure: Closure, linear: Tensor, step: float) -> Tensor:
    """Add the closure window by window, each starting from the last one's end; halve them if one does not settle."""
    path = as_inputs(linear)
    limit = RUNAWAY * max(1.0, float((path / closure.scale).abs().max()))
    added = torch.zeros_like(path)
    steps = int(WINDOW_ANGLE / max(float(oscillators.omega.max()) * step, WINDOW_ANGLE / WINDOW_STEPS))
    free, forced = _window_operators(oscillators, step, steps)
    first = 0
    while first < len(path) - 1:
        base = path[first : first + steps + 1]
        if len(base) <= steps:
            steps = len(base) - 1
            free, forced = _window_operators(oscillators, step, steps)
        settled = _settle(closure, base + free @ added[first], forced)
        if settled is None and steps > 1:
            steps //= 2
            free, forced = _window_operators(oscillators, step, steps)
            continue
        if settled is None or float((settled[-1] / closure.scale).abs().max()) > limit:
            raise DivergenceError(
                f"the response with the closure network diverges {first * step:.3g} s after its start"
            )
        added[first : first + steps + 1] = settled - base
        first += steps
    return as_state(added)


def _settle(closure: Closure, unforced: Tensor, forced: Tensor) -> Tensor | None:
    """The window's path (time, input) that is the response to the closure's force along itself."""
    path, allowed = unforced, TOLERANCE * float((unforced / closure.scale).norm()) + ROUNDING
    for _ in range(PASSES // 2):
        for _ in range(2):  # the test costs half a pass, and waits for a GPU
            previous, path = path, torch.addmv(unforced.ravel(), forced, closure(path).ravel()).view_as(path)
        if float(((path - previous) / closure.scale).norm()) <= allowed:
            return path
    return None


def _window_operators(oscillators: Oscillators, step: float, steps: int) -> tuple[Tensor, Tensor]:
    """Matrices that take a window's first state, and the forces at its samples, to its path."""
    modes = len(oscillators.omega)
    like = oscillators.omega
    starts = as_state(torch.eye(2 * modes, dtype=like.dtype, device=like.device))
    free = drive(oscillators, starts, like.new_zeros(steps + 1, 2 * modes, modes), step)
    pulses = torch.eye((steps + 1) * modes, dtype=like.dtype, device=like.device).unflatten(1, (-1, modes))
    pulses = pulses.transpose(0, 1)
    if steps > 1:  # chords overshoot a smooth force by a twelfth of its second difference; without that, order four
        curvature = pulses.diff(n=2, dim=0)
        pulses = pulses - torch.cat([curvature[:1], curvature, curvature[-1:]]) / 12
    forced = drive(oscillators, like.new_zeros(2, modes), pulses, step)
    return as_inputs(free).mT.contiguous(), as_inputs(forced).mT.flatten(0, 1)
