"""InfluxDB's line protocol."""

import io
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from twin_ingest.block import Block, Stream, nanoseconds

# A backslash or a line break cannot be written in a name at all.
_NAME = str.maketrans({",": r"\,", "=": r"\=", " ": r"\ ", "\\": "/", "\n": r"\ ", "\r": r"\ "})
_TEXT = str.maketrans({'"': r"\"", "\\": "\\\\", "\n": " ", "\r": " "})


@dataclass(frozen=True)
class Point:
    """Numbers are always written as floats. Empty tags, and fields that are None or not finite, are left out."""

    measurement: str
    time: datetime | int  # or nanoseconds
    tags: Mapping[str, str]
    fields: Mapping[str, float | str | None]


def point_lines(points: Iterable[Point]) -> bytes:
    return "".join(map(_line, points)).encode()


def _line(point: Point) -> str:
    tags = "".join(f",{key.translate(_NAME)}={tag.translate(_NAME)}" for key, tag in sorted(point.tags.items()) if tag)
    fields = ",".join(
        f"{key.translate(_NAME)}=" + (f'"{value.translate(_TEXT)}"' if isinstance(value, str) else repr(float(value)))
        for key, value in point.fields.items()
        if isinstance(value, str) or (value is not None and math.isfinite(value))
    )
    time = nanoseconds(point.time) if isinstance(point.time, datetime) else point.time
    return f"{point.measurement.translate(_NAME)}{tags} {fields} {time}\n" if fields else ""


def stream_tags(stream: Stream) -> dict[str, str]:
    return {"sensor": stream.sensor, "structure": stream.structure}


def sample_lines(blocks: Sequence[tuple[Stream, Block]]) -> bytes:
    """The samples in SI. Polars formats them many times faster than Python, and lets other threads run."""
    import polars as pl

    heads = pl.Series([f"samples,sensor={stream.sensor},structure={stream.structure} value" for stream, _ in blocks])
    table = pl.DataFrame(
        {
            "head": heads.gather(np.repeat(np.arange(len(blocks)), [len(block) for _, block in blocks])),
            "value": np.concatenate([stream.in_si(block.values) for stream, block in blocks]),
            "time": np.concatenate([block.time for _, block in blocks]),
        }
    )
    lines = io.BytesIO()
    fields = table.select(pl.concat_str("head", "value", separator="="), "time")
    fields.write_csv(lines, include_header=False, separator=" ", quote_style="never")
    return lines.getvalue()
