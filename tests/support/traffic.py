"""Road bridges, and the vehicles that truly crossed them in a simulation."""

from dataclasses import dataclass, replace

import numpy as np

from tests.support.forces import beam, sensors
from tests.support.frames import started
from twin.simulator import Ambient, Lorries, PointLoad, Simulation
from twin.simulator.extent import MemberExtent
from twin.simulator.loads import Push, Setting
from twin.structure import Structure
from twin.units import GRAVITY

RATE = 100
ROAD = {"EI": "1.6e10 N*m^2", "mass_per_length": "10000 kg/m", "damping_ratio": 0.015}
FIVE_AXLES = ((0.0, 65e3), (3.7, 110e3), (9.5, 75e3), (10.8, 75e3), (12.1, 75e3))


@dataclass(frozen=True)
class Truth:
    time: float
    speed: float
    axles: tuple  # of (behind, force)
    lane: float | None = None

    @property
    def weight(self):
        return sum(force for _, force in self.axles)

    def loads(self, structure):
        """As steady forces."""
        entry = (0.0 if self.speed > 0 else structure.member.size[0], *([] if self.lane is None else [self.lane]))
        return [
            PointLoad(force=force, position=entry, speed=self.speed, start=self.time + behind / abs(self.speed))
            for behind, force in self.axles
        ]


@dataclass(frozen=True, kw_only=True)
class DrivenAxle(PointLoad):
    """Its vehicle's speed runs straight between the (time, speed) of `course`. `position` is behind the first axle."""

    course: tuple

    def pushes(self, time, setting):
        fine = np.arange(0, self.course[-1][0] + 60, 0.002)
        travelled = np.cumsum(np.interp(fine, *np.transpose(self.course))) * 0.002
        x = np.interp(time, fine, travelled) - np.interp(self.start, fine, travelled) - self.position[0]
        if (on := np.flatnonzero((x >= 0) & (x <= setting.extent.length))).size:
            yield Push(slice(on[0], on[-1] + 1), x[on, None], np.full(on.size, self.force))


@dataclass(frozen=True, kw_only=True)
class BouncingAxle(PointLoad):
    bounce: float  # Hz, at which its load swings by a tenth

    def pushes(self, time, setting):
        for push in super().pushes(time, setting):
            yield replace(push, force=push.force * (1 + 0.1 * np.sin(2 * np.pi * self.bounce * time[push.samples])))


def bouncing(vehicle, structure, hertz):
    return [BouncingAxle(**vars(axle), bounce=hertz) for axle in vehicle.loads(structure)]


def driven(axles, *course):
    """It enters at the first time of its `course`."""
    return [DrivenAxle(force=force, position=(behind,), start=course[0][0], course=course) for behind, force in axles]


def simple_span(listed=None):
    """24 m, with a first mode at 3.4 Hz."""
    return beam(listed, **ROAD)


def continuous_span(measures="displacement"):
    supports = [{"x": f"{x} m", "kind": "pinned"} for x in (0, 22, 48)]
    return beam(sensors(measures, (5, 11.2, 16.5, 28.5, 35, 42)), length="48 m", supports=supports, **ROAD)


def slab():
    edges = {"x_min": "pinned", "x_max": "pinned", "y_min": "free", "y_max": "free"}
    plate = {"length_x": "18 m", "length_y": "10 m", "D": "1.4e9 N*m", "mass_per_area": "1900 kg/m^2"}
    listed = sensors("displacement", [(x, y) for x in (4.2, 9.3, 13.6) for y in (0.8, 5.2, 9.2)])
    plate |= {"poisson_ratio": 0.2, "edges": edges, "damping_ratio": 0.015}
    return Structure.model_validate({"id": "slab", "plate": plate, "sensors": listed})


def girder_deck():
    """Four girders of 24 m, with three sensors on each."""
    content = started("deck")
    listed = [sensor | {"measures": "displacement", "unit": "mm"} for sensor in content["sensors"]]
    return Structure.model_validate(content | {"sensors": listed})


def crossed(structure, vehicles, seconds, seed=0, others=(), **options):
    """A run in which the `vehicles` cross as steady forces."""
    loads = [Ambient(level=0.1), *others, *(load for vehicle in vehicles for load in vehicle.loads(structure))]
    return Simulation(structure, rate=RATE, loads=loads, seed=seed, **{"noise": 0.03} | options).run(seconds)


def under_lorries(structure, seconds, seed=0, lorries=None, **options):
    """A run with sprung lorries on a rough deck, and those that crossed wholly within it. They are laden ones."""
    lorries = replace(lorries or Lorries(), mass=min(0.1 * MemberExtent(structure).mass, 30_000))
    run = crossed(structure, (), seconds, seed, [lorries], **options)
    setting = Setting(structure=structure, extent=MemberExtent(structure), seed=seed, standard_force=0.0, period=0.0)
    axles, truths = list(lorries.axles(run.time, setting)), []
    for pair in zip(axles[::2], axles[1::2], strict=True):
        front, pace = pair[0], abs(pair[0].speed)
        listed = tuple(((axle.start - front.start) * pace, GRAVITY * axle.mass) for axle in pair)
        if front.start > 1 and pair[1].start + setting.extent.length / pace < seconds - 1:
            lane = structure.member.geometry.places(np.array([front.position]))[0, 1]
            truths.append(Truth(front.start, front.speed, listed, lane))
    return run, truths


def matched(vehicles, truths):
    """For each truth, the vehicle that went its way at about its time, or None."""

    def nearest(truth):
        near = [one for one in vehicles if abs(one.time - truth.time) < 1 and one.speed * truth.speed > 0]
        return min(near, key=lambda one: abs(one.time - truth.time), default=None)

    return [nearest(truth) for truth in truths]


def weight_errors(vehicles, truths):
    """Relative, and in stated deviations; infinite for a vehicle that was missed."""
    pairs = zip(matched(vehicles, truths), truths, strict=True)
    rows = [
        (one.weight / truth.weight - 1, (one.weight - truth.weight) / one.weight_std) if one else (np.inf, np.inf)
        for one, truth in pairs
    ]
    return np.transpose(rows)
