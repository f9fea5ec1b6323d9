import pytest

from tests.support.watched import Inbox


@pytest.fixture
def inbox(monkeypatch):
    with Inbox() as server:
        monkeypatch.setenv("TWIN_NOTIFICATIONS__URLS", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
