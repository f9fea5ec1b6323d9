"""From a record to the evidence in it, in the steps that an engineer would take."""

from dataclasses import dataclass, field

import numpy as np

from twin.identification.calibration import calibrate
from twin.identification.evidence import Evidence
from twin.identification.load_test import find_load_test
from twin.identification.model import Model, model_of
from twin.identification.pairing import elastic_peaks, pair
from twin.identification.peaks import Peak, find_peaks, smoothed
from twin.identification.refusal import RefusalError
from twin.identification.screening import screen, without_clipping
from twin.identification.separation import separate
from twin.identification.spectra import Spectra, transform
from twin.identification.tones import without_machines, without_steady_tones
from twin.identification.vibration import Vibration
from twin.readings import sensor_readings
from twin.result import SensorFinding, Spectrum
from twin.structure import Structure
from twin_ingest.record import Channel, Record


@dataclass
class Notes:
    """What is worth reporting even if the record is then refused."""

    findings: list[SensorFinding] = field(default_factory=list)
    spectrum: Spectrum | None = None
    tones: list[float] = field(default_factory=list)  # Hz


def observe(structure: Structure, record: Record, notes: Notes) -> Evidence:
    readings, channels = sensor_readings(structure, record), {}
    for sensor in structure.sensors:
        if sensor.measures != "temperature":
            channel, findings = screen(readings.get(sensor.id), sensor.id)
            # A jack at rest is not a fault.
            notes.findings += [found for found in findings if sensor.senses_motion or found.fault == "spikes"]
            if channel is not None:
                channels[sensor.id] = channel
    moving = {
        sensor.id: channels[sensor.id] for sensor in structure.sensors if sensor.senses_motion and sensor.id in channels
    }
    if not moving:
        raise RefusalError("No sensor of motion has usable samples.")
    model = model_of(structure)
    if test := find_load_test(model, channels):
        test, findings = test.without_outliers()
        notes.findings += findings
        return test
    return _vibration(model, moving, notes)


def _vibration(model: Model, channels: dict[str, Channel], notes: Notes) -> Vibration:
    channels, findings = without_clipping(channels)
    notes.findings += findings
    spectra, findings = transform(model.sensors, channels)
    notes.findings += findings
    notes.spectrum = _thinned(spectra)
    spectra, tones = without_steady_tones(spectra)
    notes.tones += [omega / (2 * np.pi) for omega in tones]
    spectra, peaks = _peaks(spectra, model, notes)
    pairing = pair(peaks, model, spectra)
    if findings := calibrate(pairing, model, spectra):
        if 2 * len({found.id for found in findings if found.fault in ("unrelated", "scale")}) > np.count_nonzero(
            spectra.tops
        ):
            raise RefusalError("Most sensors disagree with the member's mode shapes. Check their positions and units.")
        notes.findings += findings
        spectra, peaks = _peaks(spectra.corrected(model.sensors, findings), model, notes)
        pairing = pair(peaks, model, spectra)
    if pairing.contested:
        raise RefusalError("The peaks fit different modes equally well. Add a sensor, or record at a higher rate.")
    if not (modes := separate(pairing, peaks, spectra)):
        raise RefusalError("No peak has the form of a resonance of this member. Record for longer, or excite it.")
    return Vibration(model, pairing, peaks, modes)


def _peaks(spectra: Spectra, model: Model, notes: Notes) -> tuple[Spectra, list[Peak]]:
    found = find_peaks(spectra)
    spectra, peaks = without_machines(spectra, found)
    notes.tones += [peak.omega / (2 * np.pi) for peak in found if peak not in peaks]
    if not (peaks := elastic_peaks(peaks, model, spectra)):
        steady = " A machine's steady tone is not one." if notes.tones else ""
        raise RefusalError(f"No resonance stands out of the noise.{steady} Record for longer, or excite the member.")
    return spectra, peaks


def _thinned(spectra: Spectra) -> Spectrum:
    edges, power = smoothed(spectra)
    hertz = (edges[:-1] + edges[1:] - 1) / 2 * spectra.step / (2 * np.pi)
    return Spectrum(frequency_hz=hertz.tolist(), power=power.tolist())
