"""Identification against the independent simulator: right where it answers, and honest about how right."""

import numpy as np
import pytest

import twin
from tests.support.scenarios import FAULTS, SOUND, faulty, with_machine
from tests.support.trials import span, trial


def assert_right(result, made, *, within):
    found = result.stiffness
    assert found is not None, result.reasons
    assert abs(found.value - made.stiffness) < 4 * found.std
    assert found.std < within * made.stiffness


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_record_is_accepted(name):
    made = SOUND[name](11)
    result = twin.identify(made.structure, made.record)
    assert (result.status, result.reasons) == ("accepted", ())
    # The sensors' gains, which are 1% off, go straight into a load test.
    assert_right(result, made, within=0.02 if not result.modes else 0.005)
    for mode in result.modes:
        assert mode.frequency_hz == pytest.approx(made.frequencies[mode.order - 1], rel=0.01)


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_survived_and_its_sensors_alone_are_named(name):
    made, (_, sensors, fault) = faulty(name, 12), FAULTS[name]
    result = twin.identify(made.structure, made.record)
    assert_right(result, made, within=0.002)
    assert {(found.id, found.fault) for found in result.sensors} == {(sensor, fault) for sensor in sensors}
    assert result.status == ("degraded" if sensors else "accepted")
    assert [reason.split()[1] for reason in result.reasons] == list(sensors)


@pytest.mark.parametrize(
    ("name", "correction", "size"),
    [("a sensor in millimetres", "gain", 1000), ("an inverted sensor", "gain", -1), ("a late clock", "delay", 0.0234)],
)
def test_corrections_have_the_size_of_the_fault(name, correction, size):
    made = faulty(name, 3)
    assert getattr(twin.identify(made.structure, made.record).sensors[0], correction) == pytest.approx(size, rel=0.04)


@pytest.mark.parametrize("behaviour", [{}, {"wander": 0.004}, {"runs": 0.5}])
def test_a_machine_beside_the_first_mode_is_set_aside(behaviour):
    made = with_machine(4, **behaviour)
    result = twin.identify(made.structure, made.record)
    assert_right(result, made, within=0.001)
    assert result.tones_hz[0] == pytest.approx(1.05 * made.frequencies[0], rel=0.01)


def test_a_weak_zone_is_found_in_its_place():
    made = SOUND["zones"](5)
    zones = twin.identify(made.structure, made.record).zones
    assert [zone.value / 4e6 for zone in zones] == pytest.approx([1, 1, 0.9, 1, 1, 1], abs=0.015)
    assert [zone.start for zone in zones] == pytest.approx(np.arange(6) * 10 / 6)
    assert all(0 < zone.detectable_loss < 0.03 for zone in zones)


def test_zones_that_one_sensor_cannot_tell_apart_have_wide_intervals():
    made = trial(span(places=(3.7,), zones=6), rate=200)
    result = twin.identify(made.structure, made.record)
    assert all(zone.detectable_loss > 0.3 for zone in result.zones)
    assert result.stiffness is None or abs(result.stiffness.value - made.stiffness) < 4 * result.stiffness.std


@pytest.mark.parametrize(("name", "truth"), [("unknown springs", 1e6), ("unknown foundation", 1e5)])
def test_unknowns_are_identified(name, truth):
    made = SOUND[name](6)
    for unknown in twin.identify(made.structure, made.record).unknowns:
        assert abs(unknown.value - truth) < 4 * unknown.std < 0.2 * truth


def test_a_load_test_does_not_need_the_mass():
    made = SOUND["load test on gauges"](7)
    heavier = made.structure.model_copy(update={"beam": made.structure.beam.model_copy(update={"mass": 130.0})})
    values = [twin.identify(structure, made.record).stiffness.value for structure in (made.structure, heavier)]
    assert values[0] == pytest.approx(values[1], rel=1e-3)


@pytest.mark.parametrize(("factor", "status"), [(0.4, "accepted"), (2.5, "accepted"), (30, "degraded")])
def test_the_design_value_is_only_a_start(factor, status):
    made = trial(span())
    usual = twin.identify(made.structure, made.record).stiffness
    result = twin.identify(made.structure.with_stiffness(factor * made.stiffness), made.record)
    assert result.status == status
    assert result.stiffness.value == pytest.approx(usual.value, abs=0.05 * usual.std)


def test_intervals_and_damping_are_calibrated():
    trials = [trial(span(), seconds=120, seed=seed) for seed in range(40)]
    results = twin.identify_many((made.structure, made.record) for made in trials)
    pairs = list(zip(trials, results, strict=True))
    scores = np.array([(result.stiffness.value - made.stiffness) / result.stiffness.std for made, result in pairs])
    assert 0.7 < np.sqrt(np.mean(scores**2)) < 1.35
    assert abs(scores.mean()) < 0.5
    damping = [mode.damping_ratio / made.damping[mode.order - 1] for made, result in pairs for mode in result.modes]
    assert np.mean(damping) == pytest.approx(1, abs=0.08)
