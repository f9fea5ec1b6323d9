"""Displacement, acceleration, moments and shears anywhere on a member, from what its sensors read."""

from twin.forces.estimator import ForceEstimator, estimate_forces
from twin.forces.results import Forces, ModalState

__all__ = ["ForceEstimator", "Forces", "ModalState", "estimate_forces"]
