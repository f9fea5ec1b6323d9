"""What is stated about a member, and the differential equations that follow from it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from twin_models.mechanics.expressions import STIFFNESS, Expression, T, field

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Work:
    """The virtual work of `stress` on a virtual `strain`: over the whole member, or `at` one x."""

    stress: Expression
    strain: Expression
    at: float | None = None


@dataclass(frozen=True)
class Hold:
    """A field, or its slope, is zero where the coordinate along `axis` is `at`."""

    field: str
    axis: int
    at: float
    order: int = 0


@dataclass(frozen=True, eq=False, kw_only=True)
class Member:
    size: tuple[float, ...]
    parameters: Mapping[str, tuple[float, ...]]  # one value, or one for each of some equal zones along x
    elastic: tuple[Work, ...]
    inertial: tuple[Work, ...]  # their stress is momentum per unit velocity
    held: tuple[Hold, ...]
    forces: Mapping[str, Expression]  # moments and shears, by the names that users see
    rotation: tuple[Expression, ...]  # what an inclinometer along each axis reads
    bending: Expression | None  # the curvature whose moment, STIFFNESS * bending, is the auxiliary field

    @property
    def fields(self) -> dict[str, int]:
        """Each unknown field, with the highest derivative of it that does work."""
        terms = [term for work in self.elastic for term in work.strain.terms]
        return {term.field: max(sum(t.orders) for t in terms if t.field == term.field) for term in terms}

    @property
    def pace(self) -> float:
        """A circular frequency below the member's first: the scale of time that makes all members alike."""
        stiffness, mass = (np.mean(self.parameters[name]) for name in ("stiffness", "mass"))
        return float(np.sqrt(stiffness / mass) / max(self.size) ** (2 if self.bending else 1))

    @property
    def kinks(self) -> list[float]:
        """The inner places along x at which a moment or shear may jump, or change its slope."""
        places = [float(edge) for name in self.parameters for edge in self.zone_edges(name)]
        places += [hold.at for hold in self.held if hold.axis == 0]
        return places + [work.at for work in self.elastic + self.inertial if work.at is not None]

    def zone_edges(self, parameter: str) -> Array:
        return np.linspace(0, self.size[0], len(self.parameters[parameter]) + 1)

    def value_at(self, parameter: str, x: Array) -> Array:
        """A parameter along x; on an edge between zones, the value to its right."""
        zone = np.searchsorted(self.zone_edges(parameter)[1:-1], x, "right")
        return np.asarray(self.parameters[parameter], float)[zone]

    def with_parameters(self, values: Mapping[str, tuple[float, ...]]) -> "Member":
        return replace(self, parameters={**self.parameters, **values})

    def is_bending(self, work: Work) -> bool:
        return self.bending is not None and work == Work(STIFFNESS * self.bending, self.bending)

    def equations(self, *, auxiliary: bool = False) -> dict[str, Expression]:
        """The equation of motion of each field, between kinks, by integrating the work by parts.

        The one for "u" equals the load and the others zero. With `auxiliary`, the bending moment is a
        field "v" with an equation of its own, which halves the order of the derivatives.
        """
        works = [replace(work, stress=work.stress.d(T, T)) for work in self.inertial] + list(self.elastic)
        equations = dict.fromkeys(self.fields, Expression())
        for work in (work for work in works if work.at is None):
            stress = work.stress
            if auxiliary and self.is_bending(work):
                stress = field("v")
                equations["v"] = stress - work.stress
            for term in work.strain.terms:
                axes = [axis for axis, order in enumerate(term.orders) for _ in range(order)]
                equations[term.field] += (-1) ** len(axes) * term.factor * stress.d(*axes)
        return equations
