"""What keeps ingest from its work at this moment."""

import logging

log = logging.getLogger("twin_ingest")


class Problems:
    """One sentence for each part, logged when it changes and not at every retry. Any thread may use it."""

    def __init__(self) -> None:
        self._standing: dict[str, str] = {}

    @property
    def current(self) -> tuple[str, ...]:
        return tuple(self._standing.copy().values())

    def report(self, part: str, sentence: str) -> None:
        if self._standing.get(part) != sentence:
            self._standing[part] = sentence
            log.warning("%s", sentence)

    def clear(self, part: str) -> None:
        if self._standing.pop(part, None):
            log.info("The %s works again", part)
