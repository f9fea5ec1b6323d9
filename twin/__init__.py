"""A digital twin for structural health monitoring.

    result = twin.identify(twin.load_structure("bridge.toml"), twin.read_record("record.csv"))

Names load on first use, so that `import twin` does not wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from twin.result import Identification as Identification
    from twin.structure import Structure as Structure
    from twin.structure import load_structure as load_structure
    from twin_ingest.errors import InputError as InputError
    from twin_ingest.errors import NoAnswerError as NoAnswerError
    from twin_ingest.record import Channel as Channel
    from twin_ingest.record import Record as Record

_HOMES = {
    "Channel": "twin_ingest.record",
    "Identification": "twin.result",
    "InputError": "twin_ingest.errors",
    "NoAnswerError": "twin_ingest.errors",
    "Record": "twin_ingest.record",
    "Structure": "twin.structure",
    "identify": "twin.identification",
    "load_structure": "twin.structure",
    "read_record": "twin_ingest.files",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'twin' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
