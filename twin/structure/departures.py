"""The ways in which a real beam, plate or membrane is often not as its file has it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from twin.structure.continuum import ContinuumModel
from twin.structure.reduced import ReducedModel, SensedModes
from twin.structure.rivals import Path, Rival, along_path
from twin_ingest.core.record import Array
from twin_models.mechanics.expressions import MASS, Expression, X, u
from twin_models.mechanics.member import Constraint, Member, Work
from twin_models.mechanics.space import Space, gauss
from twin_models.mechanics.splines import spline_space

# Each has its chance, and the most by which it changes the lowest mode's ω², to first order.
RESTRAINT = Rival(
    "restraint", "restraint at the pinned supports", 0.15, 5.0, 'Give it as an "unknown" rotational_stiffness.'
)
SOFT_CLAMP = Rival(
    "soft_clamp", "a clamp that gives", 0.15, 0.5, 'State it as "pinned" with an "unknown" rotational_stiffness.'
)
SINKING = Rival("sinking", "supports that sink", 0.05, 0.3, 'Give them an "unknown" vertical_stiffness.')
TENSION = Rival("tension", "axial tension", 0.015, 0.5)
COMPRESSION = Rival("compression", "axial compression", 0.015, 0.3)
BEDDING = Rival("bedding", "a foundation, or vehicles on their springs", 0.03, 1.0)
SHEAR = Rival("shear", "flexibility in shear", 0.03, 0.1, "Give its shear_stiffness.")
# Real anchorages are mostly between pinned and clamped, and a slender cable's frequencies hardly tell which.
FIXED_ANCHORAGE = replace(RESTRAINT, cause="anchorages that resist turning", chance=0.5, remedy='Try ends = "clamped".')
SOFT_ANCHORAGE = replace(SOFT_CLAMP, cause="anchorages that turn", chance=0.5, remedy='Try ends = "pinned".')
# A wrong size is the file's mistake, as a wrong mass is: so unlikely that it counts only where the shapes show it.
LONGER = Rival("longer", "a longer member", 0.001, 0.4, "Check its size and the sensors' positions.")
SHORTER = replace(LONGER, code="shorter", cause="a shorter member")

SLOWEST_SHEAR_WAVE = 200.0  # m/s: √(GA / m) of a sandwich panel. A truss has twice that, and solid steel 2,900.
RIGID = 1e6  # times the member's own stiffness over a wavelength: a spring that stands for a constraint


def departures(whole: ContinuumModel, member: Member, model: ReducedModel, base: SensedModes) -> Iterator[Path]:
    """How the modes `base` of the `member` would change with each. `whole` is on the features of `model`."""
    space, values = whole.space, whole.trained
    yield from (_resized(rival, sign, member, model, base) for rival, sign in ((LONGER, 1), (SHORTER, -1)))
    clamps = [constraint for constraint in member.held if constraint.order or constraint.field == "theta"]
    settled: set[tuple[int, float | None]] = {(constraint.axis, constraint.at) for constraint in clamps}
    springs = [work for work in member.elastic if (work.parameter, 0) in values and work.strain in member.rotation]
    settled |= {place for work in springs for place in enumerate(work.place)}
    if member.bending and "theta" not in member.fields:
        yield _sheared(space, model, base)
    if not (member.forces and member.supports):
        return
    if pins := [constraint for constraint in member.supports if (constraint.axis, constraint.at) not in settled]:
        yield _stiffened(
            RESTRAINT if member.bending else FIXED_ANCHORAGE, model, base, _springs(space, pins, member.rotation)
        )
    if clamps:
        yield _released(SOFT_CLAMP if member.bending else SOFT_ANCHORAGE, whole, model, base, member, clamps)
    if rigid := [constraint for constraint in member.supports if constraint in member.held]:
        yield _released(SINKING if member.bending else replace(SINKING, remedy=""), whole, model, base, member, rigid)
    if not member.bending:  # a cable's tension is what is sought
        return
    stretching, bedding = (space.matrix([Work(MASS * strain, strain)]) for strain in (u.d(X), u))
    if ("axial_force", 0) not in values:
        remedy = 'Give it as an "unknown" axial_force.' * (len(member.size) == 1)
        yield _stiffened(replace(TENSION, remedy=remedy), model, base, stretching)
        yield _stiffened(replace(COMPRESSION, remedy=remedy), model, base, stretching, sign=-1)
    if ("foundation", 0) not in values:
        yield _stiffened(BEDDING, model, base, bedding)


def _springs(space: Space, constraints: Sequence[Constraint], motions: Sequence[Expression]) -> Array:
    """The matrix of unit springs at each of `constraints`, against the motion that its axis has in `motions`."""
    matrix = np.zeros((space.count, space.count))
    for constraint in constraints:
        others = [breaks for axis, breaks in enumerate(space.breaks) if axis != constraint.axis]
        along, weights = gauss(others[0]) if others else (np.empty((1, 0)), np.ones(1))
        rows = space.evaluate(
            motions[constraint.axis], np.insert(along.reshape(len(weights), -1), constraint.axis, constraint.at, 1)
        )
        matrix += rows.T * weights @ rows
    return matrix


def _stiffened(rival: Rival, model: ReducedModel, base: SensedModes, added: Array, *, sign: int = 1) -> Path:
    form, basis = model.form, model.features.vectors
    added = basis.T @ added @ basis
    effects = (added @ base.vectors * base.vectors).sum(0) / base.omega**2
    sizes = sign * np.r_[0, rival.amounts] / effects.max()
    return along_path(rival, base, form.stiffness(base.parameters), form.mass, model.rows, added, sizes)


def _released(
    rival: Rival,
    whole: ContinuumModel,
    model: ReducedModel,
    base: SensedModes,
    member: Member,
    constraints: Sequence[Constraint],
) -> Path:
    """With springs in place of `constraints`. The network's features obey every constraint, so this takes splines."""
    turning = rival.code == SOFT_CLAMP.code
    freed = replace(member, held=tuple(constraint for constraint in member.held if constraint not in constraints))
    space = spline_space(freed, whole.mode_count, [constraint.at for constraint in constraints if constraint.axis == X])
    springs = _springs(space, constraints, member.rotation if turning else (u, u))
    wavenumber = np.sqrt(base.omega[0] / member.pace) / max(member.size)
    rigid = RIGID * member.parameters["stiffness"][0] * wavenumber ** (1 if turning else 3)
    stiffness, mass = space.matrix(member.elastic), space.matrix(member.inertial)
    rows = np.vstack(
        [
            space.evaluate(whole.reading(sensor), np.array(sensor.position[: len(member.size)]))
            for sensor in model.sensors
        ]
    )
    return along_path(rival, base, stiffness, mass, rows, springs, rigid)


def _sheared(space: Space, model: ReducedModel, base: SensedModes) -> Path:
    """Shear adds to each mode's flexibility as the square of its shear force does to that of its moment.

    That share is the square of the speed of bending waves over that of shear waves, so a slender member has little.
    """
    size, curvature = space.member.size, space.member.bending
    assert curvature is not None
    grid = np.stack(
        np.meshgrid(*(np.linspace(0, span, 97 if len(size) == 1 else 23) for span in size), indexing="ij"), -1
    )
    moments = (space.evaluate(curvature, grid) @ model.features.vectors @ base.vectors).reshape(*grid.shape[:-1], -1)
    axes = tuple(range(len(space.breaks)))
    steps = np.divide(size, np.subtract(grid.shape[:-1], 1))
    shears = sum(((np.diff(moments, axis=axis) / steps[axis]) ** 2).sum(axes) for axis in axes)
    squares = (moments**2).sum(axes)
    ratios = shears / (squares + 1e-12 * squares.max())  # a mode that only twists has neither
    bending = base.slopes @ base.parameters
    first = np.argmax(bending > 0.01 * bending.max())
    possible = bending[first] * (base.omega[first] / SLOWEST_SHEAR_WAVE) ** 2 / ratios[first]
    amounts = SHEAR.amounts * min(possible / SHEAR.largest, 1)
    changes = -np.log1p(np.outer(amounts, ratios / ratios[first])) * bending
    return Path(SHEAR, changes, np.zeros((len(changes), *base.shapes.shape)))


def _resized(rival: Rival, sign: int, member: Member, model: ReducedModel, base: SensedModes) -> Path:
    power = 4 if member.bending else 2  # ω² goes as one over the size to this
    changes = -sign * rival.amounts
    shapes = np.empty((len(changes), *base.shapes.shape))
    places = np.exp(changes / power)[:, None, None] * model.features.model.geometry.points(model.sensors)
    for kind in set(model.kinds):
        alike = np.equal(model.kinds, kind)
        rows = model.features.sense(model.sensors[alike.argmax()], places[:, alike])
        shapes[..., alike] = (rows @ base.vectors).reshape(len(changes), alike.sum(), -1).swapaxes(1, 2)
    return Path(rival, np.outer(changes, np.ones(len(base.omega))), shapes - base.shapes)
