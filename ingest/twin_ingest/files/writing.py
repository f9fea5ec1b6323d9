"""Records as CSV or Parquet files that `read_record` gives back."""

from collections.abc import Mapping
from datetime import UTC
from pathlib import Path

import numpy as np
import polars as pl

from twin_ingest.errors import InputError
from twin_ingest.record import Array, Channel, Record, split_heading


def write_record(record: Record, path: str | Path) -> None:
    """Write a row for each time, blank where a channel has no sample. Values and seconds are exact, dates to 1 ns."""
    time = _all_times(record.channels)
    columns = [_time_column(record, time)]
    columns += [_column(name, channel, time) for name, channel in record.channels.items()]
    try:
        with Path(path).open("wb") as file:
            if Path(path).suffix.lower() == ".parquet":
                pl.DataFrame(columns).write_parquet(file)
            else:
                pl.DataFrame(columns).write_csv(file, datetime_format="%Y-%m-%dT%H:%M:%S%.fZ")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}; choose a place that can be written") from None


def _all_times(channels: Mapping[str, Channel]) -> Array:
    time = np.empty(0)
    for channel in channels.values():
        if not np.array_equal(time, channel.time):
            time = np.union1d(time, channel.time)
    return time


def _time_column(record: Record, time: Array) -> pl.Series:
    name = "time (UTC)" if "time" in record.channels else "time"
    if record.origin is None:
        return pl.Series(name.replace("UTC", "s"), time)
    whole = np.floor(time)
    nanoseconds = whole.astype(np.int64) * 10**9 + np.round((time - whole) * 1e9).astype(np.int64)
    return pl.Series(name, np.datetime64(record.origin.astimezone(UTC).replace(tzinfo=None), "ns") + nanoseconds)


def _column(name: str, channel: Channel, time: Array) -> pl.Series:
    values = channel.values
    if values.size < time.size:
        values = np.full(time.size, np.nan)
        values[np.searchsorted(time, channel.time)] = channel.values
    if channel.unit and split_heading(name)[1] is None:
        name = f"{name} [{channel.unit}]"
    if name.startswith(("=", "+", "-", "@")):  # a spreadsheet would run it as a formula
        name = f"'{name}"
    return pl.Series(name, values, nan_to_null=True)
