"""A record file as a whole, or window by window."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from twin_ingest.errors import InputError
from twin_ingest.files.lvm import read_lvm
from twin_ingest.files.parts import MOST_SAMPLES, Part, Piece, checked
from twin_ingest.files.text import read_text
from twin_ingest.files.typed import read_parquet, read_workbook
from twin_ingest.record import Array, Channel, Record

_SLACK = 1e-7  # of a window: a sample that rounding put just before a boundary belongs after it


def read_record(path: str | Path, *, timezone: str | None = None) -> Record:
    """Read a table or a logger's file. `timezone`, such as "Europe/Oslo", is that of dates that state none."""
    return _joined(_within_memory(read_pieces(path, timezone=timezone)))


def read_windows(
    path: str | Path,
    length: float,
    *,
    progress: Callable[[float], object] = lambda fraction: None,
    timezone: str | None = None,
) -> Iterator[tuple[float, Record]]:
    """The start and the samples of each window of `length` seconds, counted from the first sample.

    Empty windows are passed over, and the last may be short. Memory holds one window and a few megabytes of the file.
    """
    if not 0 < length < math.inf:
        raise InputError(f"a window must last longer than 0 s, not {length:g} s")
    waiting: list[Record] = []
    first = None
    for piece in _then_the_end(read_pieces(path, timezone=timezone)):
        progress(piece.progress)
        waiting.append(piece.record)
        while (earliest := _earliest(waiting)) < math.inf:
            first = earliest if first is None else first
            index = math.floor((earliest - first) / length + _SLACK)
            start, end = first + index * length, first + (index + 1 - _SLACK) * length
            end = max(end, math.nextafter(earliest, math.inf))
            if end > piece.complete_until:
                break
            yield start, _joined(record.between(-math.inf, end) for record in waiting)
            *older, latest = (record.between(end, math.inf) for record in waiting)
            waiting = [*filter(_samples, older), latest]
        if sum(map(_samples, waiting)) > MOST_SAMPLES:
            raise InputError(f"{path}: a window of {length:g} s has over 250 million samples; choose a shorter one")


def read_pieces(path: str | Path, *, timezone: str | None = None) -> Iterator[Piece]:
    path = Path(path)
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: is not a file; name the record's file")
        with path.open("rb") as file:
            reader = _reader(file.read(200))
        yield from checked(reader(path, timezone), str(path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or 'cannot be read'}; check the path") from None


def _reader(opening: bytes) -> Callable[[Path, str | None], Iterator[Part]]:
    """By the file's first bytes, since loggers put any ending on a name."""
    if opening.startswith(b"PAR1"):
        return read_parquet
    if opening.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook
    if opening.startswith(b"LabVIEW Measurement"):
        return read_lvm
    if opening.startswith(b"TDSm"):
        from twin_ingest.files.tdms import read_tdms

        return read_tdms
    if re.match(rb"\s* {4}-1 *\r?\n +\d+b?\s", opening):
        from twin_ingest.files.uff import read_uff

        return read_uff
    return read_text


def _within_memory(pieces: Iterable[Piece]) -> Iterator[Record]:
    samples = 0
    for piece in pieces:
        samples += _samples(piece.record)
        if samples > MOST_SAMPLES * piece.progress:
            remedy = "take it window by window, with --every"
            raise InputError(f"{piece.record.source}: has over 250 million samples; {remedy}")
        yield piece.record


def _then_the_end(pieces: Iterable[Piece]) -> Iterator[Piece]:
    for piece in pieces:
        yield piece
    yield Piece(replace(piece.record, channels={}), 1.0, math.inf)


def _samples(record: Record) -> int:
    return sum(channel.time.size for channel in record.channels.values())


def _earliest(records: Sequence[Record]) -> float:
    firsts = (channel.time[0] for record in records for channel in record.channels.values() if channel.time.size)
    return float(min(firsts, default=math.inf))


def _joined(records: Iterable[Record]) -> Record:
    """Values go into buffers that grow in place, so they are never held twice. Channels on one clock share it."""
    times, values, units = defaultdict[str, list[Array]](list), defaultdict[str, bytearray](bytearray), {}
    for record in records:
        for name, channel in record.channels.items():
            if channel.time.size:
                times[name].append(channel.time)
                values[name] += np.ascontiguousarray(channel.values).data
                units[name] = channel.unit
    clocks: dict[tuple[object, ...], Array] = {}
    channels = {}
    for name, parts in times.items():
        if (key := tuple((part.ctypes.data, part.size) for part in parts)) not in clocks:
            clocks[key] = np.concatenate(parts)
        if name not in record.unreadable:
            channels[name] = Channel(clocks[key], np.frombuffer(values[name]), units[name])
    return replace(record, channels=channels)
