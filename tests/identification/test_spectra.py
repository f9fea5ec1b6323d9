"""The common transform, against the sum that defines it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.trials import span
from twin.identification.spectra import transform
from twin_ingest.record import Channel


@given(st.integers(0, 1000), st.floats(37, 190), st.floats(0, 1), st.floats(0, 0.15))
def test_a_tone_has_one_amplitude_and_phase_at_any_rate_offset_and_jitter(seed, rate, offset, jitter):
    rng, even = np.random.default_rng(seed), np.arange(4000) / 200
    uneven = (np.arange(int(20 * rate) - 1) + offset + jitter * rng.random(int(20 * rate) - 1)) / rate
    omega = 2 * np.pi * 5
    channels = {"s1": Channel(even, np.cos(omega * even + 1)), "s2": Channel(uneven, np.cos(omega * uneven + 1))}
    spectra, findings = transform(span(places=(3, 6)).sensors, channels)
    first, second = spectra.values[:, round(omega / spectra.step)] / spectra.sensitivity
    assert not findings
    assert abs(first) == pytest.approx(10, rel=0.04)
    assert second == pytest.approx(first, rel=0.01)
