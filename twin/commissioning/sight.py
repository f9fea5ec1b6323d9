"""What a layout of sensors can see of a member's modes, and how small a loss of stiffness it would show."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from twin.member import build_member, reading, sensor_rows, unknown_parameters
from twin.structure import Sensor, Structure
from twin_ingest.record import Array
from twin_models.mechanics import natural_modes
from twin_models.mechanics.space import combine

FAINT = 0.2  # a mode is unseen if no sensor reads this share of what it would read at the best place
ALIKE = 0.9  # two modes are confused above this modal assurance criterion at the sensors
BLIND = 0.2  # a zone is unseen if a loss of this share would not show
SAMPLES_A_PERIOD = 2.5  # that a mode needs

# The record for which a detectable loss is stated.
SECONDS = 600
USUAL_DAMPING = 0.015
SHAPE_ERROR = 0.002  # of a mode's largest reading
GAIN_ERROR = 0.05
EFFICIENCY = 0.65  # the share of the information in a mode's frequency that identification gets from a noisy record


class Sight:
    """Of the lowest `count` elastic modes, at the file's stiffness."""

    def __init__(self, structure: Structure, count: int) -> None:
        self.member = build_member(structure)
        modes = natural_modes(self.member, count + 3)
        self.rigid, self._space = modes.rigid, modes.space
        self.omega, self._vectors = (each[..., modes.rigid :][..., :count] for each in (modes.omega, modes.vectors))
        self.zones = len(self.member.parameters["stiffness"])
        self.places = _candidates(self.member.size)
        self._damping = structure.member.damping_ratio or USUAL_DAMPING
        self._frequency_slopes, self._shape_slopes = self._slopes(list(unknown_parameters(structure)))
        self.everywhere = cache(self._everywhere)

    def shapes(self, sensors: Sequence[Sensor]) -> Array:
        """What each sensor reads of each mode, as a share of the most that it could read anywhere: (sensor, mode)."""
        return sensor_rows(self._space, sensors) @ self._vectors / self._largest(sensors) * self.in_band(sensors)

    def in_band(self, sensors: Sequence[Sensor]) -> Array:
        """1 where a sensor's declared rate, if any, is high enough for a mode, and else 0: (sensor, mode)."""
        rates = np.array([sensor.rate or np.inf for sensor in sensors])
        return np.asarray(rates[:, None] >= SAMPLES_A_PERIOD * self.omega / (2 * np.pi), float)

    def visibility(self, sensors: Sequence[Sensor]) -> Array:
        return np.asarray(np.abs(self.shapes(sensors)).max(axis=0, initial=0).clip(max=1))

    def confusions(self, sensors: Sequence[Sensor]) -> list[list[int]]:
        """For each mode that is seen, the other seen modes that look the same at the sensors."""
        shapes = self.shapes(sensors) * (self.visibility(sensors) >= FAINT)
        unit = shapes / np.linalg.norm(shapes, axis=0).clip(1e-300)
        return [np.flatnonzero(row > ALIKE).tolist() for row in (unit.T @ unit) ** 2 - np.eye(self.omega.size)]

    def detectable_losses(self, sensors: Sequence[Sensor]) -> tuple[float, Array]:
        """The loss that would show at three standard deviations, up to 1: if it is uniform, and in each zone."""
        information = self._information(sensors)
        others = len(information) - self.zones
        uniform = np.eye(others + 1)[[0] * self.zones + list(range(1, others + 1))]
        whole, each = (
            3 * np.sqrt(np.linalg.inv(part).diagonal()) for part in (uniform.T @ information @ uniform, information)
        )
        return min(float(whole[0]), 1.0), each[: self.zones].clip(max=1)

    def blind_spots(self, sensors: Sequence[Sensor]) -> int:
        """How many modes are unseen or confused, and zones unseen. An unseen mode is the worst."""
        unseen = np.count_nonzero(self.visibility(sensors) < FAINT)
        zones = np.count_nonzero(self.detectable_losses(sensors)[1] > BLIND)
        return int(2 * unseen + sum(map(bool, self.confusions(sensors))) + zones)

    def _everywhere(self, sensor: Sensor) -> tuple[Array, Array]:
        """What a sensor would read of each mode at each place, as a share of the largest reading; and that reading."""
        values = self._space.evaluate(reading(self.member, sensor), self.places) @ self._vectors
        # A mode may have no slope at all along one axis.
        largest = np.abs(values).max(axis=0).clip(1e-3 * np.abs(values[:, 0]).max() + 1e-300)
        return values / largest * self.in_band([sensor]), largest

    def _largest(self, sensors: Sequence[Sensor]) -> Array:
        return np.reshape([self.everywhere(kind_of(sensor))[1] for sensor in sensors], (-1, self.omega.size))

    def _slopes(self, unknown: list[str]) -> tuple[Array, Array]:
        """How log frequencies (mode, parameter) and vectors (mode, unknown, parameter) change with each zone's
        relative stiffness, and then with each unknown parameter on the member's own scale."""
        member, parts = self.member, self._space.integrate(self.member.elastic)
        stiffness, mass = combine(parts, member.parameters), self._space.matrix(member.inertial)
        design, length = member.parameters["stiffness"][0], member.size[0]
        changes = [design * parts["stiffness", zone] for zone in range(self.zones)]
        changes += [design / length ** (4 if name == "foundation" else 1) * parts[name, 0] for name in unknown]
        frequencies, vectors = [], []
        for omega, vector in zip(self.omega, self._vectors.T, strict=True):
            forces = np.column_stack([change @ vector for change in changes])
            frequencies.append(vector @ forces / (2 * omega**2))
            unbalanced = np.outer(mass @ vector, vector @ forces) - forces
            vectors.append(np.linalg.solve(stiffness - 1.0001 * omega**2 * mass, unbalanced))
        return np.array(frequencies), np.array(vectors)

    def _information(self, sensors: Sequence[Sensor]) -> Array:
        """Fisher's information on the parameters, then each sensor's gain, then each mode's amplitude."""
        rows, shapes, largest = sensor_rows(self._space, sensors), self.shapes(sensors), self._largest(sensors)
        parameters, modes, in_band = self._frequency_slopes.shape[1], self.omega.size, self.in_band(sensors)
        information = np.diag(np.r_[np.full(parameters, 1e-2), np.full(len(sensors), GAIN_ERROR**-2), np.ones(modes)])
        for mode in np.flatnonzero(self.visibility(sensors) >= FAINT):
            slope, shape = self._frequency_slopes[mode], shapes[:, mode]
            sharpness = EFFICIENCY * self.omega[mode] * SECONDS / self._damping
            information[:parameters, :parameters] += np.outer(slope, slope) * sharpness
            moved = rows @ self._shape_slopes[mode] / largest[:, [mode]] * in_band[:, [mode]]
            jacobian = np.hstack([moved, np.diag(shape), np.outer(shape, np.eye(modes)[mode])]) / SHAPE_ERROR
            information += jacobian.T @ jacobian
        return information


def kind_of(sensor: Sensor) -> Sensor:
    """The sensor without its name and place."""
    return sensor.model_copy(update={"id": ""} | dict.fromkeys(("x", "y", "stated_column", "zero", "noise")))


def _candidates(size: tuple[float, ...]) -> Array:
    """Places for a sensor, (place, axis), in round figures."""
    steps = 200 if len(size) == 1 else 30
    along = [np.linspace(0, span, steps + 1).round(2 - int(np.log10(span) // 1)).clip(max=span) for span in size]
    return np.stack(np.meshgrid(*along, indexing="ij"), -1).reshape(-1, len(size))
