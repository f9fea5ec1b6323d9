"""Answers that share no code with the solvers that they score."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import fft, integrate, special

Array = NDArray[np.float64]


def allen_cahn_series(modes: int, times: Array, x: Array) -> Array:
    """Allen-Cahn from x² cos πx, as (time, point): a cosine series, since it is even, under SciPy's DOP853."""
    order = np.arange(modes + 1)
    beside = np.abs([order - 1, order + 1])
    start = np.where(beside > 0, 2 * (-1.0) ** beside / (np.pi * beside.clip(1)) ** 2, 1 / 3).mean(0)
    decay = 1e-4 * (np.pi * order) ** 2

    def slope(_: float, series: Array) -> Array:
        u = fft.dct(series, 1)
        rate: Array = fft.idct(5 * u * (1 - u * u), 1) - decay * series
        return rate

    span, stable = (0, times[-1]), 6 / decay[-1]
    series = integrate.solve_ivp(slope, span, start, "DOP853", times, rtol=1e-10, atol=1e-12, max_step=stable).y
    frames: Array = series.T * np.where(order % modes, 2, 1) @ np.cos(np.pi * np.outer(order, x))
    return frames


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
