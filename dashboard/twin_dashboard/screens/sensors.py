"""The instruments: what they send, what is turned away, and what they can see."""

from collections.abc import Sequence
from time import time

import streamlit as st

from twin.fields import place_name
from twin.health.series import DAY, HOUR
from twin.health.silence import silent_sensors
from twin.health.wording import shown_time
from twin.live.window import utc
from twin.result import SensorFinding
from twin.structure import Sensor, Structure
from twin.views.signals import SensorSpectrum
from twin_dashboard import controls, markup, source, wording
from twin_dashboard.chart import Chart, draw
from twin_dashboard.figures.signals import spectra_figure, traces_figure
from twin_dashboard.markup import Badge
from twin_dashboard.screens import layout
from twin_ingest.errors import NoAnswerError
from twin_ingest.status import SensorStatus

SPANS = {"20 s": 20.0, "10 min": 600.0, "Hour": HOUR, "Day": DAY, "Week": 7 * DAY}
MOST_TRACES, USUAL_TRACES, MOST_ROWS = 12, 4, 200
CLOCK_SLACK = 5.0  # seconds


def show() -> None:
    structure = controls.chosen_structure("Sensors")
    controls.open_tab(structure, {"Signals": _signals, "Gaps and rejects": _losses, "Layout": layout.show})


def choose_sensors(structure: Structure, first: Sequence[str] = ()) -> list[str]:
    names = [sensor.id for sensor in structure.sensors]
    usual = list(first) or [sensor.id for sensor in structure.sensors if sensor.senses_motion][:USUAL_TRACES]
    return st.multiselect("Sensors", names, usual, max_selections=MOST_TRACES, label_visibility="collapsed", width=420)


def _signals(structure: Structure) -> None:
    controls.refreshing(lambda: _health(structure), every=controls.SLOWLY)
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        chosen = choose_sensors(structure)
        span = st.segmented_control("Span", SPANS, default="20 s", required=True, label_visibility="collapsed")
        paused = controls.pause_switch(structure)
    with st.container():
        held = controls.scrubber(structure) if paused else None

    def traces() -> None:
        end = held or controls.newest_moment(structure)
        found = source.traces(structure.id, end + 1e-3, SPANS[span])
        if not (signals := [found[name] for name in chosen if name in found]):
            raise NoAnswerError("The chosen sensors have no samples in this span.")
        chart = Chart("Traces", traces_figure(signals), f"up to {shown_time(end)}, {wording.age(end)}")
        draw(chart, f"{structure.id} {span} {' '.join(chosen)}")

    def spectra() -> None:
        found = _spectra(structure, held)
        if listed := [found[name] for name in chosen if name in found]:
            draw(Chart("Spectra", spectra_figure(listed), "of the last minute shown"), structure.id)

    controls.refreshing(traces, every=1 if span == "20 s" else controls.SLOWLY, paused=paused)
    controls.refreshing(spectra, every=controls.SLOWLY, paused=paused)


def _spectra(structure: Structure, held: float | None) -> dict[str, SensorSpectrum]:
    latest = source.condition(structure.id).sample_time
    return source.spectra(structure.id, held or latest) if latest else {}


def _health(structure: Structure) -> None:
    statuses = {status.sensor: status for status in source.samples().status(structure.id).sensors}
    result, spectra = source.health().results.latest(structure.id), _spectra(structure, None)
    findings = {finding.id: finding for finding in result.identification.sensors} if result else {}
    silent = silent_sensors(
        structure, source.samples().extents(structure.id), now=time(), silence=source.site().alarms.silence
    )
    markup.table(
        ["Sensor", "State", "Measures", "At", "Rate", "Arriving", "Last sample", "Noise", "Gaps", "Repeats"],
        (
            (
                *(one.id, _state(statuses[one.id], findings.get(one.id), silent=one.id in silent), one.measures),
                *_figures(one, statuses[one.id], spectra.get(one.id)),
            )
            for one in structure.sensors
        ),
        empty="The structure file lists no sensors.",
    )


def _state(status: SensorStatus, finding: SensorFinding | None, *, silent: bool) -> Badge:
    if status.latest is None:
        return Badge("warn", "No data")
    if (ahead := status.latest.timestamp() - time()) > CLOCK_SLACK:
        return Badge("warn", f"Clock {wording.duration(ahead)} ahead")
    if silent:
        return Badge("bad", "Silent")
    if finding is None:
        return Badge("good", "Sending")
    sizes = {"clock": f" {finding.delay:+.3g} s", "scale": f" × {finding.gain:.3g}"}
    fault = finding.fault.capitalize() + sizes.get(finding.fault, "")
    return Badge("warn", f"{fault}, corrected") if finding.used else Badge("bad", f"{fault}, left out")


def _figures(sensor: Sensor, status: SensorStatus, spectrum: SensorSpectrum | None) -> list[str]:
    return [
        place_name(sensor.position) if sensor.position else "–",
        f"{status.sample_rate:.4g} Hz",
        f"{status.arrival_rate:,.1f} /s",
        wording.age(status.latest.timestamp() if status.latest else None),
        f"{wording.digits(spectrum.noise, 2)} {wording.unit_of(sensor.unit)}" if spectrum else "–",
        f"{status.gaps:,}" + f" ({wording.duration(status.missing_seconds)})" * bool(status.gaps),
        f"{status.duplicates:,}",
    ]


def _losses(structure: Structure) -> None:
    rejects, now = source.samples().status(structure.id).rejects, time()
    markup.section("Unmapped topics", "Messages arrive on these, but they belong to no sensor of this site.")
    markup.table(
        ["Topic", "Messages", "Latest"],
        (
            (one.topic, f"{one.count:,}", shown_time(one.latest.timestamp()))
            for one in rejects
            if one.kind == "unmapped"
        ),
        empty="No unmapped topic has been seen.",
    )
    markup.section(
        "Rejected messages", "They are kept in the quarantine, and can be replayed once the cause is mended."
    )
    markup.table(
        ["Topic", "Messages", "Latest", "Reason"],
        (
            (one.topic, f"{one.count:,}", shown_time(one.latest.timestamp()), one.reason)
            for one in rejects
            if one.kind != "unmapped"
        ),
        empty="No message has been rejected.",
    )
    gaps = sorted(source.samples().gaps(structure.id, utc(now - 7 * DAY), utc(now)), key=lambda gap: gap.end)[::-1]
    markup.section("Gaps", f"{len(gaps):,} in the last week" + f"; the newest {MOST_ROWS}." * (len(gaps) > MOST_ROWS))
    markup.table(
        ["Sensor", "From", "To", "Length"],
        (
            (
                *(gap.sensor, shown_time(gap.start.timestamp()), shown_time(gap.end.timestamp())),
                wording.duration((gap.end - gap.start).total_seconds()),
            )
            for gap in gaps[:MOST_ROWS]
        ),
    )
