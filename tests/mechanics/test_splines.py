import numpy as np
import pytest
from scipy.interpolate import BSpline

from twin_models.mechanics.splines import DEGREE, b_splines


@pytest.mark.parametrize("derivative", range(5))
def test_splines_agree_with_scipy_at_kinks_ends_and_between(derivative):
    random = np.random.default_rng(derivative)
    mesh = np.r_[0, np.sort(random.uniform(0, 24, 9)), 24]
    knots = np.sort(np.r_[mesh, np.repeat([0, 24], DEGREE), np.repeat(mesh[4], DEGREE - 1)])
    x = np.r_[mesh, random.uniform(0, 24, 50)]
    expected = BSpline(knots, np.eye(len(knots) - DEGREE - 1), DEGREE)(x, derivative)
    np.testing.assert_allclose(b_splines(knots, x, derivative), expected, atol=1e-12 * np.abs(expected).max())
