"""Records and files from which no confident number may come."""

from dataclasses import replace

import numpy as np
import pytest

import twin
from tests.support.scenarios import CLAMPED, jacked, restrained, supports
from tests.support.trials import PLACES, slab, span, trial
from twin.simulator import LoadTest
from twin_ingest.core.record import Channel, Record

TIME = np.arange(20_000) / 100


def record_of(values, time=TIME):
    return Record({f"s{number}": Channel(time, column) for number, column in enumerate(values, 1)})


NOT_VIBRATION = {
    "white noise": lambda rng: rng.standard_normal((6, TIME.size)),
    "noise that all share": lambda rng: rng.standard_normal(TIME.size) + 0.1 * rng.standard_normal((6, TIME.size)),
    "a random walk": lambda rng: rng.standard_normal((6, TIME.size)).cumsum(1),
    "constants": lambda rng: np.ones((6, TIME.size)),
    "a ramp": lambda rng: np.outer(np.arange(1, 7), TIME),
    "sags with no ringing": lambda rng: (
        200 * np.outer(np.sin(np.pi * np.array(PLACES) / 10), np.sin(np.pi * (TIME % 25 - 2).clip(0, 6) / 6) ** 4)
        + rng.standard_normal((6, TIME.size))
    ),
    "a machine alone": lambda rng: (
        np.outer(np.sin(np.pi * np.array(PLACES) / 10), np.sin(19.7 * TIME)) + 0.1 * rng.standard_normal((6, TIME.size))
    ),
}


@pytest.mark.parametrize("sensors", [1, 6])
@pytest.mark.parametrize("name", NOT_VIBRATION)
def test_what_is_not_vibration_is_refused(name, sensors):
    record = record_of(NOT_VIBRATION[name](np.random.default_rng(1))[:sensors])
    result = twin.identify(span(places=PLACES[:sensors]), record)
    assert (result.status, result.stiffness) == ("refused", None)
    assert result.reason_codes[0] == ("no_samples" if name == "constants" else "no_modes")


@pytest.mark.parametrize("samples", [0, 1, 9, 63])
def test_a_scrap_of_a_record_is_refused(samples):
    made = trial(span(), seconds=2).spoiled(lambda time, values: (time[:samples], values[:samples]))
    assert twin.identify(made.structure, made.record).reason_codes[0] == ("too_short" if samples > 1 else "no_samples")


@pytest.mark.slow
def test_a_record_of_a_few_cycles_has_an_interval_to_match():
    answers = []
    for seconds in (1, 3):
        made = trial(span(), seconds=16 * seconds)
        pieces = [(made.structure, made.record.between(seconds * n, seconds * (n + 1))) for n in range(16)]
        answers += [result.stiffness for result in twin.identify_many(pieces) if result.stiffness]
    assert len(answers) >= 12
    assert all(abs(found.value - made.stiffness) < 4 * found.std for found in answers)


def test_two_bursts_a_year_apart_are_read_as_the_longer_one():
    made = trial(span()).spoiled(lambda time, values: (time + 3e7 * (time > 200), values))
    found = twin.identify(made.structure, made.record).stiffness
    assert abs(found.value - made.stiffness) < 4 * found.std < 0.01 * made.stiffness


MISPLACED = PLACES + 0.06 * np.array([1, -1, -1, 1, 0, 1])
WRONG_MODELS = {
    "a slight restraint": (span(supports=restrained("1.2e5 N*m/rad")), span()),
    "a strong restraint": (span(supports=restrained("1.5e6 N*m/rad")), span()),
    "a cantilever": (span(supports=CLAMPED), span()),
    "a foundation": (span(foundation_stiffness="2e4 N/m^2"), span()),
    "a heavy mass": (span(point_masses=[{"x": "5 m", "mass": "100 kg"}]), span()),
    "shear": (span(shear_stiffness="1.2e7 N"), span()),
    "a restraint, with zones": (span(supports=restrained("1.5e6 N*m/rad")), span(zones=4)),
    "a wrong length": (span(), span(length="10.2 m", supports=supports(0, 10.2))),
    "clamps that give": (span(supports=restrained("2e7 N*m/rad")), span(supports=supports(0, 10, kind="clamped"))),
    "sensors out of place, with zones": (span(places=MISPLACED, zones=6), span(zones=6)),
    "a clamped edge": (slab(("clamped", "pinned", "pinned", "pinned")), slab()),
}
MAY_BE_LEFT_OPEN = "shear", "a restraint, with zones"


@pytest.mark.slow
@pytest.mark.parametrize("name", WRONG_MODELS)
def test_a_model_that_does_not_fit_is_never_accepted(name):
    true, stated = WRONG_MODELS[name]
    made = trial(true, stated=stated, rate=200)
    result = twin.identify(made.structure, made.record)
    assert len(result.measured_modes) >= 3
    if name in MAY_BE_LEFT_OPEN and result.status == "refused":
        assert result.reason_codes[0] == "too_uncertain"
    else:
        assert result.status == "degraded"
        assert abs(result.stiffness.value - made.stiffness) < 4 * result.stiffness.std


def test_a_change_within_the_record_is_named():
    before, after = (trial(span(EI=f"{ei} N*m^2"), seconds=150, seed=n) for n, ei in enumerate((4e6, 3.6e6)))
    halves = [np.array([channel.values for channel in made.record.channels.values()]) for made in (before, after)]
    result = twin.identify(before.structure, record_of(np.hstack(halves), np.arange(30_000) / 100))
    assert "changing" in result.reason_codes
    assert all(abs(result.stiffness.value - ei) < 2 * result.stiffness.repeatability for ei in (4e6, 3.6e6))


def test_a_load_test_covers_a_drift_that_its_sensors_share():
    made = trial(jacked(), loads=[LoadTest()], seconds=50, gain_error=0)
    made = made.spoiled(
        lambda t, v: (t, v + 0.08 * v.max() * np.sin(np.pi * t / t[-1])), *(f"s{n}" for n in range(1, 7))
    )
    found = twin.identify(made.structure, made.record).stiffness
    assert 0.01 * made.stiffness < abs(found.value - made.stiffness) < 4 * found.std


@pytest.mark.parametrize(
    ("kinds", "held"),
    [
        (("displacement",), restrained("1.5e6 N*m/rad")),
        (("displacement", "strain"), restrained("3e5 N*m/rad")),
        (("displacement",), [restrained("2e6 N*m/rad")[0], *supports(10)]),
    ],
)
def test_a_load_test_notices_restraint_and_blames_no_sensor_for_it(kinds, held):
    made = trial(jacked(kinds, supports=held), stated=jacked(kinds), loads=[LoadTest()], seconds=50, gain_error=0.005)
    result = twin.identify(made.structure, made.record)
    assert (result.status, result.sensors) == ("refused", ())
    assert "restraint at the supports" in result.reasons[0]


def test_a_load_test_leaves_out_a_sensor_of_the_wrong_scale():
    made = trial(jacked(), loads=[LoadTest()], seconds=60, gain_error=0).spoiled(lambda t, v: (t, 25.4 * v), "s2")
    result = twin.identify(made.structure, made.record)
    assert [(found.id, found.used) for found in result.sensors] == [("s2", False)]
    assert result.stiffness.value == pytest.approx(made.stiffness, rel=1e-3)


def test_a_single_mode_is_degraded_and_its_interval_widened():
    made = trial(span(), rate=20)
    result = twin.identify(made.structure, made.record)
    assert (result.status, result.reason_codes) == ("degraded", ("unchecked",))
    assert "single mode" in result.reasons[0]
    assert 0.05 < result.stiffness.std / result.stiffness.value < 0.2
    assert abs(result.stiffness.value - made.stiffness) < 4 * result.stiffness.repeatability < 0.02 * made.stiffness


def test_a_sensor_with_no_column_is_named_and_no_column_at_all_is_bad_input():
    made = trial(span())
    five = replace(made.record, channels={name: each for name, each in made.record.channels.items() if name != "s2"})
    assert [(found.id, found.fault) for found in twin.identify(made.structure, five).sensors] == [("s2", "missing")]
    with pytest.raises(twin.InputError, match=r"no column 's1'.*'laser'"):
        twin.identify(made.structure, Record({"laser": made.record.channels["s1"]}))


@pytest.mark.slow
@pytest.mark.parametrize("sensors", [1, 6])
def test_the_lobes_of_a_brief_load_are_no_modes(sensors):
    shape, time = np.sin(np.pi * np.array(PLACES[:sensors]) / 10), TIME[:1500]

    def burst(seed):
        rng = np.random.default_rng(seed)
        load = np.convolve(rng.standard_normal(time.size) * (np.abs(time - 5) < rng.uniform(0.1, 1.8)), np.hanning(9))
        return record_of(np.outer(shape, load[: time.size]) + 0.001 * rng.standard_normal((sensors, time.size)), time)

    results = twin.identify_many((span(places=PLACES[:sensors]), burst(seed)) for seed in range(60))
    assert {result.status for result in results} == {"refused"}
    ringing = trial(span(places=PLACES[:sensors]), seconds=time[-1])
    assert twin.identify(ringing.structure, ringing.record).stiffness
