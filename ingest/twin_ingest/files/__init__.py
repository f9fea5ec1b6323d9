"""Record files in and out."""

from datetime import UTC
from pathlib import Path

import numpy as np
import polars as pl

from twin_ingest.errors import InputError
from twin_ingest.files.writing import write_record
from twin_ingest.record import Channel, Record, split_heading

__all__ = ["read_record", "write_record"]


def read_record(path: str | Path) -> Record:
    try:
        frame = pl.read_csv(path, infer_schema=False, glob=False)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path}: cannot be read as a table ({error}); check the file") from None
    first, origin = frame.to_series(0), None
    if first.head(1).cast(pl.Float64, strict=False).null_count():
        stamps = first.str.to_datetime(time_unit="ns", time_zone="UTC")
        origin = stamps[0].astimezone(UTC)
        time = (stamps - origin).dt.total_nanoseconds().to_numpy() / 1e9
    else:
        time = first.cast(pl.Float64).to_numpy()
    channels = {}
    for name in frame.columns[1:]:
        values = frame[name].cast(pl.Float64, strict=False).to_numpy()
        present = np.isfinite(values)
        channels[name] = Channel(time[present], values[present], split_heading(name)[1])
    return Record(channels, str(path), origin)
