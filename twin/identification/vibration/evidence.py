"""Evidence from vibration: the likeliest reading trains the SPINN, and all the readings give its deviation."""

from dataclasses import dataclass

import numpy as np

from twin.identification.evidence import Appraisal, Doubt, Spread, prior_std
from twin.identification.vibration import doubts, priors
from twin.identification.vibration.candidates import Alternative, candidates, in_words
from twin.identification.vibration.doubling import doublings
from twin.identification.vibration.measured import indices
from twin.identification.vibration.outcomes import Outcomes, quantities, quantity_slopes
from twin.identification.vibration.posterior import Posterior
from twin.signals.spectra import Spectra
from twin.structure import Structure
from twin.structure.reduced import ReducedModel, SensedModes
from twin_ingest.core.record import Array
from twin_models.spinn.recorded.problem import FieldRank, Fit, RecordedProblem, RingDown


@dataclass(frozen=True, eq=False)
class Vibration:
    """Measured modes paired with the member's, as evidence of its stiffness."""

    structure: Structure
    posteriors: list[tuple[Posterior, float]]  # of the readings that agree, with their chances; likeliest first
    alternatives: list[Alternative]  # the first is those readings
    family: set[int]  # resonances that are explained as another family of modes
    spectra: Spectra

    @property
    def posterior(self) -> Posterior:
        return self.posteriors[0][0]

    @property
    def model(self) -> ReducedModel:
        return self.posterior.model

    @property
    def start(self) -> Array:
        return self.posterior.member.parameters

    @property
    def fits(self) -> bool:
        """Whether several modes bear out the member as the file states it."""
        return len(self.posterior.pairs) > 1 and self.posterior.errors[0] < doubts.DEGRADING

    def misfit(self, parameters: Array) -> float:
        """None is left to find in training, since the member's errors were inferred with the reading."""
        return 0.0

    def problem(self, parameters: Array, misfit: float) -> RecordedProblem:
        posterior, model = self.posterior, self.model
        frequency_error, shape_error = posterior.errors
        if len(parameters) == 1:
            shape_error = max(shape_error, 0.01)  # shapes say nothing of a uniform stiffness, and only give the gains
        parts = []
        detunings = posterior.frequency_errors[posterior.levels[0]]
        for (index, mode), shape, covariance, scale, variance, detuning in zip(
            posterior.pairs, *posterior.shapes, posterior.scales, posterior.variances, detunings, strict=True
        ):
            one = posterior.measured.resonances[index]
            omega = one.omega * np.exp(-posterior.member.shifts[mode] / 2)  # as it would be without any dashpot
            decay = RingDown(omega, omega * np.sqrt(variance) / 2, one.damping, one.damping_std, detuning)
            covariance = covariance + shape_error**2 * np.eye(len(shape))
            parts.append(
                FieldRank(posterior.member.vectors[:, mode], model.rows * scale[:, None], shape, covariance, decay)
            )
        centre = np.where(
            np.arange(len(parameters)) < model.form.zones, parameters[: model.form.zones].mean(), parameters
        )
        return RecordedProblem(
            form=model.form,
            parts=tuple(parts),
            start=parameters,
            prior_mean=centre,
            prior_std=prior_std(model, parameters),
            gain_std=priors.GAIN_STD,
            resolution=min(np.sqrt(posterior.variances.min() + frequency_error**2), max(shape_error, 2e-4)),
        )

    def appraise(self, fit: Fit, misfit: float) -> Appraisal:
        posterior, member = self.posterior, self.model.predict(fit.parameters)
        values = quantities(fit.parameters, self.model.shares)
        modes = tuple(
            posterior.compared(place, member.log_squares[mode], member.shapes[mode] / member.peaks[mode], fit.gains)
            for place, (_, mode) in enumerate(posterior.pairs)
        )
        outcomes = self._outcomes(values).or_doubled(values, *self._doublings(member))
        spread = Spread(values, outcomes.std_about(values), self._repeatability(values))
        frequency_error, shape_error = posterior.errors
        found = [
            *doubts.shape_doubts(shape_error, uniform=len(fit.parameters) == 1),
            *doubts.drift_doubts(posterior.measured, posterior.pairs),
            *doubts.alias_doubts(posterior.measured, posterior.pairs),
            *doubts.unused_doubts(posterior.measured, posterior.pairs, member, self.family),
        ]
        if spread.std[0] > np.hypot(spread.repeatability[0], doubts.DEGRADING * values[0]):
            found.insert(0, doubts.open_doubt(outcomes, modes, values[0], spread.std[0], frequency_error))
        if named := candidates(self.structure, self.alternatives):
            said = "There is a small chance that the peaks are to be read in another way, which std leaves out."
            found.append(Doubt(0.0, f"{said} {in_words(self.structure, named)}", "other_reading"))
        return Appraisal(tuple(found), spread, modes, named)

    def _outcomes(self, values: Array) -> Outcomes:
        share = self.alternatives[0].probability / sum(chance for _, chance in self.posteriors)
        unread = max(1 - sum(one.probability for one in self.alternatives), 0)  # that no resonance is a mode at all
        read = (Outcomes.of(posterior, share * chance) for posterior, chance in self.posteriors)
        return Outcomes.joined([*read, Outcomes.of_the_load(values, unread)])

    def _doublings(self, member: SensedModes) -> tuple[Array, Array]:
        measured, pairs = self.posterior.measured, self.posterior.pairs
        peaks = {measured.resonances[index]: np.exp(member.log_squares[mode] / 2) for index, mode in pairs}
        resonances, modes = indices(pairs)
        unpaired = np.append(np.delete(member.omega, modes), np.delete(measured.apparent, resonances))
        return doublings(self.spectra, peaks, unpaired)

    def _repeatability(self, values: Array) -> Array:
        """The likeliest reading's scatter, and the steps to those that another record might find likelier."""
        slopes, shares = quantity_slopes(self.posterior), self.model.shares
        steps = np.array([quantities(one.about.parameters(one.best), shares) for one, _ in self.posteriors])
        between = np.average((steps - steps[0]) ** 2, 0, [chance for _, chance in self.posteriors])
        return np.asarray(np.sqrt((slopes @ self.posterior.scatter() * slopes).sum(1) + between))
