import logging

import pytest

from tests.support.servers import wait_for
from tests.support.watched import Inbox, Watched
from twin.health.alarm import Alarm
from twin.health.outbox import Outbox
from twin_ingest.errors import InputError


def test_a_message_survives_an_outage_and_a_restart_and_reaches_each_destination_once(
    tmp_path, inbox, monkeypatch, caplog
):
    caplog.set_level(logging.DEBUG)
    with Inbox() as broken:
        broken.status = 503
        monkeypatch.setenv("TWIN_NOTIFICATIONS__URLS", f"{broken.url} {inbox.url}")
        span = Watched(tmp_path)
        span.health.alarms.save([Alarm("span", "moment", "", 1e9, "Moment")])
        span.monitor.deliver()
        span.restart()
        span.monitor.deliver()
        assert (broken.tries, len(inbox.messages)) == (2, 1)
        assert span.health.undelivered_since() is not None
        broken.status = 200
        wait_for(lambda: span.monitor.deliver() or broken.messages)
    assert broken.messages == inbox.messages
    assert span.health.undelivered_since() is None
    assert "destination no. 1 (JSON) did not take" in caplog.text
    assert "hunter2" not in caplog.text + repr(span.site)
    assert "secret-path" not in caplog.text


def test_a_flood_is_one_message(tmp_path, inbox):
    span = Watched(tmp_path)
    for number in range(200):
        Outbox(span.state).add(f"Instrument alarm: beam {number}", "Sensor s1 is silent.", structural=False)
    span.monitor.deliver()
    assert [message["title"] for message in inbox.messages] == ["200 instrument alarms"]


@pytest.mark.parametrize(("form", "markup"), [("html", "<b>"), ("markdown", "[x](")])
def test_a_name_stays_text(tmp_path, inbox, monkeypatch, form, markup):
    monkeypatch.setenv("TWIN_NOTIFICATIONS__URLS", f"{inbox.url}?format={form}")
    span = Watched(tmp_path, name="<b>Span</b> [x](https://example.org)")
    span.health.alarms.save([Alarm("span", "ingest", "", 1e9, "Ingest has a problem", span.structure.title)])
    span.monitor.deliver()
    [message] = inbox.messages
    assert "Span" in message["message"]
    assert markup not in message["message"]


def test_a_wrong_url_is_refused_without_showing_it(tmp_path, monkeypatch):
    monkeypatch.setenv("TWIN_NOTIFICATIONS__URLS", "nosuchservice://hunter2")
    with pytest.raises(InputError, match=r"no\. 1 is not a URL") as refusal:
        Watched(tmp_path)
    assert "hunter2" not in str(refusal.value)
