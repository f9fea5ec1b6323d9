"""From a trained SPINN to the result that an engineer reads."""

from dataclasses import replace

import numpy as np

from twin.identification.evidence import Evidence, Misfit
from twin.identification.observation import Notes
from twin.identification.refusal import RefusalError
from twin.member import unknown_parameters
from twin.result import Estimate, Identification, SensorFinding, Zone
from twin.structure import Structure
from twin_models.spinn.recorded.problem import Fit

WIDEST_STD = 0.25  # of the stiffness: a wider interval is no answer
SURPRISING_FACTOR = 3.0  # between the identified and the design stiffness
NOTABLE_GAIN = 0.15

_FAULTS = {
    "missing": "has no column in the record, or too few samples",
    "dead": "reads a constant",
    "unrelated": "does not move as the other sensors and the model say",
    "frozen": "holds one value for stretches, which were dropped",
    "spikes": "has spikes, which were dropped",
    "clipped": "is clipped at the end of its range",
    "inverted": "has the opposite sign to the others, which was corrected; check `positive`",
    "scale": "reads {gain:.3g} times what the others imply, which was corrected; check its unit",
    "adrift": "stamps its samples about {delay:+.2g} s from the others",
    "clock": "stamps its samples {delay:+.3g} s from the others, which was corrected; check its clock",
}


def conclude(structure: Structure, evidence: Evidence, fit: Fit, misfit: Misfit, notes: Notes) -> Identification:
    """Raises `RefusalError` where the fit is no answer."""
    form, member = evidence.model.form, structure.member
    appraisal = evidence.appraise(fit, misfit)
    appraisal = replace(appraisal, doubts=(*notes.doubts, *appraisal.doubts))
    values, zones = fit.parameters * form.units, form.zones
    covariance = fit.covariance * np.outer(form.units, form.units) * misfit.scatter**2
    std = np.sqrt(np.diag(covariance) + (appraisal.widening * values) ** 2)
    stiffness = 1 / np.mean(1 / values[:zones])
    slopes = (stiffness / values[:zones]) ** 2 / zones
    stiffness_std = np.sqrt(slopes @ covariance[:zones, :zones] @ slopes + (appraisal.widening * stiffness) ** 2)
    if not stiffness_std < WIDEST_STD * stiffness:
        cause = " ".join(appraisal.reasons) or "Leave fewer zones or unknowns, or add sensors."
        raise RefusalError(f"The record leaves the stiffness open. {cause}")
    findings = notes.findings + _wrong_gains(evidence, fit, notes)
    far = _far_from_design(stiffness / member.stiffness, static=notes.levels is not None)
    reasons = (*map(_sentence, findings), *appraisal.reasons, *far)
    edges = np.linspace(0, member.size[0], zones + 1)
    return Identification(
        status="degraded" if reasons else "accepted",
        reasons=reasons,
        stiffness=Estimate(name=member.stiffness_name, unit=member.stiffness_unit, value=stiffness, std=stiffness_std),
        zones=tuple(
            Zone(
                start=edges[z],
                end=edges[z + 1],
                value=values[z],
                std=std[z],
                detectable_loss=min(3 * std[z] / values[z], 1),
            )
            for z in range(zones * (zones > 1))
        ),
        modes=appraisal.modes,
        unknowns=tuple(
            Estimate(name=name, unit=unit, value=max(values[index], 0), std=std[index])
            for index, (name, unit) in enumerate(unknown_parameters(structure).items(), zones)
        ),
        sensors=tuple(findings),
        tones_hz=tuple(sorted(set(notes.tones))),
        stages=notes.levels.table(fit.parameters) if notes.levels else (),
        spectrum=notes.spectrum,
    )


def refuse(refusal: RefusalError, notes: Notes) -> Identification:
    return Identification(
        status="refused",
        reasons=(str(refusal), *map(_sentence, notes.findings)),
        sensors=tuple(notes.findings),
        tones_hz=tuple(sorted(set(notes.tones))),
        stages=notes.levels.table(None) if notes.levels else (),
        spectrum=notes.spectrum,
    )


def _sentence(finding: SensorFinding) -> str:
    fault = _FAULTS[finding.fault].format(gain=finding.gain, delay=finding.delay)
    return f"Sensor {finding.id} {fault}{'' if finding.used else ', and was left out'}."


def _wrong_gains(evidence: Evidence, fit: Fit, notes: Notes) -> list[SensorFinding]:
    gains, named = fit.gains / np.median(fit.gains), {finding.id for finding in notes.findings}
    return [
        SensorFinding(id=sensor.id, fault="scale", used=True, gain=gain)
        for sensor, gain, std in zip(evidence.model.sensors, gains, fit.gain_std, strict=True)
        if abs(gain - 1) > max(NOTABLE_GAIN, 4 * std) and sensor.id not in named
    ]


def _far_from_design(ratio: float, *, static: bool) -> list[str]:
    if abs(np.log(ratio)) < np.log(SURPRISING_FACTOR):
        return []
    suspects = "the loads and the sensors' units" if static else "the mass, the size and the record's time unit"
    return [f"The stiffness is {ratio:.3g} times the design value. Check {suspects}."]
