"""The influence lines that the crossings of one weighed vehicle show, at speeds and times that nobody noted."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from twin.structure.axles import Axles
from twin.traffic.axles import forces_of
from twin.traffic.crossing import misfit
from twin.traffic.deck import Deck
from twin.traffic.events import Event
from twin.traffic.explanation import settled
from twin.traffic.influence import Convoy
from twin.traffic.passages import ROUGHEST, Passage, Weighbridge
from twin.traffic.scatter import line_waves
from twin.traffic.weighing import weighbridge
from twin_ingest.core.record import Array, Channel

RINGING, RUNG = 12, 0.7  # periods, and the share of their power; a frequency that is 3% off falls short of it


@dataclass(frozen=True, eq=False)
class CalibrationRun:
    """One crossing of the weighed vehicle."""

    lane: float
    lines: Array  # (place, sensor of the deck): what 1 N does, as measured; NaN for a sensor that took no part
    std: float  # relative, and common to all of them
    scale: float  # of the lines, over the deck's own
    rang: bool  # after it had gone, at the deck's first frequency


def runs_of(vehicle: Axles, deck: Deck, channels: Mapping[str, Channel]) -> tuple[list[CalibrationRun], int]:
    """The crossings that it made alone and whole, and the number of other events."""
    if (bridge := weighbridge(deck, channels)) is None:
        return [], 0
    events = bridge.events()
    runs = [run for event in events for run in _run(vehicle, deck, bridge, event)]
    return runs, len(events) - len(runs)


def _run(vehicle: Axles, deck: Deck, bridge: Weighbridge, event: Event) -> Iterator[CalibrationRun]:
    passages = bridge.weigh(event)[0]
    if len(passages) != 1 or "partial" in passages[0].vehicle.marks:
        return
    (found,) = passages
    if (seen := bridge.cosines(event, found.convoy.speed)) is None:
        return
    cosines, sensors = seen
    ways = (1, -1) if "direction_unsure" in found.vehicle.marks else (1,)
    fits = [settled(cosines, [_like(vehicle, found, way).shifted(-event.start)], rigid=True) for way in ways]
    best = min(fits, key=lambda explanation: explanation.cost)
    scatter, fit, (convoy,) = best.scatter, best.fit, best.fit.convoys
    if scatter.size("bounce") > ROUGHEST[0] or misfit(cosines, scatter, fit) > ROUGHEST[1]:
        return
    own, weight = cosines.influence.static, convoy.forces.sum()
    waves = line_waves(len(own.values[0])) @ scatter.line_errors(cosines, fit.convoys, fit.residual)
    lines = np.full((len(waves), len(deck.sensors)), np.nan)
    gains, peaks = 1 + scatter.gain_errors(cosines, fit.convoys, fit.residual), np.abs(own.values).max(axis=(0, 1))
    scale = weight / vehicle.weight
    measured = own.in_lane(convoy.lane) * (gains - gains.mean() + 1) + waves * peaks
    lines[:, [deck.weighing[name] for name in sensors]] = scale * measured
    std = np.sqrt(fit.covariance[forces_of(convoy), forces_of(convoy)].sum()) / weight
    yield CalibrationRun(convoy.lane, lines, std, scale, _rang(bridge, convoy.shifted(event.start)))


def _rang(bridge: Weighbridge, convoy: Convoy) -> bool:
    """Whether the first mode explains most of what the sensor that sees it best read next."""
    influence, gone = bridge.influence, convoy.stay(bridge.influence.length)[1]
    best = int(np.argmax(np.abs(influence.shapes[:, 0]) / bridge.noise))
    after = bridge.channels[best].between(gone, gone + RINGING * influence.period)
    if after.time.size < 4 * RINGING:
        return False
    angle, vibration = influence.omega[0] * after.time, after.values - after.values.mean()
    waves = np.transpose([np.cos(angle), np.sin(angle)])
    return bool(np.var(waves @ np.linalg.lstsq(waves, vibration)[0]) > RUNG * np.var(vibration))


def _like(vehicle: Axles, found: Passage, way: int) -> Convoy:
    """The vehicle's own axles, with the speed, weight and centre of gravity that were found."""
    convoy = found.convoy
    behind, forces = np.transpose([(axle.behind, axle.force) for axle in vehicle.axles])
    lag = (behind - np.average(behind, weights=forces)) / abs(convoy.speed)
    middle = np.average(convoy.times, weights=convoy.forces)
    forces *= convoy.forces.sum() / vehicle.weight
    return replace(convoy, speed=way * convoy.speed, times=middle + lag, forces=forces)
