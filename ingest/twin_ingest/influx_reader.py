"""Reading what the forwarder has written to InfluxDB. Times are nanoseconds."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from twin_ingest.block import SECOND, Block, Stream, joined, nanoseconds
from twin_ingest.errors import InputError
from twin_ingest.influx import LONGEST_QUERY, Influx
from twin_ingest.monitoring import aged
from twin_ingest.rollups import Buckets
from twin_ingest.spans import Cursor, Spans, extend, listed
from twin_ingest.status import Extent, Extents, Span, Status

FIRST_LOOK = 3600 * SECOND  # a new cursor takes what arrived before this as one span
REPORT_VERSION = 1
STATUS = TypeAdapter(Status)


class InfluxReader:
    """For samples that have left the journal or that another machine ingests."""

    def __init__(self, influx: Influx) -> None:
        self.influx = influx

    def samples(self, stream: Stream, start: int, end: int) -> Block:
        blocks = []
        for rows in self._rows('SELECT "value" FROM samples', stream, start, end):
            times, values = zip(*rows, strict=True)
            blocks.append(Block(np.array(times, np.int64), stream.own_unit(np.array(values, np.float64))))
        return joined(blocks)

    def buckets(self, stream: Stream, width: int, start: int, end: int) -> Buckets:
        select = f'SELECT "min", "max", "mean", "count" FROM rollups_{width // SECOND}s'
        rows = [row for rows in self._rows(select, stream, start - width + 1, end) for row in rows]
        return Buckets.of_rows([(when, low, high, mean * count, int(count)) for when, low, high, mean, count in rows])

    def gaps(self, stream: Stream, start: int, end: int) -> list[tuple[int, int]]:
        chunks = self._rows(
            "SELECT seconds FROM gaps", stream, start - LONGEST_QUERY if self.influx.horizon else 0, end
        )
        return [(when, when + round(seconds * SECOND)) for rows in chunks for when, seconds in rows]

    def statuses(self, structures: Collection[str]) -> dict[str, Status]:
        statuses = {structure: Status(structure) for structure in structures}
        for structure, (_, report) in self._latest("report", "ingest", structures).items():
            version, status = json.loads(report)
            if version > REPORT_VERSION:
                raise InputError(f"{self.influx.settings.url}: was written by a newer release; upgrade structural-twin")
            statuses[structure] = aged(STATUS.validate_python(status))
        return statuses

    def extents(self, structures: Collection[str]) -> Extents:
        return {
            structure: {
                one.sensor: Extent(one.first, one.confirmed, one.arrived)
                for one in status.sensors
                if one.first and one.confirmed
            }
            for structure, status in self.statuses(structures).items()
        }

    def changes(self, cursor: Cursor) -> tuple[list[Span], Cursor]:
        """Each structure has its own place in the cursor, since the machines that ingest have their own clocks."""
        spans: Spans = defaultdict(list)
        reached = dict(cursor)
        for structure, (latest, _) in self._latest("spans", "arrivals").items():
            seen = max(cursor.get(structure, latest - FIRST_LOOK), self.influx.horizon)
            if structure not in cursor and self._arrived_before(structure, seen):
                for sensor, extent in self.extents([structure])[structure].items():
                    spans[structure, sensor].append((nanoseconds(extent.first), nanoseconds(extent.latest)))
            if latest > seen:
                for when, arrival in self._arrivals(structure, f"time > {seen}"):
                    reached[structure] = when
                    for sensor, first, last in json.loads(arrival):
                        extend(spans[structure, sensor], first, last)
        return listed(spans), reached

    def _arrived_before(self, structure: str, when: int) -> bool:
        return bool(list(self._arrivals(structure, f"time > {self.influx.horizon} AND time <= {when} LIMIT 1")))

    def _arrivals(self, structure: str, condition: str) -> Iterator[list[Any]]:
        query = f"SELECT spans FROM arrivals WHERE structure = $structure AND {condition}"
        return (row for _, rows in self.influx.query(query, structure=structure) for row in rows)

    def _latest(self, field: str, measurement: str, structures: Collection[str] = ()) -> dict[str, list[Any]]:
        only = {"structure": next(iter(structures))} if len(structures) == 1 else {}
        condition = f"time > {self.influx.horizon}" + (" AND structure = $structure" if only else "")
        answer = self.influx.query(
            f"SELECT last({field}) FROM {measurement} WHERE {condition} GROUP BY structure", **only
        )
        return {
            tags["structure"]: rows[0] for tags, rows in answer if not structures or tags["structure"] in structures
        }

    def _rows(self, select: str, stream: Stream, start: int, end: int) -> Iterator[list[list[Any]]]:
        step = LONGEST_QUERY if self.influx.horizon else max(1, end - start)
        for first in range(start, end, step):
            times = f"time >= {first} AND time < {min(first + step, end)}"
            query = f"{select} WHERE structure = $structure AND sensor = $sensor AND {times}"
            yield from (rows for _, rows in self.influx.query(query, structure=stream.structure, sensor=stream.sensor))
