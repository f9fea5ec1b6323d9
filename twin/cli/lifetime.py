"""What commands that keep running have in common."""

import logging
import signal
import threading
import time


def until_signalled(part: str, *, quiet: bool = False) -> threading.Event:
    """Log to standard error, and return what SIGTERM, Ctrl-C or a closed terminal sets."""
    logging.Formatter.converter = time.gmtime
    logging.basicConfig(format=f"%(asctime)s {part}: %(message)s", datefmt="%Y-%m-%dT%H:%M:%SZ")
    for package in ("twin", "twin_ingest"):
        logging.getLogger(package).setLevel(logging.WARNING if quiet else logging.INFO)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # respect nohup
            # From a thread, since a handler may interrupt `stop.wait` while that holds the event's lock.
            signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop
