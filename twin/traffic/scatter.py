"""Why an event's readings differ from those of steady axles, as a covariance whose sizes the event itself gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from scipy.linalg import blas, lapack

from twin.traffic.cosines import Cosines
from twin.traffic.influence import Convoy, Lines
from twin.traffic.suspension import Bounce, background_bounce, shown_bounce, usual_bounce
from twin_ingest.core.record import Array

# The first, least and greatest deviation of each source, and the multiple of the first that makes a fit suspect.
# The first three sources leave the cosines independent of each other.
SOURCES = {
    "noise": (1.0, 0.3, np.inf, np.inf),  # over the white noise that the record shows
    "other loads": (1e-3, 1e-5, np.inf, 1.7),  # of the weight
    "detuning": (0.05, 0.01, 0.1, np.inf),  # of a mode's frequency, which covers its damping
    "bounce": (0.08, 0.01, np.inf, 2),  # of the axle loads
    "wavering": (0.02, 1e-3, np.inf, 3),  # m/s² of acceleration
    "gains": (0.01, 0.007, np.inf, 3),  # of the readings
    "lines": (2e-3, 0.0, np.inf, 1.6),  # of an influence line's peak
}
FIRST, LEAST, MOST, SUSPECT = np.transpose(list(SOURCES.values()))
LONE_LINE = 0.05  # the least error in the shape of an influence line that no other sensor checks
ZERO = 0.02  # of the readings' rms: the error of the level at rest
DRIFT = 0.002  # the same, for its change during an event
DRIVING = 0.25  # Hz, below which a driver changes the acceleration
COURSE_WAVES = 12  # half waves in a vehicle's departure from a steady course
LINE_WAVES = 6  # half waves in the error of an influence line


@dataclass(frozen=True, eq=False)
class Scatter:
    fixed: Array  # (value, value)
    # The covariance of each source, for a deviation of 1.
    separate: Array  # (source, cosine, direction, direction)
    coupled: Array  # (source, value, value); the bounce is first
    least: Array
    sizes: Array  # (source,): deviations
    bounce: Bounce

    @classmethod
    def around(cls, cosines: Cosines, convoys: Sequence[Convoy], sizes: Array = FIRST) -> Self:
        weight, bounce = sum(convoy.forces.sum() for convoy in convoys), usual_bounce(cosines.load_hertz)
        fixed, other_loads, detuning = _whatever_crosses(cosines)
        separate = np.array(np.broadcast_arrays(np.eye(detuning.shape[-1]), weight**2 * other_loads, detuning))
        others = (of(cosines, convoys) for of in (_wavering, _gains, _line_errors))
        coupled = np.empty((len(SOURCES) - len(separate), *fixed.shape))
        for covariance, columns in zip(coupled, (_bouncing(_swings(cosines, convoys), bounce), *others), strict=True):
            np.matmul(columns.T, columns, out=covariance)
        least = np.r_[LEAST[:-1], LONE_LINE / max(cosines.places, 1) ** 2.5]
        return cls(fixed, separate, coupled, least, np.maximum(sizes, least), bounce)

    @cached_property
    def factor(self) -> Array:
        """Cholesky's lower one, of the whole covariance."""
        separate, coupled = np.split(self.sizes**2, [len(self.separate)])
        covariance = np.tensordot(coupled, self.coupled, 1)
        covariance += self.fixed
        self._blocks_of(covariance)[:] += np.tensordot(separate, self.separate, 1)
        covariance.flat[:: len(covariance) + 1] += 1e-12 * covariance.diagonal().max()
        return np.asarray(lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)[0])

    def tuned(self, cosines: Cosines, convoys: Sequence[Convoy], residual: Array, slopes: Array) -> Self:
        """With the spectrum of bounce that the residual of a fit shows. `slopes` are those of that fit."""
        swings = _swings(cosines, convoys)
        calm = self._under(swings, background_bounce(cosines.load_hertz))
        fitted = calm.directions(slopes)
        white = (calm.white(values) for values in (self.size("bounce") * swings[:-1], residual))
        left = (values - values @ fitted @ fitted.T for values in white)
        return self._under(swings, shown_bounce(cosines.load_hertz, *left))

    def white(self, values: Array, *, back: bool = False) -> Array:
        """Values along the last axis as independent ones of unit variance. `back` is the transpose of that."""
        rows = values.reshape(-1, len(self.factor))
        return np.asarray(blas.dtrsm(1.0, self.factor, rows.T, lower=True, trans_a=back).T.reshape(values.shape))

    def weighted(self, values: Array) -> Array:
        """Over the covariance."""
        return self.white(self.white(values), back=True)

    def directions(self, slopes: Array) -> Array:
        """Orthonormal ones that span what a fit with these slopes can explain of white values: (value, parameter)."""
        return np.asarray(np.linalg.qr(self.white(slopes).T)[0])

    def is_least(self, source: str) -> bool:
        return bool((self.sizes <= self.least)[_is(source)][0])

    def size(self, source: str) -> float:
        return float(self.sizes[_is(source)][0])

    def likelier_sizes(self, residual: Array, slopes: Array) -> Array:
        """One step towards the greatest restricted likelihood. `slopes` (parameter, value) are those of the fit."""
        fitted = self.white(self.directions(slopes).T, back=True)
        weighted = self.weighted(residual) - fitted @ residual @ fitted
        precision = blas.dsyrk(-1.0, fitted.T, 1.0, lapack.dpotri(self.factor, lower=True)[0], lower=1, overwrite_c=1)
        precision.flat[:: len(precision) + 1] /= 2  # only its lower half is there, which counts twice
        shown = self._products(weighted) @ weighted
        parts = (self.separate, self._blocks_of(precision.T)), (self.coupled, precision.T)
        expected = 2 * np.concatenate([sources.reshape(len(sources), -1) @ own.ravel() for sources, own in parts])
        # Half a degree of freedom keeps a source that the event cannot show at its size.
        ratio = (self.sizes**2 * shown.clip(0) + 0.5) / (self.sizes**2 * expected.clip(0) + 0.5)
        return np.asarray(np.clip(self.sizes * np.sqrt(ratio), self.least, MOST))

    def unexplained(self, residual: Array, *, less_gains: bool) -> Array:
        """Less the ringing and the errors of the zeros, and perhaps of the gains, which are no fault of the axles."""
        weighted, blameless = self.weighted(residual), _is("detuning") | _is("gains") & less_gains
        return np.asarray(residual - self.fixed @ weighted - blameless * self.sizes**2 @ self._products(weighted))

    def gain_errors(self, cosines: Cosines, convoys: Sequence[Convoy], residual: Array) -> Array:
        """The likeliest of each sensor, against the others."""
        return np.asarray(self.size("gains") ** 2 * _gains(cosines, convoys) @ self.weighted(residual))

    def line_errors(self, cosines: Cosines, convoys: Sequence[Convoy], residual: Array) -> Array:
        """The likeliest size of each of `line_waves` in each sensor's line, as a share of its peak: (wave, sensor)."""
        errors = self.size("lines") ** 2 * (_line_errors(cosines, convoys) @ self.weighted(residual))
        return np.asarray(errors.reshape(LINE_WAVES, -1))

    def bounces(self, cosines: Cosines, convoys: Sequence[Convoy], residual: Array) -> Array:
        """The likeliest share by which each axle's load is above its mean, at the cosines' times: (axle, time)."""
        pulls = _swings(cosines, convoys) @ self.weighted(residual)
        sizes = pulls * (self.size("bounce") * self.bounce.by_axle(len(pulls) - 1)) ** 2
        return np.asarray((sizes[:-1] + sizes[-1]) @ cosines.load_waves)

    def strays(self, cosines: Cosines) -> float:
        """The rms distance of a vehicle from where its fitted course puts it."""
        return self.size("wavering") * float(np.linalg.norm(_course_waves(cosines)))

    def resized(self, sizes: Array) -> Self:
        return replace(self, sizes=sizes)

    def _under(self, swings: Array, bounce: Bounce) -> Self:
        coupled, columns = self.coupled.copy(), _bouncing(swings, bounce)
        np.matmul(columns.T, columns, out=coupled[0])
        return replace(self, coupled=coupled, bounce=bounce)

    def _products(self, values: Array) -> Array:
        """With each source's covariance: (source, value)."""
        separate = self.separate @ values.reshape(*self.separate.shape[1:3], 1)
        return np.vstack([separate.reshape(len(separate), -1), self.coupled @ values])

    def _blocks_of(self, matrix: Array) -> Array:
        """A view of its entries within each cosine: (cosine, direction, direction)."""
        return np.asarray(np.einsum("cdce->cde", matrix.reshape(self.separate.shape[1:3] * 2)))


def line_waves(places: int) -> Array:
    """The shapes that an error in an influence line may have: (place, wave)."""
    waves = np.arange(1, LINE_WAVES + 1)
    return np.asarray(np.sin(np.outer(np.linspace(0, np.pi, places), waves)) / waves)


def _is(name: str) -> np.ndarray:
    return np.array([source == name for source in SOURCES])


@lru_cache(maxsize=1)
def _whatever_crosses(cosines: Cosines) -> tuple[Array, Array, Array]:
    shapes = cosines.shapes
    power = (cosines.measured @ shapes.T / (np.sum(shapes**2, axis=1) + 1e-300)) ** 2  # (cosine, mode), at the most
    power = np.maximum(power, np.maximum(np.r_[power[1:], power[-1:]], np.r_[power[:1], power[:-1]]) / 2)
    resonance = power * (2 * cosines.ratio * np.maximum(cosines.ratio, 0.3) * cosines.gain) ** 2
    detuning = np.einsum("cm,md,me->cde", resonance, shapes, shapes)
    return _ringing_and_zeros(cosines, power.sum(axis=0)), _other_loads(cosines), detuning


def _swings(cosines: Cosines, convoys: Sequence[Convoy]) -> Array:
    """The response to each cosine in each axle's load, and in all of them together: (axle, cosine, value)."""
    swings = []
    for convoy in convoys:
        for force, lines in zip(convoy.forces, cosines.lines.under(convoy, cosines.time), strict=True):
            on = lines.any(axis=1)
            swings.append(cosines.transform[:, on] @ (cosines.load_waves[:, on, None] * (force * lines[on])))
    return cosines.with_vibration(np.array([*swings, sum(swings)]))


def _bouncing(swings: Array, bounce: Bounce) -> Array:
    """(column, value), whose products are the covariance."""
    return np.asarray(swings * bounce.by_axle(len(swings) - 1)[..., None]).reshape(-1, swings.shape[-1])


def _course_waves(cosines: Cosines) -> Array:
    """The deviation in metres of each cosine in time, from the second on. The first is a change of speed."""
    hertz = cosines.hertz[2:COURSE_WAVES]
    return np.asarray(np.sqrt(cosines.hertz[1] / DRIVING / (1 + (hertz / DRIVING) ** 4)) / (2 * np.pi * hertz) ** 2)


def _wavering(cosines: Cosines, convoys: Sequence[Convoy]) -> Array:
    """The response to each of those cosines in each convoy's place."""
    departures, nudge = _course_waves(cosines)[:, None] * cosines.waves[2:COURSE_WAVES], cosines.time[0]
    slopes = [
        np.subtract(*(cosines.lines.total(convoy, cosines.time + way * nudge) for way in (1, -1))) / convoy.speed
        for convoy in convoys
    ]
    return cosines.of(np.concatenate([departures[..., None] * slope / (2 * nudge) for slope in slopes]))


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


def _ringing_and_zeros(cosines: Cosines, power: Array) -> Array:
    """A mode that rings at either end, by as much as the load bends it; and each sensor's zero and its drift."""
    shapes, measured, count = cosines.shapes, cosines.measured, cosines.hertz.size
    ringing = np.sqrt(power) * cosines.gain / (cosines.influence.omega * cosines.duration)
    ends = np.einsum("ec,cm,md->emcd", [np.ones(count), (-1.0) ** np.arange(count)], ringing, shapes)
    steady = np.array([ZERO * np.eye(count)[0], DRIFT * cosines.transform @ np.linspace(-1, 1, cosines.time.size)])
    zeros = np.einsum("ec,sd->escd", steady, np.linalg.norm(cosines.readings, axis=0)[:, None] * cosines.mix)
    columns = np.vstack([part.reshape(-1, measured.size) for part in (ends, zeros)])
    return np.asarray(columns.T @ columns)
