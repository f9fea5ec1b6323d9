"""Which peak is which mode: by shape and by the ratios between frequencies, hardly by the design value."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import orth

from twin.identification.model import FAINT, VISIBLE, Model, Prediction
from twin.identification.peaks import Peak
from twin.identification.refusal import RefusalError
from twin.identification.spectra import Complex, Spectra
from twin_ingest.record import Array

TOLERANCE = 0.03  # of a frequency: real members follow their theory about this well
SKIPPED_MODE = 0.03  # what a pairing loses for each visible mode that has no peak below one that has
DESIGN_PULL = 0.04  # and for each factor e between its stiffness and the design value
MARGIN = 0.04  # by which it must beat any other reading of the peaks
OTHER_STIFFNESS = 0.25  # ln of the factor from which a stiffness makes another reading


@dataclass(frozen=True, eq=False)
class Pairing:
    prediction: Prediction
    pairs: dict[int, Peak]  # by the index of the mode
    contested: bool  # another pairing, with another stiffness, does as well


def elastic_peaks(peaks: list[Peak], model: Model, spectra: Spectra) -> list[Peak]:
    """Without those of a free member bouncing on its suspension."""
    rigid = model.design.rigid

    def bounces(peak: Peak) -> bool:
        span = orth((rigid * peak.scale).T, 1e-6)
        return bool(span.shape[1] < np.count_nonzero(spectra.tops) - 1 and np.linalg.norm(peak.shape @ span) > 0.95)

    return [peak for peak in peaks if not (rigid.size and bounces(peak))]


def pair(peaks: list[Peak], model: Model, spectra: Spectra) -> Pairing:
    """Try every peak as every mode of every candidate member, and keep what explains the other peaks best."""
    candidates, reach = model.candidates
    trials = np.vstack([_trials(index, member, reach, peaks, spectra) for index, member in enumerate(candidates)])
    if not len(trials):
        raise RefusalError("No peak has the shape of a mode of this member. Check the sensors' positions and columns.")
    scores, _, _, stiffnesses, strongest_modes = trials.T
    score, index, shift, stiffness, strongest = trials[np.argmax(scores)]
    rivals = scores[(np.abs(stiffnesses - stiffness) > OTHER_STIFFNESS) & (strongest_modes != strongest)]
    prediction = model.predict(candidates[int(index)].parameters * np.exp(shift))
    return Pairing(prediction, _assign(peaks, prediction, spectra), bool((rivals > score - MARGIN).any()))


def _trials(index: int, member: Prediction, reach: float, peaks: list[Peak], spectra: Spectra) -> Array:
    """Rows of score, `index`, ln of the scaling, ln of the stiffness, and the mode given to the strongest peak."""
    likeness = _likeness(peaks, member, spectra)
    gaps = 2 * np.log(np.array([peak.omega for peak in peaks])[:, None] / member.omega)  # (peak, mode)
    slopes = np.maximum(member.slopes @ member.parameters, 1e-6)
    shifts = (gaps / slopes)[(np.abs(gaps / slopes) <= reach) & (likeness > 0.1)]
    weights = np.array([peak.prominence for peak in peaks])
    matches = likeness * np.exp(-(((gaps - shifts[:, None, None] * slopes) / (2 * TOLERANCE)) ** 2) / 2)
    weighted = matches * (weights / weights.sum())[:, None]  # (trial, peak, mode)
    explained = np.minimum(weighted.max(1).sum(1), weighted.max(2).sum(1))  # neither may count twice
    found = matches.max(1) > 0.1
    below_a_found_one = np.cumsum(found[:, ::-1], 1)[:, ::-1] > 0
    skipped = (below_a_found_one & ~found & (_best_visibility(member, spectra) > VISIBLE)).sum(1)
    stiffness = np.log(member.parameters[0]) + shifts
    scores = explained - np.minimum(SKIPPED_MODE * skipped, 0.2) - DESIGN_PULL * np.abs(stiffness)
    return np.column_stack(
        [scores, np.full(len(shifts), index), shifts, stiffness, matches[:, weights.argmax()].argmax(1)]
    )


def _likeness(peaks: list[Peak], member: Prediction, spectra: Spectra) -> Array:
    """(peak, mode): near 1 for the same shape, and still fair where a sensor's sign, scale or clock is wrong."""
    measured = np.array([peak.shape for peak in peaks])[:, None]
    expected = member.shapes * np.array([peak.scale for peak in peaks])[:, None]
    likeness = assurance(measured, expected)
    if (sensors := np.count_nonzero(spectra.tops)) > 1:
        all_but_one = 1 - np.eye(len(spectra.tops))[spectra.tops > 0] * (sensors > 2)
        sizes = np.abs(measured), np.abs(expected)
        shared, one, other = (
            product @ all_but_one.T for product in (sizes[0] * sizes[1], *np.square(np.broadcast_arrays(*sizes)))
        )
        likeness = np.maximum(likeness, 0.8 * (shared**2 / (one * other + 1e-300)).max(-1))
    return np.asarray(likeness**4 * (_best_visibility(member, spectra) > FAINT))


def _best_visibility(member: Prediction, spectra: Spectra) -> Array:
    """Of each mode, among the sensors in use."""
    return np.asarray(member.visibility[:, spectra.tops > 0].max(1))


def assurance(measured: Complex | Array, expected: Array) -> Array:
    """The modal assurance criterion along the last axis."""
    norms = np.square(np.abs(measured)).sum(-1) * np.square(expected).sum(-1)
    return np.asarray(np.abs((measured * expected).sum(-1)) ** 2 / (norms + 1e-300))


def _assign(peaks: list[Peak], member: Prediction, spectra: Spectra) -> dict[int, Peak]:
    """One peak to a mode, best first. A peak of unmistakable shape counts far from its place too, as misfit."""
    likeness = _likeness(peaks, member, spectra)
    distance = np.abs(np.log(np.array([peak.omega for peak in peaks])[:, None] / member.omega))
    weights = np.array([peak.prominence for peak in peaks])[:, None]
    # A weak peak may be torsion, a harmonic or the rig, so it must lie closer.
    near = likeness * np.exp(-((distance / (TOLERANCE * np.maximum(weights / weights.max(), 0.25))) ** 2) / 2)
    displaced = (
        (likeness > 0.7) & (distance < 0.6) & (np.count_nonzero(spectra.tops) > 2) & (weights > weights.max() / 2)
    )
    # Above the highest mode that is in its place, such a peak is more likely an alias.
    displaced &= np.arange(len(member.omega)) < np.flatnonzero((near > 0.04).any(0)).max(initial=0)
    merit = np.where(near > 0.04, near * weights, 1e-3 * displaced * (1 - distance))
    pairs = {}
    while merit.any():
        peak, mode = np.unravel_index(merit.argmax(), merit.shape)
        pairs[int(mode)] = peaks[peak]
        merit[peak], merit[:, mode] = 0, 0
    return pairs
