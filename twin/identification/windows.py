"""A long record, window by window."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

from twin.device import Device
from twin.identification.pipeline import identify_many
from twin.result import Identification
from twin.structure import Structure
from twin_ingest.record import Record

BATCH = 32


@dataclass(frozen=True)
class WindowResult:
    start: datetime | float  # UTC where the record has dates, else seconds on its clock
    end: datetime | float
    result: Identification

    def as_json(self) -> dict[str, Any]:
        start, end = (
            edge.isoformat().replace("+00:00", "Z") if isinstance(edge, datetime) else edge
            for edge in (self.start, self.end)
        )
        return {"start": start, "end": end, **self.result.model_dump(mode="json", exclude={"spectrum"})}


def identify_windows(
    structure: Structure, windows: Iterable[tuple[float, Record]], length: float, *, device: Device = "auto"
) -> Iterator[WindowResult]:
    """Identify what `read_windows` yields, in batches. Memory holds one window's samples at a time."""
    spans: deque[list[datetime | float]] = deque()

    def records() -> Iterator[tuple[Structure, Record]]:
        for start, record in windows:
            origin = record.origin
            spans.append([origin + timedelta(seconds=edge) if origin else edge for edge in (start, start + length)])
            yield structure, record

    waiting = records()
    while results := identify_many(islice(waiting, BATCH), device=device):
        for result in results:
            start, end = spans.popleft()
            yield WindowResult(start, end, result.model_copy(update={"spectrum": None}))
