"""What every table has in common, whether text, a workbook or Parquet: a time column, and rows to pass over."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl

from twin_ingest.errors import InputError
from twin_ingest.files.clock import Clock
from twin_ingest.files.layout import Layout
from twin_ingest.files.numbers import CellError, is_blank, trimmed
from twin_ingest.files.parts import MOST_SAMPLES, Column, Part, fault
from twin_ingest.files.spelling import stated_unit

ROW = "row"
BEYOND = "beyond"


@dataclass(frozen=True, eq=False)
class Rows:
    """The layout's columns in order; then, in text, BEYOND for what has no heading; and ROW, each row's number."""

    frame: pl.DataFrame
    progress: float


def table_parts(blocks: Iterable[Rows], layout: Layout, source: object, timezone: str | None) -> Iterator[Part]:
    frames = (Rows(frame, rows.progress) for rows in blocks if len(frame := _data_rows(rows.frame, layout, source)))
    if (first := next(frames, None)) is None:
        return
    clock = _clock(layout, timezone)
    part = _part(first, layout, source, clock)
    if _newest_first(part):
        if len(first.frame) * len(part.columns) > MOST_SAMPLES * first.progress:
            raise InputError(f"{source}: has over 250 million samples, newest first; sort it by time, or split it")
        whole = pl.concat([rows.frame for rows in chain([first], frames)], how="vertical_relaxed")
        part = _part(Rows(whole.reverse(), 1.0), layout, source, _clock(layout, timezone))
    yield part
    for rows in frames:
        yield _part(rows, layout, source, clock)


def _data_rows(frame: pl.DataFrame, layout: Layout, source: object) -> pl.DataFrame:
    """Without empty rows, remarks and repeated headings."""
    time = frame.to_series(layout.time[0])
    timed = time.str.contains(r'^[\s"]*[-+−.,]?\d') if time.dtype == pl.String else time.is_not_null()
    if not timed.all(ignore_nulls=False):
        suspects = (~timed.fill_null(False)).arg_true()
        frame = frame.filter(~pl.col(ROW).is_in(_idle_rows(frame[suspects], layout).implode()))
    if BEYOND in frame and frame[BEYOND].null_count() < len(frame):
        for row in frame[ROW].filter(~is_blank(frame[BEYOND])).head(1):
            remedy = "if its numbers have decimal commas, save it with semicolons between the cells"
            raise InputError(f"{source}: row {row} has more cells than there are headings; {remedy}")
    return frame


def _idle_rows(frame: pl.DataFrame, layout: Layout) -> pl.Series:
    idle = pl.repeat(True, len(frame), eager=True)
    for index in set(layout.numeric) - {layout.time[0]}:
        cells = frame.to_series(index)
        idle &= is_blank(cells) | trimmed(cells).is_in([layout.headings[index], layout.units[index]])
    return frame[ROW].filter(idle | trimmed(frame.to_series(0)).str.contains(r"^#(?:\s|$)").fill_null(False))


def _clock(layout: Layout, timezone: str | None) -> Clock:
    return Clock(
        " ".join(layout.headings[index] for index in layout.time), layout.units[layout.time[0]], timezone=timezone
    )


def _part(rows: Rows, layout: Layout, source: object, clock: Clock) -> Part:
    cells, numbers = rows.frame.get_columns(), rows.frame[ROW].to_numpy()
    try:
        time = clock.seconds(_joined([cells[index] for index in layout.time]), decimal_comma=layout.decimal_comma)
    except CellError as error:
        raise InputError(fault(source, numbers[error.row], layout.headings[layout.time[0]], error)) from None
    columns = [
        Column(heading, stated_unit(heading, unit), time, cells[index], numbers)
        for index, (heading, unit) in enumerate(zip(layout.headings, layout.units, strict=True))
        if index not in layout.time
    ]
    return Part(columns, rows.progress, clock.origin, layout.decimal_comma)


def _joined(cells: Sequence[pl.Series]) -> pl.Series:
    return cells[0] if len(cells) == 1 else trimmed(cells[0]) + " " + trimmed(cells[1])


def _newest_first(part: Part) -> bool:
    return any(np.mean(np.diff(column.time[:100]) < 0) > 0.5 for column in part.columns[:1] if column.time.size > 1)
