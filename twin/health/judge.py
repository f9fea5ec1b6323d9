"""Alarms that follow from stored results: above all, changes of stiffness."""

import math
from dataclasses import replace

import numpy as np

from twin.health.alarm import CHANGES, REBASED, Alarm, Kind
from twin.health.alarms import Alarms
from twin.health.baselines import Baseline, Baselines, judged_series
from twin.health.changes import Change, find_changes
from twin.health.readouts import Readouts
from twin.health.reference import SIGMAS, Comparison, Reference, compare
from twin.health.series import Series
from twin.health.thermal import KNEES
from twin.health.troubles import trouble_alarms
from twin.health.wording import RELATIVE, shown
from twin.live import results
from twin.live.results import Results
from twin.live.site import Site
from twin.live.state import State
from twin.structure import Structure

SPARE_RESULTS = 20  # read beyond a reference's memory, for medians that reach back over a gap
SPARE_REQUESTS = 5  # windows on demand that may lie among the last scheduled ones


class Judge:
    def __init__(self, site: Site, state: State) -> None:
        self._site, self._settings = site, site.alarms
        self._results, self._baselines = Results(state), Baselines(state)
        self._alarms, self._readouts = Alarms(site, state), Readouts(state)

    def judge(self, structure: Structure, since: float) -> None:
        """Take in the results whose windows end at or after `since`. Doing so twice changes nothing."""
        recent = self._results.history(structure.id, last=self._settings.refusals + SPARE_REQUESTS)
        if not recent:
            return
        baseline = self._baselines.current(structure.id)
        outdated = baseline is not None and not baseline.fits(structure)
        standing = self._alarms.standing(structure.id)
        self._alarms.save(trouble_alarms(recent, standing, in_a_row=self._settings.refusals, outdated=outdated))
        if baseline and not outdated:
            self._stiffness(structure, baseline, since)

    def end_changes(self, structure: Structure) -> None:
        """A new baseline ends the alarms that stood against the last one."""
        standing = [alarm for alarm in self._alarms.standing(structure.id) if alarm.kind in CHANGES]
        if latest := self._results.latest(structure.id):
            end = latest.window.end
            self._alarms.save(replace(one, end=end, context=f"{one.context} {REBASED}") for one in standing)
        self._readouts.clear(structure.id)

    def _stiffness(self, structure: Structure, baseline: Baseline, since: float) -> None:
        since = max(since, baseline.start)
        memory = self._settings.persistence + max(one.memory for one in baseline.references.values())
        spare = self._results.series(structure.id, until=since - memory, last=SPARE_RESULTS).end
        stored = self._results.series(structure.id, after=(spare[0] if spare.size else since - memory) - 1)
        after = max(math.nextafter(since, -math.inf), baseline.end)
        alarms, overall, suspicion = [], None, None
        for zone, reference in baseline.references.items():
            series = judged_series(stored, zone)
            if series.time.size:
                comparison = compare(reference, series)
                alarms += self._changes(structure, zone, reference, series, comparison, stored, after)
                suspicion = suspicion or self._suspicion(zone, reference, comparison)
                if zone is None:
                    overall = comparison
        if overall:
            changes = overall.estimate(self._settings.sudden_loss)
            self._readouts.add(structure.id, overall.time, changes, since, suspicion)
        self._alarms.save(alarms)

    def _suspicion(self, zone: int | None, reference: Reference, comparison: Comparison) -> str | None:
        """One result raises no alarm, but while it stands out nobody is told that nothing has changed."""
        change = float(comparison.alone[-1])
        if abs(change) <= max(self._settings.threshold(zone), SIGMAS * reference.scatter):
            return None
        place = "" if zone is None else f" in zone {zone + 1}"
        return f"The latest window differs from the baseline by {shown(change, RELATIVE)}{place}"

    def _changes(
        self,
        structure: Structure,
        zone: int | None,
        reference: Reference,
        series: Series,
        comparison: Comparison,
        stored: results.Series,
        after: float,
    ) -> list[Alarm]:
        kind: Kind = "stiffness" if zone is None else "zone"
        subject = "" if zone is None else str(zone + 1)
        last = self._alarms.latest(structure.id, kind, subject)
        standing = Change(last.start, None, last.value or 0, last.limit or 0) if last and last.end is None else None
        # Late results count towards later medians, but never undo an alarm that people have been told of.
        after = max(after, last.end or last.start) if last else after
        threshold = self._settings.threshold(zone)
        alarms = []
        for change in find_changes(comparison, self._settings, threshold=threshold, after=after, standing=standing):
            if last and standing and change.start == standing.start:
                alarm = last
            else:
                alarm = Alarm(
                    *(structure.id, kind, subject, change.start, _title(structure, zone, change)),
                    context=self._context(structure, reference, series[series.time <= change.start], change),
                    limit=change.limit,
                    unit=RELATIVE,
                    samples_from=float(stored.start[np.searchsorted(stored.end, change.start)]),
                    samples_until=change.start,
                )
            grave = zone is None and change.change <= -self._settings.sudden_loss
            alarms.append(replace(alarm, end=change.end, value=change.change, grave=grave))
        return alarms

    def _context(self, structure: Structure, reference: Reference, series: Series, change: Change) -> str:
        """Whether the weather, a mass or a sensor could explain a change."""
        result = self._results.latest(structure.id, until=change.start, answered=True)
        assert result is not None
        found, loss = result.identification, change.limit < 0
        moving = {sensor.id for sensor in structure.sensors if sensor.senses_motion}
        sound = moving - {finding.id for finding in found.sensors}
        mass = "Added mass reads as lost stiffness." if loss else "Removed mass, or a seized bearing, reads as a gain."
        sensors = f"{len(sound)} of {len(moving)} sensors were sound in its last window."
        return " ".join([_weather(reference, series, loss=loss), mass, sensors, *found.reasons])


def _title(structure: Structure, zone: int | None, change: Change) -> str:
    moved = f"{structure.member.stiffness_name} has {'fallen' if change.limit < 0 else 'risen'}"
    if zone is None or structure.beam is None:
        return moved[0].upper() + moved[1:]
    length = structure.beam.length / structure.beam.zones
    return f"{moved} in zone {zone + 1} ({zone * length:.3g} to {(zone + 1) * length:.3g} m)"


def _weather(reference: Reference, series: Series, *, loss: bool) -> str:
    if not (thermal := reference.thermal):
        return "The baseline has no temperatures, so weather may explain it."
    if math.isnan(core := thermal.core(series)[-1]):
        return "The latest window has no temperature."
    place = "within" if thermal.coldest <= core <= thermal.warmest else "outside"
    if core >= (thermal.knee + 1 if thermal.frost_slope else KNEES[-1]):
        frost = "There is no frost"
    else:
        frost = "Frost only stiffens, but it makes the correction less sure" if loss else "Frost could explain it"
    seen = f"{thermal.coldest:.1f} to {thermal.warmest:.1f} °C"
    return f"The member is at {core:.1f} °C, {place} the baseline's {seen}. {frost}.".replace("-", "−")
