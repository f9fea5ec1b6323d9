"""The SPINN's features in space, and the member's weak form in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import perm

import numpy as np
import torch
from scipy.linalg import eigh

from twin_models.mechanics.expressions import u
from twin_models.mechanics.member import Array, Member
from twin_models.mechanics.modes import lowest
from twin_models.mechanics.space import Coefficient, Functions, Space, combine, distinct_kinks, gauss, holding
from twin_models.mechanics.splines import half_waves
from twin_models.spinn.body import draw_body


@dataclass(frozen=True, eq=False)
class WeakForm:
    """Matrices over features of unit energy. The trained parameters are the zones' stiffness, then the unknowns."""

    space: Space
    basis: Array  # (unknown of the space, feature)
    trained: tuple[Coefficient, ...]
    units: Array  # a parameter of 1 is this value in SI; for the zones it is the design value
    mass: Array
    known: Array  # the stiffness that is not trained
    direct: Array  # (parameter, feature, feature): stiffness for each unit of a parameter, less the bending
    moments: Array  # (zone, auxiliary feature, feature): the bending moment for each unit of a zone's stiffness
    slopes: Array  # like `direct`, with the bending

    @property
    def zones(self) -> int:
        return len(self.moments)

    def stiffness(self, parameters: Array) -> Array:
        return np.asarray(self.known + np.tensordot(parameters, self.slopes, 1))

    def modes(self, parameters: Array, count: int) -> tuple[Array, Array]:
        """Circular frequencies and vectors (feature, mode), rigid motions first."""
        pace = self.space.member.pace * np.sqrt(parameters[: self.zones].mean())
        return lowest(self.stiffness(parameters), self.mass, count, pace)


def weak_form(member: Member, *, unknowns: Sequence[str], modes: int, loads: Array) -> WeakForm:
    """Features for the lowest `modes` modes and for static loads at the points `loads`, of shape (load, axis)."""
    space = _feature_space(member, modes, loads[:, 0] if len(member.size) == 1 else np.empty(0))
    bending = space.integrate(filter(member.is_bending, member.elastic))
    direct = space.integrate(work for work in member.elastic if not member.is_bending(work))
    mass = space.matrix(member.inertial)
    energy = combine(bending, member.parameters) + combine(direct, member.parameters) + member.pace**2 * mass
    basis = _energy_basis(energy, mass, len(mass) if len(member.size) == 1 else 2 * modes, space.evaluate(u, loads))

    def reduced(matrix: Array | None) -> Array:
        return np.zeros((basis.shape[1],) * 2) if matrix is None else basis.T @ matrix @ basis

    zones = [("stiffness", zone) for zone in range(len(member.parameters["stiffness"]))]
    trained = (*zones, *((name, 0) for name in unknowns))
    design, length = member.parameters["stiffness"][0], member.size[0]
    units = design / np.array([1.0] * len(zones) + [length**4 if name == "foundation" else length for name in unknowns])
    untrained = {key: matrix for key, matrix in direct.items() if key not in trained}
    direct_slopes = units[:, None, None] * np.array([reduced(direct.get(key)) for key in trained])
    bending_slopes = units[:, None, None] * np.array([reduced(bending.get(key)) for key in trained])
    return WeakForm(
        space=space,
        basis=basis,
        trained=trained,
        units=units,
        mass=reduced(mass),
        known=reduced(combine(untrained, member.parameters) if untrained else None),
        direct=direct_slopes,
        moments=_moment_features(bending_slopes[: len(zones)]),
        slopes=direct_slopes + bending_slopes,
    )


def _feature_space(member: Member, modes: int, loads: Array) -> Space:
    kinks = [distinct_kinks(member, loads), []]
    bands = [1.1 * np.pi / 2 * waves + 4 for waves in half_waves(member, modes)]
    breaks = [
        np.union1d(np.linspace(0, span, round(band) + 1), kinks[axis])
        for axis, (span, band) in enumerate(zip(member.size, bands, strict=True))
    ]
    functions = {
        name: [
            holding(_axis_features(band, breaks[axis], kinks[axis], order), member, name, axis)
            for axis, band in enumerate(bands)
        ]
        for name, order in member.fields.items()
    }
    return Space(member, functions, breaks)


def _axis_features(band: float, breaks: Array, kinks: Sequence[float], order: int) -> Functions:
    """A body's last hidden layer, with the kinks that the field has, whitened in the norm of its work."""
    body, half = draw_body(band, gain=1e-5, device=torch.device("cpu")), breaks[-1] / 2
    known: dict[bytes, Array] = {}

    def raw(coordinates: Array, derivative: int) -> Array:
        if (key := coordinates.tobytes()) not in known:
            known[key] = body.derivatives(torch.from_numpy(coordinates / half - 1), order).numpy()
        beyond = (coordinates[:, None] - np.asarray(kinks)) / half
        powers = [
            perm(power, derivative) * beyond ** (power - derivative) * (beyond >= 0)
            for power in range(order, order + 4)
        ]
        return np.asarray(np.hstack([known[key][derivative], *powers]) / half**derivative)

    places, weights = gauss(breaks)
    samples = np.vstack([np.sqrt(weights / half)[:, None] * raw(places, n) * half**n for n in (0, order)])
    sizes = np.linalg.norm(samples, axis=0)
    _, strengths, directions = np.linalg.svd(samples / sizes, full_matrices=False)
    whitening = (directions.T / strengths / sizes[:, None])[:, strengths > 1e-6 * strengths[0]]
    return lambda coordinates, derivative: raw(coordinates, derivative) @ whitening


def _energy_basis(energy: Array, mass: Array, count: int, loads: Array) -> Array:
    """The `count` softest combinations of features, and what else of the rest a static load calls for."""
    vectors = np.asarray(eigh(mass, energy)[1][:, ::-1])
    softest, rest = vectors[:, :count], vectors[:, count:]
    return np.hstack([softest, rest @ np.linalg.qr((loads @ rest).T)[0]])


def _moment_features(bending: Array) -> Array:
    """Square roots of each zone's bending stiffness, on rows of their own: an orthonormal basis of the moment."""
    strengths, directions = np.linalg.eigh(bending)
    zone, column = np.nonzero(strengths > 1e-9)
    moments = np.zeros((len(bending), len(zone), bending.shape[1]))
    moments[zone, np.arange(len(zone))] = np.sqrt(strengths[zone, column, None]) * directions[zone, :, column]
    return moments
