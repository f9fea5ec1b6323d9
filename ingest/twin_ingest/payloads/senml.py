"""SenML packs in JSON (RFC 8428)."""

from collections import defaultdict
from typing import Annotated

import numpy as np
from pydantic import FailFast, TypeAdapter
from typing_extensions import TypedDict

from twin_ingest.block import SECOND, Block, Stream
from twin_ingest.payloads.checks import RejectedError, converted, instant, parsed, scattered

RELATIVE = 2**28  # times below this count from now
SPELLINGS = {"g": "gram", "m/s2": "m/s^2", "Cel": "degC", "deg": "degree", "/": "strain", "1": "strain"}


class _Entry(TypedDict, total=False):
    bn: str
    bt: float
    bu: str
    bv: float
    n: str
    t: float
    u: str
    v: float


Pack = dict[str, list[tuple[float, float, str | None]]]  # time, value and unit, by name

_ENTRIES: TypeAdapter[list[_Entry]] = TypeAdapter(Annotated[list[_Entry], FailFast()])


def read_pack(payload: bytes) -> Pack:
    """The records that have a value, with their base fields resolved."""
    pack: Pack = defaultdict(list)
    name, time, unit, value = "", 0.0, None, 0.0
    for entry in parsed(_ENTRIES, payload, "a SenML pack, which is a list of records"):
        name, time = entry.get("bn", name)[:1000], entry.get("bt", time)
        unit, value = entry.get("bu", unit), entry.get("bv", value)
        if "v" in entry:
            pack[name + entry.get("n", "")].append((time + entry.get("t", 0), value + entry["v"], entry.get("u", unit)))
    return dict(pack)


def decode(pack: Pack, stream: Stream, name: str | None, sent: int | None) -> list[Block]:
    """Relative times count from `sent`, which is None for a message that may have waited at the broker."""
    if name is None and len(pack) > 1:
        raise RejectedError("unmapped", f"it holds {len(pack)} names, such as {min(pack)!r}; give the source a name")
    records = pack.get(name, []) if name else next(iter(pack.values()), [])
    if not records:
        return []
    if sent is None and any(time < RELATIVE for time, _, _ in records):
        raise RejectedError("delayed", "its times count from now, but it has waited at the broker; send absolute ones")
    now = (sent or 0) / SECOND
    units = {unit for _, _, unit in records}
    if len(units) > 1:
        raise RejectedError("unit", "one name comes in several units; send it in one")
    unit = units.pop()
    values = converted(stream, np.array([value for _, value, _ in records]), unit and SPELLINGS.get(unit, unit))
    return [scattered([instant(time + now * (time < RELATIVE)) for time, _, _ in records], values)]
