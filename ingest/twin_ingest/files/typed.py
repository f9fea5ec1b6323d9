"""Tables whose cells have types: Parquet files and workbooks."""

from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl

from twin_ingest.errors import InputError
from twin_ingest.files.clock import names_time, time_columns
from twin_ingest.files.layout import TOP_ROWS, Layout, find_layout
from twin_ingest.files.parts import MOST_COLUMNS, PART_CELLS, Part
from twin_ingest.files.table import ROW, Rows, table_parts

LARGEST_WORKBOOK = 200_000_000  # bytes


def read_parquet(path: Path, timezone: str | None) -> Iterator[Part]:
    try:
        table = pl.scan_parquet(path, glob=False)
        count = table.select(pl.len()).collect().item()
        yield from typed_parts(lambda start, rows: table.slice(start, rows).collect(), count, path, timezone)
    except pl.exceptions.PolarsError:
        raise InputError(f"{path}: is not a whole Parquet file; copy or export it again") from None


def typed_parts(
    read: Callable[[int, int], pl.DataFrame], count: int, source: object, timezone: str | None
) -> Iterator[Part]:
    """Of a table with `count` rows, where `read(start, rows)` gives some of them."""
    top = read(0, 1)
    if top.width > MOST_COLUMNS:
        raise InputError(f"{source}: has over {MOST_COLUMNS} columns; keep those of the sensors")
    if top.is_empty():
        return
    layout = Layout(
        headings=[name.removeprefix("'") for name in top.columns],
        units=[""] * top.width,
        time=time_columns(top.columns, [str(cell) for cell in top.row(0)]),
        numeric=[index for index, kind in enumerate(top.dtypes) if kind.is_numeric()],
    )
    step = PART_CELLS // top.width
    blocks = (Rows(_numbered(read(at, step), at + 1), min((at + step) / count, 1)) for at in range(0, count, step))
    yield from table_parts(blocks, layout, source, timezone)


def read_workbook(path: Path, timezone: str | None) -> Iterator[Part]:
    """The one sheet that holds a table of samples."""
    import fastexcel

    if path.stat().st_size > LARGEST_WORKBOOK:
        raise InputError(f"{path}: is a workbook of over 200 MB; save its table as CSV")
    try:
        book = fastexcel.read_excel(path)
        layouts, refusals = {}, []
        for name in book.sheet_names:
            top = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=TOP_ROWS, dtypes="string").to_polars()
            try:
                layouts[name] = find_layout([[(cell or "").strip() for cell in row] for row in top.rows()], path)
            except InputError as refusal:
                refusals.append(refusal)
        if not layouts:
            raise refusals[0]
        name = _sheet_of_samples(layouts, path)
        sheet = book.load_sheet(name, header_row=None, skip_rows=layouts[name].skipped, schema_sample_rows=None)
        frame = sheet.to_polars()
    except fastexcel.FastExcelError:
        raise InputError(f"{path}: is not a workbook that can be read; save it again as .xlsx or CSV") from None
    # Excel keeps a time of day as a date on its day zero.
    hours = [cells.dt.time() for cells in frame if cells.dtype == pl.Datetime and (cells.dt.year() < 1900).all()]
    frame = frame.with_columns(hours)
    layout = layouts[name]
    yield from table_parts([Rows(_numbered(frame, layout.skipped + 1), 1.0)], layout, path, timezone)


def _sheet_of_samples(layouts: dict[str, Layout], path: Path) -> str:
    timed = [name for name, layout in layouts.items() if names_time(layout.headings[layout.time[0]])] or list(layouts)
    if len(timed) > 1:
        raise InputError(f"{path}: sheets {timed[0]!r} and {timed[1]!r} both hold samples; save each as its own file")
    return timed[0]


def _numbered(frame: pl.DataFrame, first: int) -> pl.DataFrame:
    frame = frame.rename({name: str(index) for index, name in enumerate(frame.columns)})
    return frame.with_columns(pl.int_range(first, first + len(frame)).alias(ROW))
