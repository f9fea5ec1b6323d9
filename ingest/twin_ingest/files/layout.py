"""Finding the headings, units and first data row among the top rows of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from twin_ingest.errors import InputError
from twin_ingest.files.clock import names_time, time_columns
from twin_ingest.files.dates import is_date
from twin_ingest.files.numbers import MISSING, has_decimal_comma, is_number
from twin_ingest.files.parts import MOST_COLUMNS
from twin_ingest.files.spelling import known_unit

TOP_ROWS = 300  # the data must start among these
SAMPLE_ROWS = 20

Row = Sequence[str]
AnyRow = TypeVar("AnyRow", bound=Row)


@dataclass(frozen=True, kw_only=True)
class Layout:
    headings: Sequence[str]
    units: Sequence[str]  # from a row of their own; empty without one
    time: Sequence[int]  # the columns that hold it
    numeric: Sequence[int]  # the columns that start with numbers or blanks
    skipped: int = 0  # rows above the data
    decimal_comma: bool = False


def is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def lower_rows(rows: list[AnyRow]) -> list[AnyRow]:
    """A sample of the rows that are most likely to be data."""
    return rows[len(rows) // 2 :][-SAMPLE_ROWS:]


def find_layout(rows: Sequence[Row], source: object) -> Layout:
    """`rows` are the table's top rows, with their cells stripped."""
    width = max(map(len, rows), default=0)
    if width > MOST_COLUMNS + 1:
        raise InputError(
            f"{source}: has over {MOST_COLUMNS} columns; give a row to each time and a column to each sensor"
        )
    rows = [[*row, *[""] * (width - len(row))] for row in rows]
    sample = lower_rows([row for row in rows if any(map(is_value, row))])
    valued = [index for index in range(width) if 2 * sum(is_value(row[index]) for row in sample) > len(sample)]
    if not valued or width < 2:
        remedy = f"it needs a column of times and one for each sensor, within its first {TOP_ROWS} rows"
        raise InputError(f"{source}: no table of samples found; {remedy}")
    start = next((number for number, row in enumerate(rows) if _is_data(row, valued)), rows.index(sample[0]))
    header, units, skipped = _heading_rows(rows[:start], valued)
    headings = list(rows[header]) if header is not None else [""] * width
    while header is not None and len(headings) > 2 and not headings[-1]:
        headings.pop()
    headings = [_tidy(heading) or f"column {index + 1}" for index, heading in enumerate(headings)]
    top = rows[start : start + SAMPLE_ROWS] + sample
    return Layout(
        headings=headings,
        units=rows[units][: len(headings)] if units is not None else [""] * len(headings),
        time=time_columns(headings, rows[start]),
        numeric=[index for index in range(len(headings)) if _holds_numbers([row[index] for row in top])],
        skipped=skipped,
        decimal_comma=has_decimal_comma(cell for row in top for cell in row),
    )


def _is_data(row: Row, valued: Sequence[int]) -> bool:
    return is_value(row[valued[0]]) and 2 * sum(is_value(row[index]) for index in valued) > len(valued)


def _heading_rows(above: Sequence[Row], valued: Sequence[int]) -> tuple[int | None, int | None, int]:
    """Which rows hold the headings and the units, and how many rows come before the data."""
    if len(above) >= 4 and above[0][0] == "TOA5":
        return 1, 2, 4
    filled = [number for number, row in enumerate(above) if sum(map(bool, row)) > 1]
    worded = [number for number in filled if 2 * sum(_is_word(above[number][i]) for i in valued) >= len(valued)]
    naming = [number for number in worded if not any(is_value(above[number][index]) for index in valued)] or filled
    if not naming:
        return None, None, next((number for number, row in enumerate(above) if is_value(row[valued[0]])), len(above))
    rows = [number for number in filled if number <= naming[-1]]  # the headings are the last, or just above it
    if len(rows) > 2 and _holds_units(above[rows[-2]]) and _times_above(above[rows[-3]], above[rows[-1]]):
        return rows[-3], rows[-2], rows[-1] + 1
    if len(rows) > 1 and (_holds_units(above[rows[-1]]) or _times_above(above[rows[-2]], above[rows[-1]])):
        return rows[-2], rows[-1], rows[-1] + 1
    beneath = rows[-1] + 1
    if beneath < len(above) and not any(map(is_value, above[beneath])):  # units for only a few of the columns
        return rows[-1], beneath, beneath + 1
    return rows[-1], None, beneath


def _is_word(cell: str) -> bool:
    return bool(cell) and not is_value(cell)


def _holds_units(row: Row) -> bool:
    cells = [cell for cell in row if cell]
    return 2 * sum(cell in MISSING or cell[0] in "([" or bool(known_unit(cell)) for cell in cells) > len(cells)


def _times_above(upper: Row, lower: Row) -> bool:
    """Whether `upper` names every column and the time, so that `lower` can only describe them."""
    covers = all(name or not cell for name, cell in zip(upper, lower, strict=True))
    return covers and not any(map(is_value, upper)) and names_time(upper[0]) and not names_time(lower[0])


def _holds_numbers(cells: Sequence[str]) -> bool:
    return sum(map(is_number, cells)) >= sum(not is_number(cell) and cell.lower() not in MISSING for cell in cells)


def _tidy(heading: str) -> str:
    """Without a comment mark, or the apostrophe that keeps a spreadsheet from running a name as a formula."""
    return " ".join(heading.removeprefix("# ").removeprefix("'").split()) if heading[-1:] != "'" else heading.strip("'")
