"""A finite-element structure with loads, weather, damage and sensors. It shares no equations with the identifier.

run = Simulation(structure, loads=[Ambient(), Traffic()], seed=1).run(600)
run.record, run.truth([(12.0,)])["moment"]
"""

from twin.simulator.conditions import Damage, Weather
from twin.simulator.loads import Ambient, Decay, Load, LoadTest, PointLoad, Traffic
from twin.simulator.simulation import Run, Simulation

__all__ = ["Ambient", "Damage", "Decay", "Load", "LoadTest", "PointLoad", "Run", "Simulation", "Traffic", "Weather"]
