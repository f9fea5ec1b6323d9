"""InfluxDB 1, 2 and 3 through the two routes that all of them serve: /write and /query."""

import json
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from pydantic_core import from_json

from twin_ingest.block import SECOND
from twin_ingest.errors import NoAnswerError
from twin_ingest.lines import Point, point_lines
from twin_ingest.settings import DAY, InfluxDB, Secrets

TIMEOUT = (5_000, 60_000)  # milliseconds to connect, and to answer
LONGEST_QUERY = int(2 * DAY * SECOND)  # InfluxDB 3 Core searches about three days at a time
NO_DATABASE = re.compile(r"database (\S+ )?not found", re.IGNORECASE)


class UnavailableError(NoAnswerError):
    """InfluxDB is away, or refuses us. The same request can succeed later."""


class RefusedError(NoAnswerError):
    """InfluxDB refuses some of these lines, and will do so again."""


class _TooLargeError(RefusedError):
    pass


class _ExistsError(UnavailableError):
    pass


class Influx:
    def __init__(self, settings: InfluxDB) -> None:
        self.settings = settings
        self._token = Secrets().influxdb__token.get_secret_value().strip()

    @cached_property
    def _client(self) -> Any:
        # Slow to import, and most commands read the journal alone.
        from influxdb_client.client.influxdb_client import InfluxDBClient

        if not (self._token.isascii() or ":" in self._token) or not self._token.isprintable():
            raise UnavailableError("TWIN_INFLUXDB__TOKEN holds characters that no token has; set it again")
        return InfluxDBClient(
            self.settings.url,
            token=self._token or None,  # type: ignore[arg-type]
            auth_basic=":" in self._token,
            timeout=TIMEOUT,
            ssl_ca_cert=self.settings.ca_file and str(self.settings.ca_file),
            connection_pool_maxsize=8,
        )

    @cached_property
    def version(self) -> str:
        with self._request("GET", "/ping") as response:
            return str(response.headers.get("X-Influxdb-Version", "")).lstrip("v")

    @property
    def horizon(self) -> int:
        """The earliest time that a search back from now may reach."""
        return time.time_ns() - LONGEST_QUERY if self.version.startswith("3") else 0

    def create_database(self, retention: float | None = None) -> None:
        """Create the database unless it exists. One that exists keeps its own retention."""
        name, seconds = self.settings.database, int(retention or 0)
        if self.version.startswith("3"):  # its first write creates one, and not every release can list them
            if seconds:
                path, database = "/api/v3/configure/database", {"db": name, "retention_period": f"{seconds}s"}
                with suppress(_ExistsError), self._request("POST", path, body=database, kind="application/json"):
                    pass
        elif any(row[0] == name for _, rows in self.query("SHOW DATABASES") for row in rows):
            return
        elif self.version.startswith("2"):
            if not self.settings.org:
                raise UnavailableError(f'InfluxDB has no bucket "{name}"; create it, or give org under [influxdb]')
            with self._failures():
                rules = [{"type": "expire", "everySeconds": seconds}]
                self._client.buckets_api().create_bucket(bucket_name=name, retention_rules=rules, org=self.settings.org)
        else:
            list(self.query(f'CREATE DATABASE "{name}"' + (f" WITH DURATION {seconds}s" if seconds else "")))

    def write_points(self, points: Iterable[Point]) -> None:
        self.write(point_lines(points))

    def write(self, lines: bytes) -> None:
        """Returns only once the server has confirmed every line."""
        if not lines:
            return
        try:
            with self._request("POST", "/write", body=lines, db=self.settings.database, precision="ns") as response:
                if response.status != 204:  # a proxy's login page answers 200, and stores nothing
                    raise self._unavailable(f"answers a write with {response.status}; check that url is InfluxDB's")
        except _TooLargeError:
            middle = lines.find(b"\n", len(lines) // 2, -1) + 1 or lines.rfind(b"\n", 0, -1) + 1
            if not middle:
                raise
            self.write(lines[:middle])
            self.write(lines[middle:])

    def query(self, statement: str, **bound: str) -> Iterator[tuple[dict[str, str], list[list[Any]]]]:
        """The tags and rows of each chunk of the answer. A database that does not exist yet is empty."""
        method = "POST" if statement.startswith("CREATE") else "GET"
        options = {"db": self.settings.database, "epoch": "ns", "chunked": "true", "params": json.dumps(bound)}
        with self._request(method, "/query", q=statement, **options) as response:
            unfinished = False
            for line in filter(bytes.strip, response):
                for result in self._results(line):
                    unfinished = result.get("partial", False)
                    for series in result.get("series", ()):
                        yield series.get("tags", {}), series.get("values", [])
            if unfinished:
                raise self._unavailable("cut its answer short; try again")

    def _results(self, line: bytes) -> list[dict[str, Any]]:
        try:
            chunk = from_json(line)
        except ValueError:
            raise self._unavailable("does not answer in JSON; check that url is InfluxDB's") from None
        results: list[dict[str, Any]] = chunk.get("results", [chunk])
        for result in results:
            if "error" in result and not NO_DATABASE.search(result["error"]):
                raise self._unavailable(f"answers: {self._quoted(result['error'])}")
        return results

    @contextmanager
    def _request(
        self, method: str, path: str, *, body: object = b"", kind: str = "text/plain", **query: str
    ) -> Iterator[Any]:
        with self._failures():
            response, *_ = self._client.api_client.call_api(
                path,
                method,
                query_params=list(query.items()),
                header_params={"Content-Type": kind, "Accept": "application/json"},
                body=body,
                _preload_content=False,
            )
            with response:
                yield response
                response.drain_conn()

    @contextmanager
    def _failures(self) -> Iterator[None]:
        from influxdb_client.rest import ApiException
        from urllib3.exceptions import HTTPError

        try:
            yield
        except ApiException as error:
            if not error.status:
                raise self._unavailable(f"cannot be reached ({self._quoted(error.reason)}); check ca_file") from None
            said = self._quoted(error.message or error.reason)
            if error.status in (400, 413, 422):
                raise (_TooLargeError if error.status == 413 else RefusedError)(f"InfluxDB refuses: {said}") from None
            if error.status == 409:
                raise _ExistsError(f"InfluxDB reports a conflict: {said}") from None
            remedy = {
                401: "set TWIN_INFLUXDB__TOKEN to a token, or to user:password",
                403: "give the login the right to read and write the database",
                404: "check url and database",
            }.get(error.status, "see its log")
            raise self._unavailable(f"answers {error.status} ({said}); {remedy}") from None
        except (HTTPError, OSError) as error:
            cause = re.sub(r"^(<.*?>|\w+\(.*?\)): ", "", str(getattr(error, "reason", None) or error))
            raise self._unavailable(f"cannot be reached ({self._quoted(cause)}); check that it runs, and url") from None

    def _quoted(self, said: object) -> str:
        text = said.decode(errors="replace") if isinstance(said, bytes) else str(said)
        return " ".join((text.replace(self._token, "***") if self._token else text).split())[:300]

    def _unavailable(self, complaint: str) -> UnavailableError:
        return UnavailableError(f"InfluxDB at {self.settings.url} {complaint}")
