"""The finite elements against closed forms."""

import numpy as np
import pytest
from scipy.optimize import brentq

from tests.support.specimens import PINNED, beam, plate, structure
from twin.simulator import Damage, PointLoad, Simulation

L, EI, MASS = 10.0, 2e7, 100.0


def omega(member, **options):
    return 2 * np.pi * Simulation(member, rate=5000, **options).frequencies()


def under_load(member, position, points, **options):
    load = PointLoad(force=1000.0, position=position, start=-1.0)
    truth = Simulation(member, loads=[load], **options).run(0.05).truth(points)
    return {name: values[-1] for name, values in truth.items()}


@pytest.mark.parametrize(
    ("supports", "roots"),
    [
        ([(0, "pinned"), (L, "pinned")], np.pi * np.arange(1, 9)),
        ([(0, "clamped")], [1.87510407, 4.69409113, 7.85475744]),
        ([(0, "clamped"), (L, "clamped")], [4.73004074, 7.85320462, 10.99560784]),
        ([], [4.73004074, 7.85320462, 10.99560784]),
        ([(L, "pinned")], [3.92660231, 7.06858275]),
        ([(0, "pinned"), (L / 2, "pinned"), (L, "pinned")], [2 * np.pi, 2 * 3.92660231, 4 * np.pi]),
    ],
)
def test_beam_frequencies(supports, roots):
    found = omega(beam(supports=[{"x": f"{x} m", "kind": kind} for x, kind in supports]))
    assert found[: len(roots)] == pytest.approx(np.square(roots) / L**2 * np.sqrt(EI / MASS), rel=2e-6)


def test_foundation_adds_to_every_mode():
    bare = (np.pi * np.arange(1, 4) / L) ** 4 * EI
    assert omega(beam(foundation_stiffness="1e5 N/m^2"))[:3] == pytest.approx(np.sqrt((bare + 1e5) / MASS), rel=1e-6)


def test_tip_mass():
    def determinant(b):
        return 1 + np.cos(b) * np.cosh(b) + 0.5 * b * (np.cos(b) * np.sinh(b) - np.sin(b) * np.cosh(b))

    member = beam(supports=[{"x": "0 m", "kind": "clamped"}], point_masses=[{"x": "10 m", "mass": "500 kg"}])
    assert omega(member)[0] == pytest.approx((brentq(determinant, 1, 2) / L) ** 2 * np.sqrt(EI / MASS), rel=2e-6)


def test_timoshenko_frequencies():
    shear, rotary, k = 1e8, 5.0, np.pi * np.arange(1, 6) / L
    b = MASS * (EI * k**2 + shear) + rotary * shear * k**2
    exact = np.sqrt((b - np.sqrt(b**2 - 4 * MASS * rotary * shear * EI * k**4)) / (2 * MASS * rotary))
    assert omega(beam(shear_stiffness="1e8 N", rotary_inertia="5 kg*m"))[:5] == pytest.approx(exact, rel=1e-7)


@pytest.mark.parametrize("shear_stiffness", [None, 1e8])
def test_beam_under_a_standing_load(shear_stiffness):
    member = beam(shear_stiffness=f"{shear_stiffness} N") if shear_stiffness else beam()
    found = under_load(member, (5.0,), [(0.0,), (2.1,), (5.0,), (L,)])
    deflection = 1000 * L**3 / (48 * EI) + (1000 * L / (4 * shear_stiffness) if shear_stiffness else 0)
    assert found["displacement"][2] == pytest.approx(deflection, rel=1e-5)
    assert found["moment"] == pytest.approx([0, 1050, 2500, 0], abs=0.05)
    assert found["shear"] == pytest.approx([500, 500, -500, -500], abs=0.05)


def test_end_springs_take_their_share_of_the_moment():
    springs = [support | {"rotational_stiffness": f"{2 * EI / L} N*m/rad"} for support in PINNED]
    assert under_load(beam(supports=springs), (5.0,), [(0.0,)])["moment"] == pytest.approx(-1000 * L / 16, rel=1e-5)


def test_a_weak_zone_bends_more():
    member = beam(supports=[{"x": "0 m", "kind": "clamped"}], zones=2)
    found = under_load(member, (L,), [(L,), (2.0,)], damage=[Damage(loss=0.5, zone=0)])
    assert found["displacement"][0] == pytest.approx(1000 * L**3 / (3 * EI) * (1 + 7 / 8), rel=1e-5)
    assert found["moment"][1] == pytest.approx(-8000, rel=1e-5)


def wavenumbers_squared(count):
    m, n = np.meshgrid(np.arange(1, 9), np.arange(1, 9))
    return np.sort(((m * np.pi / 8) ** 2 + (n * np.pi / 6) ** 2).ravel())[:count]


def test_pinned_plate_and_membrane_frequencies():
    assert omega(plate())[:12] == pytest.approx(wavenumbers_squared(12) * np.sqrt(2e7 / 500), rel=1e-5)
    membrane = {"length_x": "8 m", "length_y": "6 m", "tension": "5 kN/m", "mass_per_area": "2 kg/m^2"}
    assert omega(structure(membrane=membrane))[:12] == pytest.approx(np.sqrt(wavenumbers_squared(12) * 2500), rel=1e-6)


@pytest.mark.parametrize(
    ("edges", "tabulated"),
    [
        (["clamped"] * 4, [35.985, 73.394, 73.394, 108.22]),
        (["free"] * 4, [13.468, 19.596, 24.270, 34.801]),
        (["clamped", "free", "free", "free"], [3.4710, 8.5062, 21.284]),
        (["pinned", "pinned", "free", "free"], [9.6314, 16.135, 36.726]),
    ],
)
def test_square_plate_frequency_parameters(edges, tabulated):
    edges = dict(zip(["x_min", "x_max", "y_min", "y_max"], edges, strict=True))
    found = omega(plate(length_x="6 m", poisson_ratio=0.3, edges=edges))[: len(tabulated)]
    assert found * 36 / np.sqrt(2e7 / 500) == pytest.approx(tabulated, rel=3e-4)


def test_plate_under_a_standing_load_follows_navier():
    a, b = np.arange(1, 1500)[:, None] * np.pi / 8, np.arange(1, 1500) * np.pi / 6
    fade = np.exp(-((a**2 + b**2) * 0.01**2))  # a small patch, so that the series for the shear converges
    terms = 4000 / (48 * 2e7) * np.sin(3 * a) * np.sin(2.25 * b) / (a**2 + b**2) ** 2 * fade
    x, y = 6.3, 4.1
    found = under_load(plate(), (3.0, 2.25), [(x, y)])
    sines = terms * np.sin(a * x) * np.sin(b * y)
    assert found["displacement"] == pytest.approx(sines.sum(), rel=1e-4)
    assert found["moment_x"] == pytest.approx(2e7 * np.sum((a**2 + 0.2 * b**2) * sines), rel=2e-2)
    assert found["moment_y"] == pytest.approx(2e7 * np.sum((b**2 + 0.2 * a**2) * sines), rel=2e-2)
    assert found["moment_xy"] == pytest.approx(-1.6e7 * np.sum(terms * a * b * np.cos(a * x) * np.cos(b * y)), rel=2e-2)
    shear = 2e7 * np.sum(terms * a * (a**2 + b**2) * np.cos(a * x) * np.sin(b * y))
    assert found["shear_x"] == pytest.approx(shear, rel=5e-2)
