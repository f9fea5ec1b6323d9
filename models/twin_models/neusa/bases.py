"""Bases that turn a field into coefficients. A basis holds the boundary conditions; coefficients are real and flat."""

import cmath
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import ClassVar

import torch
from torch import Tensor

DENSE_UP_TO = 512  # nodes; on a shorter axis a matrix product beats the FFT
OVERSAMPLING = 16


@dataclass(frozen=True)
class Axis(ABC):
    """The functions cos(k (x − start) + phase) on `size` even nodes."""

    start: float
    end: float
    size: int
    device: torch.device
    phase: ClassVar[float]

    @property
    @abstractmethod
    def intervals(self) -> int:
        """Between start and end."""

    @property
    @abstractmethod
    def period(self) -> int:
        """In nodes."""

    @cached_property
    def numbers(self) -> Tensor:
        return self._count()

    @cached_property
    def nodes(self) -> Tensor:
        return self.start + (self.end - self.start) / self.intervals * self._count()

    @cached_property
    def wavenumbers(self) -> Tensor:
        return self.numbers * (2 * math.pi * self.intervals / (self.period * (self.end - self.start)))

    def functions(self, points: Tensor, derivative: int = 0) -> Tensor:
        """(point, mode)"""
        angle = torch.outer(points - self.start, self.wavenumbers) + self.phase + derivative * math.pi / 2
        return self.wavenumbers**derivative * angle.cos()

    def values(self, coefficients: Tensor, derivative: int = 0) -> Tensor:
        factor = cmath.exp(1j * self.phase) * 1j**derivative * self.wavenumbers**derivative
        values: Tensor = torch.fft.ifft(coefficients * factor, self.period, norm="forward")
        return values.real[..., : self.size]

    def coefficients(self, values: Tensor) -> Tensor:
        spectrum: Tensor = torch.fft.fft(values * self._weights, self.period)[..., : self.size]
        return (spectrum * (cmath.exp(-1j * self.phase) * 2 / self.intervals)).real * self._weights

    @cached_property
    def _weights(self) -> Tensor:
        """The trapezoid rule's, which serve the first and last mode too."""
        weights = torch.ones_like(self.nodes)
        if self.intervals < self.size:
            weights[0] = weights[-1] = 0.5
        return weights

    def _count(self) -> Tensor:
        return torch.arange(self.size, dtype=torch.float64, device=self.device)


class Fourier(Axis):
    """Periodic. Hartley's form, cos + sin with wavenumbers of both signs, keeps the coefficients real."""

    phase = -math.pi / 4

    @property
    def intervals(self) -> int:
        return self.size

    @property
    def period(self) -> int:
        return self.size

    @cached_property
    def numbers(self) -> Tensor:
        return (self._count() + self.size // 2) % self.size - self.size // 2


class Cosine(Axis):
    """No slope at either end."""

    phase = 0.0

    @property
    def intervals(self) -> int:
        return self.size - 1

    @property
    def period(self) -> int:
        return 2 * self.intervals


class Sine(Cosine):
    """Zero at both ends. The first and last coefficients are always zero."""

    phase = -math.pi / 2


class SpectralBasis:
    """The tensor product of one to three axes."""

    def __init__(self, *axes: Axis) -> None:
        self.axes = axes
        self.shape = tuple(axis.size for axis in axes)
        self.grid = torch.meshgrid(*(axis.nodes for axis in axes), indexing="ij")
        squares = torch.meshgrid(*(axis.wavenumbers**2 for axis in axes), indexing="ij")
        self.laplacian = -torch.stack(squares).sum(0).ravel()
        self._matrices: dict[tuple[int, int | None], Tensor] = {}

    def values(self, coefficients: Tensor, derivatives: tuple[int, ...] | None = None) -> Tensor:
        """The field, or its derivative of the given order along each axis, on the grid."""
        field = coefficients.unflatten(-1, self.shape)
        for index, derivative in enumerate(derivatives or (0,) * len(self.axes)):
            field = self._transform(field, index, derivative)
        return field

    def coefficients(self, values: Tensor) -> Tensor:
        for index in range(len(self.axes)):
            values = self._transform(values, index, None)
        return values.flatten(-len(self.axes))

    def project(self, field: Callable[..., Tensor]) -> Tensor:
        """Coefficients from a finer grid, so that a kink in `field(x, ...)` is not aliased into the low modes."""
        factor = round(OVERSAMPLING ** (1 / len(self.axes)))
        fine = SpectralBasis(*(replace(axis, size=axis.size + (factor - 1) * axis.intervals) for axis in self.axes))
        kept = torch.meshgrid(*(axis.numbers.long() for axis in self.axes), indexing="ij")
        return fine.coefficients(field(*fine.grid)).view(fine.shape)[kept].ravel()

    def at(self, points: Tensor) -> Tensor:
        """Every function's value (point, mode) at points (point, axis)."""
        factors = (axis.functions(along) for axis, along in zip(self.axes, points.T, strict=True))
        return reduce(lambda left, right: (left[:, :, None] * right[:, None]).flatten(1), factors)

    def _transform(self, field: Tensor, index: int, derivative: int | None) -> Tensor:
        """Along one axis: to values of a derivative, or with None to coefficients."""
        axis, dimension = self.axes[index], index - len(self.axes)

        def along_last(lines: Tensor) -> Tensor:
            return axis.coefficients(lines) if derivative is None else axis.values(lines, derivative)

        if axis.size > DENSE_UP_TO:
            return along_last(field.movedim(dimension, -1)).movedim(-1, dimension)
        if (index, derivative) not in self._matrices:
            identity = torch.eye(axis.size, dtype=field.dtype, device=axis.device)
            self._matrices[index, derivative] = along_last(identity).contiguous()
        matrix = self._matrices[index, derivative]
        if dimension == -1:
            return field @ matrix
        lines = field.reshape(-1, axis.size, math.prod(self.shape[index + 1 :]))
        return torch.bmm(matrix.T.expand(len(lines), -1, -1), lines).view(field.shape)


@dataclass(frozen=True)
class ModeBasis:
    """A member's mass-normalised modes, at the quadrature points of a line, surface or solid."""

    shapes: Tensor  # (point, mode)
    masses: Tensor  # (point,): quadrature weight times density

    def values(self, coefficients: Tensor) -> Tensor:
        return coefficients @ self.shapes.T

    def coefficients(self, values: Tensor) -> Tensor:
        """Of a displacement, or of a load for each unit of mass."""
        return (values * self.masses) @ self.shapes
