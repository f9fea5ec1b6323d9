"""The [beam], [plate] and [membrane] tables."""

from itertools import pairwise
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, PlainValidator, model_validator

from twin.documents import Table
from twin.units import Length, quantity, to_si

MOST_ZONES = 20
MOST_ATTACHMENTS = 20  # supports, and point masses
STIFFEST_FOUNDATION = 500  # L (k / EI)^¼
LONGEST_RECTANGLE = 50  # times its width

Span = Annotated[Length, Field(gt=0)]


def _value_or_unknown(si_unit: str) -> PlainValidator:
    def read(text: object) -> float | str:
        if text == "unknown":
            return "unknown"
        if (value := to_si(text, si_unit)) < 0:
            raise ValueError('should be zero or more, or "unknown"')
        return value

    return PlainValidator(read)


class Support(Table):
    x: Length
    kind: Literal["pinned", "clamped"]
    rotational_stiffness: Annotated[float | Literal["unknown"], _value_or_unknown("N*m/rad")] = 0.0

    @model_validator(mode="after")
    def _spring_can_turn(self) -> Self:
        if self.kind == "clamped" and self.rotational_stiffness:
            raise ValueError('a clamped support cannot turn; make it "pinned" to give it a rotational_stiffness')
        return self


class PointMass(Table):
    x: Length
    mass: Annotated[float, quantity("kg"), Field(gt=0)]


class MemberTable(Table):
    """What every kind of member has. Each also gives `size`, `stiffness` (the design value) and `mass`."""

    stiffness_name: ClassVar[Literal["EI", "D", "tension"]]
    stiffness_unit: ClassVar[str]

    damping_ratio: float | None = Field(None, gt=0, lt=1)
    mass_uncertainty: float = Field(0.0, ge=0, lt=1)


class Beam(MemberTable):
    stiffness_name = "EI"
    stiffness_unit = "N*m^2"

    length: Span
    stiffness: Annotated[float, quantity("N*m^2")] = Field(alias="EI", gt=0)
    mass: Annotated[float, quantity("kg/m")] = Field(alias="mass_per_length", gt=0)
    supports: tuple[Support, ...] = Field(max_length=MOST_ATTACHMENTS)
    point_masses: tuple[PointMass, ...] = Field((), max_length=MOST_ATTACHMENTS)
    foundation_stiffness: Annotated[float | Literal["unknown"], _value_or_unknown("N/m^2")] = 0.0
    shear_stiffness: Annotated[float, quantity("N"), Field(gt=0)] | None = None
    rotary_inertia: Annotated[float, quantity("kg*m"), Field(ge=0)] = 0.0
    zones: int = Field(1, ge=1, le=MOST_ZONES)

    @property
    def size(self) -> tuple[float, ...]:
        return (self.length,)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        for x in [support.x for support in self.supports] + [mass.x for mass in self.point_masses]:
            if not lies_on((x,), self.size):
                raise ValueError(f"a support or point mass is at {x:g} m; give an x from 0 to {self.length:g} m")
        places = sorted(support.x for support in self.supports)
        if any(right - left < 1e-3 * self.length for left, right in pairwise(places)):
            raise ValueError("two supports are at the same x; keep one")
        bedding = 0.0 if self.foundation_stiffness == "unknown" else self.foundation_stiffness
        if self.length * (bedding / self.stiffness) ** 0.25 > STIFFEST_FOUNDATION:
            raise ValueError("the foundation is too stiff for the beam to bend on; check its unit and that of EI")
        if self.rotary_inertia and self.shear_stiffness is None:
            raise ValueError("rotary_inertia belongs to a Timoshenko beam; add shear_stiffness or remove it")
        return self


class Edges(Table):
    x_min: Literal["pinned", "clamped", "free"]
    x_max: Literal["pinned", "clamped", "free"]
    y_min: Literal["pinned", "clamped", "free"]
    y_max: Literal["pinned", "clamped", "free"]


class Rectangle(MemberTable):
    length_x: Span
    length_y: Span
    mass: Annotated[float, quantity("kg/m^2")] = Field(alias="mass_per_area", gt=0)

    @property
    def size(self) -> tuple[float, ...]:
        return (self.length_x, self.length_y)

    @model_validator(mode="after")
    def _is_a_surface(self) -> Self:
        if max(self.size) > LONGEST_RECTANGLE * min(self.size):
            raise ValueError(f"one side is over {LONGEST_RECTANGLE} times the other; check the units, or state a beam")
        return self


class Plate(Rectangle):
    stiffness_name = "D"
    stiffness_unit = "N*m"

    stiffness: Annotated[float, quantity("N*m")] = Field(alias="D", gt=0)
    poisson_ratio: float = Field(ge=0, lt=0.5)
    edges: Edges


class Membrane(Rectangle):
    stiffness_name = "tension"
    stiffness_unit = "N/m"

    stiffness: Annotated[float, quantity("N/m")] = Field(alias="tension", gt=0)


def lies_on(point: tuple[float, ...], size: tuple[float, ...]) -> bool:
    """Whether a point is on the member, give or take the rounding of a converted unit."""
    return len(point) == len(size) and all(-1e-6 <= x / span <= 1 + 1e-6 for x, span in zip(point, size, strict=True))
