"""Why an identification says what it does: its reasons, spectrum, modes, stages and zones."""

from html import unescape

from twin.plots import evidence_figures
from twin.result import Identification
from twin.structure import Structure
from twin.views.stages import HEADINGS, stage_notes, stage_tables
from twin_dashboard import markup, wording
from twin_dashboard.chart import Chart, draw


def charts_of(structure: Structure, found: Identification) -> list[Chart]:
    """The figures of `twin identify --plot`, in the dashboard's dress."""
    charts = []
    for figure in evidence_figures(structure, found):
        plain = figure.to_dict()
        title = plain["layout"].pop("title")["text"]
        for own in ("template", "legend", "margin"):
            del plain["layout"][own]
        plain["layout"]["height"] -= 80  # which the title and the legend took
        if headings := plain["layout"].get("annotations"):  # one panel for each mode or stage
            plain["layout"]["margin"] = {"t": 28}
            for index, trace in enumerate(plain["data"]):
                heading = headings[index * len(headings) // len(plain["data"])]
                heading["font"], trace["meta"] = {"size": 11}, unescape(heading["text"])
        charts.append(Chart(title, plain))
    return charts


def show(structure: Structure, found: Identification, charts: list[Chart], subject: str) -> None:
    if found.reasons:
        markup.notice(wording.badge(found.status).tone, *found.reasons)
    markup.table(
        ["Mode", "Measured", "Fitted", "Damping", "Match of shapes (MAC)"],
        (
            (
                *(str(mode.order), f"{mode.frequency_hz:.4f} Hz", f"{mode.model_frequency_hz:.4f} Hz"),
                *(f"{mode.damping_ratio:.2%}", f"{mode.shape_match:.3f}"),
            )
            for mode in found.modes
        ),
    )
    for chart in charts:
        draw(chart, subject)
    stages = stage_tables(structure, found)
    markup.table(["Stage", *HEADINGS], ((title, *row) for title, rows in stages for row in rows))
    markup.notes(stage_notes(found))
    markup.table(
        ["Zone", "Along", structure.member.stiffness_name, "±2σ", "Smallest detectable loss"],
        (
            (
                *(str(number), f"{zone.start:.4g} to {zone.end:.4g} m", wording.stiffness(structure, zone.value)),
                *(f"{2 * zone.std / zone.value:.1%}", f"{zone.detectable_loss:.1%}"),
            )
            for number, zone in enumerate(found.zones, 1)
        ),
    )
    markup.notes(f"{one.name} = {one.value:.3g} ± {2 * one.std:.2g} {one.unit}" for one in found.unknowns)
