"""The pauses between crossings. A vehicle's own bounce and hop end when it leaves, and a mode rings on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from twin.modal.resonance import Resonance
from twin.signals.screening import Mask, runs
from twin.signals.usable import from_rest
from twin_ingest.core.record import Array, Channel

CYCLES = (20, 150)  # of a mode: the fewest that must follow a load, and the most that are read
MOST_PAUSES = 16  # those after the largest sags are read
GONE = 0.1  # of a sag
LOUDER = 2.0  # the power under the vehicles over that in the pauses, above which they are what drives a peak


@dataclass(frozen=True, eq=False)
class Crossings:
    """Of the sensors that see a sag, and share one clock."""

    time: Array
    rate: float
    readings: Array  # (time, sensor that is heard)
    heard: Mask
    stays: Array  # (load, when it comes or goes)
    sags: Array  # (load,): the largest of each

    @classmethod
    def found(cls, channels: Sequence[Channel | None], weights: Array, first: float) -> Self | None:
        """The `weights` add the readings up to the sag, and `first` is roughly the first mode's ω."""
        if (fullest := max(filter(None, channels), key=lambda one: one.time.size, default=None)) is None:
            return None
        time, width = fullest.time, max(round(fullest.rate * 2 * np.pi / first), 1)
        heard = np.array([one is not None and np.array_equal(one.time, time) for one in channels])
        if heard.sum() < 3 or time.size <= 2 * width:
            return None
        readings = np.column_stack([one.values for one, used in zip(channels, heard, strict=True) if one and used])
        sag = uniform_filter1d(motion := readings @ weights[heard], width)
        if np.ptp(sag[width:-width]) <= np.abs(motion - sag).max():
            return None
        away = from_rest(sag)
        between = runs(away > 2 * GONE * away.max()).ravel()[1:-1].reshape(-1, 2)
        lulls = np.array([start + away[start:stop].argmin() for start, stop in between], int)
        cuts = [0, *lulls[away[lulls] < GONE * away.max()], time.size]
        stays = np.array([_stay(time[start:stop], away[start:stop]) for start, stop in pairwise(cuts)])
        return cls(time, fullest.rate, readings, heard, stays, np.maximum.reduceat(away, cuts[:-1]))

    def pauses(self, omega: float) -> Iterator[slice]:
        """The unbroken samples from when each sag has gone until the next one comes, in which this ω can ring."""
        time, period = self.time, 2 * np.pi / omega
        left = self.stays[:, 1] + period / 4
        ends = np.minimum(np.append(self.stays[1:, 0], np.inf), left + CYCLES[1] * period)
        for number in np.argsort(-self.sags)[:MOST_PAUSES]:
            pause = slice(*np.searchsorted(time, [left[number], ends[number]]))
            long_enough = pause.stop - pause.start >= CYCLES[0] * period * self.rate
            if long_enough and np.diff(time[pause]).max() < 1.5 / self.rate:
                yield pause

    def drive(self, peak: Resonance) -> bool:
        """Whether the motion at a peak comes and goes with the vehicles."""
        if not (pauses := list(self.pauses(peak.omega))):
            return False
        variances = peak.shape_covariance.diagonal()[self.heard]
        motion = self.readings @ (peak.shape.real[self.heard] / (variances + np.median(variances) + 1e-300))
        offsets = (2 * np.pi * fft.fftfreq(motion.size, 1 / self.rate) / peak.omega - 1) / (2 * peak.damping)
        power = np.abs(fft.ifft(fft.fft(motion - motion.mean()) * np.exp(-(offsets**2) / 2))) ** 2
        loaded = np.searchsorted(self.stays.ravel(), self.time) % 2 == 1
        return bool(loaded.any() and power[loaded].mean() > LOUDER * power[np.r_[*pauses]].mean())


def _stay(time: Array, sag: Array) -> Array:
    """When one load comes and goes. Its sag runs in a straight line while an axle is near either end."""
    deep, shallow = (time[sag >= share * sag.max()][[0, -1]] for share in (2 * GONE, GONE))
    return np.asarray(2 * shallow - deep)
