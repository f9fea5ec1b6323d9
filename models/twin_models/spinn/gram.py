"""The Gauss-Newton equations of a loss, from small Gram matrices of each axis. The Jacobian is never formed.

Unknowns are ordered by axis, feature and rank, and then come the parameters.
In einsum strings: b batch, p part, t and u terms, n point, i and j features, r and s ranks, k column.
"""

from collections.abc import Sequence
from itertools import accumulate, combinations, pairwise

import torch
from torch import Tensor

from twin_models.spinn.loss import Block, Loss, State, contract, khatri_rao


def normal_equations(
    loss: Loss, state: State, residuals: Sequence[Tensor], weights: Sequence[Tensor]
) -> tuple[Tensor, Tensor]:
    """JᵀJ (batch, part, unknown, unknown) and Jᵀr (batch, part, unknown)."""
    sizes = [layer.shape[2] * layer.shape[3] for layer in state.layers] + [state.parameters.shape[2]]
    *axes, physical = (slice(*ends) for ends in pairwise([0, *accumulate(sizes)]))
    hessian = state.parameters.new_zeros((*state.parameters.shape[:2], sum(sizes), sum(sizes)))
    dense = state.parameters.new_zeros((*state.parameters.shape[:2], sum(sizes), 1 + sizes[-1]))
    for block, residual, weight in zip(loss.blocks, residuals, weights, strict=True):
        rows = weight[:, :, None, :, None]
        factors, scales = block.factors(state), block.scales(state)
        columns = _dense_columns(block, factors, residual, weight)
        features = [*block.features[:-1], block.features[-1] * rows]
        factors[-1] = factors[-1] * rows
        _add_layer_products(hessian, axes, features, factors, scales)
        for axis, where in enumerate(axes):
            dense[:, :, where] += _pull_back(columns, axis, features[axis], factors, scales)
        dense[:, :, physical] += columns[:, :, 1:].flatten(3) @ columns.flatten(3).mT
    precision = loss.prior_weight.square().expand_as(state.parameters)
    dense[:, :, physical, 0] += precision * (state.parameters - loss.prior_mean)
    dense[:, :, physical, 1:] += torch.diag_embed(precision)
    hessian[..., physical] = dense[..., 1:]
    hessian[:, :, physical] = dense[..., 1:].mT
    return hessian, dense[..., 0]


def _dense_columns(block: Block, factors: Sequence[Tensor], residual: Tensor, weight: Tensor) -> Tensor:
    """The weighted residual, then its derivative by each parameter: (batch, part, column, *points)."""
    slopes = contract(block.coefficients[..., 1:].mT, factors)
    if block.regressors is not None:
        slopes = slopes + block.regressors
    columns = torch.cat([residual[:, :, None], slopes], 2)
    return columns * weight.view(*weight.shape[:2], *[1] * len(factors), -1)


def _pull_back(columns: Tensor, axis: int, features: Tensor, factors: Sequence[Tensor], scales: Tensor) -> Tensor:
    """Jᵀ columns, for one axis's layer: (batch, part, feature × rank, column)."""
    others = khatri_rao([*factors[:axis], *factors[axis + 1 :]]) * scales[..., None, None]
    partial = torch.einsum("bpknm,bptmr->bptnrk", columns.movedim(3 + axis, 3).flatten(4), others)
    return (
        (features.flatten(2, 3).mT @ partial.flatten(2, 3).flatten(-2)).unflatten(-1, partial.shape[-2:]).flatten(2, 3)
    )


def _add_layer_products(
    hessian: Tensor, axes: Sequence[slice], features: Sequence[Tensor], factors: Sequence[Tensor], scales: Tensor
) -> None:
    grams = [torch.einsum("bptnr,bpuns->bptrus", factor, factor) for factor in factors]
    crossed = [torch.einsum("bptni,bpuns->bptius", *pair) for pair in zip(features, factors, strict=True)]
    pairs = scales[:, :, :, None, None, None] * scales[:, :, None, None, :, None]

    def without(*skipped: int) -> Tensor:
        product = pairs.expand_as(grams[0])
        for axis, gram in enumerate(grams):
            product = product if axis in skipped else product * gram
        return product

    for axis, where in enumerate(axes):
        mixed = torch.einsum("bptrus,bpunj->bptnrjs", without(axis), features[axis])
        own = torch.einsum("bptni,bptnrjs->bpirjs", features[axis], mixed)
        hessian[:, :, where, where] += own.flatten(4).flatten(2, 3)
    for one, other in combinations(range(len(axes)), 2):
        left = torch.einsum("bptius,bptrus->bptuirs", crossed[one], without(one, other))
        both = torch.einsum("bptuirs,bpujtr->bpirjs", left, crossed[other]).flatten(4).flatten(2, 3)
        hessian[:, :, axes[one], axes[other]] += both
        hessian[:, :, axes[other], axes[one]] += both.mT
