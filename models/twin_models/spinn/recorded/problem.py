"""What a record gives the SPINN, and what training gives back."""

from dataclasses import dataclass

from twin_models.mechanics.member import Array
from twin_models.spinn.recorded.features import WeakForm


@dataclass(frozen=True, eq=False)
class Band:
    """The periodogram of one mode round its peak, in groups of bins, as a share of the peak's height."""

    omega: float  # the peak, in rad/s; with `damping` it sets the carrier of the lag features
    damping: float
    frequencies: Array  # as a share of `omega`
    power: Array
    weights: Array  # one over each group's standard deviation; 0 for padding
    load: Array  # how the load's spectrum varies across the band
    floor: float  # the start for the level of the noise
    slack: float  # the deviation of ln ω² that is there even if the equation fits the band exactly


@dataclass(frozen=True, eq=False)
class Part:
    """One rank of the field: a mode with its `band`, or the deflection under a known static `load`."""

    start: Array  # (feature,), at about the size of the measurement
    rows: Array  # (sensor, feature): what the sensors read of the features
    measured: Array  # (sensor,)
    covariance: Array  # of `measured`
    band: Band | None = None
    load: Array | None = None  # (feature,)


@dataclass(frozen=True, eq=False)
class Problem:
    form: WeakForm
    parts: tuple[Part, ...]
    start: Array  # (parameter,)
    prior_mean: Array
    prior_std: Array
    gain_std: float  # how far a sensor's gain may be from 1
    mode_scatter: float  # how far a mode's squared frequency may be from the member's, as a share
    resolution: float  # the smallest share of a frequency or a shape that the record resolves


@dataclass(frozen=True, eq=False)
class Fit:
    parameters: Array
    covariance: Array
    gains: Array  # (sensor,): reading over truth
    gain_std: Array
    damping: Array  # (part,): as a share of its band's
    converged: bool
