"""The closure network: the modal force that a linear model lacks, as a function of the state."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import softplus

# Sharpness, and where the units bend, over the input's range. Contact and friction switch at rest.
FAMILIES = (
    (2.0, (-1.2, -0.5, 0.0, 0.5, 1.2)),
    (10.0, (-0.8, -0.6, -0.4, -0.2, 0.0, 0.2, 0.4, 0.6, 0.8)),
    (60.0, (-0.03, 0.0, 0.03)),
)
MIXED_UNITS = 16


@dataclass(frozen=True)
class Closure:
    """One softplus layer and a linear skip, on the displacements and velocities of `modes`. It is zero at rest."""

    modes: tuple[int, ...]
    scale: Tensor  # (input,): the largest displacements, then velocities, that it was fitted on
    weight: Tensor  # (input, unit)
    bias: Tensor  # (unit,)
    output: Tensor  # (input + unit, mode)

    def __call__(self, inputs: Tensor) -> Tensor:
        """Force for each unit of modal mass (..., mode) at displacements and velocities (..., input)."""
        return self.features(inputs) @ self.output

    def features(self, inputs: Tensor) -> Tensor:
        scaled = inputs / self.scale
        return torch.cat([scaled, softplus(scaled @ self.weight + self.bias) - softplus(self.bias)], -1)

    def jacobian(self, inputs: Tensor) -> Tensor:
        """The force's derivative (..., mode, input)."""
        skip, hidden = self.output[: len(self.scale)], self.output[len(self.scale) :]
        gates = torch.sigmoid(inputs / self.scale @ self.weight + self.bias)
        paths = (hidden[:, :, None] * self.weight.T[:, None]).flatten(1)
        return (skip.T + torch.unflatten(gates @ paths, -1, skip.T.shape)) / self.scale


def as_inputs(state: Tensor) -> Tensor:
    """A state (2, ..., mode) as a closure takes it (..., input)."""
    return state.movedim(0, -2).flatten(-2)


def as_state(inputs: Tensor) -> Tensor:
    return torch.unflatten(inputs, -1, (2, -1)).movedim(-2, 0)


def untrained_closure(modes: tuple[int, ...], scale: Tensor) -> tuple[Closure, Tensor]:
    """A closure with no output yet, and the family of each of its features, the skip's being 0.

    A record covers only a spiral in the plane of displacement and velocity, and a forecast leaves it. Units that
    look at one input each carry over; they come at three sharpnesses, beside units that mix the inputs.
    """
    inputs = len(scale)
    generator = torch.Generator().manual_seed(0)
    mixed = torch.randn(MIXED_UNITS, inputs + 1, generator=generator, dtype=scale.dtype, device="cpu").to(scale.device)
    axes = torch.eye(inputs, dtype=scale.dtype, device=scale.device)
    weights, biases = [3 * mixed[:, 1:] / mixed[:, 1:].norm(dim=1, keepdim=True)], [1.5 * mixed[:, 0]]
    for axis in axes:
        for sharpness, bends in FAMILIES:
            weights.append(sharpness * axis.expand(len(bends), -1))
            biases.append(-sharpness * scale.new_tensor(bends))
    sizes = torch.tensor([inputs, *map(len, biases)], device=scale.device)
    output = scale.new_zeros(int(sizes.sum()), len(modes))
    return Closure(modes, scale, torch.cat(weights).T, torch.cat(biases), output), torch.repeat_interleave(sizes)
