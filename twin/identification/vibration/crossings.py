"""Where traffic shows two modes at most, the lowest two are sought in the ringing that the vehicles leave.

Slow ones leave little. The blind search may then miss the second mode, without which the supports cannot be checked,
or miss the first and take a vehicle's own bounce for it. A peak that comes and goes with the vehicles, and does
not ring on, is their hop.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from twin.identification.vibration.doubts import SAME_SHAPE
from twin.identification.vibration.priors import FAINT_EVIDENCE
from twin.modal.candidate import SIGNIFICANT
from twin.modal.faint import faint_mode
from twin.modal.pauses import Crossings
from twin.modal.resonance import Resonance
from twin.modal.survey import Survey
from twin.structure.reduced import ReducedModel, SensedModes
from twin.structure.sensors import TIME_DERIVATIVES
from twin_ingest.core.record import Channel

APART = 2.0  # the least ratio of the second frequency to the first, for each to be sought by itself
FIRST = np.array([0.6, 1.8])  # of the frequency of a resonance with its shape, or else of the design's
SECOND = np.array([0.7, 1.15])  # of its expected one: as far as restraint, bedding or tension may have moved it


def with_ringing_after_crossings(model: ReducedModel, channels: Mapping[str, Channel], found: Survey) -> Survey:
    design, blind = model.design, found.resonances
    apart = len(design.omega) > 1 and design.omega[1] >= APART * design.omega[0]
    if len(blind) > 2 or found.findings or not apart:
        return found
    firsts = [one for one in blind[:1] if _is_like(design, 0, one)]
    others = list(blind[len(firsts) :])
    if not (firsts or all(_is_like(design, 1, one) for one in others[:1])):
        return found
    static = [None if one.measures in TIME_DERIVATIVES else channels.get(one.id) for one in model.sensors]
    roughly = firsts[0].omega if firsts else design.omega[0]
    if (crossings := Crossings.found(static, design.shapes[0] / design.peaks[0] ** 2, roughly)) is None:
        return found
    lowest = faint_mode(crossings, FIRST * roughly, design.shapes[0])
    # No other mode bears this one out, so it must be more than faint.
    if lowest and lowest.rings and lowest.evidence > FAINT_EVIDENCE and not any(_is_it(one, lowest) for one in blind):
        firsts.append(lowest)
    if not (first := max(firsts, key=lambda one: one.evidence, default=None)):
        return found
    band = SECOND * first.omega * design.omega[1] / design.omega[0]
    if second := faint_mode(crossings, band, design.shapes[1], [first]):
        same = [one for one in others if _is_it(one, second)]
        others = [max([*same, second], key=lambda one: one.evidence), *(one for one in others if one not in same)]
    others = [one for one in others if one.rings or (second and _is_it(one, second)) or not crossings.drive(one)]
    return replace(found, resonances=tuple(sorted([first, *others], key=lambda one: one.omega)))


def _is_like(member: SensedModes, mode: int, resonance: Resonance) -> bool:
    seen, expected = (shape * resonance.heard / member.peaks[mode] for shape in (resonance.shape, member.shapes[mode]))
    return bool(abs(seen @ expected) ** 2 > SAME_SHAPE * np.vdot(seen, seen).real * (expected @ expected))


def _is_it(blind: Resonance, sought: Resonance) -> bool:
    return abs(blind.omega - sought.omega) < blind.damping * blind.omega + SIGNIFICANT * blind.omega_std
