"""Why an event's readings differ from those of steady axles, as a covariance whose sizes the event itself gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from scipy.linalg import blas, lapack

from twin.traffic.cosines import Cosines
from twin.traffic.influence import Convoy, Lines
from twin_ingest.core.record import Array

SOURCES = ("noise", "bounce", "other loads", "gains", "lines")
# The first and least deviation of each source: of the white noise, the axle loads, the weight, and the readings.
FIRST = np.array([1.0, 0.08, 1e-3, 0.01, 2e-3])
LEAST = np.array([0.3, 0.01, 1e-5, 0.007, 0.0])
LONE_LINE = 0.05  # the least error in the shape of an influence line that no other sensor checks
BOUNCE = 1.7  # Hz, about which a laden body bounces on its suspension
SWAY = 0.015  # of the bounce's spectral density: what the deck's sag and long waves in the road add below it
DETUNING = 0.05  # of a mode's frequency, by the vehicle's mass and suspension, and by damping
ZERO = 0.02  # of the readings' rms: the error of the level at rest
DRIFT = 0.002  # the same, for its change during an event
LINE_WAVES = 6  # half waves in the error of an influence line


@dataclass(frozen=True, eq=False)
class Scatter:
    fixed: Array  # (value, value)
    sources: Array  # (source, value, value), each for a deviation of 1
    least: Array
    sizes: Array  # (source,): deviations
    factor: Array  # Cholesky's lower one, of the whole covariance

    @classmethod
    def around(cls, cosines: Cosines, convoys: Sequence[Convoy], sizes: Array = FIRST) -> Self:
        count, weight = cosines.measured.size, sum(convoy.forces.sum() for convoy in convoys)
        sources = np.empty((len(SOURCES), count, count))
        fixed, other_loads = _whatever_crosses(cosines)
        sources[0], sources[2] = np.eye(count), _block_diagonal(weight**2 * other_loads)
        bounce = _bounce(cosines, convoys)
        for source, columns in ((1, bounce), (3, _gains(cosines, convoys)), (4, _line_errors(cosines, convoys))):
            np.matmul(columns.T, columns, out=sources[source])
        least = np.r_[LEAST[:-1], LONE_LINE / max(cosines.places, 1) ** 2.5]
        sizes = np.maximum(sizes, least)
        return cls(fixed, sources, least, sizes, _factor(fixed, sources, sizes))

    def white(self, values: Array, *, back: bool = False) -> Array:
        """Values along the last axis as independent ones of unit variance. `back` is the transpose of that."""
        rows = values.reshape(-1, len(self.factor))
        return np.asarray(blas.dtrsm(1.0, self.factor, rows.T, lower=True, trans_a=back).T.reshape(values.shape))

    def weighted(self, values: Array) -> Array:
        """Over the covariance."""
        return self.white(self.white(values), back=True)

    def size(self, source: str) -> float:
        return float(self.sizes[SOURCES.index(source)])

    def likelier_sizes(self, residual: Array, slopes: Array) -> Array:
        """One step towards the greatest restricted likelihood. `slopes` (parameter, value) are those of the fit."""
        fitted = self.white(np.linalg.qr(self.white(slopes).T)[0].T, back=True)
        weighted = self.weighted(residual) - fitted @ residual @ fitted
        precision = blas.dsyrk(-1.0, fitted.T, 1.0, lapack.dpotri(self.factor, lower=True)[0], lower=1, overwrite_c=1)
        precision.flat[:: len(precision) + 1] /= 2  # only its lower half is there, which counts twice
        shown = (self.sources @ weighted) @ weighted
        expected = 2 * (self.sources.reshape(len(SOURCES), -1) @ precision.T.ravel())
        # Half a degree of freedom keeps a source that the event cannot show at its size.
        ratio = (self.sizes**2 * shown.clip(0) + 0.5) / (self.sizes**2 * expected.clip(0) + 0.5)
        return np.asarray(np.maximum(self.sizes * np.sqrt(ratio), self.least))

    def unexplained(self, residual: Array, *, less_gains: bool) -> Array:
        """Less the ringing and the errors of the zeros, and perhaps of the gains, which are no fault of the axles."""
        weighted, gains = self.weighted(residual), SOURCES.index("gains")
        of_gains = less_gains * self.sizes[gains] ** 2 * (self.sources[gains] @ weighted)
        return np.asarray(residual - self.fixed @ weighted - of_gains)

    def gain_errors(self, cosines: Cosines, convoys: Sequence[Convoy], residual: Array) -> Array:
        """The likeliest of each sensor, against the others."""
        return np.asarray(self.size("gains") ** 2 * _gains(cosines, convoys) @ self.weighted(residual))

    def line_errors(self, cosines: Cosines, convoys: Sequence[Convoy], residual: Array) -> Array:
        """The likeliest size of each of `line_waves` in each sensor's line, as a share of its peak: (wave, sensor)."""
        errors = self.size("lines") ** 2 * (_line_errors(cosines, convoys) @ self.weighted(residual))
        return np.asarray(errors.reshape(LINE_WAVES, -1))

    def bounces(self, cosines: Cosines, convoys: Sequence[Convoy], residual: Array) -> Array:
        """The likeliest share by which each axle's load is above its mean, at the cosines' times: (axle, time)."""
        sizes = self.size("bounce") ** 2 * (_bounce(cosines, convoys) @ self.weighted(residual))
        sizes = sizes.reshape(-1, cosines.hertz.size - 1) * _bounce_amplitudes(cosines)
        return np.asarray((sizes[:-1] + sizes[-1]) @ cosines.waves[1 : cosines.hertz.size] / np.sqrt(2))

    def resized(self, sizes: Array) -> Self:
        return replace(self, sizes=sizes, factor=_factor(self.fixed, self.sources, sizes))


def line_waves(places: int) -> Array:
    """The shapes that an error in an influence line may have: (place, wave)."""
    waves = np.arange(1, LINE_WAVES + 1)
    return np.asarray(np.sin(np.outer(np.linspace(0, np.pi, places), waves)) / waves)


def _factor(fixed: Array, sources: Array, sizes: Array) -> Array:
    covariance = np.tensordot(sizes**2, sources, 1)
    covariance += fixed
    covariance.flat[:: len(fixed) + 1] += 1e-12 * covariance.diagonal().max()
    return np.asarray(lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)[0])


@lru_cache(maxsize=1)
def _whatever_crosses(cosines: Cosines) -> tuple[Array, Array]:
    return _vibration_and_zeros(cosines), _other_loads(cosines)


def _bounce(cosines: Cosines, convoys: Sequence[Convoy]) -> Array:
    """The response to each cosine in each axle's load, and in all of them together: (column, value)."""
    count = cosines.hertz.size
    under = [convoy.forces[:, None, None] * cosines.lines.under(convoy, cosines.time) for convoy in convoys]
    loaded = cosines.waves @ np.concatenate(under)
    loaded = np.concatenate([loaded, loaded.sum(axis=0, keepdims=True)]) / cosines.time.size
    of_load, of_value = np.ogrid[1:count, :count]  # a product of cosines is those of the sum and the difference
    products = loaded.take(of_load + of_value, axis=1) + loaded.take(abs(of_load - of_value), axis=1)
    products[:, :, 0] /= np.sqrt(2)
    columns = cosines.with_vibration(products) * (_bounce_amplitudes(cosines)[:, None] / 2)
    return np.asarray(columns.reshape(-1, cosines.measured.size))


def _bounce_amplitudes(cosines: Cosines) -> Array:
    """The deviation of each cosine but the constant one, in a bounce of 1."""
    ratio = cosines.hertz[1:] / BOUNCE
    density = (ratio**4 / (1 + ratio**6) + SWAY) / (BOUNCE * 1.05)  # it integrates to 1
    return np.asarray(np.sqrt(density * cosines.hertz[1]))


def _other_loads(cosines: Cosines) -> Array:
    """Of a force that is white in time and may stand anywhere: (cosine, direction, direction)."""
    places = cosines.lines.values[:, 4::16].reshape(-1, 1, cosines.lines.values.shape[2])
    columns = cosines.with_vibration(np.repeat(places, cosines.hertz.size, axis=1))
    columns = columns.reshape(-1, *cosines.measured.shape).transpose(1, 0, 2)
    return np.asarray(columns.mT @ columns / len(places))


def _gains(cosines: Cosines, convoys: Sequence[Convoy]) -> Array:
    """Of each sensor against the others. What they share is no different from a heavier load."""
    static = cosines.transform @ sum(cosines.influence.static.total(convoy, cosines.time) for convoy in convoys)
    columns = (static.T[:, :, None] * cosines.mix[:, None]).reshape(len(cosines.mix), -1)
    return np.asarray(columns - columns.mean(axis=0))


def _line_errors(cosines: Cosines, convoys: Sequence[Convoy]) -> Array:
    """The response to each half wave in each sensor's influence line, as a share of that line's peak."""
    static = cosines.influence.static
    errors = Lines(static.length, np.zeros(1), line_waves(65)[None])
    shapes = cosines.transform @ sum(errors.total(convoy, cosines.time) for convoy in convoys)
    peaks = np.abs(static.values).max(axis=(0, 1))
    return np.asarray(np.einsum("cw,sd->wscd", shapes, peaks[:, None] * cosines.mix).reshape(-1, cosines.measured.size))


def _vibration_and_zeros(cosines: Cosines) -> Array:
    shapes, measured, count = cosines.shapes, cosines.measured, cosines.hertz.size
    power = (measured @ shapes.T / (np.sum(shapes**2, axis=1) + 1e-300)) ** 2  # (cosine, mode), at the most
    power = np.maximum(power, np.maximum(np.r_[power[1:], power[-1:]], np.r_[power[:1], power[:-1]]) / 2)
    resonance = power * (2 * DETUNING * cosines.ratio * np.maximum(cosines.ratio, 0.3) * cosines.gain) ** 2
    covariance = _block_diagonal(np.einsum("cm,md,me->cde", resonance, shapes, shapes))
    # A mode that rings at either end, by as much as the load bends it; and each sensor's zero and its drift.
    ringing = np.sqrt(power.sum(axis=0)) * cosines.gain / (cosines.influence.omega * cosines.duration)
    ends = np.einsum("ec,cm,md->emcd", [np.ones(count), (-1.0) ** np.arange(count)], ringing, shapes)
    steady = np.array([ZERO * np.eye(count)[0], DRIFT * cosines.transform @ np.linspace(-1, 1, cosines.time.size)])
    zeros = np.einsum("ec,sd->escd", steady, np.linalg.norm(cosines.readings, axis=0)[:, None] * cosines.mix)
    columns = np.vstack([part.reshape(-1, measured.size) for part in (ends, zeros)])
    return np.asarray(covariance + columns.T @ columns)


def _block_diagonal(blocks: Array) -> Array:
    count, size, _ = blocks.shape
    whole = np.zeros((count, size, count, size))
    whole[range(count), :, range(count)] = blocks
    return whole.reshape(count * size, -1)
