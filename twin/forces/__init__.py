"""Displacement, acceleration, moments and shears anywhere on a member, from what its sensors read."""

from twin.forces.estimator import ForceEstimator, Forces, ModalState, estimate_forces

__all__ = ["ForceEstimator", "Forces", "ModalState", "estimate_forces"]
