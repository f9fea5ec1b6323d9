"""A peak once it has been measured, and the room that its neighbours leave for measuring it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from twin.modal.peaks import Peak
from twin.modal.scan import FEWEST_CYCLES
from twin.signals.arrays import Tensor

DAMPING_RANGE = (1e-5, 0.15)
FEWEST_BINS = 12  # of a band, on either side
WIDEST_BAND = 0.5  # on either side, as a share of the frequency
SIGNIFICANT = 3.0  # deviations
VEHICLE_DAMPING = 0.1  # the least of a bounce or a hop


@dataclass(frozen=True, eq=False)
class ModeCandidate:
    """A peak that has passed for a mode. It has the undamped frequency and the decay rate; all are in bins."""

    peak: Peak
    centre_std: float
    width_std: float
    drift: float  # from the record's start to its end, or 0 where chance explains it
    evidence: float  # twice the log likelihood ratio against there being no mode
    band: slice
    energy: float  # the sum of its filtered power over the band
    rings: bool = False  # freely, with far less load than would keep it going
    instrument: Tensor | None = None  # of a ring-down: a sensor's product with it over the band is that sensor's share
    epoch: float = 0.5  # of a steady mode: the middle of its energy, as a share of the record

    def overlaps(self, other: "ModeCandidate") -> bool:
        blur = sum(one.peak.half_width + SIGNIFICANT * one.centre_std for one in (self, other))
        return abs(self.peak.centre - other.peak.centre) < max(blur, 2)


def is_plausible(peak: Peak) -> bool:
    return peak.centre > FEWEST_CYCLES and DAMPING_RANGE[0] < peak.half_width / peak.centre < DAMPING_RANGE[1]


def pull_of_vehicles(peak: Peak, unevenness: float) -> float:
    """In bins. Loads that come and go have resonances of their own, which move a broad peak but hardly a sharp one."""
    breadth = min(peak.half_width / peak.centre / VEHICLE_DAMPING, 1)
    return (1 - 1 / max(unevenness, 1)) * breadth**2 * peak.half_width


def leaking(peak: Peak, others: Iterable[Peak], share: float = 1.0) -> Iterator[Peak]:
    """The neighbours that would reach this `share` of the peak's flank through its filter."""
    farthest = max(80 * peak.half_width, 300)  # twice the widest band
    for other in others:
        distance = abs(other.centre - peak.centre)
        if max(peak.half_width + other.half_width, 2) < distance < min(2 * WIDEST_BAND * peak.centre, farthest):
            flank = peak.floor + peak.height / (1 + (distance / max(peak.half_width, 0.5)) ** 2)
            if other.height * peak.passes(other) > share * flank:
                yield other


def room(peak: Peak, others: Iterable[Peak]) -> tuple[float, float]:
    """How far it is, down and up, to the nearest `leaking` neighbour."""
    distances = [other.centre - peak.centre for other in leaking(peak, others)]
    return min((-d for d in distances if d < 0), default=np.inf), min((d for d in distances if d > 0), default=np.inf)
