"""The structure file: a member, its sensors and its limits, held in SI units."""

from twin.structure.description import Structure, load_structure
from twin.structure.limits import Detail, Limits
from twin.structure.members import Beam, Edges, Membrane, Plate, PointMass, Support
from twin.structure.sensors import SI_UNITS, Measure, Sensor

__all__ = [
    "SI_UNITS",
    "Beam",
    "Detail",
    "Edges",
    "Limits",
    "Measure",
    "Membrane",
    "Plate",
    "PointMass",
    "Sensor",
    "Structure",
    "Support",
    "load_structure",
]
