"""Modes from a record alone, against records of known poles and shapes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

import twin
from tests.support.oscillators import ambient, driven, mac, record_of, struck
from tests.support.trials import span, trial
from twin.simulator import Ambient, Trains
from twin_ingest.core.record import Channel, Record

SINES = np.sin(np.pi * np.outer([1, 2, 3], [0.15, 0.35, 0.6, 0.8]))
TIME = np.arange(30_000) / 100


def assert_modes(found, hertz, *, within=0.005):
    assert len(found.modes) == len(hertz), [mode.frequency_hz for mode in found.modes]
    for mode, true in zip(found.modes, hertz, strict=True):
        assert abs(mode.frequency_hz - true) < 4 * mode.frequency_std < 4 * within * true


@pytest.mark.slow
def test_deviations_are_those_of_the_errors_and_near_the_statistical_limit():
    hertz, damping, scores, stated = np.array([3.0, 11, 27]), np.array([0.01, 0.02, 0.008]), [], []
    for seed in range(16):
        modes = twin.measure_modes(record_of(ambient(np.random.default_rng(seed), hertz, damping, SINES, 200))).modes
        assert len(modes) == 3
        for mode, true, ratio, shape in zip(modes, hertz, damping, SINES, strict=True):
            errors = mode.frequency_hz - true, mode.damping_ratio - ratio
            scores.append(np.divide(errors, (mode.frequency_std, mode.damping_std)))
            stated.append(mode.frequency_std / true / np.sqrt(ratio / (2 * np.pi * true * 200)))
            assert mac(mode, shape) > 0.999
    assert np.sqrt(np.mean(np.square(scores), axis=0)) == pytest.approx([1, 1], abs=0.3)
    assert 1 <= np.median(stated) < 1.25


@pytest.mark.slow
def test_ninety_cycles_are_enough():
    records = [record_of(ambient(np.random.default_rng(seed), [3], [0.01], [[1]], 30)) for seed in range(40)]
    for record in records:
        assert_modes(twin.measure_modes(record), [3], within=0.015)


@pytest.mark.parametrize("apart", [0.004, 0.008, 0.02])
def test_modes_closer_than_their_own_width_are_parted_by_their_shapes(apart):
    hertz, shapes = [5, 5 * (1 + apart)], [[1, 0.8, 0.1, 0.4], [0.7, -0.2, 1, 0.6]]
    found = twin.measure_modes(record_of(ambient(np.random.default_rng(2), hertz, [0.01, 0.015], shapes, 1200)))
    assert_modes(found, hertz)
    for mode, shape in zip(found.modes, shapes, strict=True):
        assert mac(mode, shape) > (0.8 if apart < 0.005 else 0.9)
        assert (np.abs(np.subtract([*mode.shape.values()], shape)) < 4 * max(mode.shape_std.values())).all()


def test_one_sensor_parts_modes_a_few_widths_apart():
    hertz = [8, 8.5]
    assert_modes(twin.measure_modes(record_of(ambient(np.random.default_rng(3), hertz, [0.01] * 2, [[1], [1]]))), hertz)


def test_a_hundred_sensors_each_get_their_share():
    hertz, shapes = [2, 5, 9, 14, 21], np.sin(np.pi * np.outer(np.arange(1, 6), np.linspace(0.01, 0.99, 100)))
    found = twin.measure_modes(record_of(ambient(np.random.default_rng(4), hertz, [0.01] * 5, shapes, 120, noise=0.5)))
    assert_modes(found, hertz)
    assert min(map(mac, found.modes, shapes)) > 0.99


@pytest.mark.slow
@settings(max_examples=12)
@given(st.floats(2, 30), st.floats(0.002, 0.04), st.floats(0, 5), st.integers(-8, 8))
def test_a_decay_gives_its_pole_whenever_it_starts_and_in_any_unit(hertz, damping, start, decade):
    values = struck(hertz, damping, TIME[:3000] - start) + 1e-3 * np.random.default_rng(0).standard_normal(3000)
    found = twin.measure_modes(record_of(values * 10.0**decade))
    assert_modes(found, [hertz], within=0.002)
    assert found.modes[0].damping_ratio == pytest.approx(damping, rel=0.05)


def test_a_decay_that_starts_with_a_knock_and_softens_with_amplitude_has_a_deviation_to_match():
    rng, envelope = np.random.default_rng(5), np.exp(-0.3 * TIME[:2000])
    hertz = 9 * (1 - 0.01 * envelope)
    values = envelope * np.sin(2 * np.pi * np.cumsum(hertz) / 100) + 1e-4 * rng.standard_normal(2000)
    values[:30] += rng.standard_normal(30)
    (mode,) = twin.measure_modes(record_of(values)).modes
    assert abs(mode.frequency_hz - 9) < 3 * mode.frequency_std < 9 - hertz[0]


def test_the_overtones_of_clipping_are_no_modes():
    noise = 1e-3 * np.random.default_rng(0).standard_normal(2000)
    found = twin.measure_modes(record_of(struck(4.13, 0.006, TIME[:2000]).clip(-0.15, 0.15) + noise))
    assert_modes(found, [4.13])
    assert "clipped" in [finding.fault for finding in found.sensors]


@pytest.mark.slow
@pytest.mark.parametrize("times", [np.arange(1, 40, 4.0), [1, 4.3, 11, 13.2, 22, 29.5]], ids=["regular", "odd"])
def test_repeated_blows_make_no_modes_or_tones_of_their_comb(times):
    rng, time = np.random.default_rng(6), TIME[:4000]
    values = sum(rng.uniform(0.7, 1.3) * (struck(4.1, 0.015, time - at) + struck(17, 0.01, time - at)) for at in times)
    found = twin.measure_modes(record_of(values + 1e-3 * rng.standard_normal(time.size)))
    assert_modes(found, [4.1, 17])
    assert not found.tones_hz


@pytest.mark.slow
@pytest.mark.parametrize("speed", [31, 52, 70])
def test_the_harmonics_of_a_train_are_no_modes(speed):
    loads = [Ambient(level=0.001), Trains(every=120, speed=speed, coach_length=26.4)]
    made = trial(span(), loads=loads, seconds=120, seed=speed, noise=1e-4)
    modes = twin.measure_modes(made.record).modes
    assert abs(modes[0].frequency_hz - made.frequencies[0]) < 4 * modes[0].frequency_std < 0.02
    assert all(np.abs(mode.frequency_hz / made.frequencies - 1).min() < 0.02 for mode in modes)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [10227, 10247])
def test_the_faint_harmonics_of_a_long_train_are_no_modes(seed):
    rng = np.random.default_rng(seed)
    wind, speed, coach = Ambient(level=10 ** rng.uniform(-3, -1.5)), rng.uniform(20, 75), rng.uniform(12, 27)
    loads = [wind, Trains(every=120, speed=speed, coach_length=coach, coaches=int(rng.integers(5, 25)))]
    made = trial(span(("acceleration",)), loads=loads, seconds=120, seed=seed, noise=10 ** rng.uniform(-4, -2))
    found = [mode.frequency_hz for mode in twin.measure_modes(made.record).modes]
    assert found == pytest.approx(made.frequencies, rel=0.02)


def test_the_time_that_a_mass_stands_on_the_structure_counts_for_nothing():
    """While it is driven it is 3% lower, as a span is under a vehicle. That is where most of its energy is."""
    rng, state, values = np.random.default_rng(7), 0j, np.empty(TIME.size)
    for sample, loaded in enumerate(TIME % 20 < 6):
        state = state * np.exp(2 * np.pi * (4 - 0.12 * loaded) * (1j - 0.015) / 100) + loaded * rng.standard_normal()
        values[sample] = state.imag
    assert_modes(twin.measure_modes(record_of(values + 0.01 * rng.standard_normal(TIME.size))), [4], within=0.001)


@pytest.mark.parametrize("wander", [0, 0.003])
def test_a_machine_is_listed_and_is_no_mode(wander):
    values = ambient(np.random.default_rng(8), [3, 11, 27], [0.01] * 3, SINES)
    values += 2 * np.outer(SINES[1], np.sin(2 * np.pi * np.cumsum(12.3 * (1 + wander * np.sin(TIME / 40))) / 100))
    found = twin.measure_modes(record_of(values))
    assert_modes(found, [3, 11, 27])
    assert found.tones_hz == pytest.approx([12.3], rel=0.005)


def test_a_machine_midway_between_two_modes_is_no_tooth_of_a_comb():
    values = ambient(np.random.default_rng(8), [3, 19.4, 20.6], [0.01, 0.006, 0.006], SINES)
    values += 0.3 * np.outer([1, -1, 0.5, 0.2], np.sin(2 * np.pi * 20.003 * TIME))
    assert twin.measure_modes(record_of(values)).tones_hz == pytest.approx([20.003], rel=1e-3)


def test_what_a_shaker_makes_of_two_tones_is_no_mode():
    rng, time = np.random.default_rng(0), TIME[:4000]
    drive = np.sin(2 * np.pi * 13.1 * time) + np.sin(2 * np.pi * 21.3 * time)
    rattle = 0.05 * drive**2 * (1 + 0.6 * np.sin(time / 3))
    found = twin.measure_modes(record_of(drive + rattle + 0.1 * rng.standard_normal(time.size)))
    assert not found.modes
    assert np.isclose(found.tones_hz, 21.3 - 13.1, atol=0.05).any()


def test_what_a_shaker_makes_of_tones_that_stop_is_no_mode():
    """Lines that stop are masked, where steady ones are subtracted."""
    rng, time = np.random.default_rng(0), TIME[:6000]
    drive = (np.sin(2 * np.pi * 13.1 * time) + np.sin(2 * np.pi * 21.3 * time)) * (time < 45)
    rattle = 0.05 * drive**2 * (1 + 0.6 * np.sin(time / 3))
    found = twin.measure_modes(record_of(drive + rattle + 0.1 * rng.standard_normal(time.size)))
    assert not found.modes
    assert np.isclose(found.tones_hz, 21.3 - 13.1, atol=0.05).any()


NO_MODE = {
    "white noise": lambda noise: noise,
    "a drift that all share": lambda noise: noise + noise[0].cumsum(),
    "an anti-alias filter": lambda noise: signal.sosfilt(signal.butter(8, 0.6, output="sos"), np.diff(noise, 1, 1, 0)),
    "a moving average": lambda noise: signal.lfilter(np.ones(12), 1, noise) + 0.05 * noise[::-1, ::-1],
    "gusts": lambda noise: signal.lfilter([1], [1, -0.9], noise * np.exp(np.repeat(noise[0, :100], 300))),
    "one burst": lambda noise: noise * (np.abs(TIME - 100) < 2) + 1e-3 * noise[::-1, ::-1],
}


@pytest.mark.slow
@pytest.mark.parametrize("sensors", [1, 4])
@pytest.mark.parametrize("name", NO_MODE)
def test_no_mode_is_invented(name, sensors):
    found = twin.measure_modes(record_of(NO_MODE[name](np.random.default_rng(9).standard_normal((sensors, TIME.size)))))
    assert not found.modes
    assert "No mode" in found.reasons[0]


@pytest.mark.parametrize("lost", [TIME % 2 < 0.25, np.repeat(np.random.default_rng(1).random(1200) < 0.05, 25)])
def test_gaps_throw_no_modes_to_other_frequencies(lost):
    values = driven(3, 0.01, np.random.default_rng(10).standard_normal(37_500)).cumsum().cumsum()
    values = signal.sosfiltfilt(signal.butter(2, 0.02, "high", output="sos"), values)
    found = twin.measure_modes(Record({"s1": Channel(TIME[~lost], values[~lost])}))
    assert_modes(found, [3])


def test_one_sensors_outage_neither_doubles_a_mode_nor_bends_its_shape():
    record = record_of(ambient(np.random.default_rng(11), [3, 11, 27], [0.01] * 3, SINES))
    kept = np.abs(TIME - 120) > 25
    found = twin.measure_modes(
        Record({**record.channels, "s2": Channel(TIME[kept], record.channels["s2"].values[kept])})
    )
    assert_modes(found, [3, 11, 27])
    assert min(map(mac, found.modes, SINES)) > 0.999


def test_a_velocity_beside_accelerations_keeps_its_share_of_the_shape():
    values = ambient(np.random.default_rng(12), [3, 11, 27], [0.01] * 3, SINES)
    values[2] = signal.hilbert(values[2]).imag
    for mode, shape in zip(twin.measure_modes(record_of(values)).modes, SINES, strict=True):
        assert np.abs(list(mode.shape.values())) == pytest.approx(np.abs(shape) / np.abs(shape).max(), abs=0.02)


@settings(max_examples=25)
@given(st.integers(0, 400), st.integers(1, 3), st.sampled_from(["noise", "constant", "ramp", "step", "steps"]))
def test_a_scrap_of_anything_gets_an_answer(samples, sensors, kind):
    noise, time = np.random.default_rng(samples).standard_normal((sensors, samples)), np.arange(samples)
    values = {"noise": noise, "constant": 0 * noise, "ramp": 0 * noise + time, "step": 0 * noise + (time > 90)}
    found = twin.measure_modes(record_of(values.get(kind, noise.round())))
    assert not found.modes
    assert found.reasons


def with_a_tuned_damper(seed):
    """The modes found, and the true frequencies."""
    omega, span, tuned = 2 * np.pi * np.fft.rfftfreq(60_000, 0.01), 2 * np.pi * 3, 2 * np.pi * 2.9
    link, own = np.poly1d([0.2 * tuned, tuned**2]), np.poly1d([1, 0.02 * span, span**2])
    inertia, rng = np.poly1d([1, 0, 0]), np.random.default_rng(seed)
    top, bottom = inertia * (inertia + link), own * (inertia + link) + 0.03 * inertia * link
    motion = np.fft.irfft(np.fft.rfft(rng.standard_normal(60_000)) * top(1j * omega) / bottom(1j * omega))
    values = np.outer(SINES[0], motion / motion.std()) + 0.05 * rng.standard_normal((4, 60_000))
    return twin.measure_modes(record_of(values)), np.unique(np.abs(bottom.roots).round(6)) / (2 * np.pi)


def test_the_double_hump_of_a_tuned_damper_is_two_modes():
    assert_modes(*with_a_tuned_damper(0), within=0.02)


@pytest.mark.slow
def test_the_deviations_of_a_double_hump_are_those_of_its_errors():
    scores = [
        (mode.frequency_hz - true) / mode.frequency_std
        for found, hertz in map(with_a_tuned_damper, range(40))
        for mode, true in zip(found.modes, hertz, strict=True)
    ]
    assert 0.7 < np.sqrt(np.mean(np.square(scores))) < 1.1


@pytest.mark.slow
def test_more_modes_than_sensors_are_parted_where_they_crowd():
    """A membrane's lowest sixteen, at nine sensors."""
    waves = np.indices((4, 4)).reshape(2, -1).T + 1
    hertz, missed, scores = 6 * np.hypot(*(waves / [1.35, 1]).T), 0, []
    for rng in map(np.random.default_rng, range(8)):
        places = (np.indices((3, 3)).reshape(2, -1).T + 1) / 4 + rng.uniform(-0.1, 0.1, (9, 2))
        shapes = np.sin(np.pi * waves[:, None] * places).prod(2) / hertz[:, None]
        found = twin.measure_modes(record_of(ambient(rng, hertz, rng.uniform(0.008, 0.025, 16), shapes, 600, 1e-3)))
        for true, shape in zip(hertz, shapes, strict=True):
            own = [one for one in found.modes if abs(one.frequency_hz / true - 1) < 0.01 and mac(one, shape) > 0.8]
            missed += not own
            scores += [(one.frequency_hz - true) / one.frequency_std for one in own]
    assert missed <= 4
    assert np.sqrt(np.mean(np.square(scores))) < 1.2


def test_a_hump_that_passing_loads_make_is_no_surer_than_its_width():
    """Their own resonance lies at 12 Hz, and the structure's mode is too faint to find."""
    rng = np.random.default_rng(0)
    hop = driven(12, 0.1, rng.standard_normal(37_500)) * (TIME % 10 < 4)
    values = np.outer(SINES[1], hop / hop.std()) + rng.standard_normal((4, TIME.size))
    [hump] = twin.measure_modes(record_of(values)).modes
    assert hump.frequency_std > 0.25
