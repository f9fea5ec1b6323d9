"""Errors that move every frequency alike, and so leave the modes in agreement with each other."""

from collections.abc import Sequence

import numpy as np

from twin.identification.model import Model
from twin.identification.peaks import Peak
from twin.identification.separation import MeasuredMode
from twin_models.spinn.recorded.problem import Part

SIGNIFICANT = 4.5  # standard deviations


def stretch(model: Model, modes: Sequence[MeasuredMode], parts: Sequence[Part], gain_std: float) -> float:
    """The share by which the shapes say that the member is longer than the file has it, or 0 if they do not.

    That is a wrong length, or a clamp that gives: it acts like a rigid one a little further out.
    """
    size, sensors = np.array(model.form.space.member.size), len(model.sensors)
    offsets = np.array([sensor.position for sensor in model.sensors]).T - size[:, None] / 2
    rows, targets = [np.eye(sensors, sensors + 2 * len(size)) / gain_std], [np.zeros(sensors)]
    for mode, part in zip(modes, parts, strict=True):
        expected, slopes = part.rows @ part.start, model.gradients @ part.start * mode.scale
        columns = np.c_[part.measured - expected, np.diag(expected), slopes.T * size, -(slopes * offsets).T]
        whitened = np.linalg.solve(np.linalg.cholesky(part.covariance), columns)
        rows.append(whitened[:, 1:])
        targets.append(whitened[:, 0])
    design, target = np.vstack(rows), np.concatenate(targets)
    freedom = len(target) - len(parts) - design.shape[1]
    if freedom < 0:
        return 0.0
    inverse = np.linalg.solve(design.T @ design + np.eye(design.shape[1]), design.T)
    scatter = max(1.0, np.square(target - design @ inverse @ target).sum() / max(freedom, 1))
    along_each_axis, std = inverse[-len(size) :] @ target, np.sqrt(scatter * np.square(inverse[-len(size) :]).sum(1))
    return float(np.mean(along_each_axis * (np.abs(along_each_axis) > SIGNIFICANT * std)))


def split(paired: Sequence[Peak], peaks: Sequence[Peak]) -> float:
    """The share by which the stiffness changed within the record, if several peaks have twins at one ratio."""
    ratios = []
    for peak in paired:
        twins = [
            np.log(other.omega / peak.omega)
            for other in peaks
            if other not in paired
            and abs(np.log(other.omega / peak.omega)) < 0.25
            and other.prominence > 0.6 * peak.prominence
            and abs(np.vdot(other.shape, peak.shape)) > 0.97
        ]
        ratios += twins * (len(twins) == 1)
    alike = [abs(one) for one in ratios if sum(abs(abs(one) - abs(other)) < 0.01 for other in ratios) > 1]
    return float(2 * max(alike, default=0.0))
