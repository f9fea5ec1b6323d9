"""The energies of beams and cables, as finite-element matrices."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from twin.simulator.members import ElementModel, Field, truth, zone_of
from twin.simulator.mesh import Matrix, Mesh, scaled, weighted
from twin.structure import Beam, Cable
from twin.structure.zones import zone_edges
from twin.units import GRAVITY
from twin_ingest.core.record import Array

BEAM_ELEMENTS = 96
# The truth behind an "unknown" in a structure file: in units of the design EI and the length,
UNKNOWN_SPRING = 2.0
UNKNOWN_FOUNDATION = 50.0
UNKNOWN_AXIAL_FORCE = 2.0
UNKNOWN_SHARE = 0.7  # or of the usual value that identification starts from
_MOTIONS = "displacement", "rotation_x", "curvature_x"


class _BeamMesh:
    """A beam's unknowns: its deflection, its rotation if it slips in shear, its twist, and each damper's deflection."""

    def __init__(self, beam: Beam, corners: Sequence[float]) -> None:
        self.timoshenko = beam.shear_stiffness is not None
        self.mesh = Mesh.through(
            beam.length, corners, elements=BEAM_ELEMENTS // (1 + self.timoshenko), smooth=not self.timoshenko
        )
        self.shaft = Mesh(self.mesh.nodes, smooth=False)
        sizes = self.mesh.size, self.mesh.size * self.timoshenko, self.shaft.size * bool(beam.polar_inertia)
        self.first_rotation, self.first_twist, self.first_damper, self.count = np.cumsum(
            [*sizes, len(beam.dampers)]
        ).tolist()

    def u(self, x: Array, derivative: int = 0) -> Matrix:
        return self._from(0, self.mesh.at(x.ravel(), derivative))

    def theta(self, x: Array, derivative: int = 0) -> Matrix:
        if not self.timoshenko:
            return self.u(x, derivative + 1)
        return self._from(self.first_rotation, self.mesh.at(x.ravel(), derivative))

    def phi(self, x: Array, derivative: int = 0) -> Matrix:
        if self.first_twist == self.first_damper:
            return Matrix((x.size, self.count))
        return self._from(self.first_twist, self.shaft.at(x.ravel(), derivative))

    def damper(self, number: int) -> Matrix:
        return self._from(self.first_damper + number, Matrix(np.ones((1, 1))))

    def motions(self) -> dict[str, Field]:
        """At points that may have a y beside their x."""
        return {
            "displacement": lambda at: self.u(at[:, 0]) + scaled(at[:, 1:].sum(1), self.phi(at[:, 0])),
            "rotation_x": lambda at: self.theta(at[:, 0]) + scaled(at[:, 1:].sum(1), self.phi(at[:, 0], 1)),
            "rotation_y": lambda at: self.phi(at[:, 0]),
            "curvature_x": lambda at: self.theta(at[:, 0], 1),
        }

    def _from(self, first: int, rows: Matrix) -> Matrix:
        return Matrix((rows.data, rows.indices + first, rows.indptr), shape=(rows.shape[0], self.count))


def beam_model(beam: Beam, zones: Array, places: Sequence[float]) -> ElementModel:
    """`zones` holds each zone's EI. Forces at `places` get a node, and so an exact shear."""
    edges, (length, design) = zone_edges(beam.zones, beam.length), (beam.length, beam.stiffness)
    line = _BeamMesh(beam, [*beam.attached_at, *edges, *(at.x for at in beam.profile), *places])
    u, theta, phi = line.u, line.theta, line.phi
    gj = truth(beam.torsional_stiffness, UNKNOWN_SHARE * beam.usual_torsional_stiffness)

    def ei(x: Array, derivative: int = 0) -> Array:
        stated = [at.stiffness or design for at in beam.profile]
        return np.asarray(zones[zone_of(edges, x)] * _along(beam, stated, design, x, derivative) / design)

    def shear(x: Array) -> Matrix:
        if beam.shear_stiffness:
            return Matrix(beam.shear_stiffness * (u(x, 1) - theta(x)))
        return Matrix(scaled(-ei(x), u(x, 3)) + scaled(-ei(x, 1), u(x, 2)))

    x, dx = line.mesh.quadrature()
    masses = _along(beam, [at.mass or beam.mass for at in beam.profile], beam.mass, x) * dx
    axial = truth(beam.axial_force, UNKNOWN_AXIAL_FORCE * design / length**2) + beam.upright * _from_weight(
        beam, x, masses
    )
    foundation = truth(beam.foundation_stiffness, UNKNOWN_FOUNDATION * design / length**4)
    stiffness = weighted(theta(x, 1), ei(x) * dx) + weighted(u(x), foundation * dx) + weighted(u(x, 1), axial * dx)
    stiffness += weighted(u(x, 1) - theta(x), (beam.shear_stiffness or 0.0) * dx) + weighted(phi(x, 1), gj * dx)
    mass = weighted(u(x), masses) + weighted(theta(x), beam.rotary_inertia * dx)
    mass += weighted(phi(x), (beam.polar_inertia or 0.0) * dx)
    for lump in beam.point_masses:
        mass += weighted(u(np.array(lump.x)), lump.mass)
    held = []
    for support in beam.supports:
        at, node = np.array(support.x), line.mesh.value_at(support.x)
        stiffness += weighted(u(at), truth(support.vertical_stiffness, UNKNOWN_SHARE * beam.usual_bearing))
        stiffness += weighted(theta(at), truth(support.rotational_stiffness, UNKNOWN_SPRING * design / length))
        held += [node] * (not support.vertical_stiffness)
        held += [node + (line.first_rotation if line.timoshenko else 1)] * (support.kind == "clamped")
        held += [line.first_twist + line.shaft.value_at(support.x)] * bool(gj)
    dashpots, tuned_mass = 0 * mass, 0 * mass
    for number, damper in enumerate(beam.dampers):
        stroke, omega = line.damper(number) - u(np.array(damper.x)), 2 * np.pi * damper.frequency
        stiffness += weighted(stroke, damper.mass * omega**2)
        dashpots += weighted(stroke, 2 * damper.damping_ratio * damper.mass * omega)
        tuned_mass += weighted(line.damper(number), damper.mass)
    forces: dict[str, Field] = {
        "moment": lambda at: scaled(-ei(at[:, 0]), theta(at[:, 0], 1)),
        "shear": lambda at: shear(at[:, 0]),
    }
    if gj:
        forces["torque"] = lambda at: gj * phi(at[:, 0], 1)
    scale, tuned = np.sqrt(zones.min() / beam.mass) / length**2, (dashpots, tuned_mass) if beam.dampers else ()
    model = ElementModel(stiffness, mass + tuned_mass, held, line.motions(), forces, scale, *tuned)
    return replace(model, bubbles=line.mesh.bubbles.tolist())


def _along(beam: Beam, stated: Sequence[float], even: float, x: Array, derivative: int = 0) -> Array:
    """A property of the section, or its slope, from its values at the points of the profile."""
    places, values = ([at.x for at in beam.profile], stated) if stated else ([0, beam.length], [even, even])
    piece = zone_of(places, x.clip(max=beam.length * (1 - 1e-9)))
    slope = np.diff(values)[piece] / np.diff(places)[piece]
    return np.asarray(slope if derivative else np.take(values, piece) + slope * (x.ravel() - np.take(places, piece)))


def _from_weight(beam: Beam, x: Array, masses: Array) -> Array:
    """The axial force at the Gauss points of an upright beam, which stands on its lowest support."""
    above = masses.sum() - np.cumsum(masses) + masses / 2
    lumps = [(at.x, at.mass) for at in beam.point_masses] + [(at.x, at.mass) for at in beam.dampers]
    lumps.append((min((at.x for at in beam.supports), default=0.0), -masses.sum() - sum(mass for _, mass in lumps)))
    return np.asarray(-GRAVITY * (above + sum(mass * (place > x) for place, mass in lumps)))


def cable_model(cable: Cable, tension: float, places: Sequence[float]) -> ElementModel:
    length, ei = cable.length, truth(cable.bending_stiffness, UNKNOWN_SHARE * cable.usual_bending_stiffness)
    near = np.sqrt(ei / tension) * np.array([1, 2.5])  # where it bends at an anchorage
    near = near[near < length / BEAM_ELEMENTS]
    mesh = Mesh.through(length, [*places, *near, *(length - near)], elements=BEAM_ELEMENTS)

    stiffness = tension * mesh.integral(1, 1) + ei * mesh.integral(2, 2)
    if cable.axial_stiffness:
        x, dx = mesh.quadrature()
        curvature = cable.mass * GRAVITY * np.cos(cable.inclination) / tension
        stretch = Matrix(curvature * (dx @ mesh.at(x))[None])
        stiffness += weighted(stretch, cable.axial_stiffness / (length * (1 + (curvature * length) ** 2 / 8)))
    held = [mesh.value_at(end) + slope for end in (0, length) for slope in range(1 + (cable.ends == "clamped"))]
    forces = {"moment": _derivative(mesh, 2, -ei), "shear": _derivative(mesh, 3, -ei)}
    scale = np.sqrt(tension / cable.mass) / length
    return ElementModel(stiffness, cable.mass * mesh.integral(0, 0), held, _motions(mesh), forces, scale)


def twisting_model(beam: Beam) -> ElementModel:
    """Saint-Venant torsion, held at every support and felt as a deflection. Its frequencies are in no set scale."""
    places = [support.x for support in beam.supports]
    mesh = Mesh.through(beam.length, places, elements=BEAM_ELEMENTS // 2, smooth=False)
    stiffness, mass = (beam.mass * mesh.integral(order, order) for order in (1, 0))
    return ElementModel(stiffness, mass, [*map(mesh.value_at, places)], _motions(mesh), {}, 1 / beam.length)


def _motions(mesh: Mesh) -> dict[str, Field]:
    return {name: _derivative(mesh, order) for order, name in enumerate(_MOTIONS)}


def _derivative(mesh: Mesh, order: int, factor: float = 1.0) -> Field:
    return lambda points: factor * mesh.at(points[:, 0], order)
