"""The energies of a frame, as finite-element matrices.

Its members are laid end to end along one line, with a gap after each, and meshed as one. Ties then give the values
and slopes at each joint from that joint's own motion.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import sparse

from twin.simulator.members import ElementModel, Field
from twin.simulator.mesh import Matrix, Mesh, scaled, weighted
from twin.structure import Frame
from twin.structure.kinds.frame.entries import FREEDOMS
from twin.structure.kinds.frame.table import MOVES
from twin_ingest.core.record import Array

ELEMENTS = 96  # in all, and two at least between joints
STRETCH, SWAY, DEFLECTION, TWIST = range(4)
_UP = np.array([0, 0, 1.0])


def frame_model(frame: Frame, factors: Sequence[float], places: Sequence[tuple[float, ...]]) -> ElementModel:
    """`factors` are the groups'. Forces at `places`, each a member's number and an x, get a node."""
    line = _FrameMesh(frame, places)
    of_group: dict[str | None, float] = {None: 1.0, **dict(zip(frame.groups, factors, strict=True))}
    rigidities = np.array(
        [[value or 0.0 for value in section.rigidities.values()] for section in frame.member_sections]
    )
    rigidities *= np.array([[of_group[group]] for group in frame.member_groups])
    inertias = np.array([[*[one.mass_per_length] * 3, one.polar_inertia] for one in frame.member_sections])

    points, lengths = line.quadrature()
    members, (_, sprung, laden) = points[:, 0].astype(int), frame.attached
    springs = line.at_joints(sprung, np.array([FREEDOMS.index(spring.direction) for spring in frame.springs], int))
    stiffness = weighted(springs, [spring.stiffness * of_group[spring.group] for spring in frame.springs])
    lumps = line.at_joints(np.repeat(laden, 3), np.tile(np.arange(3), len(laden)))
    mass = weighted(lumps, np.repeat([point.mass for point in frame.point_masses], 3))
    for field, order in enumerate((1, 2, 2, 1)):
        stiffness = stiffness + weighted(line.field(points, field, order), rigidities[members, field] * lengths)
        mass = mass + weighted(line.field(points, field, 0), inertias[members, field] * lengths)

    def force(at: Array, field: int, derivative: int, sign: int) -> Matrix:
        return scaled(sign * rigidities[at[:, 0].astype(int), field], line.field(at, field, derivative))

    every = {
        "moment": (DEFLECTION, 2, -1),
        "shear": (DEFLECTION, 3, -1),
        "moment_lateral": (SWAY, 2, -1),
        "shear_lateral": (SWAY, 3, -1),
        "axial": (STRETCH, 1, 1),
        "torque": (TWIST, 1, 1),
    }
    forces: dict[str, Field] = {
        name: partial(force, field=field, derivative=derivative, sign=sign)
        for name, (field, derivative, sign) in ((one.field, every[one.field]) for one in frame.forces)
    }
    motions: dict[str, Field] = {
        "displacement": partial(line.translation, along=-_UP),
        "displacement_x": partial(line.translation, along=np.eye(3)[0]),
        "displacement_y": partial(line.translation, along=np.eye(3)[1]),
        "rotation": partial(line.field, field=DEFLECTION, derivative=1),
        "rotation_x": partial(line.rotation, about=np.eye(3)[1]),
        "rotation_y": partial(line.rotation, about=-np.eye(3)[0]),
        "curvature_x": partial(line.field, field=DEFLECTION, derivative=2),
        "stretch": partial(line.field, field=STRETCH, derivative=1),
    }
    unused = stiffness.diagonal() <= 0
    unused[: frame.held.size] |= frame.held.ravel()
    span = np.linalg.norm(np.ptp(frame.ends, axis=(0, 1)))
    scale = np.sqrt(rigidities[:, DEFLECTION].min() / inertias[:, DEFLECTION].max()) / span**2
    return ElementModel(
        stiffness, mass, np.flatnonzero(unused).tolist(), motions, forces, scale / 10, bubbles=line.bubbles
    )


class _FrameMesh:
    """Its unknowns are six for each joint, and then those of the four fields' meshes that no joint ties."""

    def __init__(self, frame: Frame, places: Sequence[tuple[float, ...]]) -> None:
        joints, chords = frame.joints, frame.ends[:, 1] - frame.ends[:, 0]
        self.lengths = np.linalg.norm(chords, axis=1)
        along = chords / self.lengths[:, None]
        down = np.where(np.abs(along[:, 2:]) > 0.999999, np.eye(3)[0], -_UP)
        down -= along * (along * down).sum(1, keepdims=True)
        down /= np.linalg.norm(down, axis=1, keepdims=True)
        self.axes = np.stack([along, np.cross(down, along), down], 1)
        self.starts = np.r_[0, np.cumsum(self.lengths + self.lengths.mean())[:-1]]

        bars = self.starts[joints.members, None] + joints.distances
        counts = np.ceil(ELEMENTS * np.diff(bars)[:, 0] / self.lengths.sum()).astype(int).clip(2)
        nodes = np.unique(np.concatenate([np.linspace(a, b, n + 1) for (a, b), n in zip(bars, counts, strict=True)]))
        for x in {self.starts[round(member)] + x for member, x in places}:
            if np.abs(nodes - x).min() > 1e-3 * self.lengths.mean():
                nodes = np.union1d(nodes, [x])
        self.meshes = [Mesh(nodes, smooth=field in (SWAY, DEFLECTION)) for field in range(4)]
        self._offsets = 6 * len(joints.places) + np.cumsum([0, *(mesh.size for mesh in self.meshes)])
        self._ties = self._tied(frame, np.searchsorted(nodes, bars))
        self.bubbles = (self._offsets[[SWAY, DEFLECTION], None] + self.meshes[SWAY].bubbles).ravel().tolist()

    def quadrature(self) -> tuple[Array, Array]:
        x, weights = self.meshes[0].quadrature()
        members = np.searchsorted(self.starts, x) - 1
        points = np.column_stack([members, x - self.starts[members]])
        inside = points[:, 1] < self.lengths[members]
        return points[inside], weights[inside]

    def field(self, points: Array, field: int, derivative: int) -> Matrix:
        members = points[:, 0].round().astype(int)
        short_of_the_gap = self.lengths[members] - 2e-12 * self.meshes[0].nodes[-1]
        rows = self.meshes[field].at(self.starts[members] + points[:, 1].clip(0, short_of_the_gap), derivative)
        return Matrix(rows @ self._ties[self._offsets[field] : self._offsets[field + 1]])

    def translation(self, points: Array, along: Array) -> Matrix:
        return self._combined(points, along, [(STRETCH, 0, 1), (SWAY, 0, 1), (DEFLECTION, 0, 1)])

    def rotation(self, points: Array, about: Array) -> Matrix:
        return self._combined(points, about, [(TWIST, 0, 1), (DEFLECTION, 1, -1), (SWAY, 1, 1)])

    def at_joints(self, joints: np.ndarray, freedoms: np.ndarray) -> Matrix:
        return Matrix(self._ties[6 * joints + freedoms])

    def _combined(self, points: Array, vector: Array, parts: Sequence[tuple[int, int, int]]) -> Matrix:
        shares = (self.axes[points[:, 0].round().astype(int)] @ vector).T
        first, *others = (
            scaled(sign * share, self.field(points, *part)) for share, (*part, sign) in zip(shares, parts, strict=True)
        )
        return Matrix(sum(others, first))

    def _tied(self, frame: Frame, nodes: np.ndarray) -> Matrix:
        """[unknown of a mesh or joint, unknown]. `nodes` are those at the ends of each bar."""
        joints, size = frame.joints, self._offsets[-1]
        hinged = np.array([member.hinged for member in frame.members])[joints.members] & joints.member_ends
        spinning = (hinged.all(1, keepdims=True) & [True, False]).ravel()
        nodes, first = np.unique(nodes, return_index=True)
        joint, rigid, axes = joints.bars.ravel()[first], ~hinged.ravel()[first], self.axes[joints.members[first // 2]]
        step = self.meshes[0].nodes[-1] / (self.meshes[0].nodes.size - 1)  # in which a mesh counts its slopes
        own = np.ones(size)
        own[: self._offsets[0]] = np.tile(np.isin(FREEDOMS, MOVES[frame.kind]), len(joints.places))
        for field in {"grillage": (STRETCH, SWAY), "plane": (SWAY, TWIST), "space": ()}[frame.kind]:
            own[self._offsets[field] : self._offsets[field + 1]] = 0
        own[self._offsets[TWIST] + self.meshes[TWIST].stride * nodes[spinning[first]]] = 0
        ties = Matrix((size, size))
        # A field, its value (0) or slope (1), and the joint's translation (0) or rotation (3) along which axis.
        for field, slope, motion, axis, scale in (
            (STRETCH, 0, 0, 0, 1),
            (SWAY, 0, 0, 1, 1),
            (DEFLECTION, 0, 0, 2, 1),
            (TWIST, 0, 3, 0, 1),
            (DEFLECTION, 1, 3, 1, -step),
            (SWAY, 1, 3, 2, step),
        ):
            tied = rigid | (motion == 0)
            rows = self._offsets[field] + self.meshes[field].stride * nodes[tied] + slope
            columns = 6 * joint[tied, None] + motion + np.arange(3)
            values = scale * axes[tied, axis] * own[columns] * own[rows, None]
            ties = ties + Matrix((values.ravel(), (np.repeat(rows, 3), columns.ravel())), shape=(size, size))
            own[rows] = 0
        return Matrix(ties + sparse.diags_array(own))
