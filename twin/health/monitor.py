"""What the scheduler calls. Each duty covers the fleet, resumes after a crash, and may have a thread of its own."""

import logging
import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic, time

from twin.health.alarm import Alarm
from twin.health.alarms import Alarms
from twin.health.baselines import Baselines
from twin.health.counting import Counting
from twin.health.exceedances import Exceedances
from twin.health.gauges import Gauges
from twin.health.judge import Judge
from twin.health.links import dashboard_link
from twin.health.outbox import Courier, Outbox
from twin.health.silence import ingest_alarms, silence_alarms, silent_sensors
from twin.health.watch import Watch
from twin.live.marks import Mark
from twin.live.site import Site
from twin.live.workers import Workers
from twin_ingest.errors import NoAnswerError
from twin_ingest.influx import UnavailableError

LARGE_FLEET, LARGE_FLEET_PAUSE = 300, 2.5  # structures, and the seconds between looks at so many
ROLL_CALL = 10.0  # seconds between looks for silent sensors
REMINDER = 600.0  # seconds before the same trouble is logged again

log = logging.getLogger(__name__)


class Monitor:
    def __init__(self, site: Site) -> None:
        self._site, self._state, self._samples = site, site.open_state(), site.open_samples()
        self._alarms, self._baselines = Alarms(site, self._state), Baselines(self._state)
        self._judge, self._gauges = Judge(site, self._state), Gauges(self._state)
        self._exceedances = Exceedances(self._state, self._alarms, site.alarms.quiet)
        self._watch = Watch(self._samples, self._gauges, self._exceedances)
        self._counting = Counting(site, self._state, self._gauges, self._exceedances)
        self._courier = Courier(Outbox(self._state), site.notifications, dashboard_link(site))
        self._started, self._called = monotonic(), -math.inf
        self._next_watch = -math.inf
        self._logged: dict[tuple[str, str], float] = {}
        self._troubled: set[str] = set()  # structures with a problem of ingest at the last roll call

    def watch(self) -> list[tuple[str, float]]:
        """Check the newest samples, and return the structure and Unix time of each limit newly exceeded."""
        if len(self._site.structures) > LARGE_FLEET and monotonic() < self._next_watch:
            return []
        self._next_watch = monotonic() + LARGE_FLEET_PAUSE
        standing = defaultdict(list)
        for alarm in self._alarms.standing():
            standing[alarm.structure].append(alarm)
        if monotonic() - self._called >= min(ROLL_CALL, self._site.alarms.silence / 4):
            self._called = monotonic()
            self._roll_call(standing)
        events = []
        for name, extents in self._samples.fleet_extents().items():
            with self._isolated(name, "its limits could not be checked"):
                if began := self._watch.check(self._site.structures[name], extents):
                    events.append((name, min(began)))
                self._exceedances.end_quiet(standing[name], self._watch.checked_until(name))
        return events

    def judge(self) -> None:
        """Take in new results and baselines."""
        results_mark, baselines_mark = Mark(self._state, "judged results"), Mark(self._state, "judged baselines")
        for baseline_id, name in self._baselines.set_after(int(baselines_mark.get() or 0)):
            self._take_in(name, None)
            baselines_mark.set(baseline_id)
        sql = "SELECT structure, min(end), max(id) FROM revisions WHERE id > ? GROUP BY +structure"
        if news := self._state.query(sql, (int(results_mark.get() or 0),)):
            for name, since, _ in news:
                self._take_in(name, since)
            results_mark.set(max(last for _, _, last in news))

    def tally(self, workers: Workers) -> bool:
        """Count envelopes and fatigue for a few seconds, and say whether there was anything to count."""
        return self._counting.advance(workers)

    def deliver(self) -> None:
        self._courier.deliver()

    def close(self) -> None:
        self._state.close()

    def _take_in(self, name: str, since: float | None) -> None:
        """Results from `since` on; None for a new baseline."""
        if structure := self._site.structures.get(name):
            self._gauges.forget(name)
            with self._isolated(name, "its results could not be judged"):
                if since is None:
                    self._judge.end_changes(structure)
                self._judge.judge(structure, -math.inf if since is None else since)

    def _roll_call(self, standing: dict[str, list[Alarm]]) -> None:
        now, silence = time(), self._site.alarms.silence
        try:
            problems = {status.structure: status.problems for status in self._samples.statuses()}
            extents = self._samples.fleet_extents()
        except UnavailableError as error:
            problems, extents = dict.fromkeys(self._site.structures, (str(error),)), {}
        for name, structure in self._site.structures.items():
            alarms = []
            # A problem must outlast one look, and after a start the broker's backlog needs time to come in.
            if name in self._troubled or not problems.get(name):
                alarms += ingest_alarms(name, problems.get(name, ()), standing[name], now)
            if name in extents:
                silent = silent_sensors(structure, extents[name], now=now, silence=silence)
                waited = monotonic() - self._started
                alarms += silence_alarms(structure, silent, standing[name], now=now, waited=waited, silence=silence)
            self._alarms.save(alarms)
        self._troubled = {name for name, found in problems.items() if found}

    @contextmanager
    def _isolated(self, structure: str, complaint: str) -> Iterator[None]:
        """One structure's trouble is logged, and stops no other. A store's is everybody's, and is tried again."""
        try:
            yield
        except (UnavailableError, sqlite3.OperationalError):
            raise
        except Exception as error:
            if monotonic() - self._logged.get((structure, complaint), -math.inf) > REMINDER:
                self._logged[structure, complaint] = monotonic()
                log.warning("%s: %s: %s", structure, complaint, error, exc_info=not isinstance(error, NoAnswerError))
