"""A scenario's loads as the member feels them: a force on each mode, and the static fields under them."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from twin.prediction.scenario import Load
from twin_ingest.record import Array
from twin_models.mechanics import Modes
from twin_models.mechanics.expressions import Expression, u
from twin_models.mechanics.statics import Statics

NODES = 3  # to each element along a moving load's lane, between which shapes are interpolated

Curve = Callable[[Array], Array]


class Loading:
    """Static fields are those of each of `expressions` at each of `points`, side by side."""

    def __init__(
        self, loads: Sequence[Load], modes: Modes, statics: Statics, expressions: Sequence[Expression], points: Array
    ) -> None:
        self._loads, self._statics, self._expressions, self._points = loads, statics, expressions, points
        self._size, self._mode_count = statics.member.size, modes.omega.size
        places = list(dict.fromkeys(load.position for load in loads if not load.speed))
        lanes = list(dict.fromkeys(load.position[1:] for load in loads if load.speed))
        breaks = modes.space.breaks[0]
        nodes = np.interp(np.arange(NODES * (breaks.size - 1) + 1) / NODES, np.arange(breaks.size), breaks)
        positions = np.clip([*places, *((x, *lane) for lane in lanes for x in nodes)], 0, self._size)

        def tabulated(values: Array) -> tuple[dict[tuple[float, ...], Array], dict[tuple[float, ...], Curve]]:
            along = values[len(places) :].reshape(len(lanes), nodes.size, values.shape[1])
            splines = {lane: _curve(nodes, table) for lane, table in zip(lanes, along, strict=True)}
            return dict(zip(places, values, strict=False)), splines

        self._shapes_at, self._shapes_along = tabulated(modes.evaluate(u, positions))
        self._fields_at, self._fields_along = tabulated(self._influence(positions))

    def modal_force(self, time: Array, *, step: float = 0.0) -> Array:
        """(time, mode). With a `step`, a jump in force is shared between the samples so as to keep its impulse."""
        total = np.zeros((time.size, self._mode_count))
        for load, samples, force, x in self._acting(time, step):
            shapes = self._shapes_along[load.position[1:]](x) if load.speed else self._shapes_at[load.position]
            total[samples] += force[:, None] * shapes
        return total

    def static_fields(self, time: Array) -> Array:
        """(time, expression × point)"""
        total = np.zeros((time.size, len(self._expressions) * len(self._points)))
        for load, samples, force, x in self._acting(time):
            if not load.speed:
                fields = self._fields_at[load.position]
            elif load.y is None:  # a beam's shear jumps as the load passes, so nothing is interpolated
                fields = self._influence(x)
            else:
                fields = self._fields_along[load.position[1:]](x)
            total[samples] += force[:, None] * fields
        return total

    def _influence(self, positions: Array) -> Array:
        return np.hstack([self._statics.point_load(field, self._points, positions) for field in self._expressions])

    def _acting(self, time: Array, step: float = 0.0) -> Iterator[tuple[Load, slice, Array, Array]]:
        """Each load that acts, with its samples, and its force and x at them."""
        length = self._size[0]
        for load in self._loads:
            start, stop = load.start, load.stops(length)
            samples = slice(*np.searchsorted(time, np.array([start - step / 2, stop + step / 2]) * (1 - 1e-14)))
            now = time[samples]
            if not now.size:
                continue
            force = load.force * (np.sin(2 * np.pi * load.frequency * (now - start)) if load.frequency else 1 + 0 * now)
            if step:
                earliest, latest = np.maximum(now - step / 2, 0), now + step / 2
                force *= (np.minimum(latest, stop) - np.maximum(earliest, start)) / (latest - earliest)
            yield load, samples, force, np.clip(load.x + load.speed * (now - start), 0, length)


def _curve(nodes: Array, table: Array) -> Curve:
    from scipy.interpolate import CubicSpline  # slow to import, and only moving loads need it

    return CubicSpline(nodes, table)
