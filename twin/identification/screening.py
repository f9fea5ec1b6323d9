"""Faults that show in a sensor's own samples. Bad samples are dropped, never replaced."""

from collections.abc import Mapping

import numpy as np

from twin.result import SensorFinding
from twin_ingest.record import Array, Channel

FEWEST_SAMPLES = 8
NEIGHBOURS = 24  # on each side of a suspected spike


def screen(channel: Channel | None, sensor: str) -> tuple[Channel | None, list[SensorFinding]]:
    """The usable samples of a sensor, if it has any."""
    if channel is None or len(channel.values) < FEWEST_SAMPLES:
        return None, [SensorFinding(id=sensor, fault="missing", used=False)]
    spikes = find_spikes(channel.values)
    if spikes.size:
        channel = Channel(np.delete(channel.time, spikes), np.delete(channel.values, spikes), channel.unit)
    if np.ptp(channel.values) <= 1e-13 * np.abs(channel.values[0]):
        return None, [SensorFinding(id=sensor, fault="dead", used=False)]
    return channel, [SensorFinding(id=sensor, fault="spikes", used=True)] if spikes.size else []


def find_spikes(values: Array) -> np.ndarray:
    """Indices of samples, alone or in twos and threes, that leap out of the signal and fall back.

    A blow or a step is no spike: the signal rings after the one and stays after the other.
    """
    bends = np.abs(np.diff(values, 2, prepend=values[1], append=values[-2]))
    suspects = np.flatnonzero(bends > 8 * np.median(bends[:: 1 + len(bends) // 4096]))
    suspects = suspects[np.argsort(-bends[suspects])[:5000]]
    around = np.clip(suspects[:, None] + np.arange(-NEIGHBOURS, NEIGHBOURS + 1), 0, len(values) - 1)
    unrest = np.maximum(np.median(bends[around[:, :NEIGHBOURS]], 1), np.median(bends[around[:, -NEIGHBOURS:]], 1))
    nearby = np.abs(suspects[:, None] + np.arange(-3, 4))
    nearby = np.minimum(nearby, 2 * len(values) - 2 - nearby)
    leap = np.abs(values[suspects] - np.median(values[nearby], 1))
    steps = np.abs(np.diff(values[around], axis=1))
    # A coarsely quantised signal rests on one level and flickers to the next.
    resolution = np.abs(np.diff(values[:4096]))
    least = resolution[resolution > 0].min(initial=np.inf) if np.count_nonzero(resolution) > 8 else 0.0
    return np.sort(suspects[leap > 8 * np.maximum(np.maximum(unrest, np.median(steps, 1)), least)])


def clipped_samples(values: Array) -> np.ndarray:
    """Where samples pile up at an extreme, as they do at the end of a sensor's range."""
    level = np.median(values[:: 1 + len(values) // 4096])
    clipped = np.zeros(len(values), bool)
    for extreme in (values.min(), values.max()):
        near = np.flatnonzero(
            values > level + 0.85 * (extreme - level) if extreme > level else values < level + 0.85 * (extreme - level)
        )
        if len(near) < 20:
            continue
        reach = np.abs(values[near] - level)
        reach /= np.sort(reach)[-1 - len(near) // 20]  # an anti-alias filter overshoots the rail
        piled, below = near[reach > 0.98], np.count_nonzero((reach <= 0.98) & (reach > 0.94))
        visits = 1 + np.count_nonzero(np.diff(piled) > 1)
        if len(piled) > 2.5 * below + 10 and below and visits >= 8:
            clipped[piled] = True
    return clipped


def without_clipping(channels: Mapping[str, Channel]) -> tuple[dict[str, Channel], list[SensorFinding]]:
    """Clipping makes harmonics that pass for modes. Start after it where it ends early; else leave the sensor out."""
    clipped = {name: channel.time[clipped_samples(channel.values)] for name, channel in channels.items()}
    clipped = {name: times for name, times in clipped.items() if times.size}
    if not clipped:
        return dict(channels), []
    start, end = (pick(channel.time[at] for channel in channels.values()) for pick, at in ((min, 0), (max, -1)))
    last = max(times[-1] for times in clipped.values())
    if last < start + (end - start) / 4:
        kept = {name: channel.between(np.nextafter(last, np.inf), np.inf) for name, channel in channels.items()}
    else:
        # Frequencies survive clipping, so with no other sensor the clipped ones still serve.
        kept = {name: channel for name, channel in channels.items() if name not in clipped} or dict(channels)
    return kept, [SensorFinding(id=name, fault="clipped", used=name in kept) for name in clipped]
