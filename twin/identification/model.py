"""What identification knows about a structure before it sees a record."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product

import numpy as np

from twin.member import build_member, reading, sensor_rows, unknown_parameters
from twin.structure import Sensor, Structure
from twin_models.mechanics.member import Array
from twin_models.spinn.recorded.features import WeakForm, weak_form

BEAM_MODES, SURFACE_MODES = 10, 24
FARTHEST = 100.0  # the largest factor between the design stiffness and any that is tried
VISIBLE, FAINT = 0.3, 0.02  # visibilities from which a sensor should show a mode, and from which it may


@dataclass(frozen=True, eq=False)
class Prediction:
    """The elastic modes of the member at some parameters."""

    parameters: Array
    omega: Array  # (mode,)
    vectors: Array  # (feature, mode), mass-normalised
    shapes: Array  # (mode, sensor): what each sensor reads
    peaks: Array  # (mode, sensor): the most that it could read anywhere on the member
    slopes: Array  # (mode, parameter): the derivative of ln ω²
    rigid: Array  # (rigid motion, sensor)

    @property
    def visibility(self) -> Array:
        """(mode, sensor): 0 on a node, 1 on an antinode."""
        return np.abs(self.shapes) / self.peaks


@dataclass(frozen=True, eq=False)
class Model:
    form: WeakForm
    sensors: tuple[Sensor, ...]  # those that sense motion
    rows: Array  # (sensor, feature)
    surveys: Array  # (kind of reading, point, feature), over the whole member
    kinds: list[int]  # of each sensor
    jacks: tuple[Sensor, ...]  # the force sensors
    loads: Array  # (force sensor or stated load, feature)
    mode_count: int

    def largest(self, vectors: Array) -> Array:
        """The most that each sensor could read of fields (feature, field), were it anywhere: (field, sensor)."""
        return np.asarray(np.abs(self.surveys @ vectors).max(1)[self.kinds].T)

    def under(self, forces: Array, parameters: Array) -> tuple[Array, Array]:
        """What each sensor reads under standing `forces` (case, load), and the `largest`: (case, sensor)."""
        deflections = np.asarray(np.linalg.solve(self.form.stiffness(parameters), (forces @ self.loads).T), float)
        return (self.rows @ deflections).T, self.largest(deflections)

    def predict(self, parameters: Array) -> Prediction:
        omega, vectors = self.form.modes(parameters, self.mode_count)
        rigid, omega, vectors = vectors[:, omega == 0], omega[omega > 0], vectors[:, omega > 0]
        slopes = (self.form.slopes @ vectors * vectors).sum(1) / omega**2
        shapes, rigid_shapes = (self.rows @ vectors).T, (self.rows @ rigid).T
        return Prediction(parameters, omega, vectors, shapes, self.largest(vectors), slopes.T, rigid_shapes)

    @cached_property
    def design(self) -> Prediction:
        """As the file has it, with every unknown at 0."""
        return self.predict(np.array([float(name == "stiffness") for name, _ in self.form.trained]))

    @cached_property
    def blind(self) -> np.ndarray:
        """Which sensors are where the member does not move, as on a support."""
        return np.asarray(self.design.visibility.max(0) < 1e-3)

    @cached_property
    def gradients(self) -> Array:
        """How each sensor's reading changes as it is moved along each axis: (axis, sensor, feature)."""
        space = self.form.space

        def moved(step: Array) -> Array:
            return np.vstack([space.evaluate(reading(space.member, s), s.position + step) for s in self.sensors])

        steps = 1e-4 * np.diag(space.member.size)
        return np.array([(moved(step) - moved(-step)) @ self.form.basis / (2 * step.sum()) for step in steps])

    @property
    def period(self) -> float:
        return float(2 * np.pi / self.design.omega[0])

    @cached_property
    def candidates(self) -> tuple[list[Prediction], float]:
        """Members that span every stiffness and unknown, and the ln of the factor by which each may be scaled."""
        # Scaling is exact where all the stiffness is trained, and only a local approximation where some is known.
        cells = 13 if self.form.known.any() else 1
        reach = np.log(FARTHEST) / cells
        names = [name for name, _ in self.form.trained[self.form.zones :]]
        springs = [0, *np.geomspace(0.1, 300, 16)] if set(names) - {"foundation"} else [0]
        foundations = [0, *np.geomspace(10, 1e5, 32)] if "foundation" in names else [0]
        members = [
            np.exp(reach * cell)
            * np.r_[np.ones(self.form.zones), [bed if n == "foundation" else spring for n in names]]
            for cell, spring, bed in product(range(1 - cells, cells, 2), springs, foundations)
        ]
        return [self.predict(parameters) for parameters in members], float(reach)


@lru_cache(maxsize=256)
def model_of(structure: Structure, loaded: tuple[tuple[float, ...], ...] = ()) -> Model:
    """With features for loads at the force sensors, and at the points `loaded`."""
    member = build_member(structure)
    sensors = tuple(sensor for sensor in structure.sensors if sensor.senses_motion)
    jacks = tuple(sensor for sensor in structure.sensors if sensor.measures == "force")
    axes = len(member.size)
    count = BEAM_MODES + len(structure.beam.supports) if structure.beam else SURFACE_MODES
    places = np.reshape([*(jack.position for jack in jacks), *loaded], (-1, axes))
    form = weak_form(member, unknowns=list(unknown_parameters(structure)), modes=count, loads=places)
    lines = [np.linspace(0, span, 97 if axes == 1 else 23) for span in member.size]
    grid = np.stack(np.meshgrid(*lines), -1)
    readings = [reading(member, sensor) for sensor in sensors]
    kinds = list(dict.fromkeys(readings))
    return Model(
        form=form,
        sensors=sensors,
        rows=sensor_rows(form.space, sensors) @ form.basis,
        surveys=np.array([form.space.evaluate(kind, grid) @ form.basis for kind in kinds]),
        kinds=[kinds.index(kind) for kind in readings],
        jacks=jacks,
        loads=sensor_rows(form.space, jacks) @ form.basis,
        mode_count=count,
    )
