"""CP-SENS: a binary header and float32 samples, described by JSON on a sibling topic."""

import struct

import numpy as np
from pydantic import TypeAdapter

from twin_ingest.block import SECOND, Block, Stream
from twin_ingest.payloads.checks import Rate, RejectedError, converted, instant, parsed, regular
from twin_ingest.payloads.paths import find, read_json

HEADER = struct.Struct("<HHQQQ")  # its length, the metadata's version, seconds, nanoseconds, a sample counter

_DESCRIPTION: TypeAdapter[tuple[float, str | None]] = TypeAdapter(tuple[Rate, str | None])


def metadata_topic(topic: str) -> str:
    return topic.removesuffix("data") + "metadata"


def read_metadata(payload: bytes) -> tuple[float, str | None]:
    """The rate and the unit."""
    document = read_json(payload)
    rate, unit = (
        next(iter(find(document, keys)), None) for keys in (["Analysis chain", "0", "Sampling"], ["Data", "Unit"])
    )
    return parsed(_DESCRIPTION, (rate, unit), 'a rate at "Analysis chain"[0].Sampling and a unit at Data.Unit')


def decode(payload: bytes, stream: Stream, metadata: bytes | None, stated_rate: float | None) -> Block:
    """Times come from the header alone, since the counter restarts with the device."""
    length, _, seconds, fraction, _ = HEADER.unpack_from(payload.ljust(HEADER.size))
    if not HEADER.size <= length <= len(payload) or (len(payload) - length) % 4 or fraction >= SECOND:
        raise RejectedError("malformed", "expected a CP-SENS header of 28 bytes or more, and then float32 samples")
    rate, unit = read_metadata(metadata) if metadata else (stated_rate, None)
    if rate is None:
        raise RejectedError("metadata", "it waits for its metadata; publish that, or give the source a rate")
    values = np.frombuffer(payload, "<f4", offset=length).astype(np.float64)
    return regular(instant(seconds) + fraction, rate, converted(stream, values, unit and unit.replace("s2", "s^2")))
