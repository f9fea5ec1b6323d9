"""Simulated years of results from a sound structure. Its physics is deliberately not the model that is fitted."""

import numpy as np

from twin.health.series import HOUR, Series

START = 1_735_689_600.0  # 2025-01-01


def _smooth(values, hours):
    kernel = np.exp(-np.arange(6 * hours) / hours)
    return np.convolve(np.pad(values, (kernel.size - 1, 0), "edge"), kernel / kernel.sum(), "valid")


def _wander(rng, size, hours):
    return _smooth(rng.standard_normal(size + 6 * hours), hours)[6 * hours :] * np.sqrt(2 * hours)


def seasons(seed, years=2.0, *, noise=0.002, wander=0.0007, mean=10.0):
    """Hourly results, with two thermal masses, a curved law, a soft frost, a slow wander and a few stray results."""
    rng, hours = np.random.default_rng(seed), np.arange(round(years * 8760))
    air = mean - 10 * np.cos(2 * np.pi * hours / 8760) - 4 * np.cos(2 * np.pi * hours / 24)
    air += 3 * _wander(rng, hours.size, 72)
    core = 0.8 * _smooth(air, 4) + 0.2 * _smooth(air, 30)
    frost = 0.12 * np.tanh(np.logaddexp(0, -2 * core) / 30)
    relative = 1 - 0.0012 * core + 1e-5 * (core - 10) ** 2 + frost
    relative += wander * _wander(rng, hours.size, 48) + noise * rng.standard_normal(hours.size)
    relative *= np.where(rng.random(hours.size) < 0.005, rng.uniform(0.7, 3.2, hours.size), 1)
    temperature = np.round(air + 0.2 * rng.standard_normal(hours.size), 1)
    return Series(START + hours * HOUR, 2e9 * relative, np.where(rng.random(hours.size) < 0.02, np.nan, temperature))


def weakened(series, loss):
    return Series(series.time, series.stiffness * (1 - loss), series.temperature)
