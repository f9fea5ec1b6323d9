"""Evidence from a load test: deflection under a known force gives the stiffness without the mass."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
from scipy.special import stdtrit

from twin.identification.calibration import WRONG_SCALE
from twin.identification.evidence import Appraisal, Misfit, excess, prior_std
from twin.identification.model import Model
from twin.identification.refusal import RefusalError
from twin.member import TIME_DERIVATIVES
from twin.result import SensorFinding
from twin_ingest.record import Array, Channel
from twin_models.spinn.recorded.problem import Fit, Part, Problem

MOST_BLOCKS = 100  # means over so few blocks of time are nearly independent
SHORTEST_BLOCK = 3  # periods of the first mode, so that vibration averages out
LEAST_ERROR = 1e-4  # of the largest reading
BEST_GAIN = 0.003  # how well a sensor's calibration is ever known
DEGRADING_MISFIT, REFUSING_MISFIT = 0.02, 0.1


@dataclass(frozen=True, eq=False)
class LoadTest:
    model: Model
    loads: Array  # (load, feature)
    influence: Array  # (load, sensor): the reading for each newton
    std: Array  # (load, sensor); infinite for a sensor that is not used

    @cached_property
    def start(self) -> Array:
        parameters = self.model.design.parameters
        for _ in range(4):
            ratios = self._ratios(parameters)
            parameters = parameters / np.clip(np.nanmedian(ratios), 0.1, 10)
        return parameters

    def without_outliers(self) -> tuple["LoadTest", list[SensorFinding]]:
        """A gain cannot be told from a stiffness here, so a sensor that disagrees with the rest is left out."""
        ratios = self._ratios(self.start)
        if np.nanmedian(ratios) < 0:
            raise RefusalError("The member moves against the load. Check `positive` for the force and the sensors.")
        wrong = np.asarray(((ratios > WRONG_SCALE) | (ratios < 1 / WRONG_SCALE)).any(0))
        if 2 * wrong.sum() >= np.isfinite(ratios).any(0).sum():
            raise RefusalError("The deflections do not have this member's shape. Check the supports and the positions.")
        findings = [
            SensorFinding(id=sensor.id, fault="unrelated", used=False)
            for sensor, left_out in zip(self.model.sensors, wrong, strict=True)
            if left_out
        ]
        return replace(self, influence=self.influence * ~wrong, std=np.where(wrong, np.inf, self.std)), findings

    def misfit(self, parameters: Array, gains: Array) -> Misfit:
        expected, largest = self._expected(parameters)

        def chi_square(added: float) -> float:
            return float(((self.influence - expected) ** 2 / (self.std**2 + (added * largest) ** 2)).sum())

        freedom = np.isfinite(self.std).sum() - len(parameters)
        return Misfit(shape=excess(chi_square, max(freedom, 1)), scatter=1.0)

    def problem(self, parameters: Array, misfit: Misfit) -> Problem:
        used = np.isfinite(self.std)
        variances = self.std**2 + (max(misfit.shape, LEAST_ERROR) * self._expected(parameters)[1]) ** 2
        parts = tuple(
            Part(deflection, self.model.rows * use[:, None], measured, np.diag(np.where(use, variance, 1)), load=load)
            for deflection, use, measured, variance, load in zip(
                self._deflections(parameters).T, used, self.influence, variances, self.loads, strict=True
            )
        )
        std = prior_std(self.model, self.start)
        return Problem(
            self.model.form,
            parts,
            parameters,
            self.start,
            std,
            gain_std=1e-6,
            mode_scatter=1.0,
            resolution=max(misfit.shape, LEAST_ERROR),
        )

    def appraise(self, fit: Fit, misfit: Misfit) -> Appraisal:
        # What a few gains have in common is not seen in their scatter, and goes straight into the stiffness.
        reasons, widening = [], 1.5 * misfit.shape
        if np.isfinite(self.std).sum() <= len(fit.parameters):
            reasons.append("The load test has no more readings than unknowns, which leaves the model unchecked.")
            widening = DEGRADING_MISFIT
        restraint = self._hidden_restraint(fit.parameters)
        if misfit.shape > DEGRADING_MISFIT or restraint > DEGRADING_MISFIT:
            reasons.append(
                f"The model does not fit: the deflections are {misfit.shape:.1%} off its shape. "
                'Check the supports (a restraint can be given as "unknown") and the positions.'
            )
            widening = 3 * misfit.shape
        if misfit.shape > REFUSING_MISFIT or restraint > REFUSING_MISFIT:
            raise RefusalError(reasons[-1])
        return Appraisal(max(widening, restraint), tuple(reasons))

    def _deflections(self, parameters: Array) -> Array:
        return np.asarray(np.linalg.solve(self.model.form.stiffness(parameters), self.loads.T))

    def _expected(self, parameters: Array) -> tuple[Array, Array]:
        deflections = self._deflections(parameters)
        return (self.model.rows @ deflections).T, self.model.largest(deflections)

    def _ratios(self, parameters: Array) -> Array:
        """Measured over expected, or NaN where either is too small to tell."""
        expected, largest = self._expected(parameters)
        floor = np.maximum(0.15 * largest, 10 * self.std)
        telling = (np.abs(expected) > 0.15 * largest) & (np.maximum(np.abs(expected), np.abs(self.influence)) > floor)
        if not telling.any():
            raise RefusalError("No sensor is where the load moves the member enough. Move the load or the sensors.")
        return np.where(telling, self.influence / np.where(telling, expected, 1), np.nan)

    def _hidden_restraint(self, parameters: Array) -> float:
        """The share of the stiffness that restraint at the supports explains better, where that is significant.

        Restraint changes the size of a deflection ten times as much as its shape, so it needs a test of its own.
        """
        form, used = self.model.form, np.isfinite(self.std)
        member = form.space.member
        if len(member.size) > 1 or used.sum() < 4 or len(form.trained) > form.zones:
            return 0.0
        turns = form.space.evaluate(member.rotation[0], np.array([hold.at for hold in member.held])) @ form.basis
        expected, largest = self._expected(parameters)
        change = np.linalg.solve(form.stiffness(parameters), turns.T @ turns @ self._deflections(parameters))
        restrained = (self.model.rows @ change).T * form.units[0] / member.size[0]
        columns = np.c_[(expected / largest)[used], (restrained / largest)[used]]
        (size, share), squares, rank, _ = np.linalg.lstsq(columns, (self.influence / largest)[used], rcond=1e-6)
        if rank < 2:
            return 0.0
        std = np.sqrt((squares[0] / (len(columns) - 2) + BEST_GAIN**2) * np.linalg.inv(columns.T @ columns)[1, 1])
        return float(abs(size - 1)) if -share > stdtrit(len(columns) - 2, 0.998) * std else 0.0


def find_load_test(model: Model, channels: Mapping[str, Channel], readings: Mapping[str, Channel]) -> LoadTest | None:
    """The load test in a record, if a measured force changes slowly and the screened `channels` follow it."""
    jacks = [index for index, jack in enumerate(model.jacks) if jack.id in readings and readings[jack.id].rate]
    if not jacks or len(model.design.rigid):
        return None
    forces = [readings[model.jacks[index].id] for index in jacks]
    start, end = max(force.time[0] for force in forces), min(force.time[-1] for force in forces)
    edges = np.linspace(start, end, 1 + int(np.clip((end - start) / (SHORTEST_BLOCK * model.period), 1, MOST_BLOCKS)))
    # A hammer or a shaker leaves nothing in the means: its record is read as vibration.
    slow = [np.var(_means(force.time, force.values[None], edges)) > np.var(force.values) / 2 for force in forces]
    jacks, forces = list(compress(jacks, slow)), list(compress(forces, slow))
    influence, std = np.zeros((len(jacks), len(model.sensors))), np.full((len(jacks), len(model.sensors)), np.inf)
    for index, sensor in enumerate(model.sensors):
        if forces and sensor.id in channels and sensor.measures not in TIME_DERIVATIVES:
            influence[:, index], std[:, index] = _regress(channels[sensor.id], forces, edges)
    return LoadTest(model, model.loads[jacks], influence, std) if (np.abs(influence) > 10 * std).any() else None


def _means(time: Array, rows: Array, edges: Array) -> Array:
    """Of each row over each block of time that has samples: (row, block)."""
    firsts = np.unique(np.searchsorted(time, edges[:-1]).clip(max=len(time) - 1))
    return np.asarray(np.add.reduceat(rows, firsts, 1) / np.diff(firsts, append=len(time)))


def _regress(sensor: Channel, forces: list[Channel], edges: Array) -> tuple[Array, Array]:
    """A sensor's reading for each newton of each force, beside a free zero and drift, with standard deviations."""
    known = np.ones(len(sensor.time), bool)
    for force in forces:  # only where the force was measured too
        after = np.searchsorted(force.time, sensor.time).clip(1, len(force.time) - 1)
        nearest = np.minimum(np.abs(force.time[after] - sensor.time), np.abs(force.time[after - 1] - sensor.time))
        known &= nearest < 0.75 / force.rate
    time, nothing = sensor.time[known], (np.zeros(len(forces)), np.full(len(forces), np.inf))
    if len(time) < len(forces) + 5:
        return nothing
    loads = [np.interp(time, force.time, force.values) for force in forces]
    columns = _means(time, np.array([*loads, time - time[0], sensor.values[known]]), edges).T
    columns -= columns.mean(0)
    if len(columns) < len(forces) + 5:
        return nothing
    inverse = (
        np.linalg.pinv(columns[:, :-1] / (sizes := np.linalg.norm(columns[:, :-1], axis=0) + 1e-300)) / sizes[:, None]
    )
    residual = columns[:, -1] - columns[:, :-1] @ (slopes := inverse @ columns[:, -1])
    memory = np.clip(
        residual[1:] @ residual[:-1] / (residual @ residual + 1e-300), 0, 0.95
    )  # creep and wandering zeros
    variance = residual @ residual / (len(residual) - len(slopes) - 1) * (1 + memory) / (1 - memory)
    return slopes[:-1], np.sqrt(variance * np.square(inverse).sum(1))[:-1] + 1e-9 * np.abs(slopes[:-1]) + 1e-150
