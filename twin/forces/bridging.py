"""Across a gap, the filters are fed what the neighbours of a sensor imply, and the weights learn how sure that is."""

import numpy as np

from twin.screening import Mask
from twin_ingest.record import Array

NEIGHBOURS = 6
LEAST_PRESENT = 0.8  # of the time, for a neighbour
FEWEST_SHARED = 100  # samples from which to learn how neighbours move together


def bridged(values: Array, missing: Mask) -> tuple[Array, Array]:
    """The `values`, (trace, time), whose gaps are straight lines, with each line bent as its neighbours bend.

    Also the share of a trace's power that this leaves unexplained at each time: 0 at a sample, and up to 1 in a gap.
    """
    bent, unexplained = values.copy(), missing.astype(float)
    if not missing.any():
        return bent, unexplained
    centred = values - values.mean(axis=1, keepdims=True)
    centred /= (size := np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-300))
    likeness = np.abs(centred @ centred.T) * (missing.mean(axis=1) < 1 - LEAST_PRESENT)
    np.fill_diagonal(likeness, 2.0)
    for trace in np.flatnonzero(missing.any(axis=1)):
        group = np.argsort(-likeness[trace])[: min(1 + NEIGHBOURS, np.count_nonzero(likeness[trace]))]  # itself first
        shared = centred[group][:, ~missing[group].any(axis=0)]
        if shared.shape[1] < FEWEST_SHARED:
            continue
        products = shared @ shared.T + 1e-12 * np.eye(group.size)
        for start, stop in np.flatnonzero(np.diff(missing[trace], prepend=False, append=False)).reshape(-1, 2):
            gap = slice(max(start - 1, 0), stop + 1)  # with the sample on either side
            heard = np.flatnonzero(~missing[group, gap].any(axis=1))
            slopes = np.linalg.solve(products[np.ix_(heard, heard)], products[heard, 0])
            guess = slopes @ centred[group[heard], gap] * size[trace]
            bent[trace, gap] += guess - np.linspace(guess[0], guess[-1], guess.size)
            if start > 0 and stop < missing.shape[1]:  # else the line is held at one end only
                unexplained[trace, start:stop] = 1 - slopes @ products[heard, 0] / products[0, 0]
    return bent, unexplained
