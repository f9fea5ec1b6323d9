"""Time stepping, loads, sensors, weather and damage."""

from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.specimens import beam, plate, sensor
from twin.readings import sensor_readings
from twin.simulator import Ambient, Damage, Decay, LoadTest, PointLoad, Simulation, Traffic, Weather
from twin.simulator.oscillators import REACH, ModalStepper
from twin_ingest.core.errors import InputError

L, EI, MASS = 10.0, 2e7, 100.0
OMEGA = (np.pi / L) ** 2 * np.sqrt(EI / MASS)


def steady_response(mode, damping, forcing):
    """The stepped and the exact (q, q̇, q̈) under a cosine, with frequencies as fractions of the rate."""
    mode, forcing = 2 * np.pi * mode, 2 * np.pi * forcing
    load = np.exp(1j * forcing * np.arange(-REACH, 500 + REACH))
    gains = (1j * forcing) ** np.arange(3) / (mode**2 - forcing**2 + 2j * damping * mode * forcing)
    exact = np.outer(gains, load[REACH:-REACH]).real
    oscillators = ModalStepper(np.array([mode]), np.array([damping]), 1.0)
    return oscillators.advance(exact[:2, :1], load.real[None])[0][:, 0], exact


@given(st.floats(0.01, 0.4), st.floats(0.002, 0.5), st.floats(0.005, 0.4))
def test_the_transfer_function_is_exact_across_the_band(mode, damping, forcing):
    found, exact = steady_response(mode, damping, forcing)
    assert np.all(np.abs(found - exact).max(axis=1) <= 3e-4 * np.abs(exact).max(axis=1).clip([0, 0.1, 0.1]))


def test_a_decay_has_the_true_poles():
    simulation = Simulation(beam([sensor("displacement", 3)]), rate=20, loads=[Decay()], noise=0, damping=0.02)
    u = simulation.run(5).record.channels["displacement"].values
    recurrence = np.linalg.lstsq(np.c_[u[1:-1], u[:-2]], u[2:])[0]
    pole = 20 * np.log(np.roots([1, *-recurrence])[0])
    assert (abs(pole), -pole.real / abs(pole)) == pytest.approx((OMEGA, 0.02), rel=1e-6)


def test_ambient_vibration_has_the_standard_size_and_nothing_at_nyquist():
    run = Simulation(beam(), rate=100, damping=0.05).run(1000)
    truth = run.truth([(x,) for x in np.arange(0.5, 10)])
    assert truth["displacement"].std() == pytest.approx(1e-5 * L, rel=0.04)
    spectrum = np.abs(np.fft.rfft(truth["acceleration"][:, 2] * np.hanning(run.time.size)))
    assert spectrum[-20:].max() < 1e-4 * np.median(spectrum)


def test_a_moving_load_follows_the_sine_series():
    run = Simulation(beam(), rate=2000, loads=[PointLoad(force=1e3, position=(0,), speed=20)], damping=1e-9).run(0.5)
    n = np.arange(1, 2000)
    passing, natural, t = n * np.pi * 20 / L, n**2 * OMEGA, run.time[:, None]
    q = 2e3 / (MASS * L) * (np.sin(passing * t) - passing / natural * np.sin(natural * t)) / (natural**2 - passing**2)
    shape, truth = np.sin(n * np.pi * 0.43), run.truth([(4.3,)])
    for name, exact in {"displacement": q @ shape, "moment": q @ (EI * (n * np.pi / L) ** 2 * shape)}.items():
        assert np.abs(truth[name][:, 0] - exact).max() < 2e-3 * np.abs(exact).max()


def test_the_shear_under_a_slow_load_jumps_by_that_load_and_no_more():
    run = Simulation(beam(), rate=500, loads=[PointLoad(force=1e3, position=(0,), speed=1)]).run(4)
    shear = run.truth([(2.0,), (3.03,)])["shear"]
    assert shear.max(axis=0) == pytest.approx([800, 697], abs=25)
    assert shear.min(axis=0) == pytest.approx([-200, -303], abs=25)


def test_every_sensor_in_a_load_test():
    sensors = [
        sensor("force", 5, unit="kN"),
        sensor("displacement", 5, unit="mm", positive="up", zero="12 mm", column="Laser 1"),
        sensor("rotation", 0, unit="mrad"),
        sensor("strain", 2, unit="microstrain", fibre="0.2 m"),
        sensor("temperature", 0, unit="degF"),
    ]
    member = beam(sensors)
    record = Simulation(member, loads=[LoadTest(force=3000, stage=10)], noise=0).run(50).record
    held = {name: channel.between(38, 40).values.mean() for name, channel in record.channels.items()}
    deflection = 3000 * L**3 / (48 * EI)
    expected = [3, 12 - 1e3 * deflection, 3e6 * L**2 / (16 * EI), 0.2e6 * 3000 / EI, 50]
    assert list(held.values()) == pytest.approx(expected, rel=1e-4)
    assert sensor_readings(member, record)["displacement"].values.max() == pytest.approx(deflection, rel=1e-2)


def test_plate_gauges_read_along_their_direction():
    gauges = [sensor("strain", 2, y="2 m", id=axis, direction=axis, fibre="0.1 m") for axis in "xy"]
    run = Simulation(plate(gauges), loads=[Traffic()], noise=0).run(10)
    x, y = (run.record.channels[axis].values for axis in "xy")
    assert 2e7 * (x + 0.2 * y) / 0.1 == pytest.approx(run.truth([(2, 2)])["moment_x"][:, 0], abs=1e-6)
    assert np.abs(x).max() > 1e-6


def test_noise_and_gains_have_their_stated_size():
    member = beam([sensor("acceleration", 3, id=f"a{n}") for n in range(40)])

    def readings(**options):
        channels = Simulation(member, rate=100, damping=0.05, **options).run(100).record.channels
        return np.array([channel.values for channel in channels.values()])

    clean = readings(noise=0)
    assert np.std(readings(noise=0.1) - clean) == pytest.approx(0.1 * clean.std(), rel=0.1)
    assert np.std(readings(noise=0, gain_error=0.02)[:, 7] / clean[:, 7]) == pytest.approx(0.02, rel=0.3)


def test_blocks_join_into_the_same_record():
    member = beam([sensor("displacement", 3), sensor("velocity", 7), sensor("temperature", 0)], zones=3)
    damage = [Damage(loss=0.2, zone=1, at=10)]
    options = {"rate": 100, "loads": [Ambient(), Traffic(every=3)], "damage": damage, "weather": Weather(), "seed": 4}
    whole, streamed = Simulation(member, **options).run(30).record, Simulation(member, **options)
    blocks = [streamed.run(length).record for length in (0.01, 0.24, 9.75, 0.5, 19.5)]
    for name, channel in whole.channels.items():
        joined = np.concatenate([block.channels[name].values for block in blocks])
        assert joined == pytest.approx(channel.values, abs=1e-8 * channel.values.std())


def test_gradual_damage_lowers_the_frequency_in_the_record():
    simulation = Simulation(plate([sensor("displacement", 4, y="3 m")]), damage=[Damage(loss=0.19, at=10, over=20)])
    assert [simulation.stiffness(time)[0] / 2e7 for time in (9, 20, 31)] == pytest.approx([1, 0.905, 0.81])
    assert simulation.frequencies(31) == pytest.approx(0.9 * simulation.frequencies(0))
    u = simulation.run(100, start=40).record.channels["displacement"].values
    assert np.abs(np.fft.rfft(u)).argmax() / 100 == pytest.approx(simulation.frequencies(40)[0], rel=0.03)


def test_stiffness_lags_the_air_and_rises_in_frost():
    weather = Weather(seasonal=0, daily=4, spells=0, lag=86400 / (2 * np.pi))
    simulation = Simulation(plate(), weather=weather, origin=datetime(2026, 3, 1, tzinfo=UTC))
    hours = np.arange(24) * 3600.0
    stiffness = np.array([simulation.stiffness(hour)[0] for hour in hours]) / 2e7
    assert (simulation.temperature(hours).argmin(), stiffness.argmax()) == (3, 6)
    assert stiffness.max() == pytest.approx(1 + 0.0015 * 4 / np.sqrt(2), abs=1e-4)
    winter = Simulation(plate(), weather=Weather(seasonal=15, daily=0, spells=0))
    assert winter.stiffness(15 * 86400)[0] / 2e7 == pytest.approx(1 + 15 * 0.0015 + 5 * 0.008, abs=1e-4)


def test_impossible_requests_name_the_remedy():
    with pytest.raises(InputError, match="sample at 20 Hz or more"):
        Simulation(beam(), rate=5)
    with pytest.raises(InputError, match='measures = "force"'):
        Simulation(beam(), loads=[LoadTest()]).run(1)
    with pytest.raises(InputError, match="must last"):
        Simulation(beam()).run(1e9)
