"""National Instruments TDMS files."""

import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from nptdms import TdmsChannel, TdmsFile

from twin_ingest.errors import InputError
from twin_ingest.files.clock import Clock, names_time
from twin_ingest.files.parts import PART_CELLS, Column, Part
from twin_ingest.files.spelling import known_unit
from twin_ingest.files.typed import typed_parts


def read_tdms(path: Path, timezone: str | None) -> Iterator[Part]:
    """TDMS keeps its dates in UTC, so `timezone` plays no part."""
    try:
        with TdmsFile.open(path) as file:
            channels = [channel for group in file.groups() for channel in group.channels() if len(channel)]
            clocks = [channel for channel in channels if names_time(channel.name) or channel.dtype.kind == "M"]
            waveforms = [channel for channel in channels if _is_waveform(channel)]
            if len({channel.group_name for channel in clocks}) == 1 and not set(waveforms) - set(clocks):
                yield from _table([each for each in channels if each.group_name == clocks[0].group_name], path)
            elif waveforms:
                yield from _waveforms(waveforms)
            elif channels:
                raise InputError(f'{path}: has no timing; log waveforms, or one group with a channel named "time"')
    except InputError:
        raise
    except (ValueError, KeyError, EOFError, NotImplementedError, struct.error):
        raise InputError(f"{path}: is not a whole TDMS file; copy or export it again") from None


def _is_waveform(channel: TdmsChannel) -> bool:
    """A step of 1 with no start is what LabVIEW writes when it was given no timing."""
    step, in_seconds = _step(channel), known_unit(channel.properties.get("wf_xunit_string") or "s") == "s"
    return channel.dtype.kind in "iuf" and in_seconds and step > 0 and (step != 1 or _date(channel) is not None)


def _step(channel: TdmsChannel) -> float:
    return float(channel.properties.get("wf_increment", 0))


def _date(channel: TdmsChannel) -> np.datetime64 | None:
    date: np.datetime64 | None = channel.properties.get("wf_start_time")
    return date if date is not None and date > np.datetime64("1970") else None


def _unit(channel: TdmsChannel) -> str | None:
    return known_unit(str(channel.properties.get("unit_string", "")))


def _table(channels: Sequence[TdmsChannel], path: Path) -> Iterator[Part]:
    count, rows = max(map(len, channels)), PART_CELLS // len(channels)

    def read(start: int) -> pl.DataFrame:
        columns = [pl.Series(heading(each), each[start : start + rows]) for each in channels if each.dtype.kind != "O"]
        return pl.DataFrame([cells.extend_constant(None, max(map(len, columns)) - len(cells)) for cells in columns])

    def heading(channel: TdmsChannel) -> str:
        return f"{channel.name} [{_unit(channel)}]" if _unit(channel) else str(channel.name)

    return typed_parts(map(read, range(0, count, rows)), count, path, None)


def _waveforms(channels: Sequence[TdmsChannel]) -> Iterator[Part]:
    """Each part holds the same span of time from every channel."""
    clock, uses = Clock("time"), Counter(channel.name for channel in channels)
    starts = np.array([float(channel.properties.get("wf_start_offset", 0)) for channel in channels])
    if all(_date(channel) is not None for channel in channels):
        starts += clock.seconds(pl.Series(np.array([_date(channel) for channel in channels])), decimal_comma=False)
    steps, lengths = np.array([_step(channel) for channel in channels]), np.array([len(each) for each in channels])
    done = np.zeros_like(lengths)
    while (left := done < lengths).any():
        until = (starts + done * steps)[left].min() + PART_CELLS / np.sum(1 / steps[left])
        stops = np.clip(np.ceil((until - starts) / steps), done, lengths).astype(int)
        columns = [
            Column(
                channel.name if uses[channel.name] == 1 else f"{channel.group_name}/{channel.name}",
                _unit(channel),
                start + step * np.arange(first, stop),
                pl.Series(channel[first:stop]),
                range(first + 1, stop + 1),
            )
            for channel, start, step, first, stop in zip(
                channels, starts, steps, done.tolist(), stops.tolist(), strict=True
            )
            if stop > first
        ]
        done = stops
        yield Part(columns, done.sum() / lengths.sum(), clock.origin)
