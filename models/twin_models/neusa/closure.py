"""The closure network: the modal force that a linear model lacks, as a function of the state."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import softplus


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
        skip, hidden = self.output.split([len(self.scale), len(self.bias)])
        gates = torch.sigmoid(inputs / self.scale @ self.weight + self.bias)
        paths = (hidden[:, :, None] * self.weight.T[:, None]).flatten(1)
        return (skip.T + (gates @ paths).unflatten(-1, skip.T.shape)) / self.scale


def as_inputs(state: Tensor) -> Tensor:
    """A state (2, ..., mode) as a closure takes it (..., input)."""
    return state.movedim(0, -2).flatten(-2)
