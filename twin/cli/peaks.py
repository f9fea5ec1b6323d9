"""The summary of fields that a terminal shows: each one's peak, where and when, and its share of the limit."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from twin.fields import Fields, place_name
from twin.structure import Structure

# By the first word of a field's name: its unit, the SI value of that unit, and its key in [limits].
SHOWN_AS = {
    "displacement": ("mm", 1e-3, "deflection"),
    "acceleration": ("m/s²", 1.0, "acceleration"),
    "moment": ("kN·m", 1e3, "moment"),
    "shear": ("kN", 1e3, "shear"),
}


@dataclass(frozen=True)
class Peak:
    value: float
    std: float | None
    time: float
    place: str


@dataclass(frozen=True)
class Summary:
    imposed: dict[str, Peak]
    total: dict[str, Peak]  # with self-weight, for the fields that have a permanent part
    notes: tuple[str, ...]
    times: int
    points: int


def summarise(pieces: Iterable[Fields]) -> Summary:
    imposed: dict[str, Peak] = {}
    total: dict[str, Peak] = {}
    notes: list[str] = []
    times = points = 0
    for piece in pieces:
        for name, values in piece.values.items():
            _keep_peak(imposed, piece, name, values)
        for name in piece.permanent:
            _keep_peak(total, piece, name, piece.total(name))
        notes += [note for note in piece.notes if note not in notes]
        times, points = times + piece.time.size, len(piece.points)
    return Summary(imposed, total, tuple(notes), times, points)


def _keep_peak(peaks: dict[str, Peak], piece: Fields, name: str, values: np.ndarray) -> None:
    if np.isnan(values).all():
        return
    when, where = np.unravel_index(np.nanargmax(np.abs(values)), values.shape)
    if name not in peaks or abs(values[when, where]) > abs(peaks[name].value):
        std = piece.std[name][when, where] if name in piece.std else None
        peaks[name] = Peak(values[when, where], std, piece.time[when], place_name(piece.points[where]))


def print_summary(structure: Structure, summary: Summary, out: Path | None) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    table = Table("", "Peak", "At", "Time", "Of limit", box=box.SIMPLE_HEAD)
    for name, peak in summary.imposed.items():
        table.add_row(name, *_cells(structure, name, peak, checked=name not in summary.total))
        if name in summary.total:
            table.add_row(" + self-weight", *_cells(structure, name, summary.total[name], checked=True))
    title = "".join(filter(str.isprintable, structure.title))
    console.print(
        f"{title}: peaks over {summary.times:,} times, at the {summary.points:,} points asked for", style="bold"
    )
    console.print(table)
    if any(peak.std is not None for peak in summary.imposed.values()):
        console.print("± is two standard deviations.")
    for note in summary.notes:
        console.print(note)
    console.print(f"Wrote {out}." if out else "Add --out FILE.csv to keep every value.", soft_wrap=True)


def _cells(structure: Structure, name: str, peak: Peak, *, checked: bool) -> list[str | Text]:
    kind = name.partition("_")[0]
    unit, scale, key = SHOWN_AS[kind]
    if structure.plate and kind in ("moment", "shear"):
        unit += "/m"
    band = "" if peak.std is None else f" ± {_digits(2 * peak.std / scale, 2)}"
    limit = getattr(structure.limits, key) if checked else None
    share = _against(peak, limit) if limit else ""
    return [f"{_digits(peak.value / scale, 4)}{band} {unit}", peak.place, f"{round(peak.time, 3):.13g} s", share]


def _against(peak: Peak, limit: float) -> Text:
    share = abs(peak.value) / limit
    if share > 1:
        return Text(f"{share:.0%} EXCEEDED", "bold red")
    if abs(peak.value) + 2 * (peak.std or 0) > limit:
        return Text(f"{share:.0%}, may be exceeded", "yellow")
    return Text(f"{share:.0%}")


def _digits(value: float, count: int) -> str:
    return f"{float(f'{value:.{count}g}'):,.10g}"
