"""A first guess at a convoy: the evenly spread load, of any length, speed and lane, that best matches some readings."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from twin.traffic.cosines import Cosines
from twin.traffic.influence import Convoy, Lines
from twin_ingest.core.record import Array

FASTEST = 100.0  # m/s
SPEED_STEP = 1.35
LENGTH_STEP = 1.6
WIDEST_STEP = 3  # between half lengths, in steps of time: a coarser one would be made up for by the speed
LANES = 5
DIRECTIONS = 4
EVENNESS = 0.1  # of the strongest direction's signal: weaker ones are raised towards it, since they tell the place
SLOW = 1.2  # Hz, below which vehicles hardly bounce


@dataclass(frozen=True, eq=False)
class Guess:
    convoy: Convoy
    explained: float  # share of the slow readings' power


def slow_part(cosines: Cosines, values: Array) -> Array:
    """Of flat values, below bounce and resonance, with the directions evened out: (cosine, direction)."""
    cut = max(min(SLOW, 0.6 / cosines.influence.period), cosines.hertz[5])
    fading = 1 / (1 + (cosines.hertz / cut) ** 8)
    return np.asarray(values.reshape(cosines.measured.shape) * fading[:, None] * _evenness(cosines))


def fastest_shown(cosines: Cosines) -> float:
    return float(min(FASTEST, cosines.lines.length * cosines.hertz[-1]))


def best_guess(cosines: Cosines, values: Array) -> Guess:
    count, length, event = cosines.hertz.size, cosines.lines.length, cosines.event
    series = fft.idct(slow_part(cosines, values)[:, :DIRECTIONS].T, norm="ortho") * np.sqrt(count)
    step, directions = cosines.duration / count, len(series)
    lines = Lines(length, cosines.lines.lanes, cosines.lines.values[..., :directions] * _evenness(cosines)[:directions])
    slowest = length / cosines.duration / (1 + event.open_start + event.open_end)
    fastest = max(fastest_shown(cosines), slowest * SPEED_STEP)
    speeds = np.outer([1, -1], np.exp(np.arange(np.log(slowest), np.log(fastest), np.log(SPEED_STEP)))).ravel()
    halves = np.unique((LENGTH_STEP ** np.arange(np.log(count / 2) / np.log(LENGTH_STEP))).astype(int) - 1)
    halves = np.union1d(halves[halves < WIDEST_STEP * 2], np.arange(WIDEST_STEP * 2, count // 2, WIDEST_STEP))
    lags, spectrum = np.arange(-count, count), fft.rfft(series, 2 * count)
    lanes = np.unique(lines.lanes[0] + np.ptp(lines.lanes) * (np.arange(LANES) + 0.5) / LANES)
    best = (0.0, Convoy(speeds[0], lanes[0], np.array([cosines.duration / 2]), np.zeros(1)))
    for lane in lanes:
        pulses = lines.at(length / 2 + speeds[:, None] * lags * step, lane).mT  # (speed, direction, lag)
        match = fft.irfft((spectrum * fft.rfft(np.roll(pulses, count, axis=2)).conj()).sum(axis=1))
        match = _spread(np.roll(match, count // 2, axis=1), halves)[..., count // 2 :][..., :count]
        energy = np.cumsum(np.sum(_spread(pulses, halves) ** 2, axis=1), axis=2)
        energy = (energy[..., count:] - energy[..., :count])[..., ::-1]  # within the event, by the time of the middle
        score = match.clip(0) ** 2 / (energy + 1e-3 * energy.max(axis=2, keepdims=True))
        speed, half, middle = at = np.unravel_index(score.argmax(), score.shape)
        if score[at] > best[0]:
            axles = 3 + 2 * int(abs(speeds[speed]) * halves[half] * step / length * 2)
            times = step * (middle + 0.5 + (halves[half] + 0.5) * ((2 * np.arange(axles) + 1) / axles - 1))
            best = score[at], Convoy(speeds[speed], lane, times, np.full(axles, match[at] / energy[at] / axles))
    return Guess(best[1], float(best[0] / np.sum(series**2)))


def _evenness(cosines: Cosines) -> Array:
    return np.asarray(1 / (cosines.strengths + EVENNESS * cosines.strengths[0]))


def _spread(series: Array, halves: np.ndarray) -> Array:
    """Running means along the last axis, over each of `halves` on either side: (..., half, time)."""
    sums, time = np.cumsum(series, axis=-1), np.arange(series.shape[-1])
    ahead, behind = (sums.take(time + shift[:, None], axis=-1, mode="clip") for shift in (halves, -halves - 1))
    return np.asarray((ahead - behind) / (2 * halves[:, None] + 1))
