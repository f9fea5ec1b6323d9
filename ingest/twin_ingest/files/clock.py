"""Which column holds the time, and its cells as seconds on the record's clock."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import polars as pl
from numpy.typing import NDArray

from twin_ingest.files import dates
from twin_ingest.files.numbers import CellError, is_blank, quoted, to_numbers, trimmed
from twin_ingest.files.spelling import SECONDS_IN, known_unit
from twin_ingest.record import Array, split_heading

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_TIME = re.compile(r"(?:(?:elapsed|relative|unix) ?)?(?:date ?time|time ?stamp|time|date|zeit|epoch|elapsed)", re.I)
_SHORT_TIME = re.compile(r"ts?|seconds|secs?|millis|micros|x value", re.I)
_COUNTER = re.compile(r"|#|n|no\.?|id|i|index|samples?|row|record|scan|unnamed: 0|column 1", re.I)
_STAGE = re.compile(r"(?:load )?(?:stage|step|case)", re.I)
_FOR_LOAD_TESTS = 'A load test has a row for each stage, under a first heading "stage"'
_PACKED_DATE = re.compile(r"20\d\d[01]\d[0-3]\d(?:\d{4}|\d{6})?")
_UNIX_SCALES = (1.0, 1e-3, 1e-6, 1e-9)


def _name_and_unit(heading: str) -> tuple[str, str | None]:
    """The headings time_ms, Time in ms and time (ms) all give "time" and "ms"."""
    name, bracketed = split_heading(heading)
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[-_/]|(?i:(?<=^time)(?=[mun]s$))", " ", name).split()
    unit = known_unit(words[-1]) if words else None
    if len(words) > 1 and (unit in SECONDS_IN or words[-1].lower() in ("utc", "local")):
        return " ".join(word for word in words[:-1] if word.lower() != "in"), bracketed or words[-1]
    return " ".join(words), bracketed or (name if unit in SECONDS_IN else None)


def names_time(heading: str) -> bool:
    return bool(_TIME.fullmatch(_name_and_unit(heading)[0]))


def time_columns(headings: Sequence[str], first_row: Sequence[str]) -> list[int]:
    """The time's column, or a date's and a time of day's. It is the first, unless another one is plainly the time."""
    names = [_name_and_unit(heading)[0] for heading in headings]
    dated = [index for index, cell in enumerate(first_row[: len(names)]) if dates.is_date(cell)]
    named = [index for index, name in enumerate(names) if _TIME.fullmatch(name)]
    short = [index for index, name in enumerate(names) if _SHORT_TIME.fullmatch(name)]
    if _COUNTER.fullmatch(names[0]):
        candidates = named or short or dated or [0]
    else:
        candidates = [0] if 0 in short + dated else named or dated or [0]
    first = candidates[0]
    if first in dated and ":" not in first_row[first]:  # a day alone: the next column may hold the time within it
        if first + 1 in dated and ":" in first_row[first + 1][:3]:
            return [first, first + 1]
        if first + 1 in named + short:
            return [first + 1]
    return [first]


class Clock:
    """Reads a time column part by part. The first part settles how it is written, and the origin."""

    def __init__(self, heading: str, beneath: str = "", *, timezone: str | None = None) -> None:
        self.origin: datetime | None = None
        self._heading = f"{heading} {beneath}"
        self._name, note = _name_and_unit(heading)
        self._note = note or known_unit(beneath)
        self._timezone = timezone
        self._scale: float | None = None
        self._style: dates.DateStyle | None = None
        self._date = ""
        self._zero: int | None = None
        self._latest_local = -(2**62)

    def seconds(self, cells: pl.Series, *, decimal_comma: bool) -> Array:
        if cells.dtype.is_temporal():
            return self._from_typed(cells)
        if self._scale is None and (self._style or dates.is_date(trimmed(cells.head(1))[0] or "")):
            return self._from_text(trimmed(cells))
        return self._from_numbers(cells, decimal_comma)

    def _from_numbers(self, cells: pl.Series, decimal_comma: bool) -> Array:
        try:
            values = to_numbers(cells, decimal_comma=decimal_comma)
        except CellError as error:
            if _STAGE.fullmatch(self._name):  # a load test's stages have names, and count in the order of the rows
                return np.arange(1.0, len(cells) + 1)
            complaint = str(error).replace("leave the cell empty", "delete the row")
            raise CellError(error.row, complaint if error.row else f"{complaint}. {_FOR_LOAD_TESTS}") from None
        _require_times(np.isfinite(values))
        if self._scale is None:
            self._scale = self._seconds_per_unit(values)
            self.origin = EPOCH if _is_unix_time(values[0] * self._scale) else None
        if self._scale == 1:
            return values
        return values * self._scale if self._scale > 1 else values / round(1 / self._scale)

    def _seconds_per_unit(self, values: Array) -> float:
        unit, first = known_unit(self._note), values[0]
        if unit in SECONDS_IN:
            return SECONDS_IN[unit]
        if unix := [scale for scale in _UNIX_SCALES if _is_unix_time(first * scale)]:
            return unix[0]
        counts = _COUNTER.fullmatch(self._name) and self._name != "column 1"
        if self._note or counts or self._name.lower() == "date" or _are_coded_dates(values):
            remedy = 'put the time first, as dates or under a heading such as "time (s)" or "time (ms)"'
            raise CellError(0, f"these numbers do not seem to be seconds; {remedy}. {_FOR_LOAD_TESTS}")
        return 1.0

    def _from_text(self, text: pl.Series) -> Array:
        if self._style is None:
            self._date = dates.NO_DATE if ":" in text[0][:3] else ""
            self._style = dates.date_style(self._date + text, self._heading)
        stamps, local = dates.parse_dates(self._date + text if self._date else text, self._style)
        if stamps.has_nulls():
            _require_times(~is_blank(text).to_numpy())
            raise dates.unreadable(text, stamps.is_null().arg_true()[0])
        return self._since_origin(self._to_utc(stamps).zip_with(local, stamps) if local.any() else stamps)

    def _from_typed(self, cells: pl.Series) -> Array:
        _require_times(cells.is_not_null().to_numpy())
        if cells.dtype in (pl.Duration, pl.Time):
            return cells.cast(pl.Duration("ns")).cast(pl.Int64).to_numpy().astype(np.float64) / 1e9
        stamps = cells.dt.epoch("ns")
        return self._since_origin(stamps if getattr(cells.dtype, "time_zone", None) else self._to_utc(stamps))

    def _to_utc(self, stamps: pl.Series) -> pl.Series:
        """Times that state no offset are in the zone of the heading or of the caller, and otherwise in UTC."""
        stated = re.search(r"(?:UTC|GMT)(?: ?([-+])(\d\d?):?(\d\d)?)?|[A-Z][a-z]+(?:/[\w+-]+)+|\bCET\b", self._heading)
        if stated and stated[1]:
            return stamps - int(f"{stated[1]}1") * (int(stated[2]) * 60 + int(stated[3] or 0)) * 60 * 10**9
        name = stated[0] if stated and stated[0].lower() != "date/time" else self._timezone
        if name is None and re.search(r"(?i:local)|\b[A-Z]{1,3}[SD]T\b", self._heading):
            raise CellError(0, 'the times are local; name the zone, as in "time (Europe/Oslo)" or "time (UTC+1)"')
        if name is None or self._date:
            return stamps
        try:
            utc = dates.from_local(stamps, ZoneInfo(name), self._latest_local)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise CellError(0, f'{quoted(name)} is not a time zone; name one such as "Europe/Oslo"') from None
        if utc.has_nulls():
            remedy = 'if the logger ignores summer time, name its offset, as in "time (UTC+1)"'
            raise CellError(utc.is_null().arg_true()[0], f"clocks in {name} skip this time; {remedy}")
        self._latest_local = max(self._latest_local, int(stamps.to_numpy().max()))
        return utc

    def _since_origin(self, stamps: pl.Series) -> Array:
        if self._zero is None:
            self._zero = 0 if self._date else stamps[0] // 1000 * 1000
            self.origin = EPOCH + timedelta(microseconds=self._zero // 1000) if self._zero > 0 else None
        return (stamps - self._zero).to_numpy().astype(np.float64) / 1e9


def _is_unix_time(seconds: float) -> bool:
    """Whether, counted from 1970, they fall between 2001 and 2128."""
    return 1e9 <= seconds < 5e9


def _are_coded_dates(values: Array) -> bool:
    """Such as 20270131134500; or a spreadsheet's count of days, which as seconds would mean over 50 kHz."""
    days = 36_000 < values[0] < 73_000 and abs(values[-1] - values[0]) < 2e-5 * (values.size - 1)
    return bool(days or _PACKED_DATE.fullmatch(f"{values[0]:.0f}"))


def _require_times(present: NDArray[np.bool_]) -> None:
    if not present.all():
        raise CellError(int(present.argmin()), "the row has no time; fill it in, or delete the row")
