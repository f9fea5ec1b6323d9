"""A member's modes, and the static response of the modes that are left out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.sparse import linalg

from twin.simulator.extent import Position, Simulated
from twin.simulator.frames import frame_model
from twin.simulator.lines import beam_model, cable_model, twisting_model
from twin.simulator.members import ElementModel, Field
from twin.simulator.mesh import Matrix
from twin.simulator.oscillators import CoupledStepper, ModalStepper
from twin.simulator.surfaces import membrane_model, plate_model
from twin.structure import Beam, Cable, Frame, Membrane, Plate
from twin_ingest.core.record import Array

MOST_MODES = 24
_MOST_RIGID_MODES = 3
_SHIFT = 0.01  # of the frequency scale squared: enough to factorise a free member, too little to matter otherwise


@dataclass(frozen=True, eq=False)
class MeshModes:
    """All the computed modes, rigid ones first. `kept` says which of them vibrate in the simulation."""

    model: ElementModel
    eigenvalues: Array
    vectors: Array  # [unknown, mode], of unit modal mass
    kept: slice
    free: Matrix  # [unknown, free unknown]
    solver: "linalg.SuperLU[np.float64]"
    factor: float = 1.0  # on the whole of the model's stiffness

    @property
    def omega(self) -> Array:
        return np.sqrt(self.factor * self.eigenvalues[self.kept])

    @property
    def shapes(self) -> Array:
        return self.vectors[:, self.kept]

    def lowest(self, count: int) -> "MeshModes":
        return replace(self, kept=slice(self.kept.start, self.kept.start + count))

    def oscillators(self, damping: Array, step: float) -> ModalStepper:
        """With the member's own `damping` in each mode, and that of any tuned dampers."""
        if self.model.dashpots is None or self.model.tuned_mass is None:
            return ModalStepper(self.omega, damping, step)
        dashpots, tuned = (
            self.shapes.T @ (matrix @ self.shapes) for matrix in (self.model.dashpots, self.model.tuned_mass)
        )
        roots = np.sqrt(2 * damping * self.omega)
        viscous = dashpots + roots[:, None] * (np.eye(roots.size) - tuned) * roots
        return CoupledStepper(self.omega, viscous.diagonal() / (2 * self.omega), step, viscous)

    def carry(self, state: Array, other: "MeshModes") -> Array:
        """The same motion, (q, q̇)[mode], in the modes of the member after a change."""
        return np.asarray(state @ (self.shapes.T @ (other.model.mass @ other.shapes)))

    def field(self, name: str) -> Field:
        if name in self.model.motions:
            return self.model.motions[name]
        return lambda points: self.factor * self.model.forces[name](points)

    def residual(self, rows: Matrix, *, jumps: bool) -> Array:
        """[unknown, row]: what each row reads of the higher modes under a unit force, by reciprocity.

        A reading that `jumps` as the force passes does so within one element, where a quintic would overshoot by 70%.
        """
        whole = self.free @ self.solver.solve((rows @ self.free).T.toarray())
        lower = self.vectors[:, : self.kept.stop]
        # Projecting, unlike subtracting the lower modes' share, also takes out their rounding errors.
        higher: Array = whole - lower @ (lower.T @ (self.model.mass @ whole))
        if jumps:
            higher[list(self.model.bubbles)] -= whole[list(self.model.bubbles)]
        return higher / self.factor


def solve(member: Simulated, factors: Sequence[float], places: Sequence[Position] = ()) -> MeshModes:
    """The modes with each zone's or group's stiffness times its factor. Lines get nodes at `places`."""
    if isinstance(member, Frame) and None not in (*member.member_groups, *(spring.group for spring in member.springs)):
        ratios = tuple(round(factor / factors[0], 12) for factor in factors)  # which the weather leaves alone
        return replace(_solved(member, ratios, tuple(places)), factor=factors[0])
    if isinstance(member, Membrane) or (
        isinstance(member, Plate) and len(factors) == 1 and not (member.springs or any(member.rigidities))
    ):
        return replace(_solved(member, (1.0,), ()), factor=factors[0])  # which scales all its stiffness
    return _solved(member, tuple(factors), tuple(places))


def twisting_modes(beam: Beam) -> MeshModes:
    return _modes(twisting_model(beam))


@lru_cache(maxsize=32)
def _solved(member: Simulated, factors: tuple[float, ...], positions: tuple[Position, ...]) -> MeshModes:
    if isinstance(member, Frame):
        return _modes(frame_model(member, factors, positions))
    zones, places = member.stiffness * np.array(factors), [x for x, *_ in positions]
    if isinstance(member, Beam):
        return _modes(beam_model(member, zones, places))
    if isinstance(member, Cable):
        return _modes(cable_model(member, zones[0], places))
    return _modes(plate_model(member, zones) if isinstance(member, Plate) else membrane_model(member))


def _modes(model: ElementModel) -> MeshModes:
    kept = np.setdiff1d(np.arange(model.mass.shape[0]), model.held)
    # A unit diagonal puts rotations and displacements, rulers and bridges, on one scale.
    units = model.frequency_scale * model.stiffness.diagonal()[kept] ** -0.5
    free = Matrix((units, (kept, np.arange(kept.size))), shape=(model.mass.shape[0], kept.size))
    stiffness, mass = (free.T @ matrix @ free for matrix in (model.stiffness, model.mass))
    shift = _SHIFT * model.frequency_scale**2
    solver = linalg.splu((stiffness + shift * mass).tocsc(), "MMD_AT_PLUS_A", 0.01, options={"SymmetricMode": True})
    inverse = linalg.LinearOperator(mass.shape, solver.solve, dtype=np.float64)
    start = np.random.default_rng(0).standard_normal(kept.size)
    values, vectors = linalg.eigsh(stiffness, MOST_MODES + _MOST_RIGID_MODES, mass, -shift, v0=start, OPinv=inverse)
    order = np.argsort(values)
    vectors = vectors[:, order] * np.sign(start @ vectors[:, order])
    rigid = int(np.sum(values < shift / 10))
    return MeshModes(model, values[order], free @ vectors, slice(rigid, rigid + MOST_MODES), free, solver)
