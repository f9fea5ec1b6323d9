"""The closure network: the modal force that a linear model lacks, as a function of the state."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import softplus

# Sharpness, and where the units bend, over the input's range. Contact and friction switch at rest.
FAMILIES = (
    (2.0, (0.0, 0.6, 1.2)),
    (8.0, (0.0, 0.2, 0.4, 0.6, 0.8)),
    *((25.0, (bend,)) for bend in (0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.65)),
    (100.0, (0.0, 0.015)),
)
MIXED_UNITS = 12


@dataclass(frozen=True)
class Closure:
    """One softplus layer and a linear skip, on the displacements and velocities of `modes`. It is zero at rest.

    Each unit is split into its odd and even part, so that a symmetric structure needs only half of them.
    """

    modes: tuple[int, ...]
    scale: Tensor  # (input,): the largest displacements, then velocities, that it was fitted on
    weight: Tensor  # (input, unit)
    bias: Tensor  # (unit,)
    output: Tensor  # (input + 2 × unit, mode)

    def __call__(self, inputs: Tensor) -> Tensor:
        """Force for each unit of modal mass (..., mode) at displacements and velocities (..., input)."""
        return self.features(inputs) @ self.output

    def features(self, inputs: Tensor) -> Tensor:
        scaled = inputs / self.scale
        drive = scaled @ self.weight
        ahead, behind = softplus(self.bias + drive), softplus(self.bias - drive)
        return torch.cat([scaled, ahead - behind, ahead + behind - 2 * softplus(self.bias)], -1)

    def jacobian(self, inputs: Tensor) -> Tensor:
        """The force's derivative (..., mode, input)."""
        skip, hidden = self.output[: len(self.scale)], self.output[len(self.scale) :]
        drive = inputs / self.scale @ self.weight
        ahead, behind = torch.sigmoid(self.bias + drive), torch.sigmoid(self.bias - drive)
        slopes = torch.cat([ahead + behind, ahead - behind], -1)
        paths = (hidden[:, :, None] * self.weight.T.repeat(2, 1)[:, None]).flatten(1)
        return (skip.T + torch.unflatten(slopes @ paths, -1, skip.T.shape)) / self.scale


def as_inputs(state: Tensor) -> Tensor:
    """A state (2, ..., mode) as a closure takes it (..., input)."""
    return state.movedim(0, -2).flatten(-2)


def as_state(inputs: Tensor) -> Tensor:
    return torch.unflatten(inputs, -1, (2, -1)).movedim(-2, 0)


def untrained_closure(modes: tuple[int, ...], scale: Tensor, *, mixing: bool) -> tuple[Closure, Tensor]:
    """A closure with no output yet, and the family of each of its features, the skip's being 0. Strongest mode first.

    A record covers only a spiral in the plane of displacement and velocity, and a forecast leaves it. Units that
    look at one input each carry over; those that mix the inputs are needed for hysteresis.
    """
    inputs = len(scale)
    generator = torch.Generator().manual_seed(0)
    mixed = torch.randn(MIXED_UNITS, inputs + 1, generator=generator, dtype=scale.dtype, device="cpu").to(scale.device)
    axes = torch.eye(inputs, dtype=scale.dtype, device=scale.device)
    weights, biases = [], []
    for index, axis in enumerate(axes):
        strongest = index % len(modes) == 0
        for sharpness, bends in FAMILIES if strongest else FAMILIES[:1]:
            weights.append(sharpness * axis.expand(len(bends), -1))
            biases.append(-sharpness * scale.new_tensor(bends))
    if mixing:
        weights.append(3 * mixed[:, 1:] / mixed[:, 1:].norm(dim=1, keepdim=True))
        biases.append(1.5 * mixed[:, 0])
    sizes = torch.tensor([inputs, *map(len, 2 * biases)], device=scale.device)
    output = scale.new_zeros(int(sizes.sum()), len(modes))
    return Closure(modes, scale, torch.cat(weights).T, torch.cat(biases), output), torch.repeat_interleave(sizes)
