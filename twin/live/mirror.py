"""Copies of results for other systems. Each keeps its place, so one that was away misses nothing."""

from collections.abc import Callable, Iterator

from twin.live.marks import Mark
from twin.live.results import Results, StoredResult
from twin.live.site import Site
from twin.live.state import State
from twin.live.window import utc
from twin_ingest.influx import Influx
from twin_ingest.lines import Point
from twin_ingest.publisher import Publisher


class Mirror:
    def __init__(self, site: Site, state: State) -> None:
        self._site, self._state, self._results = site, state, Results(state)

    def to_mqtt(self) -> None:
        self._pass_on("mqtt", self._publish)

    def to_influxdb(self) -> None:
        if (settings := self._site.influxdb) is not None:
            self._pass_on("influxdb", lambda results: Influx(settings).write_points(list(_points(results))))

    def _pass_on(self, name: str, send: Callable[[list[StoredResult]], object]) -> None:
        cursor = Mark(self._state, name)
        if results := self._results.stored_after(int(cursor.get() or 0)):
            send(results)
            cursor.set(results[-1].id)

    def _publish(self, results: list[StoredResult]) -> None:
        with Publisher(self._site.mqtt) as publisher:
            for result in results:
                # Messages are retained, so a late window must not take the place of the newest.
                newest = result.id in self._results.series(result.window.structure, last=1).id
                publisher.publish_result(result.window.structure, "latest" if newest else "earlier", result.as_json())


def _points(results: list[StoredResult]) -> Iterator[Point]:
    for result in results:
        found, time = result.identification, utc(result.window.end)
        tags = {"structure": result.window.structure}
        # InfluxDB keeps the fields that a later point lacks, so each point says which revision it belongs to.
        common: dict[str, float | str] = {"status": found.status, "revision": float(result.revision)}
        estimate = {"value": found.stiffness.value, "std": found.stiffness.std} if found.stiffness else {}
        weather = {} if result.temperature is None else {"temperature": result.temperature}
        yield Point("stiffness", time, tags, {**common, **estimate, **weather})
        for number, zone in enumerate(found.zones, 1):
            yield Point("zones", time, {**tags, "zone": str(number)}, {**common, "value": zone.value, "std": zone.std})
        for mode in found.modes:
            measured = {"frequency_hz": mode.frequency_hz, "damping_ratio": mode.damping_ratio}
            yield Point("modes", time, {**tags, "order": str(mode.order)}, {**common, **measured})
