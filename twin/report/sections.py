"""The report's sections, in the order in which an engineer reads them."""

import numpy as np

from twin.health.alarm import Alarm
from twin.health.history import History
from twin.health.wording import RELATIVE, shown, shown_duration
from twin.report import figures
from twin.report.assumptions import assumptions
from twin.report.facts import Facts
from twin.report.parts import COUNT, NUMBER, SHARE, TIME, Cell, Column, Headline, Section, Table
from twin.report.response import comfort, envelopes, fatigue


def sections(facts: Facts) -> list[Section]:
    writers = (_availability, _stiffness, _zones, envelopes, comfort, fatigue, _alarms, assumptions)
    return [section for write in writers if (section := write(facts))]


def headlines(facts: Facts) -> list[Headline]:
    answered, due = facts.windows["accepted"] + facts.windows["degraded"], sum(facts.windows.values())
    change, limit = _latest(facts.history)
    name = facts.structure.member.stiffness_name
    found = [
        Headline("Availability", f"{answered / max(due, 1):.1%}", "of scheduled windows", answered < 0.8 * due),
        Headline(f"Change of {name}", "Unknown", "no baseline or results", warning=True)
        if change is None
        else Headline(f"Change of {name}", shown(change, RELATIVE), "from the baseline", abs(change) > (limit or 0)),
    ]
    for label, structural in (("Structural alarms", True), ("Instrument alarms", False)):
        alarms = [alarm for alarm in facts.alarms if alarm.structural == structural]
        standing = sum(alarm.end is None or alarm.end > facts.end for alarm in alarms)
        found.append(Headline(label, str(len(alarms)), f"{standing or 'none'} still standing", bool(standing)))
    return found


def _availability(facts: Facts) -> Section:
    due, length = max(sum(facts.windows.values()), 1), facts.end - facts.start
    windows = [(status.capitalize(), count, count / due) for status, count in facts.windows.items()]
    sensors = [
        (sensor.id, sensor.measures, min(facts.tally.sampled.get(sensor.id, 0) / length, 1))
        for sensor in facts.structure.sensors
    ]
    tables = [
        Table("windows", [Column("Scheduled windows"), Column("Count", COUNT), Column("Share", SHARE)], windows),
        Table("sensors", [Column("Sensor"), Column("Measures"), Column("Time with samples", SHARE)], sensors),
    ]
    text = f"The period is {shown_duration(length)} long. Nothing below speaks for the times without data."
    return Section("Availability", text, tables=tables)


def _stiffness(facts: Facts) -> Section:
    history, unit = facts.history, facts.structure.member.stiffness_unit
    columns = [
        *(Column("Time", TIME), Column("Stiffness", unit), Column("Standard deviation", unit)),
        *(Column("Temperature", "degC"), Column("Corrected", unit), Column("Change", RELATIVE)),
    ]
    values = (history.time, history.stiffness, history.std, history.temperature, history.corrected, history.change)
    table = Table("stiffness", columns, np.column_stack(values).tolist(), printed=0)
    if not history.time.size:
        return Section("Stiffness", "No window of this period gave a stiffness.", tables=[table])
    low, high = figures.stiffness_range(history)
    strays = np.count_nonzero((history.stiffness < low) | (history.stiffness > high))
    plots = [
        ("Stiffness of each window" + (f" ({strays} off the scale)" if strays else ""), figures.stiffness_figure(facts))
    ]
    if not np.isnan(history.temperature).all():
        plots.append(("Temperature", figures.temperature_figure(facts)))
    design = facts.structure.member.stiffness
    text = (
        f"The median is {shown(float(np.median(history.stiffness)), unit)}; the design value is {shown(design, unit)}."
    )
    if facts.baseline is None:
        return Section("Stiffness", f"{text} No baseline applies, so no change is judged.", plots, [table])
    correction = "at equal temperature" if facts.baseline.overall.thermal else "not corrected for temperature"
    plots.append((f"Change against the baseline, {correction}", figures.change_figure(facts)))
    return Section("Stiffness", text, plots, [table])


def _zones(facts: Facts) -> Section | None:
    beam = facts.structure.beam
    if not (beam and facts.zones and all(zone.time.size for zone in facts.zones)):
        return None
    edges = np.linspace(0, beam.length, beam.zones + 1)
    rows = [
        (str(number), f"{edges[number - 1]:.3g} to {edges[number]:.3g} m", np.median(zone.stiffness), *_latest(zone))
        for number, zone in enumerate(facts.zones, 1)
    ]
    columns = [
        *(Column("Zone"), Column("Place"), Column("Median EI", beam.stiffness_unit)),
        *(Column("Latest change", RELATIVE), Column("Smallest loss that alarms", SHARE)),
    ]
    plots = [("Change by zone", figures.zones_figure(facts))] if facts.baseline else []
    text = "A loss below a zone's figure in the last column raises no alarm. Zones near supports show least."
    return Section("Zones", text, plots, [Table("zones", columns, rows)])


def _latest(history: History) -> tuple[float | None, float | None]:
    """The last corrected change, and the loss that would then have raised an alarm."""
    known = np.flatnonzero(~np.isnan(history.change))
    return (float(history.change[known[-1]]), float(history.limit[known[-1]])) if known.size else (None, None)


def _alarms(facts: Facts) -> Section:
    columns = [
        *(Column("No.", COUNT), Column("Raised (UTC)", TIME), Column("Ended (UTC)", TIME)),
        *(Column("Alarm"), Column("Acknowledged by"), Column("Note")),
    ]
    numbers = [Column("Kind"), Column("Value", NUMBER), Column("Limit", NUMBER), Column("Unit"), Column("Context")]
    rows = [(*_alarm_row(one), one.kind, one.value, one.limit, one.unit, one.context) for one in facts.alarms]
    table = Table("alarms", columns + numbers, rows, printed=len(columns) if rows else 0)
    structural = sum(alarm.structural for alarm in facts.alarms)
    unseen = sum(alarm.acknowledged_at is None for alarm in facts.alarms)
    text = f"Structural: {structural}. Instrument: {len(rows) - structural}. Not acknowledged: {unseen}."
    return Section("Alarms", text if rows else "No alarm stood in this period.", tables=[table])


def _alarm_row(alarm: Alarm) -> tuple[Cell, ...]:
    return alarm.id, alarm.start, alarm.end or "stands", alarm.summary, alarm.acknowledged_by, alarm.note
