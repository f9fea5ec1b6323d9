"""The [[sensors]] tables."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from twin.documents import Table
from twin.units import Length, conversion, to_si

Measure = Literal["displacement", "velocity", "acceleration", "rotation", "strain", "force", "temperature"]

SI_UNITS: dict[Measure, str] = {
    "displacement": "m",
    "velocity": "m/s",
    "acceleration": "m/s^2",
    "rotation": "rad",
    "strain": "strain",
    "force": "N",
    "temperature": "degC",
}


def _fits_a_topic(name: str) -> str:
    if not (name.isascii() and name.replace("-", "a").replace("_", "a").isalnum() and len(name) <= 64):
        raise ValueError('should be 1 to 64 letters, digits, "-" or "_"')
    return name


Identifier = Annotated[str, AfterValidator(_fits_a_topic)]


class Sensor(Table):
    id: Identifier
    measures: Measure
    unit: str
    x: Length | None = None  # only a thermometer may go without
    y: Length | None = None
    stated_column: str | None = Field(None, alias="column")
    fibre: Length | None = None
    direction: Literal["x", "y"] | None = None
    positive: Literal["down", "up"] = "down"
    zero: float | None = None  # in SI, with the sensor's own sign

    @property
    def column(self) -> str:
        return self.stated_column or self.id

    @property
    def position(self) -> tuple[float, ...]:
        return tuple(place for place in (self.x, self.y) if place is not None)

    @property
    def to_si(self) -> tuple[float, float]:
        """The scale and offset from the sensor's unit to SI. They leave its sign and zero alone."""
        return conversion(self.unit, SI_UNITS[self.measures])

    @property
    def senses_motion(self) -> bool:
        return self.measures not in ("force", "temperature")

    @field_validator("unit")
    @classmethod
    def _unit_fits(cls, unit: str, given: ValidationInfo) -> str:
        if "measures" in given.data:
            conversion(unit, SI_UNITS[given.data["measures"]])
        return unit

    @field_validator("zero", mode="before")
    @classmethod
    def _zero_in_si(cls, zero: Any, given: ValidationInfo) -> float | None:
        return to_si(zero, SI_UNITS[given.data["measures"]]) if "measures" in given.data else None

    @model_validator(mode="after")
    def _keys_fit_the_kind(self) -> Self:
        if self.measures == "strain" and not self.fibre:
            raise ValueError('a strain gauge needs fibre, its distance below the neutral axis, such as "0.4 m"')
        if self.measures != "strain" and self.fibre is not None:
            raise ValueError("fibre belongs to strain gauges; remove it")
        if self.measures not in ("strain", "rotation") and self.direction:
            raise ValueError("direction belongs to strain and rotation sensors; remove it")
        if self.measures == "temperature" and self.positive == "up":
            raise ValueError("a temperature has no direction; remove positive")
        return self
