"""What the SPINN is asked: how a member moves from a known state, and which parameters make it match its sensors."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from twin_models.mechanics.expressions import Expression, Y, u
from twin_models.mechanics.member import Array, Member

Function = Callable[..., ArrayLike]  # of arrays that broadcast: x, then y if the member has one, then t for a load
ESSENTIAL = ("stiffness", "mass", "shear_stiffness")  # parameters that cannot be zero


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
        _check_member(member)
        if self.load is not None and not callable(self.load):
            raise ValueError("the load must be a function of x, (y,) and t")
        if not (isinstance(self.initial, Mapping) and isinstance(self.velocity, Mapping)):
            raise ValueError('give the initial state and velocity by field, as in initial={"u": shape}')
        for name, profile in [*self.initial.items(), *self.velocity.items()]:
            if name not in member.fields:
                raise ValueError(f"the member has no field {name!r}; it has {', '.join(member.fields)}")
            if isinstance(profile, Samples):
                check_inside("samples", profile.axes, member.size)
            elif not callable(profile):
                raise ValueError(f"the state of {name!r} must be a function of x (and y), or Samples")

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
        if isinstance(self.unknowns, str) or len(set(self.unknowns)) < len(self.unknowns):
            raise ValueError(f"the unknowns must be a list of different names, not {self.unknowns!r}")
        for name in self.unknowns:
            if name not in parameters:
                raise ValueError(f"the member has no parameter {name!r}; it has {', '.join(parameters)}")
        if isinstance(self.readings, Readings) or (self.unknowns and not self.readings):
            raise ValueError("unknowns need readings, in a list")
        for readings in self.readings:
            check_inside("readings", [*np.transpose(readings.positions), readings.time], self.problem.spans)
            check_expression(readings.reads, self.problem.member)


def on_grid(function: Function, axes: Sequence[Array]) -> Array:
    values = np.asarray(function(*np.meshgrid(*axes, indexing="ij", sparse=True)), float)
    if not np.isfinite(values).all():
        raise ValueError("the initial state or the load is not finite everywhere")
    return np.broadcast_to(values, [len(axis) for axis in axes])


def _check_member(member: Member) -> None:
    if not all(0 < span < math.inf for span in member.size):
        raise ValueError(f"the member's size must be positive, not {member.size}")
    if any(place not in (0, member.size[0]) for place in member.kinks):
        raise ValueError("the member must be uniform, with its supports, springs and point masses at its ends")
    for name, (value,) in member.parameters.items():
        if not 0 <= value < math.inf or (value == 0 and name in ESSENTIAL):
            least = "positive" if name in ESSENTIAL else "zero or more"
            raise ValueError(f"the member's {name} must be finite and {least}, not {value}")


def check_expression(expression: Expression, member: Member) -> None:
    if not (isinstance(expression, Expression) and expression.terms):
        raise ValueError(f"give an expression, such as u.d(T, T) or member.forces['moment'], not {expression!r}")
    for term in expression.terms:
        lacks_axis = term.orders[Y] > 0 and len(member.size) == 1
        if lacks_axis or term.field not in member.fields or term.parameter not in (None, *member.parameters):
            raise ValueError(f"the member lacks a field, parameter or axis of {term}")


def _check_values(what: str, values: Array, shape: tuple[int, ...], noise: float) -> None:
    if np.shape(values) != shape or 0 in shape:
        raise ValueError(f"the {what} must have the shape {shape} and not be empty; they have {np.shape(values)}")
    if not (np.isfinite(values).all() and 0 <= noise < math.inf):
        raise ValueError(f"the {what} must be finite, and their noise zero or more")


def check_inside(what: str, axes: Sequence[Array], spans: Sequence[float]) -> None:
    if len(axes) != len(spans) or not all(
        np.ndim(axis) == 1 and len(axis) and np.min(axis) >= 0 and np.max(axis) <= span * (1 + 1e-9)
        for axis, span in zip(axes, spans, strict=True)
    ):
        raise ValueError(f"the coordinates of the {what} must be a list for each axis, between 0 and {spans}")
