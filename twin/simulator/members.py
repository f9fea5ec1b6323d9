"""A member as finite-element matrices, whatever its kind."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from twin.simulator.mesh import Matrix
from twin.structure.fitted import Fitted, starting_value
from twin_ingest.core.record import Array

Field = Callable[[Array], Matrix]  # from [point, axis] to [point, unknown]


@dataclass(frozen=True, eq=False)
class ElementModel:
    """A meshed member: its matrices, its supports, and the fields that can be read from its unknowns."""

    stiffness: Matrix
    mass: Matrix
    held: Sequence[int]  # unknowns that the supports keep at zero
    motions: Mapping[str, Field]  # displacement, and rotation and curvature by direction
    forces: Mapping[str, Field]
    frequency_scale: float  # rad/s; no elastic mode of a bare member lies below it
    dashpots: Matrix | None = None  # of tuned dampers
    tuned_mass: Matrix | None = None  # their share of the mass, on which the member's own damping does not act
    bubbles: Sequence[int] = ()  # of its elements in bending


def truth(stated: Fitted | None, if_unknown: float) -> float:
    """What a stiffness of the file is taken to be; 0 for one that it leaves out."""
    return starting_value(stated or 0.0, if_unknown)


def zone_of(edges: Sequence[float], x: Array) -> np.ndarray:
    """Among zones with these edges, ends included. A point on an edge counts to the zone on its right."""
    return np.searchsorted(edges[1:-1], x.ravel() + 1e-12 * edges[-1])
