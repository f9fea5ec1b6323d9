"""One alarm, from the moment it is raised to its end and its acknowledgement."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from twin.health.wording import shown
from twin.live.window import iso_time

Kind = Literal[
    "stiffness", "zone", "deflection", "acceleration", "moment", "shear",
    "silent", "faulty", "stray", "refusals", "baseline", "ingest",
]  # fmt: skip
Family = Literal["change", "limit", "instrument"]

CHANGES: tuple[Kind, ...] = ("stiffness", "zone")
LIMITS: tuple[Kind, ...] = ("deflection", "acceleration", "moment", "shear")
REBASED = "It was ended by a new baseline."


@dataclass(frozen=True)
class Alarm:
    """Times are Unix seconds; `value` and `limit` are in `unit`, which is SI, or "1" for a relative change."""

    structure: str
    kind: Kind
    subject: str  # the zone, sensor or problem, where a kind has several
    start: float
    title: str
    context: str = ""  # sentences that help to judge it
    end: float | None = None  # None while it stands
    value: float | None = None  # the latest change, or the peak response
    limit: float | None = None
    unit: str = ""
    grave: bool = False  # grave alarms are sent even within a milder incident
    samples_from: float | None = None  # the raw samples that are kept past any retention
    samples_until: float | None = None
    last_seen: float | None = None  # when a response last came near its limit
    id: int = 0
    incident: int = 0  # the id of the alarm that opened the incident
    notified: bool = False  # whether a notification of the incident went to the outbox
    acknowledged_at: float | None = None
    acknowledged_by: str | None = None
    acknowledged_value: float | None = None
    note: str = ""

    @property
    def family(self) -> Family:
        return "change" if self.kind in CHANGES else "limit" if self.kind in LIMITS else "instrument"

    @property
    def structural(self) -> bool:
        return self.family != "instrument"

    @property
    def summary(self) -> str:
        if self.value is None or self.limit is None:
            return self.title
        value, limit = shown(self.value, self.unit), shown(self.limit, self.unit)
        if self.family == "change" and self.end is not None:
            return f"{self.title}: it passed the limit of {limit}, and was at {value} when the alarm ended"
        return f"{self.title}: {value} against a limit of {limit}"

    def as_json(self) -> dict[str, Any]:
        fields = {"id": self.id, **asdict(self), "structural": self.structural}
        for bookkeeping in ("grave", "last_seen", "notified", "acknowledged_value"):
            del fields[bookkeeping]
        times = ("start", "end", "samples_from", "samples_until", "acknowledged_at")
        return fields | {key: iso_time(fields[key]) for key in times if fields[key] is not None}
