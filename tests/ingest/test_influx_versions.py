"""InfluxDB 2 and 3 cannot run here. This stand-in gives the answers that their sources give to a first start."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.ingest import T0, block, deliver, make_site
from twin_ingest.forwarder import Forwarder
from twin_ingest.influx import Influx
from twin_ingest.journal import Journal
from twin_ingest.settings import InfluxDB

ORG = "0123456789abcdef"


class StandIn(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, {"results": [self.result(parse_qs(urlsplit(self.path).query).get("q"))]})

    def result(self, query):
        server = self.server
        if server.version.startswith("3") and not server.exists:
            return {"error": "Database twin not found"}
        if query != ["SHOW DATABASES"]:
            return {}
        if server.version.startswith("3"):
            return {"error": "This feature is not implemented: SHOW DATABASES"}
        return {"series": [{"values": [["twin"]] * server.exists}]}

    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.startswith("/write"):
            server.lines += body.decode().splitlines()
            status = 204
        elif server.exists:
            status = 409 if server.version.startswith("3") else 422
        else:
            server.created, status = json.loads(body), 201
        server.exists = True
        self.answer(status, None if status == 204 else {"name": "twin", "retentionRules": []})

    def answer(self, status, document):
        self.send_response(status)
        self.send_header("X-Influxdb-Version", self.server.version)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode() if document else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.exists, server.created, server.lines = False, {}, []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("version", "retention", "created"),
    [
        ("v2.7.11", 7200, {"name": "twin", "orgID": ORG, "retentionRules": [{"type": "expire", "everySeconds": 7200}]}),
        ("3.4.0", 7200, {"db": "twin", "retention_period": "7200s"}),
        ("3.4.0", None, {}),
    ],
)
def test_a_first_start_and_a_second(tmp_path, server, version, retention, created):
    server.version = version
    database = SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", settings=InfluxDB())
    site = make_site(tmp_path, database=database, extra=f'org = "{ORG}"')
    deliver(site, ("twin/bridge/s1", block(0, [1000])))
    for _ in range(2):
        with Journal(site.data_dir) as journal:
            forwarder = Forwarder(journal, Influx(site.influxdb), site.streams)
            forwarder.claim(retention)
            forwarder.drain()
    assert created.items() <= server.created.items()
    assert server.lines.count(f"samples,sensor=s1,structure=bridge value=1.0 {T0 * 10**9}") == 1
