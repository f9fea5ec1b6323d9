"""Trial functions for a member's fields, as products of functions of each axis, and integrals over them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise, product

import numpy as np

from twin_models.mechanics.expressions import Expression, Term
from twin_models.mechanics.member import Array, Member, Work

Functions = Callable[[Array, int], Array]  # (coordinates, order of derivative) -> (coordinate, function)
Coefficient = tuple[str, int]  # a parameter and one of its zones

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)


def gauss(breaks: Array) -> tuple[Array, Array]:
    """Points and weights that integrate what is smooth between `breaks`."""
    half = np.diff(breaks)[:, None] / 2
    return (breaks[:-1, None] + half * (_NODES + 1)).ravel(), (half * _WEIGHTS).ravel()


def distinct_kinks(member: Member, more: Iterable[float] = ()) -> list[float]:
    """The member's inner kinks and `more`, less those so close to another that they would spoil conditioning."""
    length = member.size[0]
    kept = [0.0, length]
    for place in [*member.kinks, *more]:
        if min(abs(place - other) for other in kept) > 1e-3 * length:
            kept.append(place)
    return sorted(kept)[1:-1]


def holding(functions: Functions, member: Member, field: str, axis: int) -> Functions:
    """The combinations of `functions` that vanish wherever the member holds the field."""
    holds = [hold for hold in member.held if (hold.field, hold.axis) == (field, axis)]
    if not holds:
        return functions
    rows = np.vstack([functions(np.array([hold.at]), hold.order) for hold in holds])
    free = np.linalg.svd(rows / np.linalg.norm(rows, axis=1, keepdims=True))[2][len(holds) :].T
    return lambda coordinates, order: functions(coordinates, order) @ free


@dataclass(frozen=True, eq=False)
class Space:
    """Its unknowns run over the fields, then the functions of x, then those of y."""

    member: Member
    functions: Mapping[str, Sequence[Functions]]  # for each field and axis; they already obey the holds
    breaks: Sequence[Array]  # along each axis, the ends of the intervals on which all functions are smooth

    @cached_property
    def slices(self) -> dict[str, slice]:
        """Where each field's unknowns are."""
        counts = [int(np.prod([along(np.zeros(1), 0).size for along in axes])) for axes in self.functions.values()]
        return {
            name: slice(*ends) for name, ends in zip(self.functions, pairwise([0, *accumulate(counts)]), strict=True)
        }

    @property
    def count(self) -> int:
        return int(max(where.stop for where in self.slices.values()))

    def evaluate(self, expression: Expression, points: Array) -> Array:
        """An expression of each trial function, (point, unknown), at `points` of shape (point, axis)."""
        points = np.clip(np.reshape(points, (-1, len(self.breaks))), 0, self.member.size)
        values = np.zeros((len(points), self.count))
        for term in expression.terms:
            scale = self.member.value_at(term.parameter, points[:, 0]) if term.parameter else np.ones(len(points))
            rows = term.factor * scale[:, None]
            for axis, along in enumerate(self.functions[term.field]):
                factor = along(points[:, axis], term.orders[axis])
                rows = (rows[:, :, None] * factor[:, None, :]).reshape(len(points), rows.shape[1] * factor.shape[1])
            values[:, self.slices[term.field]] += rows
        return values

    def integrate(self, works: Iterable[Work]) -> dict[Coefficient, Array]:
        """The matrix (virtual, actual) that each coefficient multiplies in the sum of `works`."""
        matrices: dict[Coefficient, Array] = defaultdict(lambda: np.zeros((self.count, self.count)))
        for work in works:
            for strain, stress in product(work.strain.terms, work.stress.terms):
                assert stress.parameter is not None
                where = self.slices[strain.field], self.slices[stress.field]
                for zone, span in enumerate(pairwise(self.member.zone_edges(stress.parameter))):
                    along_x = self._rule(span) if work.at is None else (np.array([work.at]), np.ones(1))
                    rules = [along_x, *map(gauss, self.breaks[1:])]
                    matrices[stress.parameter, zone][where] += self._product(strain, stress, rules)
        return dict(matrices)

    def matrix(self, works: Iterable[Work]) -> Array:
        """The matrix of `works` at the member's own parameters."""
        return combine(self.integrate(works), self.member.parameters)

    def _rule(self, span: tuple[float, float]) -> tuple[Array, Array]:
        return gauss(np.unique(np.clip(self.breaks[0], *span)))

    def _product(self, strain: Term, stress: Term, rules: Sequence[tuple[Array, Array]]) -> Array:
        factors = [
            self.functions[strain.field][axis](places, strain.orders[axis]).T
            * weights
            @ self.functions[stress.field][axis](places, stress.orders[axis])
            for axis, (places, weights) in enumerate(rules)
        ]
        return np.asarray(strain.factor * stress.factor * (np.kron(*factors) if factors[1:] else factors[0]))


def combine(matrices: Mapping[Coefficient, Array], parameters: Mapping[str, Sequence[float]]) -> Array:
    return np.asarray(sum(parameters[name][zone] * matrix for (name, zone), matrix in matrices.items()))
