"""What a vibration record's disagreements with the member mean for the result, and how to say it."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from twin.identification.evidence import UNCHECKED, Doubt, Misfit
from twin.identification.model import Model
from twin.identification.peaks import Peak
from twin.identification.refusal import RefusalError
from twin.result import Mode
from twin.structure import Sensor
from twin.structure.sensors import stiffness_bias
from twin_ingest.record import Channel

DEGRADING_MISFIT, REFUSING_MISFIT = 0.01, 0.08  # as shares of the stiffness
SHAPE_MISFIT = 0.1


def frequency_doubts(modes: Sequence[Mode], misfit: Misfit, *, uniform: bool) -> Iterator[Doubt]:
    shapes = f"The mode shapes are {misfit.shape:.1%} off the model's. Check the sensors' positions and the supports."
    worst = max(modes, key=lambda mode: abs(np.log(mode.frequency_hz / mode.model_frequency_hz)))
    frequencies = (
        f"The model does not fit: its modes disagree by {misfit.frequency:.1%} in stiffness, and mode "
        f"{worst.order} is at {worst.frequency_hz:.4g} Hz where it gives {worst.model_frequency_hz:.4g} Hz. "
        'Check the supports (a restraint can be given as "unknown"), the masses and the length.'
    )
    reason = frequencies if uniform or misfit.frequency > misfit.shape else shapes
    if misfit.frequency > REFUSING_MISFIT:
        raise RefusalError(reason)
    yield Doubt(misfit.frequency, reason if misfit.frequency > DEGRADING_MISFIT else None)
    if uniform and misfit.shape > SHAPE_MISFIT:
        yield Doubt(max(misfit.shape / 4, UNCHECKED), shapes)


def length_doubts(model: Model, longer: float, std: float) -> Iterator[Doubt]:
    """`longer` and `std` are as `rivals.stretch` gives them."""
    member = model.form.space.member
    power = 4 if member.bending else 2  # the stiffness that a frequency implies goes as the length to this
    remedy = ' A clamp that gives is "pinned" with an "unknown" rotational_stiffness.' * (len(member.size) == 1)
    size = f"{abs(longer):.1%} {'longer' if longer > 0 else 'shorter'}"
    reason = f"The mode shapes are those of a member {size}. Check its size and the positions.{remedy}"
    yield Doubt(power * abs(longer), reason if power * abs(longer) > DEGRADING_MISFIT else None)
    if not longer and power * std > UNCHECKED:
        meaning = "The value and its interval are those of member and clamp together; the member may be stiffer."
        yield Doubt(0.0, f"The shapes are too few to check the clamp. {meaning}{remedy}")


def change_doubts(change: float) -> Iterator[Doubt]:
    if change:
        yield Doubt(
            change, f"The stiffness or the mass changes by {change:.1%} within the record. Use shorter windows."
        )


def declared_rate_doubts(sensors: Sequence[Sensor], channels: Mapping[str, Channel]) -> Iterator[Doubt]:
    """Where the times and the declared rate disagree, either may be the wrong one."""
    loggers: dict[tuple[float, float], list[Sensor]] = {}
    for sensor in sensors:
        if sensor.rate and sensor.id in channels:
            loggers.setdefault((sensor.rate, float(f"{channels[sensor.id].rate:.4g}")), []).append(sensor)
    for (declared, timed), alike in loggers.items():
        thinned = round(declared / timed) or 1  # an export may keep every so many samples
        if alike[0].rate_departure(timed * thinned):
            reason = alike[0].rate_departure(timed, name=", ".join(sensor.id for sensor in alike))
            yield Doubt(abs(stiffness_bias(timed, declared)), reason)


def count_doubts(modes: int, unknowns: int, *, skips: bool) -> Iterator[Doubt]:
    """`skips` says that the sensors should see a mode below the lowest that they do."""
    if modes == 1 and skips:
        raise RefusalError("The one peak is not the lowest mode, and may be an alias. Record for longer, or faster.")
    if modes < unknowns:
        raise RefusalError(f"The file leaves {unknowns} quantities to be found, from fewer modes. Sample faster.")
    if modes == unknowns:
        shown = "a single mode" if modes == 1 else f"only {modes} modes"
        yield Doubt(UNCHECKED, f"The record shows {shown}, which leaves the model unchecked.")


def peak_doubts(strange: Sequence[Peak], peaks: Sequence[Peak]) -> Iterator[Doubt]:
    if not strange:
        return
    strongest = max(strange, key=lambda peak: peak.prominence)
    reason = f"A strong peak at {strongest.omega / 2 / np.pi:.4g} Hz is no mode of this member. Check the supports."
    if sum(peak.prominence for peak in strange) > 0.5 * sum(peak.prominence for peak in peaks):
        raise RefusalError(reason)
    if strongest.prominence > 0.8 * max(peak.prominence for peak in peaks):
        yield Doubt(UNCHECKED, reason)
