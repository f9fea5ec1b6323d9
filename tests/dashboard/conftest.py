import pytest

from tests.support.browser import Tab, chromium


@pytest.fixture(scope="module")  # no wider: Playwright holds the thread's event loop while it runs
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def open_tab(browser):
    """No page may fail in the browser, or ask another server for anything."""
    tabs = []

    def opened(port, **options):
        tabs.append(Tab(browser, port, **options))
        return tabs[-1]

    yield opened
    for tab in tabs:
        tab.close()
        assert tab.errors == []
        assert [url for url in tab.requests if not url.removeprefix("blob:").startswith(tab.address)] == []
