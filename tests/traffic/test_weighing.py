import json

import numpy as np
import pytest
from typer.testing import CliRunner

from tests.support.forces import ALONG, altered, beam, compare, sensors
from tests.support.traffic import (
    FIVE_AXLES,
    Truth,
    bouncing,
    continuous_span,
    crossed,
    driven,
    girder_deck,
    simple_span,
    slab,
    under_lorries,
    weight_errors,
)
from twin import Channel, InputError, Record, estimate_forces, forecast, identify, write_record
from twin.cli.main import app
from twin.simulator import Ambient, Decay, Lorries, PointLoad, Simulation
from twin.structure.stages import Stages
from twin.traffic.weighing import weigh_traffic

SPAN = simple_span()
TWO_AXLES = ((0.0, 60e3), (4.5, 100e3))


@pytest.mark.slow
@pytest.mark.parametrize(
    "structure", [SPAN, simple_span(sensors("strain", ALONG)), continuous_span(), girder_deck()], ids=lambda one: one.id
)
def test_sprung_lorries_are_weighed_within_their_deviations(structure):
    run, truths = under_lorries(structure, 62, seed=5, gain_error=0.005)
    found = weigh_traffic(structure, run.record).vehicles
    errors, scores = weight_errors(found, truths)
    assert len(found) == len(truths) >= 3
    assert np.abs(errors).max() < 0.03
    assert np.abs(scores).max() < 3
    assert [one.speed for one in found] == pytest.approx([one.speed for one in truths], rel=0.03)
    assert [one.lane or 0 for one in found] == pytest.approx([one.lane or 0 for one in truths], abs=0.3)


def test_strain_gauges_resolve_axles_and_groups():
    structure = simple_span(sensors("strain", ALONG))
    [found] = weigh_traffic(structure, crossed(structure, [Truth(4, -8, FIVE_AXLES)], 14).record).vehicles
    single, tridem = found.axles[:2], found.axles[2:]
    assert [(axle.behind, axle.force) for axle in single] == [pytest.approx(one, rel=0.03) for one in FIVE_AXLES[:2]]
    assert sum(axle.force for axle in tridem) == pytest.approx(225e3, rel=0.02)
    assert (found.time, found.amplification) == (pytest.approx(4, abs=0.03), pytest.approx(1.02, abs=0.04))


@pytest.mark.slow
@pytest.mark.parametrize("second", [Truth(5.1, -21, TWO_AXLES), Truth(6.5, 17, TWO_AXLES)], ids=["meets", "follows"])
def test_vehicles_that_share_the_deck_are_told_apart_and_marked(second):
    truths = [Truth(5, 20, FIVE_AXLES), second]
    found = weigh_traffic(SPAN, crossed(SPAN, truths, 14).record).vehicles
    assert [one.marks for one in found] == [("overlapped",)] * 2
    assert np.abs(weight_errors(found, truths)[0]).max() < 0.03


@pytest.mark.slow
@pytest.mark.parametrize(("speed", "count"), [(8, 2), (3, 6)], ids=["two close together", "as long as a train"])
def test_a_queue_is_marked_and_no_limit_judges_it_as_one(speed, count):
    truths = [Truth(4 + 10.5 * number / speed, speed, TWO_AXLES) for number in range(count)]
    [found] = weigh_traffic(SPAN, crossed(SPAN, truths, truths[-1].time + 18).record).vehicles
    assert (found.marks, found.is_weighed) == (("queue",), False)
    assert found.weight == pytest.approx(count * 160e3, rel=0.02)
    assert (found.heaviest_alone and found.heaviest_alone.weight) == (
        pytest.approx(160e3, rel=0.03) if count == 2 else None
    )


@pytest.mark.parametrize(
    ("measures", "course", "speed"), [("strain", ((4, 12), (14, 2)), 10.7), ("displacement", ((4, 2), (14, 12)), 5.7)]
)
def test_a_lorry_that_brakes_or_gathers_speed_is_one_lorry(measures, course, speed):
    span = simple_span(sensors(measures, ALONG))
    run = crossed(span, (), 16, others=driven(TWO_AXLES, *course))
    forces = estimate_forces(span, run.record, [2.3, 21.4])
    [found] = forces.traffic.vehicles
    assert (found.weight, found.speed, found.axles[-1].behind) == pytest.approx((160e3, speed, 4.5), rel=0.02)
    assert (found.time, found.marks) == (pytest.approx(4, abs=0.05), ())
    assert compare(forces, run, "moment")[0] < 0.05


@pytest.mark.parametrize("axles", [TWO_AXLES, FIVE_AXLES])
def test_a_lorry_whose_crawl_wavers_is_weighed_whole(axles):
    run = crossed(SPAN, (), 20, others=driven(axles, (5, 8), (7.5, 5.5), (10, 7.5), (13, 6)))
    (found,) = weigh_traffic(SPAN, run.record).vehicles
    assert found.is_weighed
    assert found.weight == pytest.approx(sum(force for _, force in axles), rel=0.01)


def test_a_fast_lorry_on_a_short_deck_is_no_heavier_one_with_an_axle_more():
    run, truths = under_lorries(slab(), 170, 103, Lorries(roughness=2))
    errors, scores = weight_errors(weigh_traffic(slab(), run.record).vehicles, truths)
    assert np.abs(errors).max() < 0.05
    assert np.abs(scores).max() < 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("axles", "stop", "halt"), [(TWO_AXLES, 9, 2), (TWO_AXLES, 9, 30), (TWO_AXLES, 11.7, 0.3), (FIVE_AXLES, 9, 3)]
)
def test_a_lorry_that_stops_is_no_crowd_of_vehicles(axles, stop, halt):
    course = (5, 8), (stop, 0), (stop + halt, 0), (stop + halt + 6, 8)
    run = crossed(SPAN, (), stop + halt + 16, others=driven(axles, *course))
    found = weigh_traffic(SPAN, run.record)
    assert found.vehicles or found.unexplained
    assert not any(one.is_weighed or one.heaviest_alone for one in found.vehicles)


@pytest.mark.slow
@pytest.mark.parametrize(
    "truths",
    [
        [Truth(2, -4, TWO_AXLES), Truth(9, 4.5, TWO_AXLES)],
        [Truth(3 + 2.2 * number, 16, TWO_AXLES) for number in range(5)],
    ],
    ids=["slow, in a long event", "a platoon is no train"],
)
def test_lorries_close_behind_each_other_are_each_weighed_whole(truths):
    found = weigh_traffic(SPAN, crossed(SPAN, truths, 20).record).vehicles
    assert [(one.kind, one.is_weighed) for one in found] == [("vehicle", True)] * len(truths)
    assert np.abs(weight_errors(found, truths)[0]).max() < 0.02


@pytest.mark.slow
def test_a_stream_that_leaves_the_deck_empty_only_for_moments_is_weighed_in_full():
    truths = [Truth(3 + 2.1 * number, (20, -19, 21, -17)[number % 4], TWO_AXLES) for number in range(10)]
    found = weigh_traffic(SPAN, crossed(SPAN, truths, 27).record)
    assert [one.is_weighed for one in found.vehicles] == [True] * 10
    assert np.abs(weight_errors(found.vehicles, truths)[0]).max() < 0.02


def test_a_slow_articulated_lorry_is_no_queue():
    [found] = weigh_traffic(SPAN, crossed(SPAN, [Truth(4, 5, FIVE_AXLES)], 16).record).vehicles
    assert (found.marks, found.heaviest_alone) == ((), found)


@pytest.mark.parametrize("second", [0.002, 0.0], ids=["faint", "absent"])
def test_a_faint_second_mode_after_a_crossing_checks_the_supports(second):
    time, omega = np.arange(1700) / 100, (np.pi / 24) ** 2 * np.sqrt(1.6e10 / 1e4)
    after = (time - 4).clip(0)
    rings = [np.exp(-0.015 * order**2 * omega * after) * np.sin(order**2 * omega * after) for order in (1, 2)]
    sag = np.sin(np.pi * (time - 2).clip(0, 2) / 2)
    modes = np.column_stack([sag + 0.1 * rings[0], second * rings[1]])
    values = modes @ np.sin(np.outer([1, 2], ALONG) * np.pi / 24)
    values += np.random.default_rng(0).normal(0, 0.002, values.shape)
    found = identify(SPAN, Record({one.id: Channel(time, values[:, n]) for n, one in enumerate(SPAN.sensors)}))
    assert found.stiffness.value == pytest.approx(1.6e10, rel=0.003)
    assert len(found.modes) == 1 + bool(second)
    assert (found.stiffness.std < 0.02 * found.stiffness.value) == bool(second)


def test_a_second_mode_too_faint_after_any_one_crossing_is_found_after_all():
    time, omega = np.arange(9600) / 100, (np.pi / 24) ** 2 * np.sqrt(1.6e10 / 1e4)
    after = (time - 4) % 12 * (time > 4)
    rings = [np.exp(-0.015 * order**2 * omega * after) * np.sin(order**2 * omega * after) for order in (1, 2)]
    sag = np.sin(np.pi * (time % 12 - 2).clip(0, 2) / 2)
    values = np.column_stack([sag + 0.1 * rings[0], 0.001 * rings[1]]) @ np.sin(np.outer([1, 2], ALONG) * np.pi / 24)
    values += np.random.default_rng(0).normal(0, 0.002, values.shape)
    found = identify(SPAN, Record({one.id: Channel(time, values[:, n]) for n, one in enumerate(SPAN.sensors)}))
    assert [mode.frequency_hz for mode in found.modes] == pytest.approx(np.array([1, 4]) * omega / 2 / np.pi, rel=0.01)


@pytest.mark.slow
def test_wind_between_the_lorries_makes_no_sharp_second_mode():
    loads, scores = [Ambient(level=0.1), Lorries(mass=24e3, speed=12)], []
    for seed in range(100, 116):
        found = identify(SPAN, Simulation(SPAN, rate=100, loads=loads, seed=seed, noise=0.25).run(200).record)
        scores += [(one.frequency_hz - 13.798) / one.frequency_std for one in found.measured_modes[1:]]
    assert len(scores) >= 8
    assert np.sqrt(np.mean(np.square(scores))) < 1.4


def test_the_hop_of_axles_is_no_second_mode():
    time, omega, random = np.arange(12000) / 100, (np.pi / 24) ** 2 * np.sqrt(1.6e10 / 1e4), np.random.default_rng(0)
    after = (time - 4) % 12 * (time > 4)
    sag = np.sin(np.pi * (time % 12 - 2).clip(0, 2) / 2)
    hertz = random.normal(12, 0.6, 10)[(time // 12).astype(int)]
    modes = [sag + 0.1 * np.exp(-0.015 * omega * after) * np.sin(omega * after), sag * np.sin(2 * np.pi * hertz * time)]
    values = np.column_stack(modes) * [1, 0.002] @ np.sin(np.outer([1, 2], ALONG) * np.pi / 24)
    values += random.normal(0, 0.002, values.shape)
    record = Record({one.id: Channel(time, values[:, n]) for n, one in enumerate(SPAN.sensors)})
    found = identify(SPAN, record)
    assert len(found.measured_modes) == 1
    assert found.stiffness.value == pytest.approx(1.6e10, rel=0.003)


@pytest.mark.parametrize("noise", [0.1, 0.3])
def test_the_first_mode_is_found_behind_the_bounce_of_slow_lorries(noise):
    runs = [Truth(5 + 20 * number, speed, TWO_AXLES) for number, speed in enumerate((6, -8, 7, -9))]
    loads = [axle for run, hertz in zip(runs, (2.4, 2.6, 2.5, 2.7), strict=True) for axle in bouncing(run, SPAN, hertz)]
    record = Simulation(SPAN, rate=100, loads=loads, noise=noise).run(85).record
    assert identify(SPAN, record).modes[0].frequency_hz == pytest.approx(3.4495, rel=0.003)


@pytest.mark.slow
@pytest.mark.parametrize(("coaches", "speed"), [(22, 25), (25, 30)])
def test_a_long_train_is_no_slow_queue(coaches, speed):
    train = Truth(4, speed, [(19 * coach + behind, 140e3) for coach in range(coaches) for behind in (0, 2.5, 13, 15.5)])
    (found,) = weigh_traffic(SPAN, crossed(SPAN, [train], 27, noise=0.1).record).vehicles
    assert (found.kind, found.marks, found.speed) == ("train", (), pytest.approx(speed, rel=0.02))
    assert abs(found.weight - train.weight) < min(3 * found.weight_std, 0.03 * train.weight)


@pytest.mark.parametrize("seed", range(3))
def test_lorries_that_meet_in_a_noisy_record_are_no_fast_train(seed):
    span = simple_span(sensors("displacement", (6, 12.5, 18.5)))
    truths = [Truth(4, 12, TWO_AXLES), Truth(3.8, -10.9, TWO_AXLES)]
    found = weigh_traffic(span, crossed(span, truths, 13, seed, noise=0.5).record).vehicles
    assert np.abs(weight_errors(found, truths)[1]).max() < 3


def test_a_train_is_one_crossing():
    train = Truth(4, 24, tuple((19 * coach + behind, 140e3) for coach in range(4) for behind in (0, 2.5, 13, 15.5)))
    [found] = weigh_traffic(SPAN, crossed(SPAN, [train], 16).record).vehicles
    assert (found.kind, found.weight) == ("train", pytest.approx(train.weight, rel=0.02))


@pytest.mark.parametrize("start", [3, 6])
def test_a_load_that_is_put_down_and_stays_is_no_train(start):
    load = PointLoad(force=100e3, position=(12.0,), start=start)
    found = weigh_traffic(SPAN, Simulation(SPAN, rate=100, loads=[load]).run(10).record)
    assert (found.vehicles, len(found.unexplained)) == ((), 1)


@pytest.mark.parametrize("cars", [1, 2])
def test_a_railcar_is_a_train_that_no_weight_limit_judges(cars):
    railcar = Truth(4, 18, tuple((22 * car + behind, 120e3) for car in range(cars) for behind in (0, 2.3, 15.7, 18)))
    [found] = weigh_traffic(SPAN, crossed(SPAN, [railcar], 13).record).vehicles
    assert (found.kind, found.marks, found.heaviest_alone) == ("train", (), None)
    assert found.weight == pytest.approx(railcar.weight, rel=0.02)


def test_one_gauge_at_midspan_admits_what_it_cannot_tell():
    structure = simple_span(sensors("strain", [12]))
    run, truths = under_lorries(structure, 47, seed=3)
    found = weigh_traffic(structure, run.record).vehicles
    assert {"direction_unsure" in one.marks for one in found} == {True}
    assert all(abs(one.weight - true.weight) < 2 * one.weight_std for one, true in zip(found, truths, strict=True))


def test_sensors_that_are_a_few_per_cent_off_still_weigh():
    record = crossed(SPAN, [Truth(4, 15, TWO_AXLES)], 12).record
    for name, gain in (("d1", 1.04), ("d2", 0.95), ("d3", 1.04), ("d4", 0.97)):
        record = altered(record, lambda time, values, gain=gain: (time, gain * values), name)
    [found] = weigh_traffic(SPAN, record).vehicles
    assert found.is_weighed
    assert abs(found.weight - 160e3) < 2 * found.weight_std < 16e3


def test_an_inverted_sensor_is_left_out():
    truth = Truth(4, 15, TWO_AXLES)
    record = altered(crossed(SPAN, [truth], 12).record, lambda time, values: (time, -values), "d3")
    [found] = weigh_traffic(SPAN, record).vehicles
    assert found.weight == pytest.approx(truth.weight, rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("load", [Ambient(), Decay(), PointLoad(force=1e5, position=(9,), frequency=0.1)])
def test_other_loads_are_no_vehicles(load):
    found = weigh_traffic(SPAN, Simulation(SPAN, rate=100, loads=[Ambient(level=0.1), load]).run(40).record)
    assert not found.vehicles
    assert bool(found.unexplained) == isinstance(load, PointLoad)


def test_accelerometers_cannot_weigh():
    structure = simple_span(sensors("acceleration", ALONG))
    with pytest.raises(InputError, match="only in displacement, rotation or strain"):
        weigh_traffic(structure, crossed(structure, [], 2).record)


def test_a_slow_axle_beside_a_support_has_its_whole_shear():
    found = estimate_forces(SPAN, crossed(SPAN, [Truth(10, 0.8, ((0, 300e3),))], 60).record, [0.0])
    just_on = np.searchsorted(found.time, 10.5)
    assert found.values["shear"][just_on, 0] == pytest.approx(295e3, rel=0.02)
    assert found.std["shear"][just_on, 0] < 10e3


@pytest.mark.slow
def test_a_lorry_in_the_far_lane_of_a_slab_is_located():
    run = crossed(slab(), [Truth(4, 12, TWO_AXLES, lane=7.2)], 12)
    error, covered, _ = compare(estimate_forces(slab(), run.record, [(6.5, 6.0), (9, 8.5)]), run, "moment_x")
    assert error < 0.05
    assert covered > 0.9


def test_an_axle_that_is_leaving_as_a_piece_begins_is_not_taken_for_errors_of_gain():
    supports = [{"x": f"{x} m", "kind": "pinned"} for x in (0, 35.6)]
    listed = sensors("displacement", (5, 8.5, 14.7, 21.8, 26.1, 32.3))
    span = beam(listed, length="35.6 m", supports=supports, EI="1.08e10 N*m^2", mass_per_length="4800 kg/m")
    run = crossed(span, [Truth(5.2, -5.06, ((0, 88e3),)), Truth(13.72, 7.11, ((0, 85e3),))], 26)
    assert compare(estimate_forces(span, run.record, [5.5, 17.8]), run, "moment")[0] < 0.03


def test_a_forecast_follows_the_lorry_off_the_span():
    run = crossed(SPAN, [Truth(10, 16, TWO_AXLES)], 13)
    found = forecast(SPAN, run.record.between(0, 10.995), 1.0, [12])
    truth = run.truth([(12.0,)])["displacement"][1100:1200]
    assert np.linalg.norm(found.values["displacement"] - truth) < 0.08 * np.linalg.norm(truth)


def forecast_at(end, vehicles, others=(), span=SPAN):
    """The error of the next second at midspan, and the share of it that is within the band."""
    run = crossed(span, vehicles, end + 1, others=others)
    found = forecast(span, run.record.between(0, end - 0.005), 1.0, [12])
    truth = run.truth([(12.0,)])["displacement"][-100:]
    missed = found.values["displacement"] - truth
    return np.linalg.norm(missed) / np.linalg.norm(truth), np.mean(np.abs(missed) < 2 * found.std["displacement"])


@pytest.mark.parametrize(
    ("end", "axles"),
    [
        (10.15, TWO_AXLES[:1]),
        (10.3, TWO_AXLES),
        (10.45, FIVE_AXLES),
        (14, [(20 * coach + behind, 150e3) for coach in range(8) for behind in (0, 2.5, 15, 17.5)]),
    ],
    ids=["too early to follow", "one axle", "a tractor", "a train"],
)
def test_a_forecast_allows_for_the_axles_that_are_still_to_enter(end, axles):
    error, within = forecast_at(end, [Truth(10, 18, axles)])
    assert error < 1
    assert within > 0.9


@pytest.mark.parametrize("hertz", [1.7, 2.4, 3.0])
def test_a_forecast_carries_on_the_bounce_of_a_lorry(hertz):
    error, within = forecast_at(11.1, (), bouncing(Truth(10, 14, TWO_AXLES), SPAN, hertz))
    assert error < 0.14
    assert within > 0.9


@pytest.mark.slow
def test_a_brief_crossing_that_shakes_the_first_mode_is_no_poor_fit():
    soft = simple_span().with_stiffness(7e9)
    run = crossed(soft, (), 11, others=bouncing(Truth(10, 24, TWO_AXLES), soft, 2.0))
    for end in np.arange(10.6, 10.9, 0.02):
        [found] = weigh_traffic(soft, run.record.between(0, end)).vehicles
        assert "poor_fit" not in found.marks


def test_the_shear_at_a_support_has_the_bounce_of_the_axle_beside_it():
    run = crossed(SPAN, (), 14, others=bouncing(Truth(10, 12, TWO_AXLES), SPAN, 1.8))
    found, truth = estimate_forces(SPAN, run.record, [0.5, 23.5]).values["shear"], run.truth([(0.5,), (23.5,)])["shear"]
    assert np.quantile(np.abs(found - truth)[1000:1240], 0.95) < 0.03 * np.abs(truth).max()


def test_a_first_axle_that_passes_for_two_leaves_room_for_the_rest():
    assert forecast_at(10.27, [Truth(10, 18, FIVE_AXLES)])[1] > 0.8


def test_accelerometers_beside_the_gauges_agree_on_the_bounce():
    accelerometers = [one | {"id": f"a{n}"} for n, one in enumerate(sensors("acceleration", ALONG))]
    mixed = simple_span([*sensors("displacement", ALONG[::2]), *accelerometers])
    run = crossed(mixed, (), 16, others=bouncing(Truth(10, 12, TWO_AXLES), mixed, 2.6))
    found, truth = estimate_forces(mixed, run.record, [12]).values["moment"], run.truth([(12.0,)])["moment"]
    assert np.linalg.norm(found - truth) < 0.015 * np.linalg.norm(truth)


def test_a_forecast_does_not_drop_a_lorry_that_has_just_stopped():
    strained = simple_span(sensors("strain", ALONG))
    assert forecast_at(14.4, (), driven(TWO_AXLES, (10, 8), (14, 0)), strained)[0] < 0.1


def test_a_weighed_vehicle_tells_added_mass_from_lost_stiffness():
    runs = [Truth(5 + 15 * number, speed, TWO_AXLES) for number, speed in enumerate((9, -22, 25, -18))]
    axles = [{"force": f"{force} N", "behind": f"{behind} m"} for behind, force in TWO_AXLES]
    stated = SPAN.model_copy(update={"member_table": SPAN.member.model_copy(update={"mass": 8e3, "stiffness": 2e10})})
    found = identify(stated, crossed(SPAN, runs, 70).record, loads=Stages(vehicle={"axles": axles}))
    assert found.stiffness.value == pytest.approx(1.6e10, rel=0.005)
    assert (found.mass.value, found.mass.unit) == (pytest.approx(1e4, rel=0.01), "kg/m")
    line, a = found.influence_lines[2], ALONG[2]
    assert np.interp(a, line.x, line.value) == pytest.approx(a**2 * (24 - a) ** 2 / (3 * 1.6e10 * 24), rel=0.01)


def test_the_command_lists_vehicles_for_people_and_programs(tmp_path):
    listed = "".join(
        f'[[sensors]]\nid = "d{n}"\nmeasures = "displacement"\nunit = "mm"\nx = "{x} m"\n'
        for n, x in enumerate(ALONG, 1)
    )
    beam = 'length = "24 m"\nEI = "1e10 N*m^2"\nmass_per_length = "10000 kg/m"\n'
    supports = 'supports = [{ x = "0 m", kind = "pinned" }, { x = "24 m", kind = "pinned" }]\n'
    (tmp_path / "span.toml").write_text(f'id = "span"\n[beam]\n{beam}{supports}{listed}')
    write_record(crossed(SPAN, [Truth(4, -20, TWO_AXLES)], 10).record, tmp_path / "record.csv")
    command = ["traffic", str(tmp_path / "span.toml"), str(tmp_path / "record.csv"), "--stiffness", "1.6e10"]
    [vehicle] = json.loads(CliRunner().invoke(app, [*command, "--json"]).output)["vehicles"]
    assert (vehicle["weight"], vehicle["speed"]) == pytest.approx((160e3, -20), rel=0.01)
    assert "span: 1 crossing" in CliRunner().invoke(app, command).output
