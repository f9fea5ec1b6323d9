"""From a structure file to its mechanics: the member, and what each sensor reads of it."""

from collections.abc import Sequence

import numpy as np

from twin.result import Identification
from twin.structure import Beam, Plate, Sensor, Structure
from twin_models import mechanics
from twin_models.mechanics import Member
from twin_models.mechanics.expressions import Expression, X, Y, u
from twin_models.mechanics.member import Array
from twin_models.mechanics.space import Space

TIME_DERIVATIVES = {"velocity": 1, "acceleration": 2}


def build_member(structure: Structure, identified: Identification | None = None) -> Member:
    """The member with the file's values, or with the identified ones. An "unknown" is 0 until identified."""
    member = _as_designed(structure)
    if identified is None or identified.stiffness is None:
        return member
    stiffness = tuple(zone.value for zone in identified.zones) or (identified.stiffness.value,)
    return member.with_parameters(
        {"stiffness": stiffness} | {found.name: (found.value,) for found in identified.unknowns}
    )


def unknown_parameters(structure: Structure) -> dict[str, str]:
    """The member's parameters that the file gives as "unknown", with their SI units."""
    if structure.beam is None:
        return {}
    springs = enumerate(structure.beam.supports, 1)
    unknown = {f"spring {number}": "N*m/rad" for number, at in springs if at.rotational_stiffness == "unknown"}
    return unknown | ({"foundation": "N/m^2"} if structure.beam.foundation_stiffness == "unknown" else {})


def reading(member: Member, sensor: Sensor) -> Expression:
    """What a sensor reads, before any derivative in time. A force does its work on the deflection."""
    axis = Y if sensor.direction == "y" else X
    if sensor.measures == "rotation":
        return member.rotation[axis]
    if sensor.fibre is not None:
        return -sensor.fibre * member.rotation[axis].d(axis)
    return u


def sensor_rows(space: Space, sensors: Sequence[Sensor]) -> Array:
    """What each sensor reads of each trial function: (sensor, unknown)."""
    rows = [space.evaluate(reading(space.member, sensor), np.array(sensor.position)) for sensor in sensors]
    return np.reshape(rows, (len(sensors), space.count))


def _as_designed(structure: Structure) -> Member:
    table = structure.member
    if isinstance(table, Beam):
        return _beam(table)
    size = (table.length_x, table.length_y)
    if isinstance(table, Plate):
        edges = (table.edges.x_min, table.edges.x_max, table.edges.y_min, table.edges.y_max)
        return mechanics.kirchhoff_love(
            size=size, stiffness=table.stiffness, mass=table.mass, poisson=table.poisson_ratio, edges=edges
        )
    return mechanics.membrane(size=size, tension=table.stiffness, mass=table.mass)


def _beam(beam: Beam) -> Member:
    def on_span(x: float) -> float:
        return min(max(x, 0.0), beam.length)

    def spring(stated: float | str) -> float | None:
        return 0.0 if isinstance(stated, str) else stated or None

    stiffness = (beam.stiffness,) * beam.zones
    supports = [
        mechanics.Support(on_span(at.x), at.kind == "clamped", spring(at.rotational_stiffness)) for at in beam.supports
    ]
    masses = [mechanics.PointMass(on_span(point.x), point.mass) for point in beam.point_masses]
    foundation = spring(beam.foundation_stiffness) or 0.0
    if beam.shear_stiffness is None:
        return mechanics.euler_bernoulli(
            length=beam.length,
            stiffness=stiffness,
            mass=beam.mass,
            supports=supports,
            foundation=foundation,
            point_masses=masses,
        )
    return mechanics.timoshenko(
        length=beam.length,
        stiffness=stiffness,
        mass=beam.mass,
        shear_stiffness=beam.shear_stiffness,
        rotary_inertia=beam.rotary_inertia,
        supports=supports,
        foundation=foundation,
        point_masses=masses,
    )
