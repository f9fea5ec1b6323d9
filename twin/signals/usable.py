"""Which samples of vibration may be used. Bad ones are dropped, never replaced."""

from collections.abc import Mapping

import numpy as np

from twin.core.batching import in_step
from twin.core.result import Fault, SensorFinding
from twin.signals.screening import Mask, spikes, stuck
from twin_ingest.core.record import Array, Channel

FEWEST_SAMPLES = 4
LOAD_GONE = 0.03  # of a sensor's largest departure from where it comes to rest


def screen(
    readings: Mapping[str, Channel], *, period: float = 0.0, keep_clipped: bool = True
) -> tuple[dict[str, Channel], list[SensorFinding]]:
    """The sensors that are alive, without their spikes and frozen stretches.

    Where all of them stand still together for a `period`, the structure is at rest and none is frozen.
    """
    present = {name: channel for name, channel in readings.items() if len(channel.time) >= FEWEST_SAMPLES}
    leaping = dict(zip(present, in_step(spikes, present.values()), strict=True))
    channels, findings = {}, []
    for name, channel in readings.items():
        if name not in present:
            findings.append(SensorFinding(id=name, fault="missing", used=False))
            continue
        frozen = stuck(channel, present.values(), period=period)
        if np.count_nonzero(~frozen) < FEWEST_SAMPLES:
            findings.append(SensorFinding(id=name, fault="dead", used=False))
            continue
        # Runs at a rail are clipping, whose harmonics dropping the samples would only make worse.
        bad: dict[Fault, Mask] = {
            "spikes": leaping[name],
            "frozen": frozen & ~_clipped(channel.values) if keep_clipped and frozen.any() else frozen,
        }
        findings += [SensorFinding(id=name, fault=fault, used=True) for fault in bad if bad[fault].any()]
        kept = ~(bad["spikes"] | bad["frozen"])
        channels[name] = channel if kept.all() else Channel(channel.time[kept], channel.values[kept])
    return channels, findings


def _clipped(values: Array) -> Mask:
    """Where samples pile up at an extreme again and again, as they do at the end of a sensor's range."""
    middle, clipped = _middle(values), np.zeros(len(values), bool)
    for extreme, beyond in ((values.max(), np.greater), (values.min(), np.less)):
        near = np.flatnonzero(beyond(values, middle + 0.85 * (extreme - middle)))
        if len(near) < 20:
            continue
        reach = np.abs(values[near] - middle)
        reach /= np.sort(reach)[-1 - len(near) // 20]  # an anti-alias filter overshoots the rail
        piled, below = near[reach > 0.98], np.count_nonzero((reach <= 0.98) & (reach > 0.94))
        if len(piled) > 2.5 * below + 10 and below > 0:
            visits = np.unique(np.cumsum(np.diff(near, prepend=0) > 1)[reach > 0.98])
            clipped[piled] = len(visits) >= 8
    return clipped


def _middle(values: Array) -> float:
    """The median of up to a few thousand of them."""
    some = np.sort(values[:: 1 + len(values) // 4096])
    return float(some[len(some) // 2])


def without_clipping(channels: Mapping[str, Channel]) -> tuple[dict[str, Channel], list[SensorFinding]]:
    """Clipping makes harmonics that pass for modes. Start after it where it ends early; else leave the sensor out."""
    clipped = {name: channel.time[_clipped(channel.values)] for name, channel in channels.items()}
    clipped = {name: times for name, times in clipped.items() if times.size}
    if not clipped:
        return dict(channels), []
    start = min(channel.time[0] for channel in channels.values())
    end = max(channel.time[-1] for channel in channels.values())
    last = max(times[-1] for times in clipped.values())
    if last < start + (end - start) / 4:
        kept = {name: channel.between(np.nextafter(last, np.inf), np.inf) for name, channel in channels.items()}
    else:
        # Frequencies survive clipping, so with no other sensor the clipped ones still serve.
        kept = {name: channel for name, channel in channels.items() if name not in clipped} or dict(channels)
    return kept, [SensorFinding(id=name, fault="clipped", used=name in kept) for name in clipped]


def after_the_load(channels: Mapping[str, Channel]) -> dict[str, Channel]:
    """From the last large movement on. Of a record that is never still, next to nothing is left."""
    start = min(_last_moved(channel) for channel in channels.values() if len(channel.time))
    return {name: channel.between(start, np.inf) for name, channel in channels.items()}


def from_rest(values: Array) -> Array:
    """How far each is from where they come to rest."""
    return np.asarray(np.abs(values - _middle(values[-len(values) // 10 :])))


def _last_moved(channel: Channel) -> float:
    away = from_rest(channel.values)
    return float(channel.time[-1 - np.argmax(away[::-1] >= LOAD_GONE * away.max())])
