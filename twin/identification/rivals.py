"""Errors that move every frequency alike, and so leave the modes in agreement with each other."""

from collections.abc import Sequence

import numpy as np

from twin.identification.model import Model
from twin.identification.separation import MeasuredMode
from twin_models.spinn.recorded.problem import Part

SIGNIFICANT = 4.5  # standard deviations
USUAL_GAIN = 0.015  # how well a sensor's calibration is known
LEAST_CHANGE = 0.01  # of the stiffness


def stretch(model: Model, modes: Sequence[MeasuredMode], parts: Sequence[Part]) -> tuple[float, float]:
    """The share by which the shapes say that the member is longer than the file has it, or 0.

    That is a wrong length, or a clamp that gives: it acts like a rigid one a little further out. The second value is
    the deviation of that share along the axes that have a clamp, or 0 if none has.
    """
    member = model.form.space.member
    size, sensors = np.array(member.size), len(model.sensors)
    clamped = sorted({hold.axis for hold in member.held if hold.order or hold.field != "u"})
    offsets = np.array([sensor.position for sensor in model.sensors]).T - size[:, None] / 2
    rows, targets = [np.eye(sensors, sensors + 2 * len(size)) / USUAL_GAIN], [np.zeros(sensors)]
    for mode, part in zip(modes, parts, strict=True):
        expected, slopes = part.rows @ part.start, model.gradients @ part.start * mode.scale
        columns = np.c_[part.measured - expected, np.diag(expected), slopes.T * size, -(slopes * offsets).T]
        whitened = np.linalg.solve(np.linalg.cholesky(part.covariance), columns)
        rows.append(whitened[:, 1:])
        targets.append(whitened[:, 0])
    design, target = np.vstack(rows), np.concatenate(targets)
    freedom = len(target) - len(parts) - design.shape[1]
    if freedom < 0:
        return 0.0, np.inf if clamped else 0.0
    inverse = np.linalg.solve(design.T @ design + np.eye(design.shape[1]), design.T)
    scatter = max(1.0, np.square(target - design @ inverse @ target).sum() / max(freedom, 1))
    by_axis = inverse[-len(size) :]
    longer, std = by_axis @ target, np.sqrt(scatter) * np.linalg.norm(by_axis, axis=1)
    at_clamps = np.sqrt(scatter) * np.linalg.norm(by_axis[clamped].mean(0)) if clamped else 0.0
    return float(np.mean(longer * (np.abs(longer) > SIGNIFICANT * std))), float(at_clamps)


def change(modes: Sequence[MeasuredMode]) -> float:
    """The share by which stiffness over mass differs between the record's start and its end, or 0 if it may not."""
    courses = [mode.course for mode in modes if mode.course is not None]
    if len(courses) < 2:
        return 0.0
    course = np.median([course - np.median(course) for course in courses], axis=0)
    scatter, quarter = np.median(np.abs(np.diff(course))), len(course) // 4
    difference = abs(np.median(course[-quarter:]) - np.median(course[:quarter]))
    return float(2 * difference) if difference > max(6 * scatter, LEAST_CHANGE / 2) else 0.0
