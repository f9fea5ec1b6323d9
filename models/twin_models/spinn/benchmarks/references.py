"""Exact motions for the problems that the paper lacks, worked out without the mechanics that the solver uses."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import Legendre
from numpy.polynomial.legendre import leggauss, legval
from scipy.linalg import eigh
from scipy.optimize import brentq

from twin_models.mechanics.member import Array

Exact = Callable[..., Array]  # of the coordinates of a sparse grid, time last


def clamped_beam_modes(count: int) -> tuple[Array, Callable[[Array, int], Array]]:
    """Circular frequencies, and derivatives (..., mode) of the shapes, for a length, EI and mass of 1."""
    guesses = np.pi * (np.arange(count) + 1.5)
    roots = np.array([brentq(lambda b: np.cos(b) - 1 / np.cosh(b), g - 0.5, g + 0.5, xtol=1e-15) for g in guesses])
    ratio = (np.cosh(roots) - np.cos(roots)) / (np.sinh(roots) - np.sin(roots))

    def shapes(x: Array, order: int) -> Array:
        angle, turn = x[..., None] * roots, order * np.pi / 2
        hyperbolic = ((1 - ratio) * np.exp(angle) + (-1) ** order * (1 + ratio) * np.exp(-angle)) / 2
        return np.asarray(roots**order * (hyperbolic - np.cos(angle + turn) + ratio * np.sin(angle + turn)))

    return roots**2, shapes


def clamped_plate_modes(size: tuple[float, float], count: int) -> tuple[Array, Callable[[Array, Array], Array]]:
    """The same for a plate with D and mass of 1, by Galerkin's method on polynomials up to degree 27."""
    basis = [Legendre.basis(degree + 2).integ(2, lbnd=-1) * (degree + 2.5) ** 0.5 for degree in range(24)]
    nodes, weights = leggauss(32)
    plain, slope, curved = (
        (values * weights) @ values.T for values in (np.array([f.deriv(k)(nodes) for f in basis]) for k in range(3))
    )
    a, b = (2 / span for span in size)
    stiffness = a**4 * np.kron(curved, plain) + 2 * (a * b) ** 2 * np.kron(slope, slope) + b**4 * np.kron(plain, curved)
    flexibility, vectors = eigh(np.kron(plain, plain), stiffness)
    flexibility, vectors = flexibility[: -count - 1 : -1], vectors[:, : -count - 1 : -1]
    series = (vectors / np.sqrt(flexibility)).reshape(len(basis), len(basis), count)

    def shapes(x: Array, y: Array) -> Array:
        along = [np.array([legval(scale * z - 1, f.coef) for f in basis]) for scale, z in ((a, x), (b, y))]
        return np.asarray(np.einsum("i...,j...,ijm->...m", *along, series, optimize=True))

    return flexibility**-0.5, shapes


def patch_response(start: float, end: float, pace: float, order: int) -> Exact:
    """A derivative of u in a pinned beam with a length, EI and mass of 1, from rest under sin⁴(pace × t) on a patch."""
    wavenumbers = np.pi * np.arange(1, 4001)
    omega = wavenumbers**2
    forces = 2 * (np.cos(wavenumbers * start) - np.cos(wavenumbers * end)) / wavenumbers

    def exact(x: Array, t: Array) -> Array:
        time = t.reshape(-1, 1)
        histories = sum(
            share * (np.cos(rate * time) - np.cos(omega * time)) / (omega**2 - rate**2)
            for share, rate in ((3 / 8, 0.0), (-1 / 2, 2 * pace), (1 / 8, 4 * pace))
        )
        shapes = wavenumbers**order * np.sin(x.reshape(-1, 1) * wavenumbers + order * np.pi / 2)
        return np.asarray(shapes @ (forces * histories).T)

    return exact
