"""Answers that share no code with the solvers that they score."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import fft, special

Array = NDArray[np.float64]


def cole_hopf(viscosity: float, times: Array, x: Array) -> Array:
    """Burgers' equation from −sin πx, as (time, point)."""
    z = np.linspace(-14, 14, 281)
    frames = []
    for time in times:
        source = np.pi * (x[:, None] - np.sqrt(4 * viscosity * time) * z)
        weights = special.softmax(-np.cos(source) / (2 * np.pi * viscosity) - z**2, axis=1)
        frames.append(-(weights * np.sin(source)).sum(1))
    return np.array(frames)


def chebyshev_waves(speed: Array, spacing: float, start: Array, times: Array, keep: Callable[[Array], Array]) -> Array:
    """u_tt = c² Δu from rest, on a cosine grid, with no time step: cos(t √L) is a Chebyshev series in L = −c² Δ."""
    squares = sum(np.ix_(*(np.linspace(0, np.pi / spacing, size) ** 2 for size in speed.shape)))
    fastest: float = speed.max() * np.pi / spacing * np.sqrt(speed.ndim)

    def shifted(field: Array) -> Array:
        curvature: Array = fft.idctn(squares * fft.dctn(field, 1), 1)
        return field - 2 * (speed / fastest) ** 2 * curvature

    before, field, terms = shifted(start), start, []
    for _ in range(int(0.55 * fastest * times.max()) + 20):
        terms.append(keep(field).copy())
        before, field = field, 2 * shifted(field) - before
    weights = 2 * special.jv(2 * np.arange(len(terms)), fastest * times[:, None])
    weights[:, 0] /= 2
    frames: Array = np.tensordot(weights, np.array(terms), 1)
    return frames
