"""The bounce of the vehicles on the deck, as the modes have shown it so far, carried on past the record's end.

Each body is an oscillator that the road drives at random. Its frequency, damping and size are unknown, so the
forecasts of a grid of them are averaged by their likelihoods.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import softmax

from twin.traffic.influence import Convoy, Lines
from twin.traffic.suspension import BODY_BAND
from twin_ingest.core.record import Array

FREQUENCIES = np.geomspace(*BODY_BAND, 17)
DAMPINGS = np.array([0.02, 0.08, 0.2, 0.4])
POLES = 2 * np.pi * np.outer(FREQUENCIES, 1j - DAMPINGS).ravel()
SIZES = np.array([0.02, 0.06, 0.18])  # rms, as a share of the weight
OTHER_LOADS = np.array([0.003, 0.01, 0.03, 0.1])  # the same of a white load: hop, noise and what the fit has missed
STEP = 0.05  # s over which the load is averaged, which takes out most of the axles' hop
MEMORY = 2.5  # s, beyond which no suspension remembers


def coming_bounce(modal: Lines, convoys: Sequence[Convoy], time: Array, loads: Array) -> Callable[[Array], Array]:
    """What gives the bounce's load (time, mode) at later times, as the static amplitude of each of the `modal` lines.

    `loads` (time, mode) is what drove the modes at the evenly spaced `time`, beyond the convoys' steady weight.
    """
    width = max(round(STEP / (time[1] - time[0])), 1)
    ends = np.arange(time.size - width, max(np.searchsorted(time, time[-1] - MEMORY), width), -width)[::-1]
    window = np.hanning(2 * width + 1)[1:-1] / width

    def averaged(series: Array) -> Array:
        return np.asarray(np.convolve(series, window, "same")[ends])

    steady = np.array([modal.total(convoy, time)[:, : loads.shape[1]] for convoy in convoys])
    mode = int(np.square(steady).sum((0, 1)).argmax())
    scale = np.abs(steady[..., mode].sum(0)).max() + 1e-300
    weights = np.array([averaged(one[:, mode]) for one in steady]) / scale  # (convoy, time)
    seen, moments = averaged(loads[:, mode]) / scale, time[ends]

    # Along the axes of each oscillator's covariance, the loads are independent at any size of either cause.
    correlations = np.exp(np.multiply.outer(POLES, np.abs(moments[:, None] - moments))).real
    powers, axes = np.linalg.eigh(correlations * (weights.T @ weights))
    variances = SIZES[:, None, None, None] ** 2 * powers.clip(0) + OTHER_LOADS[:, None, None] ** 2
    along = seen @ axes  # (oscillator, axis)
    chances = softmax(-(along**2 / variances + np.log(variances)).sum(-1) / 2)
    pulls = np.einsum("ota,slo,s,sloa->ot", axes, chances, SIZES**2, along / variances, optimize=True)
    states = pulls * np.exp(np.outer(POLES, time[-1] - moments))  # what each moment leaves in each oscillator

    def at(later: Array) -> Array:
        coming = np.zeros((later.size, modal.values.shape[2]))
        for convoy, weight in zip(convoys, weights, strict=True):
            on = later < min(convoy.stay(modal.length)[1], time[-1] + MEMORY)
            share = (np.exp(np.outer(later[on] - time[-1], POLES)) @ (states @ weight)).real
            coming[on] += share[:, None] * modal.total(convoy, later[on])
        return coming

    return at
