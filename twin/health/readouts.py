"""Each day's last corrected change, stored so that a fleet's overview recomputes nothing."""

from collections import defaultdict

import numpy as np

from twin.health.reference import Comparison
from twin.health.series import DAY
from twin.live.state import Schema, State

DAYS_KEPT = 60

SCHEMA = Schema(
    "readouts",
    (
        """CREATE TABLE readouts (
            structure TEXT, day INTEGER, time REAL NOT NULL, change REAL,
            PRIMARY KEY (structure, day)) WITHOUT ROWID""",
    ),
)


class Readouts:
    def __init__(self, state: State) -> None:
        state.require(SCHEMA)
        self._state = state

    def add(self, structure: str, comparison: Comparison, since: float) -> None:
        days = comparison.time // DAY
        last = (np.diff(days, append=np.inf) > 0) & (comparison.time >= since)
        rows = zip(days[last], comparison.time[last], comparison.corrected[last], strict=True)
        with self._state.transaction() as database:
            database.executemany("REPLACE INTO readouts VALUES (?, ?, ?, ?)", [(structure, *row) for row in rows])
            database.execute("DELETE FROM readouts WHERE structure = ? AND day <= ?", (structure, days[-1] - DAYS_KEPT))

    def clear(self, structure: str) -> None:
        self._state.query("DELETE FROM readouts WHERE structure = ?", (structure,))

    def fleet(self) -> dict[str, list[tuple[float, float | None]]]:
        """By structure, oldest first: the time and the change, which is None where it could not be corrected."""
        readouts = defaultdict(list)
        for structure, time, change in self._state.query("SELECT structure, time, change FROM readouts ORDER BY 1, 2"):
            readouts[structure].append((time, change))
        return readouts
