"""Tallies every stored sample once its window has a result, whatever the schedule, and again if late ones come."""

import math
from contextlib import suppress
from time import time

from twin.health.exceedances import Exceedances
from twin.health.fatigue import count_cycles
from twin.health.gauge import Response
from twin.health.gauges import Gauges
from twin.health.series import HOUR
from twin.health.tallies import BLOCK, Tallies, Tally
from twin.live.marks import Mark
from twin.live.state import Schema, State
from twin.live.window import utc
from twin.structure import Structure
from twin_ingest.errors import NoAnswerError
from twin_ingest.record import Channel
from twin_ingest.store import Store

SETTLING = 10.0  # seconds after a block's end, for the samples that its last seconds are estimated with
LONGEST_WAIT = HOUR  # for a result

SCHEMA = Schema(
    "untallied",
    (
        """CREATE TABLE untallied (
            structure TEXT, start INTEGER, first REAL NOT NULL, noted REAL NOT NULL,
            PRIMARY KEY (structure, start)) WITHOUT ROWID""",
    ),
)


class Counting:
    def __init__(self, state: State, samples: Store, gauges: Gauges, exceedances: Exceedances) -> None:
        state.require(SCHEMA)
        self._state, self._samples, self._gauges, self._exceedances = state, samples, gauges, exceedances
        self._tallies, self._cursor = Tallies(state), Mark(state, "tallied")

    def due(self, most: int) -> list[tuple[str, int]]:
        """Blocks by structure and start, taking structures in turn so that a backfill holds up no other."""
        self._note_arrivals()
        return self._state.query(
            """SELECT structure, start FROM untallied AS block
            WHERE ?1 - start NOT BETWEEN ?2 AND ?2 + ?3 AND (noted < ?1 - ?4 OR EXISTS
                (SELECT 1 FROM results WHERE structure = block.structure AND end > block.first))
            ORDER BY row_number() OVER (PARTITION BY structure ORDER BY start) LIMIT ?5""",
            (time(), BLOCK, SETTLING, LONGEST_WAIT, most),
        )

    def count(self, structure: Structure, start: int) -> None:
        gauge, end = self._gauges.at(structure, start + BLOCK), start + BLOCK
        record = self._samples.window(structure.id, utc(start - gauge.context), utc(end + gauge.context))
        channels = record.between(gauge.context, gauge.context + BLOCK).channels
        sampled = {
            sensor.id: _sampled(channels[sensor.column], slow=sensor.measures == "temperature")
            for sensor in structure.sensors
            if sensor.column in channels
        }
        response = Response()
        with suppress(NoAnswerError):  # no sensor shows the motion, so the time counts as not covered
            response = gauge.measure(record, start, end)
        if response.approaches or response.strays:
            newest = max(extent.latest.timestamp() for extent in self._samples.extents(structure.id).values())
            self._exceedances.record(structure.id, response, newest)
        shaking = response.envelopes.get("acceleration")
        tally = Tally(
            sampled=sampled,
            counted=response.seconds,
            points=gauge.points.tolist() if response.envelopes else [],
            envelopes=response.envelopes,
            peak_accelerations=[shaking.largest] if shaking else [],
            cycles={detail: count_cycles(stress) for detail, stress in response.stresses.items()},
            notes=list(response.notes),
        )
        self._tallies.put(structure.id, start, tally)
        self._tallies.close_days(structure.id, keep_open=start)

    def done(self, structure_id: str, start: int) -> None:
        self._state.query("DELETE FROM untallied WHERE (structure, start) = (?, ?)", (structure_id, start))

    def _note_arrivals(self) -> None:
        spans, cursor = self._samples.changes(self._cursor.get())
        blocks: dict[tuple[str, int], float] = {}
        for span in spans:
            first, last = span.start.timestamp(), span.end.timestamp()
            for start in range(int(first // BLOCK) * BLOCK, math.floor(last) + 1, BLOCK):
                blocks[span.structure, start] = min(blocks.get((span.structure, start), math.inf), max(first, start))
        if blocks:
            with self._state.transaction() as database:
                database.executemany(
                    """INSERT INTO untallied VALUES (?, ?, ?, ?)
                    ON CONFLICT DO UPDATE SET first = excluded.first WHERE excluded.first < first""",
                    [(*key, first, time()) for key, first in blocks.items()],
                )
                self._cursor.set(cursor)


def _sampled(channel: Channel, *, slow: bool) -> float:
    """Seconds. One temperature speaks for a whole block."""
    if slow:
        return BLOCK * bool(channel.time.size)
    return min(channel.time.size / channel.rate, BLOCK) if channel.time.size > 1 else 0.0
