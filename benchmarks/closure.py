"""Forecast 3 s from 6 s of a noisy nonlinear decay, with the closure network and with the best linear model.

Also times the modal solve. PYTHONPATH=models python benchmarks/closure.py
"""

import time

import numpy as np
import torch
from scipy.integrate import solve_ivp

from twin_models.neusa.closure_fit import fit_closure
from twin_models.neusa.linear import Oscillators
from twin_models.neusa.modal import respond

DRAWS, STEP, RECORDED, AHEAD, NOISE = 5, 0.01, 600, 300, 1e-3
RESTORING = {  # of displacement, velocity / ω, and a joint's elastic slip
    "hardening": lambda u, v, slip: u + 0.7 * u**3,
    "softening": lambda u, v, slip: u - 0.3 * u**3,
    "breathing crack": lambda u, v, slip: u * (0.7 if u > 0 else 1),
    "gap": lambda u, v, slip: u + 0.8 * (u - np.clip(u, -0.3, 0.3)),
    "friction": lambda u, v, slip: u + 0.004 * np.tanh(v / 0.01),
    "slipping joint": lambda u, v, slip: u + 0.05 * slip,
}


def released(restoring, omega):
    def slope(_, state):
        u, velocity, slip = state
        sticking = 1 - (slip * velocity > 0) * (slip / 0.1) ** 4
        return [
            velocity,
            -0.016 * omega * velocity - omega**2 * restoring(u, velocity / omega, slip),
            sticking * velocity,
        ]

    times = STEP * np.arange(RECORDED + AHEAD)
    return solve_ivp(slope, (0, times[-1]), [1, 0, 0.1], t_eval=times, rtol=1e-8, atol=1e-10).y[0]


def linear_forecast(record):
    """A damped wave with a level, fitted to the record's last third by search over frequency and decay."""
    times = STEP * np.arange(-RECORDED // 3, AHEAD)
    best = (np.inf, None)
    for rate in (np.linspace(0, -0.6, 13)[:, None] + 1j * np.linspace(10, 32, 441)).ravel():
        wave = np.exp(rate * times)
        columns = np.c_[wave.real, wave.imag, np.ones_like(times)]
        weights, (misfit,), *_ = np.linalg.lstsq(columns[:-AHEAD], record[-RECORDED // 3 :])
        best = min(best, (misfit, columns[-AHEAD:] @ weights), key=lambda pair: pair[0])
    return best[1]


def draw(restoring, seed):
    rng = np.random.default_rng(seed)
    omega = rng.uniform(14, 22)
    past, future = np.split(released(restoring, omega), [RECORDED])
    record = past + NOISE * rng.standard_normal(RECORDED)
    oscillators = Oscillators(*torch.tensor([[omega * rng.uniform(0.85, 1.15)], [0.015]], dtype=torch.float64))
    started = time.process_time()
    fit = fit_closure(oscillators, torch.from_numpy(record)[:, None], STEP)
    seconds = time.process_time() - started
    unloaded = torch.zeros(AHEAD + 1, 1, dtype=torch.float64)
    found = respond(oscillators, unloaded, STEP, start=fit.state, closure=fit.closure).displacement[1:, 0] + fit.offset
    errors = np.array([found.numpy(), linear_forecast(record)]) - future
    covered = np.mean(np.abs(errors[0]) <= 2 * fit.deviation(AHEAD + 1)[1:, 0, 0].numpy())
    return *(np.linalg.norm(errors, axis=1) / np.linalg.norm(future)), covered, seconds, fit.closure


def time_response(modes, closure):
    oscillators = Oscillators(19 * torch.arange(1.0, modes + 1).double(), torch.full((modes,), 0.01).double())
    force = torch.linspace(0, 170, 32001).sin().double()[:, None].repeat(1, modes)
    started = time.process_time()
    respond(oscillators, force, 1 / 3200, closure=closure, every=16)
    return time.process_time() - started


torch.set_num_threads(1)
for name, restoring in RESTORING.items():
    ours, linear, covered, seconds, closures = zip(*(draw(restoring, seed) for seed in range(DRAWS)), strict=True)
    print(
        f"{name}: closure {np.median(ours):.1%} (worst {max(ours):.1%}), linear {np.median(linear):.1%},"
        f" within two deviations {np.mean(covered):.0%}, fit {np.median(seconds):.2f} s"
    )
for modes, closure in ((40, None), (500, None), (40, closures[0])):
    print(f"10 s of {modes} modes, {'a' if closure else 'no'} closure: {time_response(modes, closure):.3f} s")
