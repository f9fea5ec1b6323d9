"""Identifications as a person reads them on a terminal."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

from twin.result import Estimate, Identification
from twin.structure import Structure
from twin.views.stages import HEADINGS, stage_notes, stage_tables

if TYPE_CHECKING:
    from twin.identification.windows import WindowResult

COLOURS = {"accepted": "green", "degraded": "yellow", "refused": "red"}


def print_result(structure: Structure, result: Identification) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(f"{structure.title}: {result.status}", style=f"bold {COLOURS[result.status]}")
    for reason in result.reasons:
        console.print(f"  {reason}")
    if result.stiffness:
        _print_stiffness(console, structure, result, result.stiffness)
    for title, rows in stage_tables(structure, result):
        _table(console, [heading.lower() for heading in HEADINGS], rows, title)
    if notes := stage_notes(result):
        console.print("", *notes, sep="\n")


def _print_stiffness(console: Console, structure: Structure, result: Identification, found: Estimate) -> None:
    member, share = structure.member, found.std / found.value
    console.print(f"\n{found.name} = {found.value:.5g} ± {found.std:.2g} {found.unit}", style="bold", end="")
    console.print(f"  (one standard deviation, {100 * share:.2g}%)")
    console.print(f"{found.value / member.stiffness - 1:+.1%} against the design value of {member.stiffness:.4g}")
    if result.modes:
        console.print(f"It rests on the file's mass{_with_mass(result, member.mass_uncertainty)}.")
    else:
        console.print("It rests on the known load, and not on the mass.")
    for unknown in result.unknowns:
        console.print(f"{unknown.name} = {unknown.value:.3g} ± {unknown.std:.2g} {unknown.unit}")
    if result.tones_hz:
        console.print(f"Machine tones set aside: {', '.join(f'{hertz:.4g}' for hertz in result.tones_hz)} Hz")
    modes = [
        (
            m.order,
            f"{m.frequency_hz:.5g}",
            f"{m.model_frequency_hz:.5g}",
            f"{m.damping_ratio:.2%}",
            f"{m.shape_match:.3f}",
        )
        for m in result.modes
    ]
    zones = [
        (
            f"{z.start:.4g}",
            f"{z.end:.4g}",
            f"{z.value:.4g}",
            f"{z.std:.2g}",
            f"{z.value / found.value - 1:+.1%}",
            f"{z.detectable_loss:.1%}",
        )
        for z in result.zones
    ]
    _table(console, ("mode", "measured (Hz)", "fitted (Hz)", "damping", "shape (MAC)"), modes)
    _table(console, ("from (m)", "to (m)", found.name, "std", "against mean", "detectable loss"), zones)


def print_windows(structure: Structure, windows: Sequence["WindowResult"]) -> None:
    """Plain lines, since there may be thousands."""
    member = structure.member
    print(f"{'start':21}{'status':10}{f'{member.stiffness_name} ({member.stiffness_unit})':>14}{'std':>10}  reasons")
    for window in windows:
        start, found = window.start, window.result.stiffness
        when = f"{start:%Y-%m-%dT%H:%M:%SZ}" if isinstance(start, datetime) else f"{start:.10g} s"
        value, std = (f"{found.value:.4e}", f"{found.std:.1e}") if found else ("", "")
        print(f"{when:21}{window.result.status:10}{value:>14}{std:>10}  {' '.join(window.result.reasons)}".rstrip())


def _with_mass(result: Identification, uncertainty: float) -> str:
    if not (uncertainty and result.stiffness):
        return ""
    return f"; with its uncertainty of {100 * uncertainty:g}%, the deviation is {result.absolute_std(uncertainty):.2g}"


def _table(console: Console, headings: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    table = Table(
        title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False
    )
    for heading in headings:
        table.add_column(heading, justify="right")
    for row in rows:
        table.add_row(*map(str, row))
    if table.rows:
        console.print("", table)
