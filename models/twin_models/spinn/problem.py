"""What the SPINN is asked: how a member moves from a known state, and which parameters make it match its sensors."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from twin_models.mechanics.expressions import Expression, u
from twin_models.mechanics.member import Array, Member

Function = Callable[..., ArrayLike]  # of arrays that broadcast: x, then y if the member has one, then t for a load


@dataclass(frozen=True, eq=False)
class Samples:
    """A field measured on a grid."""

    axes: Sequence[Array]
    values: Array  # an axis for each of `axes`
    noise: float = 0.0  # its standard deviation

    def __post_init__(self) -> None:
        _check_values("samples", self.values, tuple(len(axis) for axis in self.axes), self.noise)


Profile = Function | Samples


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    """An initial-boundary-value problem, in any consistent units. A field that is left out starts at zero."""

    member: Member
    duration: float
    initial: Mapping[str, Profile] = field(default_factory=dict)  # by field: "u", and "theta" for a Timoshenko beam
    velocity: Mapping[str, Profile] = field(default_factory=dict)
    load: Function | None = None  # for each unit of length or area

    def __post_init__(self) -> None:
        member = self.member
        if not 0 < self.duration < math.inf:
            raise ValueError(f"the duration must be positive, not {self.duration}")
        if any(0 < place < member.size[0] for place in member.kinks):
            raise ValueError("the member must be uniform, with its supports, springs and point masses at its ends")
        for name, profile in [*self.initial.items(), *self.velocity.items()]:
            if name not in member.fields:
                raise ValueError(f"the member has no field {name!r}; it has {', '.join(member.fields)}")
            if isinstance(profile, Samples):
                check_inside("samples", profile.axes, member.size)

    @property
    def spans(self) -> tuple[float, ...]:
        """The extent of each axis, time last."""
        return (*self.member.size, self.duration)


@dataclass(frozen=True, eq=False, kw_only=True)
class Readings:
    """Sensors of one kind on one clock."""

    positions: Array  # (sensor, axis)
    time: Array
    values: Array  # (sensor, time)
    reads: Expression = u
    noise: float = 0.0  # its standard deviation

    def __post_init__(self) -> None:
        if np.ndim(self.positions) != 2:
            raise ValueError("the sensors' positions must have the shape (sensor, axis)")
        _check_values("readings", self.values, (len(self.positions), len(self.time)), self.noise)


@dataclass(frozen=True, eq=False, kw_only=True)
class Inverse:
    """The member's own values of the `unknowns` are the first guess."""

    problem: Problem
    readings: Sequence[Readings]
    unknowns: Sequence[str] = ("stiffness",)

    def __post_init__(self) -> None:
        parameters = self.problem.member.parameters
        for name in self.unknowns:
            if name not in parameters:
                raise ValueError(f"the member has no parameter {name!r}; it has {', '.join(parameters)}")
        if self.unknowns and not self.readings:
            raise ValueError("unknowns need readings")
        for readings in self.readings:
            check_inside("readings", [*readings.positions.T, readings.time], self.problem.spans)


def on_grid(function: Function, axes: Sequence[Array]) -> Array:
    values = np.asarray(function(*np.meshgrid(*axes, indexing="ij", sparse=True)), float)
    if not np.isfinite(values).all():
        raise ValueError("the initial state or the load is not finite everywhere")
    return np.broadcast_to(values, [len(axis) for axis in axes])


def _check_values(what: str, values: Array, shape: tuple[int, ...], noise: float) -> None:
    if np.shape(values) != shape or 0 in shape:
        raise ValueError(f"the {what} must have the shape {shape} and not be empty; they have {np.shape(values)}")
    if not (np.isfinite(values).all() and 0 <= noise < math.inf):
        raise ValueError(f"the {what} must be finite, and their noise zero or more")


def check_inside(what: str, axes: Sequence[Array], spans: Sequence[float]) -> None:
    if len(axes) != len(spans) or not all(
        np.min(axis) >= 0 and np.max(axis) <= span * (1 + 1e-9) for axis, span in zip(axes, spans, strict=True)
    ):
        raise ValueError(f"the coordinates of the {what} must lie between 0 and {spans}")
