"""The same questions, answered from the journal or from InfluxDB. Times are nanoseconds."""

import json
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from twin_ingest.block import SECOND, Block, Stream, joined, moment
from twin_ingest.errors import InputError
from twin_ingest.influx import LONGEST_QUERY, Influx
from twin_ingest.journal import Journal
from twin_ingest.monitoring import aged, journal_statuses
from twin_ingest.rollups import Buckets
from twin_ingest.series import Series, united
from twin_ingest.status import Extent, Span, Status

AHEAD = 5 * SECOND  # a sample dated later than this from now does not count as the latest
REPORT_VERSION = 1
STATUS = TypeAdapter(Status)

Cursor = dict[str, int]
Extents = dict[str, dict[str, Extent]]


class JournalReader:
    def __init__(self, journal: Journal, influx: "InfluxReader | None") -> None:
        self.journal, self.influx = journal, influx

    def samples(self, stream: Stream, start: int, end: int) -> Block:
        series = Series(self.journal, stream)
        here = series.read(start, end)
        if not (self.influx and series.has_lost(start, end)):
            return here
        older = self.influx.samples(stream, start, min(end, series.pruned + 1))
        return joined([older[~np.isin(older.time, here.time)], here])

    def buckets(self, stream: Stream, width: int, start: int, end: int) -> Buckets:
        series = Series(self.journal, stream)
        if not (self.influx and series.has_lost(start, end)):
            return series.buckets(width, start, end)
        seam = min(end, (series.pruned // width + 1) * width)
        rows = self.influx.buckets(stream, width, start, seam).rows()
        return Buckets.of_rows(rows + (series.buckets(width, seam, end).rows() if seam < end else []))

    def gaps(self, stream: Stream, start: int, end: int) -> list[tuple[int, int]]:
        return Series(self.journal, stream).gaps(start, end)

    def statuses(self, structures: Collection[str]) -> dict[str, Status]:
        return journal_statuses(self.journal, structures, forwarding=self.influx is not None)

    def extents(self, structures: Collection[str]) -> Extents:
        extents: Extents = {structure: {} for structure in structures}
        now = time.time_ns()
        for series, structure, sensor, first, last in self.journal.execute(
            "SELECT id, structure, sensor, first, last FROM series WHERE structure IN (SELECT value FROM json_each(?))",
            json.dumps(list(structures)),
        ).fetchall():
            if last > now + AHEAD:
                begun = "SELECT min(last, ?2) FROM blocks WHERE series = ?1 AND first <= ?2 ORDER BY first DESC"
                last = self.journal.value(begun, series, now)
            if last is not None:
                extents[structure][sensor] = Extent(moment(first), moment(last))
        return extents

    def changes(self, cursor: Cursor) -> tuple[list[Span], Cursor]:
        seen = cursor.get("", 0)
        spans = defaultdict(list)
        rows = self.journal.execute(
            """SELECT blocks.id, structure, sensor, blocks.first, blocks.last
               FROM blocks CROSS JOIN series ON series.id = blocks.series WHERE blocks.id > ?1
               UNION ALL SELECT pruned_block, structure, sensor, first, pruned FROM series WHERE pruned_block > ?1""",
            seen,
        )
        for block, structure, sensor, first, last in rows:
            spans[structure, sensor].append((first, last))
            seen = max(seen, block)
        return _spans(spans), cursor | {"": seen}


class InfluxReader:
    """Reads what the forwarder writes, for samples that have left the journal or that another machine ingests."""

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
                one.sensor: Extent(one.first, one.confirmed) for one in status.sensors if one.first and one.confirmed
            }
            for structure, status in self.statuses(structures).items()
        }

    def changes(self, cursor: Cursor) -> tuple[list[Span], Cursor]:
        """Each structure has its own place in the cursor, since the machines that ingest have their own clocks."""
        spans, reached = defaultdict(list), dict(cursor)
        for structure, (latest, _) in self._latest("spans", "arrivals").items():
            if latest > (seen := max(cursor.get(structure, 0), self.influx.horizon)):
                query = f"SELECT spans FROM arrivals WHERE structure = $structure AND time > {seen}"
                for _, rows in self.influx.query(query, structure=structure):
                    for when, arrival in rows:
                        reached[structure] = when
                        for sensor, first, last in json.loads(arrival):
                            spans[structure, sensor].append((first, last))
        return _spans(spans), reached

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


def _spans(spans: dict[tuple[str, str], list[tuple[int, int]]]) -> list[Span]:
    return [Span(*key, moment(start), moment(end)) for key, times in spans.items() for start, end in united(times)]
