"""Evidence from vibration: the modes that a record shows, against the member's."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtri

from twin.identification.doubts import (
    REFUSING_MISFIT,
    change_doubts,
    count_doubts,
    frequency_doubts,
    length_doubts,
    peak_doubts,
)
from twin.identification.evidence import Appraisal, Misfit, excess, prior_std
from twin.identification.model import VISIBLE, Model, Prediction
from twin.identification.pairing import TOLERANCE, Pairing, assurance
from twin.identification.peaks import Peak
from twin.identification.rivals import change, stretch
from twin.identification.separation import MeasuredMode
from twin.result import Mode
from twin_ingest.record import Array
from twin_models.spinn.recorded.problem import Fit, Part, Problem

GAIN_STD = 0.05
LEAST_SCATTER = 2e-5  # of a mode's stiffness: no sampling clock is better
LEAST_SHAPE_ERROR = 5e-5
REPEATED = 0.02  # modes this close in frequency may mix in any proportion


@dataclass(frozen=True, eq=False)
class Vibration:
    model: Model
    pairing: Pairing
    peaks: list[Peak]
    modes: list[MeasuredMode]

    @cached_property
    def start(self) -> Array:
        """A member of uniform stiffness whose Ritz frequencies are near the peaks."""
        parameters, zones = self.pairing.prediction.parameters, self.model.form.zones
        tied = np.eye(len(parameters))[:, zones - 1 :].copy()
        tied[:zones, 0] = 1
        for _ in range(6 if tied.shape[1] > 1 else 2):
            gaps, slopes = self._gaps(self.model.predict(parameters))
            sizes = prior_std(self.model, parameters)[zones - 1 :]
            weighted = (slopes @ tied * sizes).T / (self._variances + 1e-6)
            step = sizes * np.linalg.solve(weighted @ slopes @ tied * sizes + np.eye(len(sizes)), weighted @ gaps)
            parameters = np.maximum(parameters + tied @ step, parameters / 3)
        return parameters

    def misfit(self, parameters: Array, gains: Array) -> Misfit:
        member = self.model.predict(parameters)
        gaps, slopes = self._gaps(member)
        gaps = gaps + slopes @ (parameters - self.start)
        free = (slopes * prior_std(self.model, self.start) ** 2) @ slopes.T  # what some parameters could explain

        def by_frequency(added: float) -> float:
            return float(gaps @ np.linalg.solve(free + np.diag(self._variances + added**2), gaps))

        def by_shape(added: float) -> float:
            parts = self._parts(member, added, gains)
            errors = np.array([part.measured / gains - part.rows @ part.start for part in parts])[..., None]
            return float((errors * np.linalg.solve([part.covariance for part in parts], errors)).sum())

        freedom = float(np.diag(np.linalg.inv(free + np.diag(self._variances))) @ self._variances)
        readings = [np.count_nonzero(mode.scale) - 1 for mode in self.modes]
        shape_freedom = float(sum(readings) - max(readings) - (self.model.form.zones - 1) / 2)
        frequency, shape = excess(by_frequency, freedom), excess(by_shape, shape_freedom, slack=1.5)
        scatter = by_frequency(frequency) / chdtri(freedom, 0.1) if freedom > 0.5 else 1.0
        if len(parameters) > 1:
            # Zones and springs can soak up wrong frequencies; only the shapes then show that the model is wrong.
            frequency = max(frequency, shape)
            scatter = max(scatter, by_shape(shape) / chdtri(shape_freedom, 0.2) if shape_freedom > 0.5 else 1.0)
        return Misfit(frequency, shape, np.sqrt(max(scatter, 1.0)))

    def problem(self, parameters: Array, misfit: Misfit) -> Problem:
        # Shapes say nothing about a uniform stiffness, so there they only need to give the gains.
        shape_error = max(misfit.shape, 0.01 if len(parameters) == 1 else LEAST_SHAPE_ERROR)
        return Problem(
            form=self.model.form,
            parts=tuple(self._parts(self.model.predict(parameters), shape_error)),
            start=parameters,
            prior_mean=self.start,
            prior_std=prior_std(self.model, self.start),
            gain_std=GAIN_STD,
            mode_scatter=float(np.clip(misfit.frequency, LEAST_SCATTER, REFUSING_MISFIT)),
            resolution=min(np.sqrt(self._variances.min()), max(shape_error, 2e-4)),
        )

    def appraise(self, fit: Fit, misfit: Misfit) -> Appraisal:
        member = self.model.predict(fit.parameters)
        modes = tuple(self._report(place, member, fit) for place in range(len(self.modes)))
        skips = bool((member.visibility[: self.modes[0].index] > VISIBLE).any())
        uniform = len(fit.parameters) == 1
        kinds_of_unknown = {name.split()[0] for name, _ in self.model.form.trained}  # all zones, or springs, are one
        doubts = [
            *frequency_doubts(modes, misfit, uniform=uniform),
            *(length_doubts(self.model, *stretch(self.model, self.modes, self._parts(member, 0.0))) if uniform else ()),
            *change_doubts(change(self.modes)),
            *count_doubts(len(modes), len(kinds_of_unknown), skips=skips),
            *peak_doubts(self._strange_peaks(member), self.peaks),
        ]
        return Appraisal(tuple(doubts), modes)

    @cached_property
    def _variances(self) -> Array:
        return np.array([mode.resonance.variance + LEAST_SCATTER**2 for mode in self.modes])

    def _gaps(self, member: Prediction) -> tuple[Array, Array]:
        """ln of each peak's squared frequency over the member's, and its derivative by the parameters."""
        indices = [mode.index for mode in self.modes]
        peaks = np.array([mode.resonance.band.omega for mode in self.modes])
        return 2 * np.log(peaks / member.omega[indices]), member.slopes[indices]

    def _parts(self, member: Prediction, shape_error: float, gains: Array | float = 1.0) -> list[Part]:
        parts = []
        for mode in self.modes:
            expected = member.shapes[mode.index] * mode.scale
            size = mode.shape / gains @ expected / (expected @ expected)
            allowed = max(shape_error, LEAST_SHAPE_ERROR) * size * member.peaks[mode.index] * mode.scale
            # Sensors that do not reach this frequency are muted. The shape's size is free, as is its twins' share.
            covariance = mode.covariance + np.diag(allowed**2 + (mode.scale == 0))
            repeated = np.abs(member.omega / member.omega[mode.index] - 1) < REPEATED
            repeated[mode.index] = False
            free = np.vstack([mode.shape, size * member.shapes[repeated] * mode.scale])
            covariance += free.T @ free
            rows = self.model.rows * mode.scale[:, None]
            parts.append(Part(size * member.vectors[:, mode.index], rows, mode.shape, covariance, mode.resonance.band))
        return parts

    def _strange_peaks(self, member: Prediction) -> list[Peak]:
        """Those that are neither a mode nor the response of the modes around them to a rhythm in the load."""
        known = np.r_[member.omega, [mode.resonance.band.omega for mode in self.modes]]

        def is_forced(peak: Peak) -> bool:
            scale, above = peak.scale, np.searchsorted(member.omega, peak.omega)
            around = np.linalg.qr((member.shapes[max(above - 1, 0) : above + 1] * scale).T)[0]
            return bool(np.count_nonzero(scale) > 2 and np.linalg.norm(peak.shape @ around) > 0.97)

        # Far below the first mode, the spectrum is the load's own.
        inside = (peak for peak in self.peaks if member.omega[0] / 5 < peak.omega < member.omega[-1])
        apart = (peak for peak in inside if np.abs(np.log(peak.omega / known)).min() > 1.5 * TOLERANCE)
        return [peak for peak in apart if not is_forced(peak)]

    def _report(self, place: int, member: Prediction, fit: Fit) -> Mode:
        mode = self.modes[place]
        heard = np.flatnonzero(mode.scale)
        expected = member.shapes[mode.index, heard] / member.peaks[mode.index, heard]
        measured = (mode.shape / fit.gains)[heard] / (mode.scale * member.peaks[mode.index])[heard]
        sign = np.sign(expected[np.argmax(np.abs(expected) > 0.1 * np.abs(expected).max())])
        matched = sign * measured * (measured @ expected) / (measured @ measured)
        names = [self.model.sensors[index].id for index in heard]
        return Mode(
            order=mode.index + 1,
            frequency_hz=mode.resonance.band.omega / (2 * np.pi),
            damping_ratio=mode.resonance.band.damping * fit.damping[place],
            model_frequency_hz=member.omega[mode.index] / (2 * np.pi),
            shape_match=float(assurance(measured, expected)),
            measured_shape=dict(zip(names, matched, strict=True)),
            model_shape=dict(zip(names, sign * expected, strict=True)),
        )
