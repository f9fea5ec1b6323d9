"""Natural modes by the Ritz method: the start and the check of identification, and the basis of prediction."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from twin_models.mechanics.expressions import Expression
from twin_models.mechanics.member import Array, Member
from twin_models.mechanics.space import Space
from twin_models.mechanics.splines import spline_space


@dataclass(frozen=True, eq=False)
class Modes:
    """Mass-normalised modes, lowest first. Rigid motions come first, with a frequency of exactly 0."""

    space: Space
    omega: Array  # rad/s
    vectors: Array  # (unknown, mode)

    @property
    def rigid(self) -> int:
        return int(np.count_nonzero(self.omega == 0))

    def evaluate(self, expression: Expression, points: Array) -> Array:
        """An expression of each mode, (point, mode)."""
        return self.space.evaluate(expression, points) @ self.vectors


def lowest(stiffness: Array, mass: Array, count: int, pace: float) -> tuple[Array, Array]:
    """Circular frequencies and mass-normalised vectors. `pace` is any frequency somewhat below the first."""
    size, shift = len(mass), 10 * pace**2
    # Solving for the flexibility keeps the low modes exact, and allows rigid motions and massless rotations.
    flexibility, vectors = eigh(mass, stiffness + shift * mass, subset_by_index=(max(size - count, 0), size - 1))
    flexibility, vectors = flexibility[::-1], vectors[:, ::-1]
    squares = 1 / flexibility - shift
    return np.sqrt(np.where(squares > 1e-4 * shift, squares, 0.0)), vectors / np.sqrt(flexibility)


def modes_in(space: Space, count: int) -> Modes:
    member = space.member
    return Modes(space, *lowest(space.matrix(member.elastic), space.matrix(member.inertial), count, member.pace))


def natural_modes(member: Member, count: int) -> Modes:
    return modes_in(spline_space(member, count), count)
