"""Load tests under stated loads, with readings from closed forms."""

import json
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

import twin

LENGTH, EI, DESIGN = 24.0, 1.2e10, 1e10
SLAB, D = (8.0, 6.0), 3e7
HOLD, RAMP = 300, 60  # seconds


def simple_span(x, at, length=LENGTH):
    """Deflection at x under 1 N at `at`."""
    near, far = np.minimum(x, at), length - np.maximum(x, at)
    return near * far * (length**2 - near**2 - far**2) / (6 * length * EI)


def two_spans(x, at):
    """One long span, less what the middle reaction gives back."""
    whole = 2 * LENGTH
    reaction = simple_span(LENGTH, at, whole) / simple_span(LENGTH, LENGTH, whole)
    return simple_span(x, at, whole) - reaction * simple_span(x, LENGTH, whole)


def navier(x, y, load):
    """A pinned plate under 1 N at a point or on a patch."""
    m, n = (np.arange(1, 120) * np.pi / side for side in SLAB)
    along = np.sin(m * load["x"]) * np.sinc(m * load.get("length_x", 0) / 2 / np.pi) * np.sin(m * x)
    across = np.sin(n * load["y"]) * np.sinc(n * load.get("length_y", 0) / 2 / np.pi) * np.sin(n * y)
    return 4 / (D * np.prod(SLAB)) * along @ (1 / (m[:, None] ** 2 + n**2) ** 2) @ across


def lorry(x, weight=1.0):
    return [{"force": weight * force, "x": x + offset} for force, offset in ((7e4, 3.0), (11e4, -0.6), (11e4, -2.0))]


def tank(x, y, force):
    return [{"force": force, "x": x, "y": y, "length_x": 2.0, "length_y": 1.5}]


def with_units(table):
    return {key: f"{value} {'N' if key == 'force' else 'm'}" for key, value in table.items()}


@dataclass(frozen=True)
class Rig:
    member: dict
    places: list  # of the displacement gauges
    response: object  # of a place and a load, for 1 N
    stages: list  # of loads

    @property
    def stiffness(self):
        return EI if "beam" in self.member else D

    @property
    def structure(self):
        return twin.Structure.model_validate(self.tables)

    @property
    def tables(self):
        gauges = [
            {"id": f"s{n}", "measures": "displacement", "unit": "mm", **with_units(dict(zip("xy", at, strict=False)))}
            for n, at in enumerate(self.places, 1)
        ]
        return {"id": "rig", **self.member, "sensors": gauges}

    @property
    def levels(self):
        """(stage, gauge), in m."""
        return np.array(
            [[sum(a["force"] * self.response(at, a) for a in stage) for at in self.places] for stage in self.stages]
        )

    def loads(self, *, timed=True, late=0, **options):
        stages = [{"loads": list(map(with_units, stage))} for stage in self.stages]
        for index, stage in enumerate(stages if timed else []):
            start = index * (HOLD + RAMP) + late
            stage |= {"start": f"{start} s", "end": f"{start + HOLD} s"}
        return twin.Stages.model_validate({"stages": stages, **options})

    def record(self, seed=0, *, logged=True, noise=0.005, gains=0.003, spoil=lambda share, values: values):
        """`noise` is a share of the largest deflection. `spoil` gets the share of the time, and mm."""
        rng, levels = np.random.default_rng(seed), 1e3 * self.levels
        time, values = np.arange(float(len(levels))), levels
        if logged:
            corners = np.ravel([(start, start + HOLD) for start in time * (HOLD + RAMP)])
            time = np.arange(corners[-1] + 1)
            values = np.transpose([np.interp(time, corners, np.repeat(column, 2)) for column in levels.T])
        values = spoil(time[:, None] / time[-1], values) * rng.normal(1, gains, len(self.places))
        values += rng.uniform(-50, 50, len(self.places)) + noise * levels.max() * rng.normal(size=values.shape)
        return twin.Record({f"s{n}": twin.Channel(time, column) for n, column in enumerate(values.T, 1)})

    def but(self, **changes):
        return replace(self, **changes)


def beam(*supports, **more):
    pins = [{"x": f"{x} m", "kind": "pinned"} for x in supports]
    table = {"length": f"{supports[-1]} m", "EI": f"{DESIGN} N*m^2", "mass_per_length": "9000 kg/m", "supports": pins}
    return {"beam": table | more}


SPAN = Rig(
    beam(0, LENGTH),
    [(4,), (8,), (12,), (16,), (20,)],
    lambda at, load: simple_span(at[0], load["x"]),
    [[], lorry(6), lorry(12), lorry(8) + lorry(16), []],
)
TWO_SPANS = Rig(
    beam(0, LENGTH, 2 * LENGTH),
    [(6,), (11,), (18,), (30,), (37,), (42,)],
    lambda at, load: two_spans(at[0], load["x"]),
    [[], lorry(10), [], lorry(37), lorry(10) + lorry(37), []],
)
FLOOR = Rig(
    {
        "plate": {
            **with_units({"length_x": SLAB[0], "length_y": SLAB[1]}),
            "D": "4e7 N*m",
            "mass_per_area": "450 kg/m^2",
            "poisson_ratio": 0.2,
            "edges": dict.fromkeys(("x_min", "x_max", "y_min", "y_max"), "pinned"),
        }
    },
    [(4, 3), (2, 3), (6, 3), (4, 1.5), (5.5, 4.5)],
    lambda at, load: navier(*at, load),
    [[], tank(4, 3, 2e4), tank(4, 3, 4e4), [*tank(4, 3, 4e4), {"force": 1e4, "x": 2.0, "y": 3.0}], []],
)


def write_files(folder, rig, *, origin, name, shift):
    """rig.toml, record.csv, and loads.toml with dates that are `shift` ahead of UTC and state no offset."""

    def inline(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key} = {inline(one)}" for key, one in value.items()) + "}"
        return f"[{', '.join(map(inline, value))}]" if isinstance(value, list) else json.dumps(value)

    (folder / "rig.toml").write_text("".join(f"{key} = {inline(value)}\n" for key, value in rig.tables.items()))
    twin.write_record(replace(rig.record(), origin=origin), folder / "record.csv")
    with (folder / "loads.toml").open("w") as file:
        for index, stage in enumerate(rig.stages):
            start = origin + shift + timedelta(seconds=index * (HOLD + RAMP))
            file.write(f"[[stages]]\nstart = {start:%FT%T}\nend = {start + timedelta(seconds=HOLD):%FT%T}\n")
            file.write(f"name = {inline(name * (index == 1))}\nloads = {inline(list(map(with_units, stage)))}\n")
