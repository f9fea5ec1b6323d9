"""An event as the lowest cosines in time of its readings, and the same of any axle's response.

In cosines a mode's vibration is the static response times 1 / (1 − (ω/ωᵣ)²), but for two terms from its velocities at
the ends of the event. Those are left to `scatter`, and so is resonance, which depends on what is poorly known.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import fft

from twin.traffic.events import Event
from twin.traffic.influence import Convoy, Influence
from twin_ingest.core.record import Array, Channel

BAND = 6.0  # Hz: above the bounce of a vehicle's body, and below the hop of its axles
COSINES = (16, 160)  # the least and most
CUT_SHORT = 32  # the least of an event with an open end, if the rate allows: only fast cosines show its last axle
MOST_VALUES = 660  # cosines times directions
MOST_DIRECTIONS = 10  # combinations of sensors that are kept
BEYOND = 1.25  # times the band: a load that swings so fast still shows in it, because it moves
MARGIN = 0.5  # s by which the load's cosines go on past an open end, where they would all be level
FINER = 3  # times in the model to each cosine
ALIKE = 1e-3  # of the strongest combination of influence lines
NEAREST = 0.02  # that 1 − (ω/ωᵣ)² is taken to come to 0


class Cosines:
    """Values are (cosine, direction), flattened where said, in units of their white noise. Time starts at 0."""

    def __init__(
        self, influence: Influence, channels: Sequence[Channel], noise: Array, event: Event, band: float = BAND
    ) -> None:
        self.event, self.influence, self.duration = event, influence, event.end - event.start
        sampled = 0.8 * self.duration * float(np.median([channel.rate for channel in channels]))
        most = min(COSINES[1], MOST_VALUES // min(len(channels), MOST_DIRECTIONS))
        wanted = max(2 * band * self.duration, CUT_SHORT * (event.open_start or event.open_end))
        count = int(np.clip(min(wanted, sampled), COSINES[0], most))
        samples = np.array([max(round(channel.rate * self.duration), count) for channel in channels])
        scale = noise / np.sqrt(samples)
        lines = influence.static.values / scale
        flat = lines.reshape(-1, len(channels))
        strengths, directions = np.linalg.eigh(flat.T @ flat / len(flat))
        self.strengths = np.sqrt(strengths[::-1][:MOST_DIRECTIONS].clip(0))  # of 1 N anywhere, in each direction
        self.mix: Array = directions[:, ::-1][:, :MOST_DIRECTIONS] / scale[:, None]  # (sensor, direction)
        self.readings = np.transpose(
            [self._of(*each, count) for each in zip(channels, event.rest, samples, strict=True)]
        )
        self.measured: Array = self.readings @ self.mix
        # At how many places along a lane the sensors are: those side by side read alike.
        self.places = int(np.linalg.matrix_rank(lines[len(lines) // 2], rtol=ALIKE))
        self.shapes: Array = influence.shapes.T @ self.mix  # (mode, direction)
        tables = np.concatenate([influence.static.values @ self.mix, influence.modal.values], axis=2)
        self.lines = replace(influence.static, values=tables)
        self.time = (np.arange(FINER * count) + 0.5) * self.duration / (FINER * count)
        self.hertz = np.arange(count) / (2 * self.duration)
        self.waves = _waves(self.hertz, self.time)
        longer = self.duration + MARGIN * (event.open_start + event.open_end)
        self.load_hertz = np.arange(1, BEYOND * count * longer / self.duration) / (2 * longer)
        self.load_waves = _waves(self.load_hertz, self.time + MARGIN * event.open_start)
        self.transform: Array = self.waves / self.time.size
        self.transform[0] /= np.sqrt(2)
        self.ratio: Array = 2 * np.pi * self.hertz[:, None] / influence.omega  # (cosine, mode)
        detuning = 1 - self.ratio**2
        self.gain: Array = 1 / np.copysign(np.abs(detuning).clip(NEAREST), detuning)

    def with_vibration(self, static: Array) -> Array:
        """Flat values, from the cosines (..., cosine, column) of `lines`."""
        directions = self.shapes.shape[1]
        modal = static[..., directions:] * (self.gain - 1)
        values = (modal.reshape(-1, len(self.shapes)) @ self.shapes).reshape(*modal.shape[:-1], directions)
        values += static[..., :directions]
        return np.asarray(values.reshape(*values.shape[:-2], self.measured.size))

    def of(self, series: Array) -> Array:
        """Flat values, from the columns of `lines` at each of its times: (..., time, column)."""
        return self.with_vibration(self.transform @ series)

    def of_axles(self, convoy: Convoy) -> Array:
        """Flat values under 1 N on each axle: (axle, value)."""
        return self.of(self.lines.under(convoy, self.time))

    def _of(self, channel: Channel, rest: float, samples: int, count: int) -> Array:
        time = self.event.start + (np.arange(samples) + 0.5) * self.duration / samples
        first, stop = np.searchsorted(channel.time, time[[0, -1]])
        near = slice(max(first - 1, 0), stop + 1)
        values = np.interp(time, channel.time[near], channel.values[near]) - rest
        return np.asarray(fft.dct(values, norm="ortho")[:count] / np.sqrt(samples))


def _waves(hertz: Array, time: Array) -> Array:
    """Each with an rms of 1: (cosine, time)."""
    return np.asarray(np.sqrt(2) * np.cos(2 * np.pi * np.outer(hertz, time)))
