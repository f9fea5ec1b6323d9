"""Quintic finite elements along one axis."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from twin_ingest.core.record import Array

Matrix = sparse.csr_array

# Coefficients of 1, s, ..., s⁵ on 0 ≤ s ≤ 1: the left node's functions, the bubbles, then the right node's.
_SMOOTH = np.array(
    [
        [1, 0, -3, 2, 0, 0],
        [0, 1, -2, 1, 0, 0],
        [0, 0, 1, -2, 1, 0],
        [0, 0, 1, -4, 5, -2],
        [0, 0, 3, -2, 0, 0],
        [0, 0, -1, 1, 0, 0],
    ],
    dtype=float,
)
_KINKED = _SMOOTH[[0, 1, 2, 3, 5, 4]]  # only the values are shared, so the slope may jump at a node
_GAUSS_POINTS, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(6)
_SAME_PLACE = 2e-4  # of the length; a shorter element would spoil the conditioning


@dataclass(frozen=True, eq=False)
class Mesh:
    """The nodes of a line, between which a field is a quintic."""

    nodes: Array
    smooth: bool = True  # whether the slope is continuous

    @classmethod
    def through(cls, length: float, places: Iterable[float], *, elements: int, smooth: bool = True) -> "Mesh":
        """About `elements` elements, with a node at each of `places`."""
        corners = [0.0, length]
        for place in places:
            if min(abs(place - corner) for corner in corners) > _SAME_PLACE * length:
                corners.append(place)
        corners.sort()
        counts = np.cumsum([0, *np.ceil(np.diff(corners) / length * elements - 1e-9)])
        return cls(np.interp(np.arange(counts[-1] + 1), counts, corners), smooth)

    @property
    def stride(self) -> int:
        return 4 if self.smooth else 5

    @property
    def size(self) -> int:
        return self.stride * (self.nodes.size - 2) + 6

    @property
    def bubbles(self) -> NDArray[np.intp]:
        """The unknowns beyond those of a cubic between nodes; none unless it is `smooth`."""
        return np.add.outer(self.stride * np.arange((self.nodes.size - 1) * self.smooth), [2, 3]).ravel()

    def value_at(self, x: float) -> int:
        """The unknown that is the value at the node nearest to `x`. On a smooth mesh the next one is the slope."""
        return self.stride * int(np.abs(self.nodes - x).argmin())

    def quadrature(self) -> tuple[Array, Array]:
        half = np.diff(self.nodes)[:, None] / 2
        return (self.nodes[:-1, None] + half * (1 + _GAUSS_POINTS)).ravel(), (half * _GAUSS_WEIGHTS).ravel()

    def local(self, x: ArrayLike, derivative: int) -> tuple[Array, NDArray[np.intp]]:
        """The six functions that live at each point, and their unknowns. A node counts to the element on its right."""
        x = np.atleast_1d(np.asarray(x, dtype=float))
        element = np.searchsorted(self.nodes[1:-1], x + 1e-12 * self.nodes[-1])
        width = np.diff(self.nodes)[element, None]
        coefficients = polynomial.polyder((_SMOOTH if self.smooth else _KINKED).T, derivative)
        values = polynomial.polyvander((x - self.nodes[element]) / width[:, 0], 5 - derivative) @ coefficients
        if self.smooth:
            values[:, [1, 5]] *= width * (self.nodes.size - 1) / self.nodes[-1]  # slopes, in units of a mean element
        return values / width**derivative, self.stride * element[:, None] + np.arange(6)

    def at(self, x: ArrayLike, derivative: int = 0) -> Matrix:
        """[point, unknown]: a derivative of the field at each point."""
        return _rows(*self.local(x, derivative), self.size)

    def integral(self, first: int, second: int) -> Matrix:
        """The integral of each function's `first` derivative times each one's `second`."""
        x, weights = self.quadrature()
        return weighted(self.at(x, first), weights, self.at(x, second))


def on_grid(along_x: Mesh, along_y: Mesh, points: Array, in_x: int, in_y: int) -> Matrix:
    """[point, unknown]: a derivative of a field on the product of two meshes."""
    x_values, x_unknowns = along_x.local(points[:, 0], in_x)
    y_values, y_unknowns = along_y.local(points[:, 1], in_y)
    values = x_values[:, :, None] * y_values[:, None, :]
    unknowns = x_unknowns[:, :, None] * along_y.size + y_unknowns[:, None, :]
    return _rows(values.reshape(-1, 36), unknowns.reshape(-1, 36), along_x.size * along_y.size)


def weighted(left: Matrix, weights: ArrayLike, right: Matrix | None = None) -> Matrix:
    """The sum over points of weight × left × right; `right` defaults to `left`."""
    return Matrix(left.T @ scaled(weights, left if right is None else right))


def scaled(factors: ArrayLike, rows: Matrix) -> Matrix:
    return Matrix(rows.multiply(np.reshape(factors, (-1, 1))))


def _rows(values: Array, unknowns: NDArray[np.intp], size: int) -> Matrix:
    starts = np.arange(len(values) + 1) * values.shape[1]
    return Matrix((values.ravel(), unknowns.ravel(), starts), shape=(len(values), size))
