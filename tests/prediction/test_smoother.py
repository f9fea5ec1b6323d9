import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from twin.prediction.smoother import ambient_gain, reading_stencils, smooth, swing_stencils


@given(st.integers(0, 1000), st.integers(1, 4))
def test_banded_solve_is_the_dense_least_squares(seed, modes):
    random, times, equations = np.random.default_rng(seed), 9, 3 * modes + 1
    stencils, precision = random.normal(size=(equations, 3, modes)), random.uniform(0.5, 2, (times, equations))
    targets = random.normal(size=(1, times, equations))
    dense = np.zeros((times, equations, times + 2, modes))
    for time in range(times):
        dense[time, :, time : time + 3] = precision[time, :, None, None] * stencils
    dense = dense.reshape(times * equations, -1)
    found = smooth(stencils, precision, targets)
    assert found.path.ravel() == pytest.approx(np.linalg.lstsq(dense, targets.ravel())[0], abs=1e-8)
    spread = found.end_spread.reshape(2 * modes, -1)
    assert spread @ spread.T == pytest.approx(np.linalg.inv(dense.T @ dense)[-2 * modes :, -2 * modes :], abs=1e-8)


@given(st.floats(0.02, 2.8), st.floats(0.001, 0.3), st.integers(1, 9))
def test_stencils_are_exact_for_free_vibration(angle, damping, block):
    exponent, step = np.array([angle * (1j - damping)]), 0.01
    wave = (np.exp(exponent * np.arange(-1, 2) + 0.4j)).real
    mean = np.exp(exponent * (np.arange(block) - (block - 1) / 2) / block + 0.4j).mean()
    for order, stencil in enumerate(reading_stencils(exponent, step, block)):
        scaled = wave @ stencil[:, 0] * (step / angle) ** order
        assert scaled == pytest.approx((mean * (exponent[0] / angle) ** order).real, abs=1e-8)
    assert wave @ swing_stencils(exponent)[:, 0] == pytest.approx(0, abs=1e-12)


def test_ambient_gain_is_the_energy_of_the_impulse_response():
    exponent = np.array([0.3j - 0.01])
    impulse = np.exp(exponent * np.arange(5000)).imag / np.exp(exponent).imag
    assert ambient_gain(exponent)[0] == pytest.approx(np.sum(impulse**2))
