"""The spectrum of a lorry's bounce, from loads that are seen directly."""

import numpy as np
import pytest

from twin.traffic.suspension import shown_bounce

TIME = (np.arange(200) + 0.5) / 50
HERTZ = np.arange(1, 80) / 8
WAVES = np.sqrt(2) * np.cos(2 * np.pi * np.outer(HERTZ, TIME))
ON_DECK = np.sin(np.pi * ((TIME - 0.8) / 2.4).clip(0, 1))
SWINGS = 20 * np.einsum("ab,ct->acbt", np.eye(2), WAVES * ON_DECK).reshape(2, len(WAVES), -1)


def shown(hertz, phases, seed):
    loads = np.sqrt(2) * np.sin(2 * np.pi * hertz * TIME + np.c_[phases])
    return shown_bounce(HERTZ, SWINGS, (20 * loads * ON_DECK).ravel() + np.random.default_rng(seed).normal(size=400))


@pytest.mark.parametrize("seed", range(4))
def test_axles_that_swing_together_show_their_frequency_and_size(seed):
    hertz, phase = np.random.default_rng(seed).uniform([1.4, 0], [3.6, 6])
    bounce = shown(hertz, [phase, phase], seed)
    assert HERTZ[bounce.shared.argmax()] == pytest.approx(hertz, rel=0.1)
    assert np.square(bounce.shared).sum() == pytest.approx(1, rel=0.3)
    assert np.square(bounce.own[HERTZ < 5]).sum() < 0.05


def test_a_body_that_pitches_swings_each_axle_by_itself():
    bounce = shown(2.4, [0, 2], 0)
    assert HERTZ[bounce.own.argmax()] == pytest.approx(2.4, rel=0.1)
    assert np.square(bounce.shared).sum() < 0.05
