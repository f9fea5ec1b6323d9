"""Named baselines. A structure's newest is the one that it is judged against; the others stay on record."""

import hashlib
from functools import lru_cache
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from twin.health.reference import Reference
from twin.health.series import COLDEST, HOTTEST, Series
from twin.live import results
from twin.live.state import Schema, State
from twin.live.window import iso_time
from twin.structure import Structure
from twin_ingest.errors import InputError

SCHEMA = Schema(
    "baselines",
    (
        """CREATE TABLE baselines (
            id INTEGER PRIMARY KEY, structure TEXT NOT NULL, name TEXT NOT NULL, set_at REAL NOT NULL,
            content TEXT NOT NULL, UNIQUE (structure, name))""",
    ),
)


class Baseline(BaseModel):
    model_config = ConfigDict(frozen=True)

    structure: str
    name: str
    start: float  # Unix seconds
    end: float
    set_at: float
    results: int
    member: str  # see `member_signature`
    overall: Reference
    zones: tuple[Reference, ...]  # empty where the member has one zone
    tare: dict[str, float]  # by sensor id: its level at rest, in SI
    tared_as: dict[str, str]  # by sensor id: its entry in the structure file at the time

    @property
    def references(self) -> dict[int | None, Reference]:
        """By zone, and under None the whole member's."""
        return dict([(None, self.overall), *enumerate(self.zones)])

    def fits(self, structure: Structure) -> bool:
        return self.member == member_signature(structure)

    def as_json(self) -> dict[str, Any]:
        times = {key: iso_time(getattr(self, key)) for key in ("start", "end", "set_at")}
        return self.model_dump(exclude={"member", "tared_as"}) | times

    def tare_of(self, structure: Structure) -> dict[str, float]:
        """Without the sensors that have since been moved, rescaled or given a zero."""
        same = [sensor.id for sensor in structure.sensors if self.tared_as.get(sensor.id) == signature(sensor)]
        return {name: self.tare[name] for name in same if name in self.tare}


def signature(table: BaseModel, *, without: frozenset[str] = frozenset({"stated_column", "rate"})) -> str:
    stated = table.model_dump(exclude=set(without), exclude_defaults=True, warnings=False)
    return hashlib.sha256(repr(sorted(stated.items())).encode()).hexdigest()[:16]


def member_signature(structure: Structure) -> str:
    """Changes with what would shift the identified stiffness of an unchanged member, such as its stated mass."""
    return signature(structure.member, without=frozenset({"stiffness", "damping_ratio", "mass_uncertainty"}))


class Baselines:
    def __init__(self, state: State) -> None:
        state.require(SCHEMA)
        self._state = state

    def add(self, baseline: Baseline) -> None:
        with self._state.transaction() as database:
            if any(other.name == baseline.name for other in self.history(baseline.structure)):
                raise InputError(f"{baseline.structure} already has a baseline named {baseline.name!r}; give another")
            row = (baseline.structure, baseline.name, baseline.set_at, baseline.model_dump_json())
            database.execute("INSERT INTO baselines VALUES (NULL, ?, ?, ?, ?)", row)

    def history(self, structure: str) -> list[Baseline]:
        """Newest first."""
        rows = self._state.query("SELECT content FROM baselines WHERE structure = ? ORDER BY id DESC", (structure,))
        return [_parsed(content) for (content,) in rows]

    def current(self, structure: str) -> Baseline | None:
        return next(iter(self.history(structure)), None)

    def set_after(self, baseline_id: int) -> list[tuple[int, str]]:
        """The id and structure of each baseline, for a reader that keeps a cursor."""
        return self._state.query("SELECT id, structure FROM baselines WHERE id > ? ORDER BY id", (baseline_id,))


@lru_cache(maxsize=4096)
def _parsed(content: str) -> Baseline:
    return Baseline.model_validate_json(content)


def judged_series(stored: results.Series, zone: int | None = None) -> Series:
    """The stiffness of the member, or of one zone. Requested windows overlap the scheduled ones, and are left out."""
    if zone is None:
        stiffness = stored.stiffness
    elif zone < stored.zone_stiffness.shape[1]:
        stiffness = stored.zone_stiffness[:, zone]
    else:
        stiffness = np.full(stored.end.size, np.nan)
    temperature = np.where(
        (stored.temperature >= COLDEST) & (stored.temperature <= HOTTEST), stored.temperature, np.nan
    )
    return Series(stored.end, stiffness, temperature)[(stored.trigger == "schedule") & (stiffness > 0)]
