"""Everything that a report says, read from the stores once."""

from collections import Counter
from dataclasses import dataclass
from itertools import takewhile
from time import time

from twin.health.alarm import Alarm
from twin.health.baselines import Baseline
from twin.health.history import Fatigue, History, fatigue
from twin.health.series import YEAR
from twin.health.settings import AlarmSettings
from twin.health.site_health import Health
from twin.health.tallies import Tally
from twin.health.wording import shown_time
from twin.structure import Structure
from twin_ingest.errors import InputError

LONGEST_PERIOD = 30 * YEAR


@dataclass(frozen=True)
class Facts:
    structure: Structure
    settings: AlarmSettings
    start: float
    end: float  # no later than now
    windows: dict[str, int]  # scheduled windows by status, and "no result"
    baseline: Baseline | None
    history: History
    zones: list[History]
    tally: Tally
    fatigue: list[Fatigue]
    alarms: list[Alarm]  # oldest first


def gather(health: Health, structure_id: str, start: float, end: float) -> Facts:
    structure = health.site.structure(structure_id)
    end = min(end, time())
    if not 0 < end - start <= LONGEST_PERIOD:
        raise InputError(
            f"a report from {shown_time(start)} must end after that, within 30 years, and begin in the past; "
            "correct its dates"
        )
    tally = health.tally(structure_id, start=start, end=end)
    return Facts(
        structure=structure,
        settings=health.site.alarms,
        start=start,
        end=end,
        windows=_windows(health, structure_id, start, end),
        baseline=health.baseline(structure_id, before=end),
        history=health.history(structure_id, start=start, end=end),
        zones=health.zones(structure_id, start=start, end=end),
        tally=tally,
        fatigue=[fatigue(detail, tally) for detail in structure.details],
        alarms=health.alarms.history(structure_id, start=start, end=end)[::-1],
    )


def _windows(health: Health, structure_id: str, start: float, end: float) -> dict[str, int]:
    stored = health.results.series(structure_id, after=start, until=end)
    found = Counter(stored.status[stored.trigger == "schedule"].tolist())
    due = sum(1 for _ in takewhile(lambda moment: moment <= end, health.site.schedule.of(structure_id).ends(start)))
    statuses = {status: found[status] for status in ("accepted", "degraded", "refused")}
    return {**statuses, "no result": max(due - found.total(), 0)}
