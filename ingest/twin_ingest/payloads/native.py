"""Our own JSON: a block of samples at a rate, or one sample."""

import numpy as np
from pydantic import TypeAdapter
from pydantic_core import to_json
from typing_extensions import TypedDict

from twin_ingest.block import Block
from twin_ingest.payloads.checks import Rate, RejectedError, Values, instant, parsed, regular, scattered

EXPECTED = '{"start": ..., "rate": ..., "values": [...]} or {"time": ..., "value": ...}'


class _Message(TypedDict, total=False):
    start: str | float
    rate: Rate
    values: Values
    time: str | float
    value: float | None


_MESSAGE = TypeAdapter(_Message)


def decode(payload: bytes) -> Block:
    message = parsed(_MESSAGE, payload, EXPECTED)
    if message.keys() >= {"start", "rate", "values"}:
        values = message["values"]
        return regular(instant(message["start"]), message["rate"], np.fromiter(values, np.float64, len(values)))
    if message.keys() >= {"time", "value"} and "values" not in message:
        return scattered([instant(message["time"])], np.array([message["value"]], np.float64))
    raise RejectedError("malformed", f"it has the keys {sorted(message)}; expected {EXPECTED}")


def encode(block: Block) -> bytes:
    """A block at its rate, or else its one sample."""
    start = f"{np.datetime64((int(block.time[0]) + 500) // 1000, 'us')}Z"
    if block.rate:
        return to_json({"start": start, "rate": block.rate, "values": block.values.tolist()})
    return to_json({"time": start, "value": block.values.item()})
