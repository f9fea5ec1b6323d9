"""The [limits] and [[details]] tables: what the engineer checks the response against."""

from typing import Annotated

from pydantic import Field

from twin.documents import Table
from twin.structure.sensors import Identifier
from twin.units import Length, quantity


class Limits(Table):
    """Largest magnitudes anywhere on the member. Moment and shear include self-weight; a plate's are per metre."""

    deflection: Annotated[Length, Field(gt=0)] | None = None
    acceleration: Annotated[float, quantity("m/s^2"), Field(gt=0)] | None = None
    moment: Annotated[float, quantity("N*m"), Field(gt=0)] | None = None
    shear: Annotated[float, quantity("N"), Field(gt=0)] | None = None


class PlateLimits(Limits):
    moment: Annotated[float, quantity("N*m/m"), Field(gt=0)] | None = None
    shear: Annotated[float, quantity("N/m"), Field(gt=0)] | None = None


class Detail(Table):
    """A place whose fatigue is counted."""

    id: Identifier
    x: Length
    y: Length | None = None
    category: Annotated[float, quantity("Pa"), Field(gt=0)]

    @property
    def position(self) -> tuple[float, ...]:
        return (self.x,) if self.y is None else (self.x, self.y)
