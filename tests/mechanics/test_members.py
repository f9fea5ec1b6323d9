"""Every member against closed forms and published eigenvalues."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq

from twin_models.mechanics import (
    PointMass,
    Support,
    euler_bernoulli,
    kirchhoff_love,
    membrane,
    natural_modes,
    timoshenko,
)
from twin_models.mechanics.expressions import MASS, STIFFNESS, T, X, Y, field, u

PINNED = [Support(0), Support(1)]
WAVES = np.pi * np.arange(1, 9)


def unit_beam(supports, **more):
    return euler_bernoulli(length=1, stiffness=[1], mass=1, supports=supports, **more)


@given(st.floats(0.05, 300), st.floats(-2, 12), st.floats(-2, 5), st.floats(0, 500))
def test_a_pinned_beam_of_any_size_has_its_closed_form_frequencies(length, log_ei, log_mass, bedding):
    ei, mass = 10**log_ei, 10**log_mass
    supports = [Support(0), Support(length)]
    beam = euler_bernoulli(
        length=length, stiffness=[ei], mass=mass, supports=supports, foundation=bedding * ei / length**4
    )
    assert natural_modes(beam, 8).omega == pytest.approx(
        np.sqrt((WAVES**4 + bedding) * ei / mass) / length**2, rel=1e-7
    )


@pytest.mark.parametrize(
    ("supports", "roots"),
    [
        ([Support(0, clamped=True)], [1.875104069, 4.694091133, 7.854757438]),
        ([Support(0, clamped=True), Support(1, clamped=True)], [4.730040745, 7.853204624, 10.99560784]),
        ([], [0, 0, 4.730040745]),
        ([Support(0), Support(0.5), Support(1)], [2 * np.pi, 2 * 3.926602312, 4 * np.pi]),
        ([Support(0, spring=1e9), Support(1)], [3.926602312, 7.068582746, 10.21017612]),
    ],
)
def test_supports_give_the_roots_of_their_frequency_equations(supports, roots):
    assert np.sqrt(natural_modes(unit_beam(supports), 3).omega) == pytest.approx(roots, rel=1e-7)


def test_a_tip_mass_obeys_its_frequency_equation():
    def equation(b):
        return 1 + np.cos(b) * np.cosh(b) + 0.3 * b * (np.cos(b) * np.sinh(b) - np.sin(b) * np.cosh(b))

    beam = unit_beam([Support(0, clamped=True)], point_masses=[PointMass(1, 0.3)])
    assert natural_modes(beam, 1).omega[0] == pytest.approx(brentq(equation, 1, 2) ** 2, rel=1e-8)


def test_moment_and_shear_of_a_mode_have_the_stated_signs():
    beam, x = unit_beam(PINNED), np.linspace(0, 1, 9)
    modes = natural_modes(beam, 4)
    amplitude = modes.evaluate(u, np.array([0.5]))[0, 0]
    assert abs(amplitude) == pytest.approx(np.sqrt(2))
    moment, shear = (modes.evaluate(beam.forces[name], x)[:, 0] / amplitude for name in ("moment", "shear"))
    assert moment == pytest.approx(np.pi**2 * np.sin(np.pi * x), abs=1e-5)
    assert shear == pytest.approx(np.pi**3 * np.cos(np.pi * x), abs=1e-3)


def test_the_moment_is_continuous_where_stiffness_jumps():
    beam = euler_bernoulli(length=1, stiffness=[1, 0.5, 1], mass=1, supports=PINNED)
    left, right = natural_modes(beam, 3).evaluate(beam.forces["moment"], 1 / 3 + np.array([-1e-9, 1e-9]))
    assert left[:2] == pytest.approx(right[:2], rel=1e-5)


@pytest.mark.parametrize("rotary", [1e-3, 1e-12])
def test_a_timoshenko_beam_follows_its_dispersion_relation(rotary):
    beam = timoshenko(length=1, stiffness=[1], mass=1, shear_stiffness=300, rotary_inertia=rotary, supports=PINNED)
    k = WAVES[:5]
    b, c = k**2 + 300 + rotary * 300 * k**2, 300 * k**4
    assert natural_modes(beam, 5).omega ** 2 == pytest.approx(2 * c / (b + np.sqrt(b**2 - 4 * rotary * c)), rel=1e-7)


def test_membrane_and_pinned_plate_have_navier_frequencies():
    squares = np.sort(np.add.outer((WAVES / 1.5) ** 2, WAVES**2).ravel())[:16]
    plate = kirchhoff_love(size=(1.5, 1), stiffness=1, mass=1, poisson=0.3, edges=["pinned"] * 4)
    assert natural_modes(plate, 16).omega == pytest.approx(squares, rel=1e-5)
    assert natural_modes(membrane(size=(1.5, 1), tension=1, mass=1), 16).omega ** 2 == pytest.approx(squares, rel=1e-5)


@pytest.mark.parametrize(
    ("edges", "omega"),
    [
        (["clamped"] * 4, [35.985, 73.394, 73.394, 108.217]),
        (["clamped", "free", "free", "free"], [3.4710, 8.5062, 21.284, 27.199]),
        (["pinned", "pinned", "free", "free"], [9.6314, 16.135, 36.726, 38.945]),
        (["free"] * 4, [0, 0, 0, 13.468]),
    ],
)
def test_square_plates_have_their_known_frequency_parameters(edges, omega):
    plate = kirchhoff_love(size=(1, 1), stiffness=1, mass=1, poisson=0.3, edges=edges)
    assert natural_modes(plate, 12).omega[:4] == pytest.approx(omega, rel=1e-4)


def test_the_plate_equation_follows_from_its_work():
    plate = kirchhoff_love(size=(1, 1), stiffness=1, mass=1, poisson=0.3, edges=["pinned"] * 4)
    biharmonic = u.d(X, X, X, X) + 2 * u.d(X, X, Y, Y) + u.d(Y, Y, Y, Y)
    assert not (plate.equations()["u"] - MASS * u.d(T, T) - STIFFNESS * biharmonic).terms
    mixed, v = plate.equations(auxiliary=True), field("v")
    assert not (mixed["u"] - MASS * u.d(T, T) + v.d(X, X) + v.d(Y, Y)).terms
    assert not (mixed["v"] - v - STIFFNESS * (u.d(X, X) + u.d(Y, Y))).terms
