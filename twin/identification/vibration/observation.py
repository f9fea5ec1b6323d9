"""From a record of vibration to its evidence, in the steps that an engineer would take."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from twin.identification.notes import Notes
from twin.identification.refusal import RefusalError
from twin.identification.vibration.aliases import as_known, require_fast_enough
from twin.identification.vibration.clocks import far_off_clocks
from twin.identification.vibration.crossings import with_ringing_after_crossings
from twin.identification.vibration.doubts import declared_rate_doubts
from twin.identification.vibration.evidence import Vibration
from twin.identification.vibration.interpretation import interpret
from twin.identification.vibration.measured import Measured
from twin.identification.vibration.pairing import Pairing
from twin.identification.vibration.search import searched
from twin.identification.vibration.sensor_faults import Faults, agree, find_faults
from twin.identification.vibration.shapes import likeness_despite_faults
from twin.identification.vibration.starts import starts_of
from twin.modal.survey import Survey, survey
from twin.signals.compression import compressed
from twin.signals.spectra import TooFewSamplesError
from twin.signals.usable import screen
from twin.structure import Structure
from twin.structure.reduced import ReducedModel, model_of
from twin.structure.sensors import TIME_DERIVATIVES
from twin_ingest.core.errors import InputError
from twin_ingest.core.record import Channel

SERIES = 0.75  # how many of a cable's lowest peaks are paired, over the number of its modes
LOCAL_STRAIN = 20.0  # the most by which a local loss multiplies the strain


def observe_vibration(structure: Structure, readings: Mapping[str, Channel], notes: Notes) -> Vibration:
    model = model_of(structure)
    count = len(starts_of(model)[0].member.omega)
    if any(mode.order > count for mode in structure.known_modes):
        raise InputError(
            f"structure {structure.id}: known_modes: only the lowest {count} modes are used; give one of them"
        )
    absent = Channel(np.empty(0), np.empty(0))
    moving = [sensor.id for sensor, blind in zip(model.sensors, model.blind, strict=True) if not blind]
    channels, notes.findings = screen({name: readings.get(name, absent) for name in moving}, period=model.period)
    if not channels:
        raise RefusalError("No sensor of motion has usable samples.", "no_samples")
    notes.doubts += declared_rate_doubts(model.sensors, channels)
    for jack in (jack for jack in model.jacks if jack.id in readings):
        channels = compressed(channels, readings[jack.id])
    while True:
        found = _surveyed(model, channels, notes)
        pairing = searched(Pairing(model, _measured(structure, model, found), structure.known_modes))
        faults = _faults(pairing, found)
        if faults is None:
            return interpret(structure, pairing, found.spectra)
        if not (left_out := [finding for finding in faults.findings if not finding.used]):
            break
        notes.findings += left_out
        channels = {name: channel for name, channel in channels.items() if name not in {one.id for one in left_out}}
    # A strain gauge on a local loss reads high too, so it is named only if the member's frequencies then fit.
    gauges = {sensor.id for sensor in model.sensors if sensor.measures == "strain"}
    high = [one for one in faults.findings if one.id in gauges and 1 < one.gain < LOCAL_STRAIN]
    notes.findings += [one for one in faults.findings if one not in high]
    corrected = replace(pairing, measured=pairing.measured.corrected(faults.gains, faults.delays))
    vibration = interpret(structure, searched(corrected), found.spectra)
    if vibration.fits:
        notes.findings += high
    else:
        notes.excused |= gauges
    return vibration


def _surveyed(model: ReducedModel, channels: Mapping[str, Channel], notes: Notes) -> Survey:
    try:
        found = survey(channels, {sensor.id: TIME_DERIVATIVES.get(sensor.measures, 0) for sensor in model.sensors})
    except TooFewSamplesError as error:
        raise RefusalError(f"{error} A load test needs its loads to be given.", "too_short") from None
    found = with_ringing_after_crossings(model, channels, found)
    notes.findings += [finding for finding in found.findings if finding not in notes.findings]
    notes.modes, notes.spectrum, notes.tones = found.measured_modes, found.spectrum, found.tones_hz
    return found


def _measured(structure: Structure, model: ReducedModel, found: Survey) -> Measured:
    tops = found.spectra.tops
    # Every other peak of a long series fits four times the stiffness, and would reach higher than the model's modes do.
    most = round(SERIES * len(model.design.omega)) if structure.member.harmonic else None
    if found.resonances:
        return as_known(Measured.of(found.resonances[:most], tops, found.spectra.orders), structure.known_modes)
    require_fast_enough(model, tops.max())
    raise RefusalError(found.why_no_modes, "no_modes")


def _faults(pairing: Pairing, found: Survey) -> Faults | None:
    """Sought under a first pairing that no faulty sensor can mislead, unless the plain one shows that there is none."""
    model, measured = pairing.model, pairing.measured
    if np.count_nonzero(measured.tops) < 2:
        return None
    if pairing.trials and agree(measured, pairing.trials[0].pairs, model.predict(pairing.trials[0].parameters)):
        return None
    if not (trials := replace(pairing, compare=likeness_despite_faults).trials):
        return None
    pairs, member = trials[0].pairs, model.predict(trials[0].parameters)
    if unsynchronised := far_off_clocks(member, found.spectra):
        return Faults(np.ones(len(model.sensors)), np.zeros(len(model.sensors)), tuple(unsynchronised))
    return find_faults(model, measured, pairs, member)
