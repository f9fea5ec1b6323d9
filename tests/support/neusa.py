"""Small problems for the D-NeuSA tests."""

import numpy as np
import torch
from scipy.integrate import solve_ivp

from twin_models.neusa.closure import Closure

CPU = torch.device("cpu")


def tensor(values, device=CPU):
    return torch.tensor(np.asarray(values), dtype=torch.float64, device=device)


def relative_error(found, truth):
    return float(np.linalg.norm(np.asarray(found) - np.asarray(truth)) / np.linalg.norm(truth))


def integrate(slope, start, times, tolerance=1e-11):
    """(time, state) by SciPy."""
    span = (0, times[-1])
    return solve_ivp(slope, span, start, "DOP853", times, rtol=tolerance, atol=tolerance).y.T


def released(restoring, omega=16.0, samples=900):
    """At 100 Hz. `restoring` takes displacement and velocity / ω, and is 1 × displacement for a linear spring."""

    def slope(_, state):
        return [state[1], -0.016 * omega * state[1] - omega**2 * restoring(state[0], state[1] / omega)]

    return integrate(slope, [1, 0], np.arange(samples) / 100, 1e-8)[:, 0]


def stiffening_closure(mode, device=CPU):
    parts = ([1, 19], [[3], [0]], [-2], [[0], [0], [-150], [0]])
    return Closure((mode,), *(tensor(part, device) for part in parts))
