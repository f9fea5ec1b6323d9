"""Learning a named baseline from a period of stored results and samples."""

from collections import defaultdict
from contextlib import suppress
from time import time

import numpy as np

from twin.forces import ForceEstimator
from twin.health.baselines import Baseline, Baselines, judged_series, member_signature, signature
from twin.health.reference import Reference, learn
from twin.health.wording import shown_time
from twin.live import results
from twin.live.reproduction import structure_of
from twin.live.results import Results
from twin.live.site import Site
from twin.live.state import State
from twin.live.window import utc
from twin.structure import Structure
from twin_ingest.errors import InputError, NoAnswerError

LONGEST_NAME = 100
TARED_WINDOWS = 7


def learn_baseline(site: Site, state: State, structure: Structure, name: str, start: float, end: float) -> Baseline:
    if not (name.strip() and len(name) <= LONGEST_NAME and name.isprintable()):
        raise InputError(f"a baseline needs a name of 1 to {LONGEST_NAME} characters, on one line")
    if end <= start:
        raise InputError("a baseline must end after it starts; correct its dates")
    stored = Results(state).series(structure.id, after=start, until=end)
    same_sensors = _check_files(state, structure, start, end)

    def reference(zone: int | None) -> Reference:
        settings = site.alarms
        return learn(judged_series(stored, zone), threshold=settings.threshold(zone), persistence=settings.persistence)

    overall, zones = reference(None), structure.beam.zones if structure.beam else 1
    earlier = Baselines(state).current(structure.id)
    tare = (earlier.tare_of(structure) if earlier else {}) | _tare(site, structure, stored, same_sensors)
    return Baseline(
        structure=structure.id,
        name=name.strip(),
        start=stored.start[0],
        end=stored.end[-1],
        set_at=time(),
        results=judged_series(stored).time.size,
        member=member_signature(structure),
        overall=overall,
        zones=tuple(map(reference, range(zones))) if zones > 1 else (),
        tare=tare,
        tared_as={sensor.id: signature(sensor) for sensor in structure.sensors},
    )


def _check_files(state: State, structure: Structure, start: float, end: float) -> float:
    """Refuse results of another member, such as one of another mass. Return since when the file is today's."""
    rows = state.query(
        """SELECT id, max(results.end) FROM results JOIN revisions USING (id) WHERE results.structure = ?
        AND results.end > ? AND results.end <= ? AND structure_digest != ? GROUP BY structure_digest ORDER BY 2 DESC""",
        (structure.id, start, end, structure.digest),
    )
    for result_id, last in rows:
        if member_signature(structure_of(Results(state).evidence(result_id), state)) != member_signature(structure):
            raise NoAnswerError(
                f"{structure.id}: results up to {shown_time(last)} are of another member than the structure file now "
                "states; start the baseline after that, or identify them again with `twin reidentify`"
            )
    return float(rows[0][1]) if rows else start


def _tare(site: Site, structure: Structure, stored: results.Series, since: float) -> dict[str, float]:
    """The median level at rest over windows spread through what is left of the period's samples."""
    samples, estimator, levels = site.open_samples(), ForceEstimator(structure), defaultdict(list)
    oldest = min((extent.first.timestamp() for extent in samples.extents(structure.id).values()), default=np.inf)
    rows = np.flatnonzero((stored.end > max(since, oldest)) & (stored.status != "refused"))
    for row in rows[:: -(rows.size // TARED_WINDOWS + 1)]:
        record = samples.window(structure.id, utc(stored.start[row]), utc(stored.end[row]))
        with suppress(NoAnswerError):  # retention has taken this window's samples
            for sensor, level in estimator.tare(record).items() if record.channels else ():
                levels[sensor].append(level)
    return {sensor: float(np.median(found)) for sensor, found in levels.items()}
