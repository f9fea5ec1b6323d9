"""Record files into a live site: straight into its store, or through its broker."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from twin.live.site import Site
from twin.readings import sensor_readings
from twin_ingest.errors import InputError, NoAnswerError
from twin_ingest.files import read_record
from twin_ingest.forwarder import Forwarder
from twin_ingest.influx import Influx
from twin_ingest.journal import Journal
from twin_ingest.publisher import Publisher
from twin_ingest.record import Record
from twin_ingest.service import AlreadyRunningError, sole_ingest
from twin_ingest.status import Written


def import_record(site: Site, structure_id: str, path: Path, start: str | None = None) -> Written:
    store = site.open_samples()
    if site.influxdb and store.is_remote and (site.influxdb.remote_ingest or store.status(structure_id).journal_id):
        raise InputError(f"{site.path}: another machine ingests {structure_id}; import there, or use `twin replay`")
    return store.write(structure_id, _read(site, structure_id, path, start))


def send_on(site: Site, structure_id: str) -> str | None:
    """Forward the journal to InfluxDB, unless ingest runs and will. Says why samples still wait, if they do."""
    if not site.influxdb:
        return None
    try:
        with Journal(site.data_dir) as journal, sole_ingest(journal, [structure_id]):
            forwarder = Forwarder(journal, Influx(site.influxdb), site.open_samples().streams[structure_id])
            forwarder.claim(site.retention.influxdb)
            while forwarder.forward():
                pass
    except AlreadyRunningError:
        return "The running ingest sends them on to InfluxDB."
    except NoAnswerError as error:
        return f"{error}. The samples are safe in the journal, and `twin ingest` will send them on."
    return "\n".join(site.open_samples().status(structure_id).problems) or None


def replay_record(site: Site, structure_id: str, path: Path, start: str | None = None, speed: float = 1.0) -> int:
    record = _read(site, structure_id, path, start)
    if record.origin is None:
        first, last = _span(record)
        record = _dated(record, datetime.now(UTC) - timedelta(seconds=(last - first) * max(0, 1 - 1 / speed)))
    with Publisher(site.mqtt) as publisher:
        return publisher.replay(site.open_samples().streams.get(structure_id, []), record, speed=speed)


def _read(site: Site, structure_id: str, path: Path, start: str | None) -> Record:
    record = read_record(path)
    sensor_readings(site.structure(structure_id), record)  # refuses a column whose unit is not its sensor's
    if start is None:
        return record
    try:
        stated = datetime.fromisoformat(start)
    except ValueError:
        raise InputError(f"--start: {start!r} is not a time; write one such as 2027-01-02T03:04:05Z") from None
    return _dated(record, stated if stated.tzinfo else stated.replace(tzinfo=UTC))


def _span(record: Record) -> tuple[float, float]:
    ends = [float(end) for channel in record.channels.values() if channel.time.size for end in channel.time[[0, -1]]]
    return min(ends, default=0.0), max(ends, default=0.0)


def _dated(record: Record, start: datetime) -> Record:
    first, _ = _span(record)
    channels = {name: replace(channel, time=channel.time - first) for name, channel in record.channels.items()}
    return replace(record, channels=channels, origin=start)
