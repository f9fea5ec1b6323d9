"""Any JSON, Telegraf's included, through the paths that a source names."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import FailFast, TypeAdapter

from twin_ingest.block import SECOND, Block, Stream
from twin_ingest.payloads.checks import Rate, RejectedError, Values, instant, parsed, regular, scattered
from twin_ingest.settings import Source

MOST_ITEMS = 20_000

_ANY: TypeAdapter[Any] = TypeAdapter(Any)
_VALUES: TypeAdapter[Values] = TypeAdapter(Values)
_TIMES: TypeAdapter[list[str | int | float]] = TypeAdapter(Annotated[list[str | int | float], FailFast()])
_RATE: TypeAdapter[list[float]] = TypeAdapter(Annotated[list[Rate], FailFast()])


def read_json(payload: bytes) -> Any:
    return parsed(_ANY, payload, "JSON")


def find(document: Any, keys: Sequence[str]) -> list[Any]:
    """All that lies at a path. A number picks from a list, "*" takes every item, and so does a list at the end."""
    found = [document]
    for key in keys:
        found = [child for node in found for child in _children(node, key)]
    return [item for node in found for item in (node if isinstance(node, list) else [node])]


def _children(node: Any, key: str) -> list[Any]:
    if isinstance(node, dict):
        return [node[key]] if key in node else []
    if isinstance(node, list):
        return node if key == "*" else node[int(key) : int(key) + 1] if key.isdecimal() else []
    return []


def decode(document: Any, stream: Stream, source: Source) -> list[Block]:
    """The sensor's samples in one JSON object, or in a list of them."""
    if source.format == "telegraf":
        items = find(document, ["metrics"]) or find(document, [])
        time_keys, value_keys = ["timestamp"], ["fields", str(source.name)]
    else:
        time_keys, value_keys = str(source.time).split("."), str(source.values).split(".")
        items = [document] if value_keys[0] == "*" or value_keys[0].isdecimal() else find(document, [])
    if len(items) > MOST_ITEMS:
        raise RejectedError("oversized", f"it lists {len(items):,} objects; send at most {MOST_ITEMS:,} in a message")
    blocks, all_times, all_values = [], [], []
    for item in items:
        if not _matches(item, source) or not (found := find(item, value_keys)):
            continue
        values = parsed(_VALUES, found, f"numbers at {'.'.join(value_keys)}")
        times = parsed(_TIMES, find(item, time_keys), f"times at {'.'.join(time_keys)}")
        if len(times) == 1 and (rate := _rate(item, source)):
            blocks.append(regular(_instant(times[0]), rate, np.array(values, np.float64)))
        elif len(times) == len(values):
            all_times += times
            all_values += values
        else:
            counts = f"{len(times)} times for {len(values)} values"
            raise RejectedError("malformed", f"it has {counts}; correct the source's time, or give it a rate")
    if all_times:
        _require_fine_times(all_times, stream, source)
        blocks.append(scattered([_instant(time) for time in all_times], np.array(all_values, np.float64)))
    return blocks


def _matches(item: Any, source: Source) -> bool:
    return all(str(wanted) in map(str, find(item, path.split("."))) for path, wanted in source.where.items())


def _rate(item: Any, source: Source) -> float | None:
    found = find(item, source.rate_path.split(".")) if source.rate_path else []
    return parsed(_RATE, found, f"a rate in Hz at {source.rate_path}")[0] if found else source.rate


def _instant(stated: str | float) -> int:
    """Plausible dates differ far less than a thousandfold, so a number's size gives its unit."""
    if isinstance(stated, str):
        return instant(stated)
    return instant(stated, per_second=next((unit for unit in (1, 10**3, 10**6) if stated < 4e9 * unit), SECOND))


def _require_fine_times(times: list[str | float], stream: Stream, source: Source) -> None:
    if not (stream.slow or source.whole_seconds) and all(isinstance(time, int) and time < 4e9 for time in times):
        raise RejectedError(
            "time",
            "its timestamps are whole seconds, which would keep one sample of each second; send finer ones (in "
            'Telegraf, json_timestamp_units = "1us"), or set whole_seconds = true if the sensor is that slow',
        )
