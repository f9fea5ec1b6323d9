"""Exact time stepping of damped modes under a band-limited load.

A mode q̈ + 2ζωq̇ + ω²q = f is the first-order equation ż = λz + f, with z = q̇ − λ̄q and λ = −ζω + iω√(1 − ζ²).
The load between samples is Σ f[k] w(t − kh), where w is a low-pass pulse, so each step has the closed form
z[n+1] = exp(λh) z[n] + Σ g[j] f[n − j]. No frequency is warped, and nothing lies above the Nyquist frequency.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas

from twin_ingest.record import Array

Complex = NDArray[np.complex128]

PASSBAND = 0.4  # of the sample rate: the load is flat to here, and 100 dB down from 0.5
REACH = 34  # samples of load that a step needs on either side


def _pulse(samples: Array) -> Array:
    window = np.i0(10 * np.sqrt(np.clip(1 - (samples / (REACH - 1)) ** 2, 0, None))) / np.i0(10)
    return np.where(np.abs(samples) < REACH - 1, 0.9 * np.sinc(0.9 * samples) * window, 0.0)


_LAGS = np.arange(-REACH, REACH + 1.0)
_AREA = _pulse(_LAGS).sum()  # dividing by it passes a static load exactly
_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(16)
_WITHIN_STEP = (_POINTS + 1) / 2
_AT_SAMPLES = _pulse(_LAGS) / _AREA
_OVER_STEP = _pulse(_LAGS[:, None] + _WITHIN_STEP) * _WEIGHTS / 2 / _AREA


@dataclass(frozen=True, eq=False)
class Oscillators:
    omega: Array
    damping: Array
    step: float

    @cached_property
    def poles(self) -> Complex:
        return np.asarray(self.omega * (-self.damping + 1j * np.sqrt(1 - self.damping**2)), dtype=complex)

    def advance(self, state: Array, load: Array) -> tuple[Array, Array]:
        """From (q, q̇)[mode] and load[mode, time] with REACH more samples at each end: (q, q̇, q̈) and the next state."""
        count = load.shape[1] - 2 * REACH
        motion, after = np.empty((3, self.omega.size, count)), np.empty_like(state)
        band = np.empty((2, count + 1), dtype=complex, order="F")
        for mode, pole in enumerate(self.poles):
            taps = self.step * _OVER_STEP @ np.exp(pole * self.step * (1 - _WITHIN_STEP))
            z = np.empty(count + 1, dtype=complex)
            z[0] = state[1, mode] - pole.conjugate() * state[0, mode]
            z.real[1:], z.imag[1:] = (np.convolve(load[mode], part, "valid") for part in (taps.real, taps.imag))
            band[1] = -np.exp(pole * self.step)
            z = blas.ztbsv(1, band, z, lower=1, diag=1, overwrite_x=1)  # the recurrence, as a bidiagonal solve
            q = z.imag / pole.imag
            velocity = z.real + pole.real * q
            force = np.convolve(load[mode], _AT_SAMPLES, "valid")
            motion[0, mode], motion[1, mode], after[:, mode] = q[:-1], velocity[:-1], (q[-1], velocity[-1])
            motion[2, mode] = force + 2 * pole.real * velocity[:-1] - abs(pole) ** 2 * q[:-1]
        return motion, after

    def spread(self, intensity: float) -> Array:
        """The rms of (q, q̇, q̈)[mode] under white noise of that intensity; q̈ counts the resonance alone."""
        velocity = np.sqrt(intensity / (4 * self.damping * self.omega))
        return np.array([velocity / self.omega, velocity, velocity * self.omega])
