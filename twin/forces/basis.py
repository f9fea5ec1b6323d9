"""The shapes on which readings are expanded: the modes, then the static shape under each force sensor."""

from functools import lru_cache

import numpy as np

from twin.fields import points_on
from twin.member import build_member, reading
from twin.result import Identification
from twin.structure import Sensor, Structure
from twin.units import GRAVITY
from twin_ingest.record import Array
from twin_models.mechanics import natural_modes
from twin_models.mechanics.expressions import Expression, u
from twin_models.mechanics.statics import Statics

# Far more than sensors resolve: the rest stand for what an unknown load does between the sensors.
FEWEST_MODES = 48
MODES_A_SENSOR = 3


class Basis:
    def __init__(self, structure: Structure, identified: Identification | None) -> None:
        self.member = build_member(structure, identified)
        self.grid = points_on(structure)
        self.statics = Statics(self.member)
        moving = [sensor for sensor in structure.sensors if sensor.senses_motion]
        self.modes = natural_modes(self.member, max(FEWEST_MODES, MODES_A_SENSOR * len(moving)))
        self.hertz: Array = self.modes.omega / (2 * np.pi)
        self.first = float(self.hertz[self.modes.rigid])  # of the first elastic mode
        self._loads = [sensor for sensor in structure.sensors if sensor.measures == "force"]
        self._load_points = np.array([sensor.position for sensor in self._loads])
        self.rows = {sensor.id: self._read(sensor) for sensor in moving + self._loads}
        self._at_points = lru_cache(maxsize=4)(self._evaluate)

    def at(self, points: Array) -> tuple[dict[str, Array], dict[str, Array]]:
        """Each field of each shape, (point, shape); and each moment and shear under self-weight, (point,)."""
        return self._at_points(points.tobytes())

    def shapes(self, expression: Expression, points: Array) -> Array:
        modal = self.modes.evaluate(expression, points)
        if not self._loads:
            return modal
        return np.hstack([modal, self.statics.point_load(expression, points, self._load_points).T])

    def modal_content(self) -> Array:
        """How much of each mode is in each shape: (mode, shape)."""
        flexibility = np.r_[np.zeros(self.modes.rigid), self.modes.omega[self.modes.rigid :] ** -2.0]
        loaded = [self.modes.evaluate(u, point)[0] * flexibility for point in self._load_points]
        return np.column_stack([np.eye(flexibility.size), *loaded])

    def _evaluate(self, key: bytes) -> tuple[dict[str, Array], dict[str, Array]]:
        points, forces = np.frombuffer(key).reshape(-1, len(self.member.size)), self.member.forces
        shapes = {name: self.shapes(field, points) for name, field in {"displacement": u, **forces}.items()}
        return shapes, {name: self.statics.self_weight(forces[name], points, gravity=GRAVITY) for name in forces}

    def _read(self, sensor: Sensor) -> Array:
        if sensor.senses_motion:
            return np.asarray(self.shapes(reading(self.member, sensor), np.array(sensor.position))[0])
        return np.concatenate([np.zeros(self.hertz.size), [float(load is sensor) for load in self._loads]])


def basis_for(structure: Structure, identified: Identification | None) -> Basis:
    if identified is not None:  # keep only what the member depends on, which can be hashed
        identified = Identification(
            status="accepted", stiffness=identified.stiffness, zones=identified.zones, unknowns=identified.unknowns
        )
    return _cached(structure, identified)


_cached = lru_cache(maxsize=128)(Basis)
