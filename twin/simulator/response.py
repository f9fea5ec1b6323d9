"""The motion over a stretch of constant stiffness, and what sensors read of it."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from twin.simulator.loads import Push, Setting
from twin.simulator.modes import MeshModes
from twin.simulator.oscillators import REACH
from twin_ingest.core.record import Array

TIME_DERIVATIVE = {"displacement": 0, "velocity": 1, "acceleration": 2}


@dataclass(frozen=True, eq=False)
class SimulatedMotion:
    """The modes' motion and the point forces over one stretch, from which any field or reading follows."""

    modes: MeshModes
    motion: Array  # [time derivative, mode, time]
    pushes: Sequence[Push]  # on a clock with REACH more samples at each end

    def field(self, name: str, points: Array, direction: str | None = None) -> Array:
        """[point, time]"""
        rows = self.modes.field(_displacement(direction) if name in TIME_DERIVATIVE else name)(points)
        values: Array = (rows @ self.modes.shapes) @ self.motion[TIME_DERIVATIVE.get(name, 0)]
        if self.pushes and not TIME_DERIVATIVE.get(name):
            values += self._static_part(self.modes.residual(rows, jumps=name.startswith("shear")))
        return values

    def read(self, setting: Setting) -> Array:
        """[sensor, time]: true readings in SI, positive down or along their direction. A thermometer's stay zero."""
        sensors, motions = setting.structure.sensors, self.modes.model.motions
        values = np.zeros((len(sensors), self.motion.shape[2]))
        for kind in {(sensor.measures, sensor.direction) for sensor in sensors if sensor.senses_motion}:
            alike = [row for row, sensor in enumerate(sensors) if (sensor.measures, sensor.direction) == kind]
            along = zip_longest(*(setting.extent.position(sensors[row]) for row in alike), fillvalue=0.0)
            points = np.array(list(along)).T  # on a beam's axis, y is 0
            values[alike] = self.field(_field_of(*kind, motions), points, kind[1])
            if kind[0] == "strain":
                values[alike] *= -np.array([[sensors[row].fibre] for row in alike])
                values[alike] += self.field("stretch", points) if "stretch" in motions else 0.0
        for row, sensor in enumerate(sensors):
            if sensor.measures == "force":
                values[row] = self._force_at(setting.extent.position(sensor))
        return values

    def _static_part(self, influence: Array) -> Array:
        """The modes above the band follow a point force at once."""
        values = np.zeros((influence.shape[1], self.motion.shape[2] + 2 * REACH))
        for push in self.pushes:
            values[:, push.samples] += under(push, self.modes, influence)
        return values[:, REACH:-REACH]

    def _force_at(self, position: tuple[float, ...]) -> Array:
        force = np.zeros(self.motion.shape[2] + 2 * REACH)
        for push in self.pushes:
            if len(push.points) > 1 and push.points.shape[1] == len(position) and np.all(push.points == position):
                force[push.samples] += push.force
        return force[REACH:-REACH]


def under(push: Push, modes: MeshModes, shapes: Array) -> Array:
    """[shape, sample]: the force times each shape's deflection beneath it."""
    stands = np.array_equal(push.points[0], push.points[-1])
    rows = modes.field(_displacement(push.direction))(push.points[:1] if stands else push.points)
    return np.asarray((rows @ shapes).T * push.force)


def _displacement(direction: str | None) -> str:
    return f"displacement_{direction}" if direction else "displacement"


def _field_of(measures: str, direction: str | None, motions: Container[str]) -> str:
    name = {"strain": "curvature"}.get(measures, measures)
    plain = name in TIME_DERIVATIVE or (name in motions and not direction)
    return name if plain else f"{name}_{direction or 'x'}"
