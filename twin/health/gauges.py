"""Each structure's gauge, kept while its stiffness and tare are current."""

import math

from twin.health.baselines import Baselines
from twin.health.gauge import Gauge
from twin.live.results import Results
from twin.live.state import State
from twin.structure import Structure


class Gauges:
    def __init__(self, state: State) -> None:
        self._results, self._baselines = Results(state), Baselines(state)
        self._latest: dict[str, Gauge] = {}

    def at(self, structure: Structure, time: float) -> Gauge:
        """On the last member identified by then; failing that on the newest, or on the design."""
        result = self._results.latest(structure.id, until=time, answered=True)
        result = result or self._results.latest(structure.id, answered=True)
        # Zones and sensor findings belong to the structure file as it then was.
        found = result.identification if result and result.structure_digest == structure.digest else None
        baseline = self._baselines.current(structure.id)
        return Gauge(structure, found, baseline.tare_of(structure) if baseline else {})

    def latest(self, structure: Structure) -> Gauge:
        """Kept until `forget` says that a result or a baseline has come."""
        if (gauge := self._latest.get(structure.id)) is None:
            gauge = self._latest[structure.id] = self.at(structure, math.inf)
        return gauge

    def forget(self, structure_id: str) -> None:
        self._latest.pop(structure_id, None)
