"""Notifications wait in state.sqlite until every destination has taken them."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from time import monotonic, time

from twin.health.series import DAY
from twin.health.settings import NotificationSettings
from twin.live.state import Schema, State
from twin_ingest.errors import InputError

MOST_SEPARATE = 3  # more waiting messages than this go as one, as when a broker silences a whole fleet
MOST_LISTED = 30
LONGEST_PAUSE = 300.0  # seconds between tries

SCHEMA = Schema(
    "outbox",
    (
        """CREATE TABLE outbox (
            id INTEGER PRIMARY KEY AUTOINCREMENT, created REAL NOT NULL, title TEXT NOT NULL, body TEXT NOT NULL,
            structural INTEGER NOT NULL, taken_by TEXT NOT NULL DEFAULT '')""",
    ),
)
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Message:
    id: int
    title: str
    body: str
    structural: bool


class Outbox:
    def __init__(self, state: State) -> None:
        state.require(SCHEMA)
        self._state = state

    def add(self, title: str, body: str, *, structural: bool) -> None:
        log.warning("%s: %s", title, body.replace("\n", " "))
        sql = "INSERT INTO outbox (created, title, body, structural) VALUES (?, ?, ?, ?)"
        self._state.query(sql, (time(), title, body, structural))

    def waiting(self, destination: str) -> list[Message]:
        sql = "SELECT id, title, body, structural FROM outbox WHERE NOT instr(taken_by, ?) ORDER BY id"
        return [Message(*row) for row in self._state.query(sql, (destination,))]

    def taken(self, messages: list[Message], destination: str) -> None:
        with self._state.transaction() as database:
            rows = [(destination, message.id) for message in messages]
            database.executemany("UPDATE outbox SET taken_by = taken_by || ? || ' ' WHERE id = ?", rows)

    def prune(self, destinations: list[str]) -> None:
        """Forget what all destinations have. With none set, a message waits a day for one."""
        done = " AND ".join(["instr(taken_by, ?)"] * len(destinations)) or "created < ?"
        parameters: Sequence[object] = destinations or [time() - DAY]
        if self._state.query(f"SELECT 1 FROM outbox WHERE {done} LIMIT 1", parameters):
            self._state.query(f"DELETE FROM outbox WHERE {done}", parameters)

    def oldest(self) -> float | None:
        """When the message that has waited longest was written."""
        [(created,)] = self._state.query("SELECT min(created) FROM outbox")
        return None if created is None else float(created)


class Destination:
    """One Apprise URL. It may hold a secret, so only its number and service are ever shown."""

    def __init__(self, number: int, url: str) -> None:
        import apprise

        for library in ("apprise", "urllib3.connectionpool"):  # they log URLs, and replies that may echo them
            logging.getLogger(library).disabled = True
        self._service = apprise.Apprise()
        if not self._service.add(url):
            raise InputError(
                f"TWIN_NOTIFICATIONS__URLS: no. {number} is not a URL that Apprise knows; "
                "write one such as mailtos://user:password@example.org or jsons://example.org/hook"
            )
        self.name = f"destination no. {number} ({self._service[0].service_name})"
        self.key = hashlib.sha256(url.encode()).hexdigest()[:8]

    def send(self, title: str, body: str, *, structural: bool) -> bool:
        import apprise

        kind = apprise.NotifyType.FAILURE if structural else apprise.NotifyType.WARNING
        return bool(self._service.notify(body, " ".join(title.split()), kind, apprise.NotifyFormat.TEXT))


def destinations(settings: NotificationSettings) -> list[Destination]:
    urls = dict.fromkeys(settings.urls.get_secret_value().split() if settings.urls else [])
    return [Destination(number, url) for number, url in enumerate(urls, 1)]


class Courier:
    """Tries each destination on its own, with growing pauses, so one that is down neither delays nor repeats others."""

    def __init__(self, outbox: Outbox, settings: NotificationSettings, link: str) -> None:
        self._outbox, self._link = outbox, link
        self._destinations = destinations(settings)
        self._pauses: dict[str, tuple[float, float]] = {}  # by destination: how long, and until when

    def deliver(self) -> None:
        for destination in sorted(self._destinations, key=lambda destination: destination.key in self._pauses):
            pause, until = self._pauses.get(destination.key, (1.0, 0.0))
            if monotonic() < until:
                continue
            if self._send_waiting(destination):
                self._pauses.pop(destination.key, None)
            else:
                pause = min(2 * pause, LONGEST_PAUSE)
                self._pauses[destination.key] = (pause, monotonic() + pause)
                log.warning("%s did not take a notification; trying again in %.0f s", destination.name, pause)
        self._outbox.prune([destination.key for destination in self._destinations])

    def _send_waiting(self, destination: Destination) -> bool:
        waiting = self._outbox.waiting(destination.key)
        for structural in (True, False):
            messages = [message for message in waiting if message.structural == structural]
            for batch in [messages] if len(messages) > MOST_SEPARATE else [[message] for message in messages]:
                if not destination.send(*_text(batch, self._link), structural=structural):
                    return False
                self._outbox.taken(batch, destination.key)
        return True


def _text(messages: list[Message], link: str) -> tuple[str, str]:
    if len(messages) == 1:
        return messages[0].title, messages[0].body
    lines = [f"{message.title}. {message.body.splitlines()[0]}" for message in messages[:MOST_LISTED]]
    if len(messages) > MOST_LISTED:
        lines.append(f"And {len(messages) - MOST_LISTED} more; `twin alarms` lists them all.")
    title = f"{len(messages)} {'structural' if messages[0].structural else 'instrument'} alarms"
    return title, "\n".join([*lines, link])
