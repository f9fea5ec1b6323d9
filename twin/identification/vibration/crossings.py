"""Where traffic shows only a mode or two, the lowest two are sought in the ringing that the vehicles leave.

Slow ones leave little. The blind search may then miss the second mode, without which the supports cannot be checked,
or take a vehicle's own bounce for the first.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from twin.identification.vibration.doubts import SAME_SHAPE
from twin.modal.candidate import SIGNIFICANT
from twin.modal.faint import faint_mode
from twin.modal.resonance import Resonance
from twin.modal.survey import Survey
from twin.structure.reduced import ReducedModel
from twin.structure.sensors import TIME_DERIVATIVES
from twin_ingest.core.record import Channel

APART = 2.0  # the least ratio of the second frequency to the first, for each to be sought by itself
FIRST = np.array([0.6, 1.8])  # of the lowest resonance's frequency
SECOND = np.array([0.7, 1.15])  # of its expected one: as far as restraint, bedding or tension may have moved it


def with_ringing_after_crossings(model: ReducedModel, channels: Mapping[str, Channel], found: Survey) -> Survey:
    design = model.design
    apart = len(design.omega) > 1 and design.omega[1] >= APART * design.omega[0]
    if len(found.resonances) not in (1, 2) or found.findings or not apart:
        return found
    first, *others = found.resonances
    seen, expected = (shape * first.heard / design.peaks[0] for shape in (first.shape, design.shapes[0]))
    if abs(seen @ expected) ** 2 <= SAME_SHAPE * np.vdot(seen, seen).real * (expected @ expected):
        return found
    static = [None if one.measures in TIME_DERIVATIVES else channels.get(one.id) for one in model.sensors]
    lowest = faint_mode(static, first, FIRST * first.omega, design.shapes[0])
    if lowest and lowest.evidence > first.evidence and not any(_is_it(one, lowest) for one in found.resonances):
        first = lowest
    band = SECOND * first.omega * design.omega[1] / design.omega[0]
    if second := faint_mode(static, first, band, design.shapes[1], [first]):
        same = [one for one in others if _is_it(one, second)]
        others = [max([*same, second], key=lambda one: one.evidence), *(one for one in others if one not in same)]
    return replace(found, resonances=tuple(sorted([first, *others], key=lambda one: one.omega)))


def _is_it(blind: Resonance, sought: Resonance) -> bool:
    return abs(blind.omega - sought.omega) < blind.damping * blind.omega + SIGNIFICANT * blind.omega_std
